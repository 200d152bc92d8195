"""What every data set provides."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

from qa_zoo.data.example import Example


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
        """Give the full release's size, in `"examples"` or in anything else that `examples` tallies."""
        return {}

    @abstractmethod
    def examples(self, split: str, tally: Counter[str]) -> Iterator[Example]:
        """Yield a split, counting in `tally` whatever is read or left out along the way.

        Raises:
            MissingSplitError: There is no such split.
        """

    @abstractmethod
    def fingerprint(self, split: str) -> object:
        """Describe, in JSON's types, all the content and options on which a split's examples depend."""
