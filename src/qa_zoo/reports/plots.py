"""A comparison as a figure for a paper."""

from collections import defaultdict
from pathlib import Path

from qa_zoo.errors import InputError
from qa_zoo.figures import charts
from qa_zoo.reports.compare import Comparison, name_of
from qa_zoo.reports.curves import curves_of

CURVES = "step"


def figure_format(path: Path) -> str:
    """Choose the format by a file's suffix."""
    if (kind := path.suffix.lower().lstrip(".")) not in charts.FORMATS:
        raise InputError(f"--plot writes {', '.join(charts.FORMATS)}. End {path} with one of those suffixes.")
    return kind


def plot(comparison: Comparison, setting: str | None, kind: str) -> bytes:
    """Draw the score against a setting, with a line for each combination of the others; or, for `step`, the curves.

    By default it is the first swept setting that is a number, else any swept setting but the model, else the curves.
    """
    groups, metric = comparison.groups, comparison.metric
    values = {key: [group.settings[key] for group in groups] for key in groups[0].settings}
    swept = [key for key, own in values.items() if len(set(map(str, own))) > 1]
    if setting is None:
        numeric = [key for key in swept if any(type(value) in (int, float) for value in values[key])]
        setting = next((key for key in [*numeric, *swept] if key != "model"), CURVES)
    if setting == CURVES:
        lines = curves_of({group.name: group.runs for group in groups}, f"validation/{metric}")
        if not lines:
            raise InputError("These runs have no validation curves. Name a setting with --x.")
        return charts.curves_figure(f"validation {metric}", lines, kind)
    if setting not in swept:
        raise InputError(f"These runs do not differ in {setting}. Choose --x from: {', '.join([*swept, CURVES])}.")

    split = "test" if all("test" in group.scores for group in groups) else "validation"
    by_line = defaultdict(list)
    for group in (group for group in groups if split in group.scores):
        value, scores = group.settings[setting], [run.metrics()[split][metric] for run in group.runs]
        others = {key: own for key, own in group.settings.items() if key != setting}
        by_line[name_of(others)].append(charts.Point(str(value) if isinstance(value, list | bool) else value, scores))
    return charts.sweep_figure(setting, f"{split} {metric}", by_line, kind)
