"""The record that every data set yields, and the record that every reader answers with."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import accumulate, islice
from operator import itemgetter
from typing import Any, NamedTuple, Self

from pydantic import BaseModel, FiniteFloat, ValidationError

SPLITS = ("train", "validation", "test")


class Passage(NamedTuple):
    """Text as its source gave it. `sentences` holds each sentence's first character, where the source knows it."""

    text: str
    title: str = ""
    sentences: tuple[int, ...] = ()

    @classmethod
    def of_sentences(cls, sentences: Sequence[str]) -> "Passage":
        """Join sentences with spaces."""
        starts = accumulate((len(sentence) + 1 for sentence in sentences), initial=0)
        return cls(" ".join(sentences), sentences=tuple(starts)[:-1])


def passage_starts(passages: Sequence[Passage]) -> list[int]:
    """Say where each passage begins once they are joined by line breaks."""
    return list(accumulate((len(passage.text) + 1 for passage in passages[:-1]), initial=0))


class Span(NamedTuple):
    """The characters `start:end` of one of an example's passages."""

    passage: int
    start: int
    end: int


class Answer(NamedTuple):
    """One right answer, and its place if the source gives one."""

    text: str
    span: Span | None = None


class Fact(NamedTuple):
    """A supporting sentence. It goes by title, since a gold fact may name a passage that the example lacks."""

    title: str
    sentence: int


@dataclass(frozen=True)
class Example:
    """One question about some passages.

    Attributes:
        id: Unique within a split.
        question: Empty where the task implies it, as in summarisation. `___` marks a blank.
        passages: What there is to read.
        answers: Alternatives, any of which is right. Empty if there is none or none is known.
        candidates: The answers to choose from, if the choice is closed.
        supporting_facts: The sentences that the answer rests on.
        tags: Properties by which scores are broken down.
    """

    id: str
    question: str
    passages: tuple[Passage, ...]
    answers: tuple[Answer, ...] = ()
    candidates: tuple[str, ...] = ()
    supporting_facts: tuple[Fact, ...] = ()
    tags: dict[str, str] = field(default_factory=dict)

    @property
    def context(self) -> str:
        """All the passages as one text."""
        return "\n".join(passage.text for passage in self.passages)

    @property
    def passage_starts(self) -> list[int]:
        """Where each passage begins in `context`."""
        return passage_starts(self.passages)

    def to_bytes(self) -> bytes:
        """Serialise for the cache. Runs store hashes of this, so it must not change."""
        return json.dumps(list(vars(self).values())).encode()

    @classmethod
    def from_bytes(cls, stored: bytes) -> Self:
        """Undo `to_bytes`."""
        id, question, passages, answers, candidates, facts, tags = json.loads(stored)
        return cls(
            id,
            question,
            tuple(Passage(text, title, tuple(sentences)) for text, title, sentences in passages),
            tuple(Answer(text, span and Span(*span)) for text, span in answers),
            tuple(candidates),
            tuple(Fact(*fact) for fact in facts),
            tags,
        )


@dataclass  # `Trainer.predict` cannot return a frozen one.
class Prediction:
    """A reader's answer to one example.

    Attributes:
        id: The example's.
        answer: Empty if the reader has nothing to offer.
        probability: The answer's probability.
        ranking: The answers that the reader weighed with their probabilities, likeliest first.
        places: Where those of them that were cut from a passage stand.
        facts: The sentences that the answer rests on, if the reader names them.
        sentences: The text of each of those facts.
        relevance: A score for each passage, if the reader ranks them.
    """

    id: str
    answer: str
    probability: float
    ranking: dict[str, float] = field(default_factory=dict, repr=False)
    places: dict[str, Span] = field(default_factory=dict, repr=False)
    facts: tuple[Fact, ...] | None = None
    relevance: tuple[float, ...] | None = field(default=None, repr=False)
    sentences: tuple[str, ...] | None = field(default=None, repr=False)

    @property
    def span(self) -> Span | None:
        """Where the answer stands, if it was cut from a passage."""
        return self.places.get(self.answer)

    @classmethod
    def likeliest(cls, id: str, answers: Sequence[str], probabilities: Any, **more: Any) -> Self:
        """Choose among distinct answers, given a list or array of their probabilities. A tie goes to the earlier."""
        weights = probabilities if isinstance(probabilities, list) else probabilities.tolist()
        ranking = dict(sorted(zip(answers, weights, strict=True), key=itemgetter(1), reverse=True))
        answer, probability = next(iter(ranking.items()), ("", 0.0))
        return cls(id, answer, probability, ranking, **more)

    def to_json(self, alternatives: int = 5) -> dict[str, Any]:
        """Describe the prediction, with only the top of its ranking."""
        ranking = {answer: round(weight, 6) for answer, weight in islice(self.ranking.items(), alternatives)}
        always = {"id": self.id, "answer": self.answer, "probability": round(self.probability, 6), "ranking": ranking}
        some = {"span": self.span, "facts": self.facts, "sentences": self.sentences, "relevance": self.relevance}
        return always | {key: value for key, value in some.items() if value is not None}

    @classmethod
    def from_json(cls, record: Mapping[str, Any]) -> Self:
        """Undo `to_json`. Only the id and the answer need be there."""
        try:
            given = _Stored.model_validate(record)
        except ValidationError as error:
            raise ValueError("{loc[0]}: {msg}".format(**error.errors()[0])) from error
        places = {given.answer: given.span} if given.span else {}
        return cls(str(given.id), given.answer, given.probability, given.ranking, places, given.facts, given.relevance)


class _Stored(BaseModel, defer_build=True):
    id: Any
    answer: str
    probability: float = 1.0
    ranking: dict[str, float] = {}
    span: Span | None = None
    facts: tuple[Fact, ...] | None = None
    relevance: tuple[FiniteFloat, ...] | None = None


class Missing(Prediction):
    """Stands for a prediction that was never made, which is not the same as the prediction "no answer"."""
