"""The commands that read several passages. A function's docstring is its command's help."""

import json
from argparse import Namespace

import qa_zoo
from qa_zoo.cli import printing
from qa_zoo.cli.commands import composed
from qa_zoo.config.settling import anchor_paths


def ask(arguments: Namespace) -> None:
    """Answer a question from a folder of text files, and say where the answer stands."""
    library = qa_zoo.library(arguments.run, arguments.documents, arguments.ranker)
    found = library.ask(arguments.question, arguments.passages)
    if arguments.json:
        print(json.dumps(found.to_json()))
    else:
        printing.found(found)


def pipeline(arguments: Namespace) -> None:
    """Join a reader, a ranker and an entailment check into one run, tune their weights, and score each stage."""
    anchor_paths(config := composed(arguments, arguments.data))
    from qa_zoo.inference.assembling import build_pipeline

    run = build_pipeline(arguments.run, arguments.ranker, arguments.entailment, config["data"], arguments.output)
    if arguments.json:
        print(json.dumps(run.metrics()))
    else:
        printing.finished(run)
