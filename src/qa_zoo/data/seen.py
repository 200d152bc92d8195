"""Recognising the examples that a model was trained on, in whatever file, order or split they come again."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from qa_zoo.data.table import Table


@dataclass(frozen=True)
class Seen:
    """Hashes of training examples, and of the whole splits that they came in."""

    hashes: NDArray[np.uint64] = field(default_factory=lambda: np.empty(0, np.uint64))

    @classmethod
    def of(cls, table: Table) -> "Seen":
        """Remember a training split."""
        return cls(np.union1d(table.hashes, _whole(table)))

    def __or__(self, other: "Seen") -> "Seen":
        return Seen(np.union1d(self.hashes, other.hashes))

    def count(self, table: Table) -> int:
        """Count a split's examples that were trained on."""
        return int(np.isin(table.hashes, self.hashes).sum())

    def is_split(self, table: Table) -> bool:
        """Tell whether this very split was trained on."""
        return bool(np.isin(_whole(table), self.hashes))


def _whole(table: Table) -> NDArray[np.uint64]:
    return np.array([int(table.digest[:16], 16)], np.uint64)
