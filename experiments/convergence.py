"""How fast and how surely runs converge: `python -m experiments.convergence RUN_OR_SWEEP... [--lengths 30 50]`.

Runs that differ only in their seed make a row. One has converged at its first validation that reaches the threshold.
A run that never does counts as infinitely slow, so a median needs more than half of the seeds to converge.
"""

import csv
import json
import math
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from statistics import median
from typing import Any

import qa_zoo
from experiments.arguments import parser_for
from qa_zoo.data.corpus import Corpus
from qa_zoo.errors import InputError, QaZooError
from qa_zoo.inference.evaluate import evaluate
from qa_zoo.reports.compare import Group, compare
from qa_zoo.runs.folder import Run

THRESHOLDS = {"bit_errors": 0.1, "accuracy": 95.0}
_LENGTH_OPTIONS = (("min_length", "max_length"), ("min_items", "max_items", "pairs"))


def curve(run: Run) -> dict[int, float]:
    """Read the main validation score by step."""
    name = f"validation/{run.status()['metric']}"
    with run.curves.open(newline="") as stream:
        return {int(row["step"]): float(row["value"]) for row in csv.DictReader(stream) if row["name"] == name}


def steps_to(threshold: float, run: Run) -> float:
    """Find the first step at which validation was at least as good as `threshold`."""
    sign = 1 if run.status()["higher_is_better"] else -1
    return next((step for step, score in curve(run).items() if sign * score >= sign * threshold), math.inf)


def at_length(run: Run, length: int, examples: int) -> float:
    """Score a run's model on test sequences of one length: vectors for copy, and items or pairs for recall."""
    data = run.config()["data"]
    options = next((names for names in _LENGTH_OPTIONS if names[0] in data), None)
    if options is None:
        raise InputError(f"--lengths needs runs on copy or associative_recall, and {run.path} is on {data['name']}.")
    corpus = Corpus.from_config(data | dict.fromkeys(options, length) | {"evaluation_size": examples})
    return evaluate(qa_zoo.load(run.path), corpus, "test").main


def summarise(runs: Sequence[Run], threshold: float | None, lengths: Sequence[int], examples: int) -> dict[str, Any]:
    """Describe the seeds of one setting."""
    metric = runs[0].status()["metric"]
    if threshold is None and (threshold := THRESHOLDS.get(metric)) is None:
        raise InputError(f"Give a --threshold for {metric}.")
    steps, scores = [steps_to(threshold, run) for run in runs], defaultdict(list)
    for run in runs:
        for step, score in curve(run).items():
            scores[step].append(score)
    return {
        "threshold": {metric: threshold},
        "steps": [_finite(step) for step in steps],
        "median_steps": _finite(median(steps)),
        "converged": sum(map(math.isfinite, steps)) / len(runs),
        "median_curve": {step: median(found) for step, found in sorted(scores.items()) if len(found) == len(runs)},
        "lengths": {length: [at_length(run, length, examples) for run in runs] for length in lengths},
    }


def _label(group: Group) -> str:
    others = (f"{key}={value}" for key, value in group.settings.items() if key not in ("model", "model.name"))
    return " ".join([group.runs[0].config()["model"]["name"], *others])


def _finite(steps: float) -> float | None:
    return steps if math.isfinite(steps) else None


def main(command_line: Sequence[str] | None = None) -> None:
    """Print a row for each setting, with the median score at each length."""
    parser = parser_for(__doc__)
    parser.add_argument("runs", nargs="+", type=Path)
    parser.add_argument("--threshold", type=float, help=f"by default {THRESHOLDS}")
    parser.add_argument("--lengths", nargs="+", type=int, default=[], help="also score on sequences this long")
    parser.add_argument("--examples", type=int, default=200, help="of each length")
    parser.add_argument("--output", type=Path, help="also write the figures, and the median curves, as JSON")
    arguments = parser.parse_args(command_line)
    try:
        rows = {
            _label(group): summarise(group.runs, arguments.threshold, arguments.lengths, arguments.examples)
            for group in compare(Run.find(arguments.runs), rank=False).groups
        }
    except QaZooError as error:
        parser.exit(1, f"error: {error}\n")

    width = max(map(len, rows))
    print(
        f"{'':{width}}{'converged':>11}{'median steps':>14}", *(f"{f'at {length}':>8}" for length in arguments.lengths)
    )
    for name, row in rows.items():
        share = f"{sum(step is not None for step in row['steps'])} of {len(row['steps'])}"
        longer = (f"{median(scores):8.2f}" for scores in row["lengths"].values())
        print(f"{name:{width}}{share:>11}{row['median_steps'] or '-':>14}", *longer)
    if arguments.output:
        arguments.output.write_text(json.dumps(rows, indent=1) + "\n")


if __name__ == "__main__":
    main()
