"""A run's scores beside the paper's, as cells for a terminal or a page."""

from collections.abc import Mapping
from typing import Any


def score_cells(title: str, by_split: Mapping[str, Mapping[str, float]], paper: Mapping[str, Any]) -> list[list[str]]:
    """Lay out the header and a row for each score."""
    columns = {**by_split} | {f"{paper['source']} ({split})": paper[split] for split in by_split if split in paper}
    names = dict.fromkeys(name for values in by_split.values() for name in values)
    rows = [[name, *(f"{column[name]:.2f}" if name in column else "" for column in columns.values())] for name in names]
    return [[title, *columns], *rows]
