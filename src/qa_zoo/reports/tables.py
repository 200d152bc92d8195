"""A comparison as a table for a page, a paper or a program."""

import csv
import io
import re
from typing import Any

from qa_zoo.reports.compare import Comparison, Estimate, Group
from qa_zoo.reports.scores import without_empty_columns

_LATEX = {
    "\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "±": r"$\pm$",
    "<": "$<$", ">": "$>$", "|": "$|$", "[": "{[}", "]": "{]}",
} | {character: f"\\{character}" for character in "&%$#_{}"}  # fmt: skip
_HEADINGS = {"optimizer.lr": "Learning rate", "data.limit": "Training examples", "data.batch_size": "Batch size"}
_METRICS = {
    "f1": "F1",
    "sp_f1": "fact F1",
    "map": "MAP",
    "rouge_1": "ROUGE-1",
    "rouge_l": "ROUGE-L",
    "bleu_4": "BLEU-4",
}
_SIGNIFICANT = 0.05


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


def _paper_cell(group: Group, split: str, metric: str) -> str:
    if (figure := _paper(group, split, metric)) is None:
        return ""
    return str(figure) if split in group.official else f"{figure} (not comparable)"


def cells(comparison: Comparison) -> list[list[str]]:
    """Lay out the header and the rows, less any column that is empty."""
    last = _splits(comparison)[-1]
    rows = []
    for group in comparison.groups:
        row = {key: "" if value is None else str(value) for key, value in group.settings.items()}
        row["runs"] = str(len(group.runs))
        row |= {split: _spread(group.scores.get(split)) for split in _splits(comparison)}
        row[f"{last} 95% CI"] = _interval(group.scores.get(last))
        difference = f"{group.difference.mean:+.2f} {_interval(group.difference)}" if group.difference else ""
        row["vs baseline" if comparison.baseline else "vs best"] = difference
        row["p (examples)"], row["p (seeds)"] = _p_value(group.p_value), _p_value(group.p_value_seeds)
        row[f"paper ({last})"] = _paper_cell(group, last, comparison.metric)
        rows.append(row)
    return without_empty_columns([list(rows[0]), *(list(row.values()) for row in rows)])


def footnotes(comparison: Comparison) -> list[str]:
    """Say what the figures are, and what is missing from them."""
    lines = [f"Scores are {comparison.metric}: the mean ± the standard deviation over a row's seeds."]
    if comparison.tested_on and len(comparison.groups) > 1:
        lines.append(
            f"Rows are ranked on validation, and tested against {comparison.baseline or 'the best'}. p (examples): "
            f"paired t-test over the {comparison.tested_on} examples, with Holm's correction. It compares these "
            "trained models, and ignores variation between seeds."
        )
        if any(group.p_value_seeds is not None for group in comparison.groups):
            lines.append(f"p (seeds): Welch's t-test over the runs' {comparison.tested_on} scores, likewise corrected.")
        if any(len(group.runs) == 1 for group in comparison.groups):
            lines.append("A row with one run has one seed, and another may change the order. Add seeds to test that.")
    lines += dict.fromkeys(f"Paper: {group.published['source']}." for group in comparison.groups if group.published)
    if any(set(group.scores) & group.published.keys() - group.official for group in comparison.groups):
        lines.append("A paper's figure is not comparable where our split is a sample, or has other examples.")
    return [*lines, *comparison.notes, *(f"Left out: {path} {why}" for path, why in comparison.unfinished.items())]


def markdown(comparison: Comparison) -> str:
    """Write a GitHub table."""

    def plain(text: str) -> str:
        return re.sub(r"[\\`*|<&]|\](?=\()|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", " ".join(text.split()))

    header, *rows = ([plain(cell) for cell in row] for row in cells(comparison))
    lines = [f"| {' | '.join(row)} |" for row in (header, ["---"] * len(header), *rows)]
    return "\n".join([*lines, "", *map(plain, footnotes(comparison))])


def _escaped(text: object) -> str:
    return str(text).translate(str.maketrans(_LATEX))


def _heading(key: str) -> str:
    """Make `optimizer.lr` into "Learning rate", and `model.question_match` into "Question match"."""
    if key in _HEADINGS:
        return _HEADINGS[key]
    name = key.removeprefix("model.").removeprefix("task.").removeprefix("trainer.")
    return re.sub(r"[._]", " ", name).capitalize()


def _latex_score(comparison: Comparison, group: Group, split: str) -> str:
    if (own := group.scores.get(split)) is None:
        return ""
    means = [round(other.scores[split].mean, 1) for other in comparison.groups if split in other.scores]
    is_best = round(own.mean, 1) == (max if comparison.higher_is_better else min)(means)
    cell = rf"\textbf{{{own.mean:.1f}}}" if is_best and comparison.tested_on and len(means) > 1 else f"{own.mean:.1f}"
    if own.deviation is not None:
        cell += rf" $\pm$ {own.deviation:.1f}"
    p_values = {r"\dagger": group.p_value, r"\ddagger": group.p_value_seeds}
    marks = "".join(mark for mark, p_value in p_values.items() if p_value is not None and p_value < _SIGNIFICANT)
    return f"{cell}$^{{{marks}}}$" if marks and split == comparison.tested_on else cell


def latex(comparison: Comparison) -> str:
    """Write a `booktabs` table, with each split's best score in bold, and marks for significant differences."""
    groups, splits, keys = comparison.groups, _splits(comparison), list(comparison.groups[0].settings)
    metric = _METRICS.get(comparison.metric, comparison.metric.replace("_", " "))
    header = [*map(_heading, keys), "Seeds", *(f"{split.capitalize()} {metric}" for split in splits), "Paper"]
    rows = [list(map(_escaped, header))]
    for group in groups:
        settings = ["--" if value is None else _escaped(value) for value in group.settings.values()]
        scores = [_latex_score(comparison, group, split) for split in splits]
        rows.append([*settings, str(len(group.runs)), *scores, _paper_cell(group, splits[-1], comparison.metric)])
    rows = without_empty_columns(rows)
    width = len(rows[0])
    head, *body = (" & ".join(row) + r" \\" for row in rows)
    lines = [
        rf"\begin{{tabular}}{{{'l' * len(keys)}{'r' * (width - len(keys))}}}",
        r"\toprule",
        head,
        r"\midrule",
        *body,
    ]
    lines.append(r"\bottomrule")
    if "dagger" in "".join(body):
        against = _escaped(comparison.baseline or "the best row")
        legend = rf"$p < {_SIGNIFICANT}$ against {against}: $\dagger$ over examples, $\ddagger$ over seeds."
        lines.append(rf"\multicolumn{{{width}}}{{l}}{{\footnotesize {legend}}}")
    return "\n".join([*lines, r"\end{tabular}", *(f"% {' '.join(line.split())}" for line in footnotes(comparison))])


def _figures(name: str, estimate: Estimate | None) -> dict[str, float | None]:
    mean, deviation, interval = estimate or (None, None, None)
    low, high = interval or (None, None)
    return {f"{name}_mean": mean, f"{name}_std": deviation, f"{name}_ci_low": low, f"{name}_ci_high": high}


def _record(comparison: Comparison, group: Group) -> dict[str, Any]:
    record: dict[str, Any] = {"runs": len(group.runs)}
    for split in _splits(comparison):
        paper = _paper(group, split, comparison.metric)
        record |= _figures(split, group.scores.get(split)) | {f"{split}_paper": paper}
        record[f"{split}_paper_is_comparable"] = None if paper is None else split in group.official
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
