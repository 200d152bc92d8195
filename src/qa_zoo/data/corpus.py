"""A data set as a config describes it: its source, and which of its splits plays which part."""

from collections.abc import Mapping
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from qa_zoo import options
from qa_zoo.data.batches import Featurizer
from qa_zoo.data.cache import prepare
from qa_zoo.data.sources.base import Source
from qa_zoo.data.table import TUNING_ROWS, Table
from qa_zoo.errors import InputError

Split = Literal["train", "validation", "test"]


def counted(table: Table, rows: NDArray[np.int64] | slice = slice(None)) -> dict[str, int]:
    """Sum what a task counted for each example, in arrays of one number that it named in words: "passages cut"."""
    sums = {what: int(column.values[rows].sum()) for what, column in table.columns.items() if " " in what}
    return {what: count for what, count in sums.items() if count}


class Corpus:
    """Prepares splits under the names that a run knows them by.

    Attributes:
        source: Where the examples come from.
        splits: The source's split for each of ours, where they differ.
    """

    def __init__(self, source: Source, splits: dict[Split, Split] | None = None) -> None:
        self.source = source
        self.splits: dict[str, str] = dict((splits or {}).items())
        self._tables: dict[tuple[str, type, str], Table] = {}

    @classmethod
    def from_config(cls, node: options.Node) -> "Corpus":
        """Build from the `data` group."""
        settings = options.without(node, "_target_", "name", "batch_size", "splits", "conceptnet")
        source = options.call(options.find_class(node, Source), "data", settings)  # type: ignore[type-abstract]
        return options.call(cls, "data", {"splits": node.get("splits")}, source)

    def origin(self, split: str) -> str:
        """Name the source's split that serves as `split`."""
        return self.splits.get(split, split)

    def table(self, split: str, task: Featurizer[Any]) -> Table:
        """Prepare a split, or open it from the cache."""
        key = (self.origin(split), type(task), repr(vars(task)))
        if key not in self._tables:
            table = self._tables[key] = prepare(self.source, self.origin(split), task)
            table.tally |= counted(table)
        return self._tables[key]

    def tuning(self, task: Featurizer[Any]) -> tuple[str, NDArray[np.int64]]:
        """Name the split and the rows on which thresholds are tuned: never those whose score is the one reported."""
        if self.source.has(self.origin("test")) and self.source.labelled(self.origin("test")):
            return "validation", self.table("validation", task).drawn(TUNING_ROWS)
        return "train", self.table("train", task).held_out

    def check_held_out(self) -> None:
        """Refuse to choose checkpoints on the training data."""
        if self.origin("validation") == self.origin("train"):
            raise InputError(
                f"The {self.origin('train')} split cannot serve for both training and validation. "
                "Set data.splits.validation to another."
            )

    def caveats(self, split: str, tally: Mapping[str, int]) -> list[str]:
        """Say how a split differs from the official one, and what its source tallied in words: "novels dropped"."""
        origin = self.origin(split)
        found = [f"{split}: this is the data set's {origin} split."] if origin != split else []
        for unit, full in self.source.official_size(origin).items():
            if tally.get(unit) != full:
                found.append(f"{split}: {tally.get(unit, 0):,} {unit}, where the official split has {full:,}.")
        return found + [f"{split}: {count:,} {what}." for what, count in tally.items() if " " in what]
