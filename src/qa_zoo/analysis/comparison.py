"""Runs grouped by their settings, with the spread over seeds and a paired test against the best group."""

import json
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
import pyarrow
import pyarrow.json
from numpy.typing import NDArray
from scipy.special import stdtr, stdtrit

from qa_zoo.config.settling import MACHINE, flatten
from qa_zoo.errors import InputError
from qa_zoo.runs.folder import Run, published

_IRRELEVANT = ("seed", "run_dir", "score_test", "published.", "logger.", "data.path", *MACHINE)
_DERIVED = ("_target_", "_digest", ".hub", ".pretrained")
_SCORE_ONLY = pyarrow.json.ParseOptions(
    pyarrow.schema([("score", pyarrow.float64())]), unexpected_field_behavior="ignore"
)


class Estimate(NamedTuple):
    """A mean, with the sample's standard deviation and the 95% Student interval if there were several values."""

    mean: float
    deviation: float | None
    interval: tuple[float, float] | None

    @classmethod
    def of(cls, values: Sequence[float] | NDArray[np.float64]) -> "Estimate":
        """Summarise a sample."""
        mean, count = float(np.mean(values)), len(values)
        if count < 2:
            return cls(mean, None, None)
        deviation = float(np.std(values, ddof=1))
        margin = float(stdtrit(count - 1, 0.975)) * deviation / count**0.5
        return cls(mean, deviation, (mean - margin, mean + margin))


@dataclass
class Group:
    """Runs that differ in nothing but their seed.

    Attributes:
        settings: Those that tell it from other groups.
        runs: Its members.
        scores: The main score on each split that all of them were scored on.
        published: The literature's scores for this model and data, and their `source`.
        difference: From the best group, over the examples of `Comparison.tested_on`.
        p_value: Of that difference, by a paired t-test with Holm's correction for the number of groups.
    """

    settings: dict[str, Any]
    runs: list[Run]
    scores: dict[str, Estimate]
    published: dict[str, Any]
    difference: Estimate | None = None
    p_value: float | None = None


@dataclass
class Comparison:
    """Groups, best first by validation score if they could be ranked.

    Attributes:
        metric: The score that is compared.
        groups: The rows of the table.
        tested_on: The split of the paired tests; `None` if the groups are not ranked.
        unfinished: What became of the runs that have no scores.
        notes: How the data differs from the official data.
    """

    metric: str
    groups: list[Group]
    tested_on: str | None = None
    unfinished: dict[str, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)


class _DifferentDataError(InputError):
    """Runs that were scored on different examples cannot be ranked."""


def compare(runs: Sequence[Run], *, rank: bool = True) -> Comparison:
    """Compare finished runs, and list the others."""
    statuses = {run: run.status() for run in runs}
    finished = [run for run in runs if statuses[run]["state"] == "finished"]
    unfinished = {
        str(run.path): ": ".join(filter(None, (status["state"], status.get("error"))))
        for run, status in statuses.items()
        if run not in finished
    }
    if not finished:
        raise InputError("No run has finished. " + " ".join(f"{path} {why}" for path, why in unfinished.items()))

    configs, metrics = {run: run.config() for run in finished}, {run: run.metrics() for run in finished}
    metric = statuses[finished[0]]["metric"]
    for run in finished:
        if statuses[run]["metric"] != metric:
            raise InputError(f"{run.path} has no {metric}, by which {finished[0].path} is judged. Compare them apart.")
    groups = []
    for settings, members in _grouped(configs, statuses):
        splits = [split for split in ("validation", "test") if all(split in metrics[run] for run in members)]
        scores = {split: Estimate.of([metrics[run][split][metric] for run in members]) for split in splits}
        groups.append(Group(settings, members, scores, published(configs[members[0]])))

    notes = list(dict.fromkeys(note for run in finished for note in statuses[run]["notes"]))
    comparison = Comparison(metric, groups, None, unfinished, notes)
    if rank:
        _check_same_data({run: statuses[run]["scored_on"] for run in finished})
    if rank and all("validation" in group.scores for group in groups):  # Nothing is ever ranked by its test score.
        groups.sort(
            key=lambda group: group.scores["validation"].mean, reverse=statuses[finished[0]]["higher_is_better"]
        )
        comparison.tested_on = "test" if all("test" in group.scores for group in groups) else "validation"
        _test_against_best(groups, comparison.tested_on)
    return comparison


