"""A comparison as a table for a page, a paper or a program."""

import csv
import io
import re
from typing import Any

from qa_zoo.reports.compare import Comparison, Estimate, Group

_LATEX = {
    "\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "±": r"$\pm$",
    "<": "$<$", ">": "$>$", "|": "$|$", "[": "{[}", "]": "{]}",
} | {character: f"\\{character}" for character in "&%$#_{}"}  # fmt: skip


def _splits(comparison: Comparison) -> list[str]:
    return list(dict.fromkeys(split for group in comparison.groups for split in group.scores))


def _spread(estimate: Estimate | None) -> str:
    if estimate is None:
        return ""
    return f"{estimate.mean:.2f}" + ("" if estimate.deviation is None else f" ± {estimate.deviation:.2f}")


def _interval(estimate: Estimate | None) -> str:
    return "[{:.2f}, {:.2f}]".format(*estimate.interval) if estimate and estimate.interval else ""


def _p_value(value: float | None) -> str:
    if value is None:
        return ""
    return "<0.001" if value < 0.001 else f"{value:.3f}"


def _paper(group: Group, split: str, metric: str) -> float | None:
    return group.published.get(split, {}).get(metric)


def cells(comparison: Comparison) -> list[list[str]]:
    """Lay out the header and the rows, less any column that is empty."""
    last = _splits(comparison)[-1]
    rows = []
    for group in comparison.groups:
        row = {key: "" if value is None else str(value) for key, value in group.settings.items()}
        row["runs"] = str(len(group.runs))
        row |= {split: _spread(group.scores.get(split)) for split in _splits(comparison)}
        row[f"{last} 95% CI"] = _interval(group.scores.get(last))
        row["vs best"] = f"{group.difference.mean:+.2f} {_interval(group.difference)}" if group.difference else ""
        row["p (examples)"], row["p (seeds)"] = _p_value(group.p_value), _p_value(group.p_value_seeds)
        row[f"paper ({last})"] = str(_paper(group, last, comparison.metric) or "")
        rows.append(row)
    header = [name for name in rows[0] if any(row[name] for row in rows)]
    return [header, *([row[name] for name in header] for row in rows)]


def footnotes(comparison: Comparison) -> list[str]:
    """Say what the figures are, and what is missing from them."""
    lines = [f"Scores are {comparison.metric}: the mean ± the standard deviation over a row's seeds."]
    if comparison.tested_on and len(comparison.groups) > 1:
        lines.append(
            f"Rows are ranked on validation. 'vs best' and p (examples): paired t-test over the {comparison.tested_on} "
            "examples, with Holm's correction. It compares these trained models, and ignores variation between seeds."
        )
        if any(group.p_value_seeds is not None for group in comparison.groups):
            lines.append(f"p (seeds): Welch's t-test over the runs' {comparison.tested_on} scores, likewise corrected.")
        if any(len(group.runs) == 1 for group in comparison.groups):
            lines.append("A row with one run has one seed, and another may change the order. Add seeds to test that.")
    lines += dict.fromkeys(f"Paper: {group.published['source']}." for group in comparison.groups if group.published)
    return [*lines, *comparison.notes, *(f"Left out: {path} {why}" for path, why in comparison.unfinished.items())]


def markdown(comparison: Comparison) -> str:
    """Write a GitHub table."""

    def plain(text: str) -> str:
        return re.sub(r"[\\`*|<&]|\](?=\()|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", " ".join(text.split()))

    header, *rows = ([plain(cell) for cell in row] for row in cells(comparison))
    lines = [f"| {' | '.join(row)} |" for row in (header, ["---"] * len(header), *rows)]
    return "\n".join([*lines, "", *map(plain, footnotes(comparison))])


def latex(comparison: Comparison) -> str:
    """Write a `booktabs` table."""
    header, *rows = (
        " & ".join(cell.translate(str.maketrans(_LATEX)) for cell in row) + r" \\" for row in cells(comparison)
    )
    columns = "l" * len(cells(comparison)[0])
    table = [rf"\begin{{tabular}}{{{columns}}}", r"\toprule", header, r"\midrule", *rows, r"\bottomrule"]
    return "\n".join([*table, r"\end{tabular}", *(f"% {' '.join(line.split())}" for line in footnotes(comparison))])


def _figures(name: str, estimate: Estimate | None) -> dict[str, float | None]:
    mean, deviation, interval = estimate or (None, None, None)
    low, high = interval or (None, None)
    return {f"{name}_mean": mean, f"{name}_std": deviation, f"{name}_ci_low": low, f"{name}_ci_high": high}


def _record(comparison: Comparison, group: Group) -> dict[str, Any]:
    record: dict[str, Any] = {"runs": len(group.runs)}
    for split in _splits(comparison):
        record |= _figures(split, group.scores.get(split)) | {f"{split}_paper": _paper(group, split, comparison.metric)}
    p_values = {"p_value": group.p_value, "p_value_seeds": group.p_value_seeds}
    return record | _figures("difference", group.difference) | p_values


def as_csv(comparison: Comparison) -> str:
    """Write one number to a cell. Text that a spreadsheet would take for a formula gets an apostrophe."""
    rows = [group.settings | {"metric": comparison.metric} | _record(comparison, group) for group in comparison.groups]
    stream = io.StringIO()
    writer = csv.writer(stream, lineterminator="\n")
    for row in (rows[0], *(row.values() for row in rows)):
        writer.writerow(re.sub(r"^(?=[=+\-@\t\r])", "'", cell) if isinstance(cell, str) else cell for cell in row)
    return stream.getvalue().rstrip("\n")


def as_json(comparison: Comparison) -> dict[str, Any]:
    """Give everything, in JSON's types."""
    groups = [
        {"settings": group.settings, "paths": [str(run.path) for run in group.runs]} | _record(comparison, group)
        for group in comparison.groups
    ]
    return vars(comparison) | {"groups": groups, "footnotes": footnotes(comparison)}
