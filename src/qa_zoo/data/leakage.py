"""Leakage: recognising the examples that shaped a model, in whatever file, format, order or split they come again."""

from dataclasses import dataclass, field
from typing import Literal

import numpy as np
import xxhash
from numpy.typing import NDArray

from qa_zoo.data.cache.table import Table

Use = Literal["train", "validation"]

# A hash is XORed with the salt of its use, so that one array holds both kinds. Stored models depend on these values.
_SALTS = {"train": np.uint64(0), "validation": np.uint64(0x9E3779B97F4A7C15)}


@dataclass(frozen=True)
class TrainFingerprints:
    """Hashes of the examples that a model was trained on or selected on, and of the whole splits that they came in."""

    hashes: NDArray[np.uint64] = field(default_factory=lambda: np.empty(0, np.uint64))

    @classmethod
    def of(cls, table: Table, use: Use = "train") -> "TrainFingerprints":
        """Remember a split that gave the gradients (`train`) or chose the checkpoint (`validation`)."""
        return cls(np.union1d(table.hashes, _split_hashes(table)) ^ _SALTS[use])

    @classmethod
    def of_digest(cls, digest: str, use: Use) -> "TrainFingerprints":
        """Remember a split of which only the `Table.digest` is known."""
        return cls(np.array([_shortened(digest) ^ _SALTS[use]]))

    def __or__(self, other: "TrainFingerprints") -> "TrainFingerprints":
        return TrainFingerprints(np.union1d(self.hashes, other.hashes))

    def matches(self, table: Table, use: Use) -> NDArray[np.bool_]:
        """Mark the rows of a split that were put to a use."""
        return np.isin(table.hashes ^ _SALTS[use], self.hashes) | self.has_split(table, use)

    def has_split(self, table: Table, use: Use) -> bool:
        """Tell whether this very split was put to a use."""
        return bool(np.isin(_split_hashes(table) ^ _SALTS[use], self.hashes).any())

    def has_digest(self, digest: str, use: Use) -> bool:
        """Tell the same from a split's `Table.digest` alone."""
        return bool(np.isin(_shortened(digest) ^ _SALTS[use], self.hashes))


def _shortened(digest: str) -> np.uint64:
    return np.uint64(int(digest[:16], 16))


def _split_hashes(table: Table) -> NDArray[np.uint64]:
    """Hash a split exactly, and again without regard to its ids and order."""
    unordered = xxhash.xxh3_64_intdigest(np.sort(table.hashes).tobytes())
    return np.array([_shortened(table.digest), unordered], np.uint64)
