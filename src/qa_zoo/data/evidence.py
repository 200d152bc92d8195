"""What a reader did with one example, in the three forms that a report can draw."""

from collections.abc import Iterable, Sequence
from itertools import accumulate
from typing import NamedTuple


class Shading(NamedTuple):
    """Weights between 0 and 1, as `(start, end, weight)`, on stretches that do not overlap.

    They are of `Example.context`, unless the shading has a `text` of its own.
    """

    title: str
    stretches: list[tuple[int, int, float]]
    text: str | None = None

    @classmethod
    def of_words(cls, title: str, words: Sequence[str], weights: Iterable[float]) -> "Shading":
        """Shade words that the reader wrote."""
        ends = accumulate(len(word) + 1 for word in words)
        offsets = [(end - len(word) - 1, end - 1) for word, end in zip(words, ends, strict=True)]
        return cls.of(title, offsets, weights)._replace(text=" ".join(words))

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
