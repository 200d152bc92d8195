"""What a reader did with one example, in the three forms that a report can draw."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple


class Shading(NamedTuple):
    """Weights between 0 and 1 on stretches of `Example.context`, as `(start, end, weight)`, which do not overlap."""

    title: str
    stretches: list[tuple[int, int, float]]

    @classmethod
    def of(cls, title: str, offsets: Iterable[Sequence[int]], weights: Iterable[float]) -> "Shading":
        """Pair each token's offsets with its weight. Weights beyond the last token are padding."""
        return cls(title, [(int(s), int(e), float(w)) for (s, e), w in zip(offsets, weights, strict=False)])


class Ranking(NamedTuple):
    """Texts that the reader weighed, each with a weight between 0 and 1."""

    title: str
    items: list[tuple[str, float]]


class Grid(NamedTuple):
    """A matrix of values between 0 and 1, such as a memory head's weights over time.

    Attributes:
        title: What it shows.
        values: By row, then by column.
        rows: What the rows stand for.
        columns: What the columns stand for.
        row_labels: One for each row, if numbers will not do.
        column_labels: Likewise.
    """

    title: str
    values: list[list[float]]
    rows: str
    columns: str
    row_labels: Sequence[str] = ()
    column_labels: Sequence[str] = ()


Evidence = Shading | Ranking | Grid
