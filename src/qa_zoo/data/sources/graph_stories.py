"""Generated questions that only a graph can answer, to show that a reader uses one."""

import random
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Annotated, ClassVar

from pydantic import Field

from qa_zoo.data.conceptnet.edges import Edge
from qa_zoo.data.example import SPLITS, Answer, Example, Passage
from qa_zoo.data.sources.stories import Stories
from qa_zoo.data.text.tokenizer import words

_SYLLABLES = [consonant + vowel for consonant in "bdfgklmnprstvz" for vowel in "aeiou"]
_WORD_SYLLABLES = 4
_SENTENCES = ("Mary found a {}.", "John saw the {}.", "There was a {}.", "Priya drew a {}.")
_QUESTIONS = {"AtLocation": "Where is a {} kept?", "MadeOf": "What is a {} made of?", "HasA": "What does a {} have?"}


@dataclass
class GraphStories(Stories):
    """A story mentions some things, and a question asks about another, which one edge links to one of them.

    Every thing is an invented word that no other example has. The answer is drawn after the story is written, so
    without the graph one guess in `things` is right. Other edges lead from the question's concept out of the story,
    and from outside to each wrong answer.

    Attributes:
        things: How many a story mentions.
    """

    things: Annotated[int, Field(ge=2, le=24)] = 6

    title = "generated graph stories"
    stop_words: ClassVar = tuple(set(words(" ".join((*_SENTENCES, *_QUESTIONS.values())).replace("{}", ""))))

    def examples(self, split: str, tally: Counter[str]) -> Iterator[Example]:
        return (example for example, _ in self._generated(split))

    def edges(self) -> Iterator[Edge]:
        """Yield the graph of all three splits."""
        return (edge for split in SPLITS for _, edges in self._generated(split) for edge in edges)

    def _generated(self, split: str) -> Iterator[tuple[Example, list[Edge]]]:
        chance, each = random.Random(f"{self.seed} {split}"), self.things + 2
        own = range(SPLITS.index(split), len(_SYLLABLES) ** _WORD_SYLLABLES, len(SPLITS))
        invented = map(_word, chance.sample(own, each * self._size(split)))
        for number, (asked, absent, *things) in enumerate(zip(*[invented] * each, strict=True), 1):
            story = " ".join(chance.choice(_SENTENCES).format(thing) for thing in things)
            relation, answer = chance.choice(list(_QUESTIONS)), chance.choice(things)
            edges = [(relation, asked if thing == answer else absent, thing) for thing in things]
            edges.insert(chance.randint(0, len(edges)), (relation, asked, absent))
            question = _QUESTIONS[relation].format(asked)
            yield Example(f"{split}-{number}", question, (Passage(story),), (Answer(answer),)), edges


def _word(number: int) -> str:
    return "".join(_SYLLABLES[number // len(_SYLLABLES) ** place % len(_SYLLABLES)] for place in range(_WORD_SYLLABLES))
