"""Random text of any shape, for benchmarks."""

import random
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

from qa_zoo.data.example import Answer, Example, Fact, Passage
from qa_zoo.data.sources.base import Source

WORDS = 50_000
_SENTENCE = 25


@dataclass
class RandomText(Source):
    """Questions whose answer opens their first passage.

    Attributes:
        size: The number of examples.
        passage_tokens: The most tokens in an example's passages together.
        question_tokens: The most in a question; it has 40 to 100% of that.
        answer_tokens: The most in an answer; it has half of that or more.
        passages: How many passages the tokens are divided among. Several are titled, and the first is a fact.
        fill: The least share of `passage_tokens` that an example has.
        words: How many different words there are.
    """

    size: int = 0
    passage_tokens: int = 0
    question_tokens: int = 0
    answer_tokens: int = 1
    passages: int = 1
    fill: float = 0.85
    words: int = WORDS

    title = "random text"

    def fingerprint(self, split: str) -> object:
        return vars(self)

    def examples(self, split: str, tally: Counter[str]) -> Iterator[Example]:
        chance = random.Random(split)

        def text(longest: int, fill: float) -> list[str]:
            return [f"w{chance.randrange(self.words)}" for _ in range(chance.randint(int(longest * fill), longest))]

        for number in range(self.size):
            words, question = text(self.passage_tokens, self.fill), text(max(0, self.question_tokens - 3), 0.4)
            answer = " ".join(words[: chance.randint(-(-self.answer_tokens // 2), self.answer_tokens)])
            share, passages = -(-len(words) // self.passages), []
            for start in range(0, len(words), share):
                own = words[start : start + share]
                sentences = [" ".join(own[at : at + _SENTENCE]) for at in range(0, len(own), _SENTENCE)]
                passages.append(Passage.of_sentences(sentences)._replace(title=own[-1] * (self.passages > 1)))
            facts = (Fact(passages[0].title, 0),)
            yield Example(str(number), " ".join(question), tuple(passages), (Answer(answer),), (), facts)
