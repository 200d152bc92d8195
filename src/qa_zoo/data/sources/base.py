"""What every data set provides."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterator
from typing import ClassVar

from qa_zoo.data.example import Example


class Source(ABC):
    """A data set.

    Attributes:
        title: What to call it in results, precisely enough to tell it from its namesakes.
        official: For each split, the full release's size, in whatever `examples` tallies or else in `"examples"`.
    """

    title: ClassVar[str]
    official: ClassVar[dict[str, dict[str, int]]] = {}

    @abstractmethod
    def examples(self, split: str, tally: Counter[str]) -> Iterator[Example]:
        """Yield a split, counting in `tally` whatever is read or left out along the way.

        Raises:
            MissingSplitError: There is no such split.
        """

    @abstractmethod
    def fingerprint(self, split: str) -> object:
        """Describe, in JSON's types, all the content and options on which a split's examples depend."""
