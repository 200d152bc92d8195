"""The command that shows what ConceptNet offers a reader."""

import json
from argparse import Namespace

from qa_zoo.terminal import console


def paths(arguments: Namespace) -> None:
    """List the ConceptNet paths from a question's words through a passage."""
    from qa_zoo.data.conceptnet import Graph, PathFinder
    from qa_zoo.data.text.tokenizer import is_stop_word, words

    question, passage = words(arguments.question), words("\n".join(arguments.passage))
    graph, stopped = Graph.find(arguments.conceptnet), set(filter(is_stop_word, question + passage))
    found = sorted(PathFinder(graph, stopped, arguments.rule, arguments.seed).paths(question, passage))
    if arguments.json:
        print(json.dumps(found))
    else:
        for path in found:
            print(*path)
    for what, count in graph.tally.items():
        console.print(f"{count:,} {what}.")
    if not found:
        console.print(f"None of {len(graph.tails):,} edges leads from a word of the question into the passage.")
