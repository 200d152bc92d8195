"""Generated stories in the manner of bAbI (Weston et al. 2015), so that a first run needs no download."""

import random
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

from pydantic import PositiveInt

from qa_zoo.data.example import Answer, Example, Passage
from qa_zoo.data.sources.base import Source
from qa_zoo.data.tokens import BLANK
from qa_zoo.errors import InputError

_PEOPLE = ("Mary", "John", "Sandra", "Daniel", "Priya", "Chen", "Amara", "Luis", "Noor", "Ivan")
_PLACES = ("kitchen", "garden", "office", "hallway", "bedroom", "bathroom", "library", "cellar")
_THINGS = ("apple", "lamp", "key", "map", "football", "book")
_MOVES = ("went to", "walked to", "moved to", "ran to", "travelled to")
_TAKES = ("picked up", "took", "grabbed")


@dataclass
class Stories(Source):
    """People move about and take things; a question asks where one of them is, or who has a thing.

    Attributes:
        train_size: Stories to train on.
        evaluation_size: Stories in each of the other two splits.
        seed: Chooses the stories. The run's own seed does not, so that runs are scored on the same ones.
    """

    train_size: PositiveInt = 8000
    evaluation_size: PositiveInt = 500
    seed: int = 0

    title = "generated stories"
    protocols = ("accuracy",)

    def __post_init__(self) -> None:
        if self.path is not None:
            raise InputError(f"stories are generated, and cannot be read from {self.path}. Name the data set it holds.")

    def fingerprint(self, split: str) -> object:
        return [self.seed, self._size(split)]

    def examples(self, split: str, tally: Counter[str]) -> Iterator[Example]:
        chance = random.Random(f"{self.seed} {split}")
        return (_story(f"{split}-{number}", chance) for number in range(1, self._size(split) + 1))

    def _size(self, split: str) -> int:
        return self.train_size if split == "train" else self.evaluation_size


def _story(id: str, chance: random.Random) -> Example:
    people, things = chance.sample(_PEOPLE, 3), chance.sample(_THINGS, 2)
    place: dict[str, str] = {}
    holder: dict[str, str] = {}
    sentences = []
    for _ in range(chance.randint(4, 8)):
        person, thing = chance.choice(people), chance.choice(things)
        if person in place and holder.get(thing) != person and chance.random() < 0.5:
            holder[thing] = person
            sentences.append(f"{person} {chance.choice(_TAKES)} the {thing}.")
        else:
            place[person] = chance.choice([other for other in _PLACES if other != place.get(person)])
            sentences.append(f"{person} {chance.choice(_MOVES)} the {place[person]}.")

    if holder and chance.random() < 0.4:
        thing = chance.choice(list(holder))
        kind, answer, forms = "who", holder[thing], (f"Who has the {thing}?", f"{BLANK} has the {thing}.")
    else:
        person = chance.choice(list(place))
        kind, answer, forms = "where", place[person], (f"Where is {person}?", f"{person} is in the {BLANK}.")
    return Example(id, chance.choice(forms), (Passage(" ".join(sentences)),), (Answer(answer),), tags={"asks": kind})
