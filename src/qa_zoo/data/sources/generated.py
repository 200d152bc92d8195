"""What data sets that are drawn from a seed have in common."""

import random
from abc import abstractmethod
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

from pydantic import PositiveInt

from qa_zoo.data.example import Example
from qa_zoo.data.sources.base import Source
from qa_zoo.errors import InputError


@dataclass
class GeneratedSource(Source):
    """Draws each split independently.

    Attributes:
        train_size: Examples to train on.
        evaluation_size: Examples in each of the other two splits.
        seed: Chooses the examples. The run's own seed does not, so that runs are scored on the same ones.
    """

    train_size: PositiveInt = 32_000
    evaluation_size: PositiveInt = 1000
    seed: int = 0

    def __post_init__(self) -> None:
        if self.path is not None:
            raise InputError(
                f"This data is generated, and cannot be read from {self.path}. Name the data set it holds."
            )

    @abstractmethod
    def draw(self, id: str, chance: random.Random) -> Example:
        """Make one example."""

    def fingerprint(self, split: str) -> object:
        return [split, self._size(split), {key: value for key, value in vars(self).items() if "_size" not in key}]

    def examples(self, split: str, tally: Counter[str]) -> Iterator[Example]:
        chance = random.Random(f"{self.seed} {split}")
        return (self.draw(f"{split}-{number}", chance) for number in range(1, self._size(split) + 1))

    def _size(self, split: str) -> int:
        return self.train_size if split == "train" else self.evaluation_size