def compare_or_list(runs: Sequence[Run]) -> Comparison:
    """Compare runs, without ranking them if they were scored on different data."""
    try:
        return compare(runs)
    except _DifferentDataError:
        return compare(runs, rank=False)


def _grouped(
    configs: dict[Run, dict[str, Any]], statuses: dict[Run, dict[str, Any]]
) -> list[tuple[dict[str, Any], list[Run]]]:
    """Gather runs with equal settings and data, and label each gathering with what sets it apart."""
    settings = {
        run: {key: value for key, value in flatten(config) if not key.startswith(_IRRELEVANT)}
        | {f"data.{split}_digest": digest[:8] for split, digest in statuses[run].get("data", {}).items()}
        for run, config in configs.items()
    }
    members = defaultdict(list)
    for run, own in settings.items():
        members[json.dumps(own, sort_keys=True)].append(run)
    distinct = [settings[runs[0]] for runs in members.values()]

    def count(keys: list[str]) -> int:
        return len({json.dumps([own.get(key) for key in keys]) for own in distinct})

    keys = sorted({key for own in distinct for key in own}, key=lambda k: (not k.endswith(".name"), "digest" in k, k))
    shown = ["model.name"]
    for key in keys:  # What only one model or data set has, or what follows from its name, is left out if it can be.
        differs = len({json.dumps(own[key]) for own in distinct if key in own}) > 1
        if key not in shown and differs and not key.endswith(_DERIVED):
            shown.append(key)
    for key in keys:
        if count([*shown, key]) > count(shown):
            shown.append(key)
    labels = ({key.removesuffix(".name"): own.get(key) for key in shown} for own in distinct)
    return list(zip(labels, members.values(), strict=True))


def _check_same_data(digests: dict[Run, dict[str, str]]) -> None:
    for split in ("validation", "test"):
        holders = list({scored[split]: run for run, scored in digests.items() if split in scored}.values())
        if len(holders) > 1:
            raise _DifferentDataError(
                f"{holders[0].path} and {holders[1].path} were scored on different {split} data, so they cannot be "
                "ranked. Compare them apart, or pass --unranked."
            )


def _example_scores(group: Group, split: str) -> NDArray[np.float64]:
    """Average each example's score over a group's runs. Equal data puts the examples in equal order."""
    try:
        tables = [pyarrow.json.read_json(run.predictions(split), parse_options=_SCORE_ONLY) for run in group.runs]
        return np.mean([table["score"].to_pylist() for table in tables], 0)
    except (OSError, ValueError, TypeError) as error:
        paths = ", ".join(str(run.predictions(split)) for run in group.runs)
        raise InputError(f"Cannot read the predictions in {paths}: {error}") from error


def _test_against_best(groups: list[Group], split: str) -> None:
    best, raw = _example_scores(groups[0], split), []
    for group in groups[1:]:
        if len(scores := _example_scores(group, split)) != len(best):
            raise InputError(
                f"The {split} predictions of {group.runs[0].path} or {groups[0].runs[0].path} are cut short."
            )
        mean, deviation, _ = group.difference = Estimate.of(scores - best)
        if deviation:
            raw.append(2 * float(stdtr(len(best) - 1, -abs(mean) / deviation * len(best) ** 0.5)))
        else:
            raw.append(0.0 if mean and deviation is not None else 1.0)
    floor = 0.0
    for place, index in enumerate(np.argsort(raw)):
        groups[index + 1].p_value = floor = max(floor, min(1.0, raw[index] * (len(raw) - place)))
