"""Runs' logged curves, and the step whose weights each has kept."""

import json
from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress

from safetensors import SafetensorError, safe_open

from qa_zoo.figures.charts import Curve
from qa_zoo.runs.folder import WEIGHTS, Run

_MOST_POINTS = 200


def curves_of(groups: Mapping[str, Sequence[Run]], name: str) -> dict[str, list[Curve]]:
    """Read one logged value of each group's runs, thinned to a few hundred points that end with the last."""
    found: defaultdict[str, list[Curve]] = defaultdict(list)
    for group, runs in groups.items():
        for run in runs:
            points = [(step, value) for step, logged, value in run.logged() if logged == name]
            if thinned := points[:: -(len(points) // _MOST_POINTS + 1)][::-1]:
                found[group].append(([step for step, _ in thinned], [value for _, value in thinned]))
    return dict(found)


def kept_points(runs: Sequence[Run]) -> list[tuple[float, float]]:
    """Give the step and the validation score of each run's stored weights, where those are at hand."""
    points = []
    for run in runs:
        with suppress(OSError, SafetensorError, KeyError, TypeError), safe_open(run.model / WEIGHTS, "numpy") as stored:
            about = json.loads(stored.metadata()["about"])
            points.append((about["step"], about["score"]))
    return points
