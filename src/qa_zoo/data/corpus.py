"""A data set as a config describes it: its source, and which of its splits plays which part."""

from collections import Counter
from collections.abc import Iterator, Mapping
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import PositiveInt

from qa_zoo import options
from qa_zoo.data.batches import Featurizer
from qa_zoo.data.cache import preparation
from qa_zoo.data.cache.table import TUNING_ROWS, Table
from qa_zoo.data.example import Example
from qa_zoo.data.sources.base import Size, Source
from qa_zoo.errors import InputError

Split = Literal["train", "validation", "test"]

# The keys of the `data` group that are not options of the source.
_CORPUS_OPTIONS = ("splits", "limit", "evaluation_limit")
READER_OPTIONS = ("batch_size", "max_tokens", "num_workers", "conceptnet", "mix")


class Corpus:
    """Prepares splits under the names that a run knows them by.

    Attributes:
        source: Where the examples come from.
        splits: The source's split for each of ours, where they differ.
        limit: The size of a seeded sample that stands for the training split.
        evaluation_limit: Likewise for validation and for test.
    """

    def __init__(
        self,
        source: Source,
        splits: dict[Split, Split] | None = None,
        limit: PositiveInt | None = None,
        evaluation_limit: PositiveInt | None = None,
    ) -> None:
        self.source = source
        self.splits: dict[str, str] = dict((splits or {}).items())
        self.limit, self.evaluation_limit = limit, evaluation_limit
        self._tables: dict[tuple[str, int | None, type, str], Table] = {}

    @classmethod
    def from_config(cls, node: options.Node) -> "Corpus":
        """Build from the `data` group."""
        settings = options.without(node, "_target_", "name", *_CORPUS_OPTIONS, *READER_OPTIONS)
        source = options.call(options.find_class(node, Source), "data", settings)  # type: ignore[type-abstract]
        return options.call(cls, "data", {key: node.get(key) for key in _CORPUS_OPTIONS}, source)

    def origin(self, split: str) -> str:
        """Name the source's split that serves as `split`."""
        return self.splits.get(split, split)

    def sample_size(self, split: str) -> int | None:
        """Give the limit on a split's examples, if there is one."""
        return self.limit if split == "train" else self.evaluation_limit

    def table(self, split: str, task: Featurizer[Any]) -> Table:
        """Prepare a split, or open it from the cache."""
        origin, limit = self.origin(split), self.sample_size(split)
        key = (origin, limit, type(task), repr(vars(task)))
        if key not in self._tables:
            self._tables[key] = preparation.prepare(self.source, origin, task, limit)
        return self._tables[key]

    def examples(self, split: str, tally: Counter[str]) -> Iterator[Example]:
        """Read a split, or its sample, without preparing it."""
        return preparation.read(self.source, self.origin(split), tally, self.sample_size(split))

    def digest(self, split: str) -> str:
        """Compute a split's `Table.digest` without preparing it."""
        return preparation.digest_of(self.examples(split, Counter()))

    def tuning(self, task: Featurizer[Any]) -> tuple[str, NDArray[np.int64]]:
        """Name the split and the rows on which thresholds are tuned: never those whose score is the one reported."""
        test = self.origin("test")
        if test != self.origin("validation") and self.source.has(test) and self.source.labelled(test):
            return "validation", self.table("validation", task).drawn(TUNING_ROWS)
        return "train", self.table("train", task).held_out

    def check_held_out(self) -> None:
        """Refuse to choose checkpoints on the training data."""
        if self.origin("validation") == self.origin("train"):
            raise InputError(
                f"The {self.origin('train')} split cannot serve for both training and validation. "
                "Set data.splits.validation to another."
            )

    def is_official(self, split: str, tally: Mapping[str, int]) -> bool:
        """Tell whether a split is the whole of the benchmark's split of that name, as far as its size shows."""
        sizes = self.source.official_size(split) if self.origin(split) == split else {}
        return bool(sizes) and all(tally.get(unit) == size for unit, size in sizes.items())

    def notes(self, split: str, tally: Mapping[str, int]) -> list[str]:
        """Say how a split differs from the official one, and what was cut or left out of it."""
        origin, notes = self.origin(split), []
        if origin != split:
            notes.append(f"this is the data set's {origin} split")
        size = tally.get(Size.EXAMPLES, 0)
        whole_size = tally.get(Size.SAMPLED_FROM, size)
        if whole_size > size:
            notes.append(f"a random sample of {size:,} of {whole_size:,} examples")
        for unit, official in self.source.official_size(origin).items():
            own = whole_size if unit == Size.EXAMPLES else tally.get(unit, 0)
            if own != official:
                notes.append(f"{own:,} {unit}, where the official split has {official:,}")
        notes += [f"{count:,} {label}" for label, count in tally.items() if label not in set(Size)]
        return [f"{split}: {note}." for note in notes]
