"""Runs grouped by their settings, with the spread over seeds and a paired test against a baseline group."""

import json
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow
import pyarrow.json
import xxhash
from numpy.typing import NDArray
from scipy.special import stdtrit

from qa_zoo.config.resolve import MACHINE, flatten
from qa_zoo.errors import InputError
from qa_zoo.reports import significance
from qa_zoo.reports.scores import held_out_splits
from qa_zoo.runs.folder import Run
from qa_zoo.runs.published import published

_SPLITS = ("validation", "test")
_IRRELEVANT = ("seed", "run_dir", "score_test", "logger.", "data.path", *MACHINE)
_DERIVED = ("_target_", "_digest", ".hub", ".pretrained")
_PREDICTION_COLUMNS = pyarrow.json.ParseOptions(
    pyarrow.schema([("answer", pyarrow.string()), ("score", pyarrow.float64())]), unexpected_field_behavior="ignore"
)


class Estimate(NamedTuple):
    """A mean, with the sample's standard deviation if there are several values, and a 95% interval if they differ."""

    mean: float
    deviation: float | None
    interval: tuple[float, float] | None

    @classmethod
    def of(cls, values: Sequence[float] | NDArray[np.float64], lowest: float, highest: float) -> "Estimate":
        """Summarise a sample. Student's interval is cut to the range that the values can have."""
        mean, count = float(np.mean(values)), len(values)
        if count < 2:
            return cls(mean, None, None)
        if not np.ptp(values):
            return cls(mean, 0.0, None)
        deviation = float(np.std(values, ddof=1))
        margin = float(stdtrit(count - 1, 0.975)) * deviation / count**0.5
        return cls(mean, deviation, (max(lowest, mean - margin), min(highest, mean + margin)))


@dataclass
class Group:
    """Runs that differ in nothing but their seed.

    Attributes:
        settings: Those that tell it from other groups.
        runs: Its members, one for each seed.
        scores: The main score on each split that all of them were scored on.
        published: The literature's scores for this model and data, and their `source`.
        official: The splits that are the ones that papers report on.
        difference: From the baseline, over the examples of `Comparison.tested_on`.
        p_value: Of that difference, by a paired t-test over the examples. It takes the trained models as given.
        p_value_seeds: Of the difference in mean score, by Welch's t-test over the runs, if both groups have several.
            Both p-values have Holm's correction for the number of groups.
    """

    settings: dict[str, Any]
    runs: list[Run]
    scores: dict[str, Estimate]
    published: dict[str, Any]
    official: set[str]
    difference: Estimate | None = None
    p_value: float | None = None
    p_value_seeds: float | None = None

    @property
    def name(self) -> str:
        """The model, and what else tells the group from others."""
        return name_of(self.settings)


def name_of(settings: dict[str, Any]) -> str:
    """Write settings as they would be typed, but for `model=`."""
    return " ".join(f"{key}={value}".removeprefix("model=") for key, value in settings.items() if value is not None)


