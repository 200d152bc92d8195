"""The copy task (Graves et al. 2014, section 4.1)."""

import random
from dataclasses import dataclass

from pydantic import PositiveInt

from qa_zoo.data.example import Answer, Example, Passage
from qa_zoo.data.sources.generated import GeneratedSource
from qa_zoo.data.text.bits import Width, spell
from qa_zoo.errors import InputError


@dataclass
class Copy(GeneratedSource):
    """The passage is a sequence of random bit vectors, and so is the answer.

    Attributes:
        min_length: The fewest vectors.
        max_length: The most.
        bits: In each vector.
    """

    min_length: PositiveInt = 1
    max_length: PositiveInt = 20
    bits: Width = 8

    protocols = ("bits",)
    repeats_itself = True

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.min_length > self.max_length:
            raise InputError(f"data.min_length={self.min_length} is above data.max_length={self.max_length}. Set both.")

    @property
    def title(self) -> str:
        return f"copy ({self.min_length} to {self.max_length} vectors of {self.bits} bits)"

    def draw(self, id: str, chance: random.Random) -> Example:
        length = chance.randint(self.min_length, self.max_length)
        vectors = spell(chance.getrandbits(length * self.bits), self.bits, length)
        return Example(id, "", (Passage(vectors),), (Answer(vectors),))
