"""Generated stories in the manner of bAbI (Weston et al. 2015), so that a first run needs no download."""

import random
from dataclasses import dataclass

from pydantic import PositiveInt

from qa_zoo.data.example import Answer, Example, Passage
from qa_zoo.data.sources.generated import GeneratedSource
from qa_zoo.data.text.tokenizer import BLANK

_PEOPLE = ("Mary", "John", "Sandra", "Daniel", "Priya", "Chen", "Amara", "Luis", "Noor", "Ivan")
_PLACES = ("kitchen", "garden", "office", "hallway", "bedroom", "bathroom", "library", "cellar")
_THINGS = ("apple", "lamp", "key", "map", "football", "book")
_MOVES = ("went to", "walked to", "moved to", "ran to", "travelled to")
_TAKES = ("picked up", "took", "grabbed")


@dataclass
class Stories(GeneratedSource):
    """People move about and take things; a question asks where one of them is, or who has a thing."""

    train_size: PositiveInt = 8000
    evaluation_size: PositiveInt = 500

    title = "generated stories"
    protocols = ("accuracy",)

    def draw(self, id: str, chance: random.Random) -> Example:
        return _story(id, chance)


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
