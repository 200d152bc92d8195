"""Scores with their intervals and counts, beside the paper's, as cells for a terminal or a page."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from qa_zoo.runs.folder import Run

SMALLEST_SUBSET = 30


class SplitScores(NamedTuple):
    """One split's scores.

    Attributes:
        scores: By name. A subset's has a slash in it.
        uncertainty: For each, its number of examples and the two ends of its interval, as far as those are known.
        is_official: Whether the split is the one that papers report on.
    """

    scores: Mapping[str, float]
    uncertainty: Mapping[str, Sequence[Any]]
    is_official: bool

    def cells(self, name: str) -> list[str]:
        """Give a score, its interval and its count. A subset that is too small to mean anything has only the count."""
        if name not in self.scores:
            return ["", "", ""]
        if name not in self.uncertainty:
            return [f"{self.scores[name]:.2f}", "", ""]
        count, low, high = self.uncertainty[name]
        if "/" in name and count < SMALLEST_SUBSET:
            return ["too few", "", f"{count:,}"]
        return [f"{self.scores[name]:.2f}", "" if low is None else f"[{low:.1f}, {high:.1f}]", f"{count:,}"]


def stored_scores(run: Run) -> dict[str, SplitScores]:
    """Read a finished run's, by split."""
    status, metrics = run.status(), run.metrics()
    return {
        split: SplitScores(metrics[split], status["uncertainty"].get(split, {}), split in status["official"])
        for split in held_out_splits(status)
    }


def held_out_splits(status: Mapping[str, Any]) -> list[str]:
    """Name the splits that a run was scored on, less a test split that is its validation split over again."""
    digests = status["scored_on"]
    if digests.get("test") == digests.get("validation"):
        return ["validation"]
    return list(digests)


def score_cells(title: str, by_split: Mapping[str, SplitScores], paper: Mapping[str, Any]) -> list[list[str]]:
    """Lay out the header and a row for each score, less any column that is empty."""
    names = dict.fromkeys(name for split in by_split.values() for name in split.scores)
    header, rows = [title], [[name] for name in names]
    for split, own in by_split.items():
        header += [split, "95% CI", "n"]
        for row in rows:
            row += own.cells(row[0])
    for split in (split for split in by_split if split in paper):
        caveat = "" if by_split[split].is_official else "; not comparable: other examples"
        header.append(f"{paper['source']} ({split}{caveat})")
        for row in rows:
            row.append(f"{paper[split][row[0]]:.2f}" if row[0] in paper[split] else "")
    return without_empty_columns([header, *rows])


def without_empty_columns(table: Sequence[Sequence[str]]) -> list[list[str]]:
    """Drop the columns that have nothing below their header."""
    columns = [column for column in zip(*table, strict=True) if any(column[1:])]
    return [list(row) for row in zip(*columns, strict=True)]
