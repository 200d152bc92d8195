"""What every data set provides."""

import heapq
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from enum import StrEnum

import xxhash

from qa_zoo.data.example import Example

_SAMPLE_SEED = 1


class Size(StrEnum):
    """The keys of a tally that measure a split. Any other key is a label, and is shown with its count as a note."""

    EXAMPLES = "examples"
    LABELLED = "labelled"
    SAMPLED_FROM = "sampled_from"  # the number of examples that a sample was drawn from
    NOVELS = "novels"


def sample_rank(key: str) -> int:
    """Place something in one fixed random order. A sample is the start of that order."""
    return xxhash.xxh3_64_intdigest(key.encode(errors="replace"), _SAMPLE_SEED)


def draw_sample(examples: Iterable[Example], size: int, tally: Counter[str]) -> Iterator[Example]:
    """Yield `size` examples in their own order, drawn by their ids: a larger sample contains every smaller one."""

    def ranked() -> Iterator[tuple[int, int, Example]]:
        for position, example in enumerate(examples):
            tally[Size.SAMPLED_FROM] += 1
            yield sample_rank(example.id), position, example

    for _, _, example in sorted(heapq.nsmallest(size, ranked()), key=lambda drawn: drawn[1]):
        yield example


@dataclass
class Source(ABC):
    """A data set.

    Attributes:
        path: A folder, an archive or one file.
        file_split: The split that `path` stands for if it is one file.
    """

    path: str | None = None
    file_split: str = "validation"

    @property
    @abstractmethod
    def title(self) -> str:
        """What to call it in results, precisely enough to tell it from its namesakes."""

    @property
    def protocols(self) -> tuple[str, ...]:
        """The ways in which answers to it may be scored, the official one first. With none, any way will do."""
        return ()

    @property
    def is_benchmark(self) -> bool:
        """Whether answers are compared as the official scorers of its `protocols` do, and not by our own rule."""
        return bool(self.protocols)

    @property
    def extractive(self) -> bool:
        """Whether its answers mostly stand in their passages."""
        return True

    @property
    def free_form(self) -> bool:
        """Whether its answers are short and freely worded, so that a span comes near them."""
        return False

    @property
    def repeats_itself(self) -> bool:
        """Whether it is generated from so few parts that held-out examples recur in training by chance."""
        return False

    def has(self, split: str) -> bool:
        """Tell whether the data set is meant to have a split."""
        return True

    def labelled(self, split: str) -> bool:
        """Tell whether a split's answers were published."""
        return True

    def official_size(self, split: str) -> dict[str, int]:
        """Give the full release's size, in examples or in another `Size` that `examples` tallies."""
        return {}

    @abstractmethod
    def examples(self, split: str, tally: Counter[str]) -> Iterator[Example]:
        """Yield a split, counting in `tally` whatever is read or left out along the way.

        Raises:
            MissingSplitError: There is no such split.
        """

    def sample(self, split: str, tally: Counter[str], size: int) -> Iterator[Example]:
        """Yield a seeded sample of a split. Override it where the examples are costly to make."""
        return draw_sample(self.examples(split, tally), size, tally)

    @abstractmethod
    def fingerprint(self, split: str) -> object:
        """Describe, in JSON's types, all the content and options on which a split's examples depend."""
