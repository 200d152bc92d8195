"""Time ConceptNet: paths for NarrativeQA's validation and test questions, and compiling a graph of the full size.

python -m experiments.conceptnet paths [--conceptnet FILE] [--rule paper]
python -m experiments.conceptnet compile [--edges N]
"""

import json
import os
import resource
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from experiments.arguments import parser_for
from qa_zoo.data.conceptnet import Graph, PathFinder, Rule, stop_words
from qa_zoo.data.sources.narrativeqa import NarrativeQA
from qa_zoo.data.text.tokenizer import count_words, words

_CONCEPTS_PER_EDGE = 0.45  # English ConceptNet has about 1.5M concepts.
_WORDS, _RELATIONS = 400_000, 47


def time_paths(conceptnet: str | None, rule: Rule) -> dict[str, float]:
    """Select paths for each question, in one process. Compiling the graph is not timed; tokenising is."""
    examples = [example for split in ("validation", "test") for example in NarrativeQA().examples(split, Counter())]
    graph = Graph.find(conceptnet)
    finder = PathFinder(graph, stop_words(count_words(example.context for example in examples)), rule)
    start = time.process_time()
    counts = [len(finder.paths(words(example.question), words(example.context))) for example in examples]
    return {
        "questions": len(examples),
        "edges": len(graph.tails),
        "cpu_seconds": time.process_time() - start,
        "mean_paths": float(np.mean(counts)),
        "percent_without_paths": 100 * counts.count(0) / len(counts),
    }


def _assertions(edges: int) -> Iterator[str]:
    """Invent lines of the release's dump, whose heads are skewed as a real graph's are."""
    chance, concepts = np.random.default_rng(0), int(edges * _CONCEPTS_PER_EDGE)
    for start in range(0, edges, 100_000):
        size = min(100_000, edges - start)
        heads, tails = (concepts * chance.random(size) ** 3).astype(int), chance.integers(concepts, size=size)
        for kind, *ends in zip(
            *(c.tolist() for c in (chance.integers(_RELATIONS, size=size), heads, tails)), strict=True
        ):
            head, tail = (f"word{end % _WORDS}" + f"_part{end // _WORDS}" * (end >= _WORDS) for end in ends)
            yield f"/a/[]\t/r/Relation{kind}\t/c/en/{head}/n\t/c/en/{tail}\t{{}}\n"


def time_compiling(edges: int) -> dict[str, float]:
    """Compile a generated dump, and open the result. The peak is the whole process's."""
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["QA_ZOO_CACHE"] = scratch
        with (dump := Path(scratch, "assertions.csv")).open("w") as stream:
            stream.writelines(_assertions(edges))
        start = time.process_time()
        graph = Graph.find(str(dump))
        compiling = time.process_time() - start
        graph.save(saved := Path(scratch, "saved"))
        start = time.perf_counter()
        Graph.open(saved)
        opened = time.perf_counter()
        Graph.find(str(dump))
        return {
            "edges": len(graph.tails),
            "concepts": len(graph.keys),
            "compile_cpu_seconds": compiling,
            "peak_gigabytes": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9,
            "open_seconds": opened - start,
            "find_again_seconds": time.perf_counter() - opened,
            "megabytes_on_disk": sum(path.stat().st_size for path in saved.iterdir()) / 1e6,
        }


def main() -> None:
    """Print one measurement as JSON."""
    parser = parser_for(__doc__)
    parser.add_argument("what", choices=("paths", "compile"))
    parser.add_argument("--conceptnet")
    parser.add_argument("--rule", choices=("code", "paper"), default="code")
    parser.add_argument("--edges", type=int, default=3_400_000)
    given = parser.parse_args()
    found = time_paths(given.conceptnet, given.rule) if given.what == "paths" else time_compiling(given.edges)
    print(json.dumps({name: round(value, 3) for name, value in found.items()}))


if __name__ == "__main__":
    main()
