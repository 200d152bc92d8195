"""Gigaword and DUC in the layout of Rush et al. 2015. Both are licensed, so they come from local files only."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Literal

from pydantic import PositiveInt

from qa_zoo.data.example import Example
from qa_zoo.data.sources.parallel import ParallelSource

_GIGAWORD = {
    "train": ("train.article.txt", "train.title.txt", 3_803_957),
    "validation": ("valid.article.filter.txt", "valid.title.filter.txt", 189_651),
    "test": ("Giga/input.txt", "Giga/task1_ref0.txt", 1951),
}
_DUC_SIZES = {2002: 567, 2003: 624}


@dataclass
class Gigaword(ParallelSource):
    """A news story's first sentence, and its headline.

    Attributes:
        validation_size: How many of the validation pairs to take, from the start; `None` takes all.
    """

    validation_size: PositiveInt | None = 2000

    folder = "gigaword"
    title = "Gigaword"
    protocols = ("rouge",)

    def official_size(self, split: str) -> dict[str, int]:
        return {"examples": _GIGAWORD[split][2]}

    def release(self, split: str) -> str:
        return _GIGAWORD[split][0]

    def references(self, split: str) -> str:
        return _GIGAWORD[split][1]

    def fingerprint(self, split: str) -> object:
        return [super().fingerprint(split), self._limit(split)]

    def examples(self, split: str, tally: Counter[str]) -> Iterator[Example]:
        return islice(super().examples(split, tally), self._limit(split))

    def _limit(self, split: str) -> int | None:
        return self.validation_size if split == "validation" else None


@dataclass
class Duc(ParallelSource):
    """One year's documents, each with several summaries. They serve only for testing.

    Attributes:
        subset: The year, whose files are in a folder such as `DUC2002`, or else directly in the given one.
    """

    subset: Literal[2002, 2003] = 2002

    folder = "duc"
    protocols = ("rouge",)

    @property
    def title(self) -> str:
        return f"DUC-{self.subset}"

    def official_size(self, split: str) -> dict[str, int]:
        return {"examples": _DUC_SIZES[self.subset]}

    def release(self, split: str) -> str | None:
        return f"{self._place}input.txt" if split == "test" else None

    def references(self, split: str) -> str:
        return f"{self._place}task1_ref*.txt"

    @property
    def _place(self) -> str:
        return self.within(f"DUC{self.subset}", "input.txt*")
