"""What every data set provides."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import ClassVar

from qa_zoo.data.example import Example


@dataclass
class Source(ABC):
    """A data set.

    Attributes:
        path: A folder, an archive or one file.
        file_split: The split that `path` stands for if it is one file.
        title: What to call it in results, precisely enough to tell it from its namesakes.
        official: For each split, the full release's size, in whatever `examples` tallies or else in `"examples"`.
    """

    path: str | None = None
    file_split: str = "validation"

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