@dataclass
class Comparison:
    """Groups, best first by validation score if they could be ranked.

    Attributes:
        metric: The score that is compared.
        higher_is_better: Whether it is a percentage rather than a count of errors.
        groups: The rows of the table.
        tested_on: The split of the paired tests; `None` if the groups are not ranked.
        baseline: The group that the others are tested against, if the user chose one. Otherwise it is the first.
        unfinished: What became of the runs that have no scores.
        notes: Repeated runs, identical predictions, and how the data differs from the official data.
    """

    metric: str
    groups: list[Group]
    tested_on: str | None = None
    unfinished: dict[str, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    baseline: str | None = None
    higher_is_better: bool = True


class _Predictions(NamedTuple):
    """A run's score on each example, and a hash of those with its answers."""

    scores: NDArray[np.float64]
    digest: str


class _DifferentDataError(InputError):
    """Runs that were scored on different examples cannot be ranked."""


def compare(runs: Sequence[Run], *, rank: bool = True, baseline: str | None = None) -> Comparison:
    """Compare finished runs, and list the others. `baseline` is a row's name, a part of it, or one of its runs."""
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
    ascends = statuses[finished[0]]["higher_is_better"]
    splits = {run: held_out_splits(statuses[run]) for run in finished}
    bounds = _score_range([metrics[run][split][metric] for run in finished for split in splits[run]], ascends)
    notes = [
        f"{run.path} was tested on its validation data, so it has no test score here."
        for run in finished
        if len(splits[run]) < len(statuses[run]["scored_on"])
    ]
    groups = []
    for settings, members in _grouped(configs, statuses):
        by_seed: dict[str, Run] = {}
        for run in sorted(members, key=lambda run: "test" not in splits[run]):
            if (first := by_seed.setdefault(str(configs[run].get("seed")), run)) != run:
                notes.append(f"{run.path} repeats the settings and the seed of {first.path}, and is not counted.")
        counted = [run for run in members if run in by_seed.values()]
        shared = [split for split in _SPLITS if all(split in splits[run] for run in counted)]
        scores = {split: Estimate.of([metrics[run][split][metric] for run in counted], *bounds) for split in shared}
        official = set(shared).intersection(*(statuses[run]["official"] for run in counted))
        groups.append(Group(settings, counted, scores, published(configs[counted[0]]), official))

    comparison = Comparison(metric, groups, None, unfinished, notes, higher_is_better=ascends)
    if rank:
        _check_same_data({run: statuses[run]["scored_on"] for run in finished})
    if rank and all("validation" in group.scores for group in groups):  # Nothing is ever ranked by its test score.
        groups.sort(key=lambda group: group.scores["validation"].mean, reverse=ascends)
        split = comparison.tested_on = "test" if all("test" in group.scores for group in groups) else "validation"
        predictions = _read_predictions([run for group in groups for run in group.runs], split)
        reference = _find_group(groups, baseline) if baseline else groups[0]
        comparison.baseline = reference.name if baseline else None
        _test_against(reference, groups, split, predictions, bounds[1] - bounds[0])
        notes += _identical_predictions(predictions, split)
        if len(groups) > 1 and not all(
            np.isclose(own.scores.mean(), metrics[run][split][metric], atol=0.01) for run, own in predictions.items()
        ):
            notes.append(f"{metric} is no plain mean over examples, so the paired difference is not that of the rows.")
    elif baseline:
        raise InputError("--baseline needs runs that can be ranked: on the same data, and with validation scores.")
    notes += dict.fromkeys(note for run in finished for note in statuses[run]["notes"])
    return comparison


def compare_or_list(runs: Sequence[Run]) -> Comparison:
    """Compare runs, without ranking them if they were scored on different data."""
    try:
        return compare(runs)
    except _DifferentDataError:
        return compare(runs, rank=False)


def _score_range(scores: Sequence[float], ascends: bool) -> tuple[float, float]:
    """Our scores are percentages or counts of errors. A user's own metric may be neither."""
    if min(scores) < 0:
        return -np.inf, np.inf
    return 0.0, 100.0 if ascends and max(scores) <= 100 + 1e-6 else np.inf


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
    names = [key for key in keys if key.endswith(".name")]
    alike = defaultdict(list)  # What follows from the model's or the data set's name is left out.
    for own in distinct:
        alike[json.dumps([own.get(name) for name in names])].append(own)
    for key in keys:
        among = [distinct] if key in names else alike.values()
        differs = any(len({json.dumps(own.get(key)) for own in some}) > 1 for some in among)
        if key not in shown and differs and not key.endswith(_DERIVED):
            shown.append(key)
    for key in keys:
        if count([*shown, key]) > count(shown):
            shown.append(key)
    labels = ({key.removesuffix(".name"): own.get(key) for key in shown} for own in distinct)
    return list(zip(labels, members.values(), strict=True))


def _check_same_data(digests: dict[Run, dict[str, str]]) -> None:
    for split in _SPLITS:
        holders = list({scored[split]: run for run, scored in digests.items() if split in scored}.values())
        if len(holders) > 1:
            raise _DifferentDataError(
                f"{holders[0].path} and {holders[1].path} were scored on different {split} data, so they cannot be "
                "ranked. Compare them apart, or pass --unranked."
            )


def _read_predictions(runs: Sequence[Run], split: str) -> dict[Run, _Predictions]:
    """Equal data puts the examples in equal order."""
    found: dict[Run, _Predictions] = {}
    for run in runs:
        try:
            table = pyarrow.json.read_json(run.predictions(split), parse_options=_PREDICTION_COLUMNS)
            scores = np.array(list(map(float, table["score"].to_pylist())))
            answers = json.dumps(table["answer"].to_pylist())
        except (OSError, ValueError, TypeError) as error:
            raise InputError(f"Cannot read the predictions in {run.predictions(split)}: {error}") from error
        found[run] = _Predictions(scores, xxhash.xxh3_128_hexdigest(answers.encode() + scores.tobytes()))
        if len(scores) != len(found[runs[0]].scores):
            raise InputError(f"The {split} predictions of {run.path} or {runs[0].path} are cut short.")
    return found


def _identical_predictions(predictions: dict[Run, _Predictions], split: str) -> list[str]:
    alike = defaultdict(list)
    for run, own in predictions.items():
        alike[own.digest].append(str(run.path))
    return [
        f"Identical predictions on every {split} example: {', '.join(paths)}. What they differ in had no effect there."
        for paths in alike.values()
        if len(paths) > 1
    ]


def _find_group(groups: list[Group], name: str) -> Group:
    words = {word.removeprefix("model=") for word in name.split()}
    found = [group for group in groups if set(group.name.split()) == words]
    found = found or [group for group in groups if words <= set(group.name.split())]
    found = found or [
        group for group in groups if any(run.path.resolve() == Path(name).resolve() for run in group.runs)
    ]
    if len(found) != 1:
        names = "; ".join(group.name for group in found or groups)
        raise InputError(f"--baseline {name} fits {len(found)} rows. Name one of these, or one of its runs: {names}.")
    return found[0]


def _test_against(
    baseline: Group, groups: list[Group], split: str, predictions: dict[Run, _Predictions], widest: float
) -> None:
    """Give each other group its difference from the baseline, which is at most `widest`, and the p-values."""
    others = [group for group in groups if group is not baseline]
    baseline_scores, *other_scores = (
        np.mean([predictions[run].scores for run in group.runs], 0) for group in (baseline, *others)
    )
    over_examples, over_seeds = {}, {}
    for number, (group, scores) in enumerate(zip(others, other_scores, strict=True)):
        group.difference = Estimate.of(scores - baseline_scores, -widest, widest)
        over_examples[number] = significance.paired_test(scores - baseline_scores)
        samples = [(own.scores[split].mean, own.scores[split].deviation, len(own.runs)) for own in (group, baseline)]
        if (p_value := significance.welch_test(*samples)) is not None:
            over_seeds[number] = p_value
    for number, p_value in significance.holm(over_examples).items():
        others[number].p_value = p_value
    for number, p_value in significance.holm(over_seeds).items():
        others[number].p_value_seeds = p_value
