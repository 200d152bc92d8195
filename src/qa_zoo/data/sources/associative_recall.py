"""Associative recall of bit items (Graves et al. 2014, section 4.3), and of characters (Ba et al. 2016)."""

import random
from dataclasses import dataclass
from string import ascii_lowercase, digits
from typing import Annotated, Literal

from pydantic import Field, PositiveInt

from qa_zoo.data.example import Answer, Example, Passage
from qa_zoo.data.sources.generated import GeneratedSource
from qa_zoo.data.text.bits import ITEM, Width, spell
from qa_zoo.errors import InputError

Items = Annotated[int, Field(ge=2)]


@dataclass
class AssociativeRecall(GeneratedSource):
    """One of a list's distinct items comes again, and the answer is what followed it.

    Attributes:
        subset: `bits` asks for the next item. `characters` asks for a letter's digit, as 9 in `c9k8j3f1??c`.
        min_items: The fewest bit items.
        max_items: The most.
        item_length: Vectors in a bit item.
        bits: In each vector.
        pairs: Of a letter and a digit.
    """

    subset: Literal["bits", "characters"] = "bits"
    min_items: Items = 2
    max_items: Items = 6
    item_length: PositiveInt = 3
    bits: Width = 6
    pairs: Annotated[int, Field(ge=1, le=len(ascii_lowercase))] = 4

    repeats_itself = True

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.min_items > self.max_items:
            raise InputError(f"data.min_items={self.min_items} is above data.max_items={self.max_items}. Set both.")
        if self.max_items > (possible := 1 << self.item_length * self.bits):
            raise InputError(f"data.max_items={self.max_items}, but only {possible} items differ. Raise data.bits.")

    @property
    def title(self) -> str:
        items = f"{self.min_items} to {self.max_items} items of {self.item_length} x {self.bits} bits"
        return f"associative recall ({items if self.subset == 'bits' else f'{self.pairs} pairs of characters'})"

    @property
    def protocols(self) -> tuple[str, ...]:
        return ("bits",) if self.subset == "bits" else ("accuracy",)

    @property
    def extractive(self) -> bool:
        return False  # To a reader of words, `c9k8j3f1` is one.

    def draw(self, id: str, chance: random.Random) -> Example:
        return self._items(id, chance) if self.subset == "bits" else self._pairs(id, chance)

    def _items(self, id: str, chance: random.Random) -> Example:
        count = chance.randint(self.min_items, self.max_items)
        distinct: dict[str, None] = {}
        while len(distinct) < count:
            distinct[spell(chance.getrandbits(self.item_length * self.bits), self.bits, self.item_length)] = None
        items, asked = list(distinct), chance.randrange(count - 1)
        return Example(id, items[asked], (Passage(f" {ITEM} ".join(items)),), (Answer(items[asked + 1]),))

    def _pairs(self, id: str, chance: random.Random) -> Example:
        pairs = [letter + chance.choice(digits) for letter in chance.sample(ascii_lowercase, self.pairs)]
        asked = chance.choice(pairs)
        return Example(id, "", (Passage(f"{''.join(pairs)}??{asked[0]}"),), (Answer(asked[1]),))
