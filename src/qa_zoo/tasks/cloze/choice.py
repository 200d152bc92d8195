"""Fill a blank by choosing among candidates, which the passage need not mention."""

from itertools import chain
from typing import NamedTuple

import numpy as np
from jaxtyping import Float, Int
from torch import Tensor

from qa_zoo.data.batches import Rows, Text, places
from qa_zoo.data.cache.table import Features
from qa_zoo.data.example import Example, Prediction
from qa_zoo.data.text.tokenizer import is_punctuation, words
from qa_zoo.tasks.cloze.base import CandidateTask


class ChoiceBatch(NamedTuple):
    """A choosing reader's inputs. C counts candidates, and L a candidate's tokens.

    Attributes:
        passage: All of an example's passages, end to end.
        question: Between a begin and an end token.
        blank: The blank's position in the question.
        candidates: End to end.
        places: Where each candidate's tokens stand in `candidates`.
        sizes: The number of each candidate's tokens; 0 for padding.
        answer: The right candidate, counting from 0.
    """

    passage: Text
    question: Text
    blank: Int[Tensor, " B"]
    candidates: Text
    places: Int[Tensor, "B C L"]
    sizes: Int[Tensor, "B C"]
    answer: Int[Tensor, " B"]


class Choices(NamedTuple):
    """Each candidate's probability, and the attention on the passage, which says how a word of it is spelt."""

    probabilities: Float[Tensor, "B C"]
    attention: Float[Tensor, "B T"]


class ChoiceTask(CandidateTask[ChoiceBatch]):
    """Each candidate gets a score of its own."""

    def _candidates(self, example: Example) -> dict[str, str]:
        """Map each distinct candidate's words, joined by spaces, to its first spelling."""
        found: dict[str, str] = {}
        for candidate in example.candidates or self.answers:
            found.setdefault(" ".join(words(candidate)), candidate)
        if not example.candidates:
            for answer, spelling in self._mentions(example):
                if not is_punctuation(answer):
                    found.setdefault(answer, spelling)
        found.pop("", None)
        return found

    def _mentions(self, example: Example) -> list[tuple[str, str]]:
        answers = self.token_answers(example, self.passage_words(example))
        return list(zip(answers, self.token_spellings(example), strict=True))

    def featurize(self, example: Example) -> Features:
        (question, blank), candidates = self.question_words(example), list(self._candidates(example))
        golds = (" ".join(words(answer.text)) for answer in example.answers)
        right = [candidates.index(gold) for gold in golds if gold in candidates]
        phrases = [candidate.split(" ") for candidate in candidates]
        texts = self.texts(self.passage_words(example), question) | {"candidates": list(chain(*phrases))}
        arrays = {"blank": [blank], "sizes": list(map(len, phrases)), "answer": right[:1] or [0]}
        return Features(texts, arrays, trainable=bool(right))

    def collate(self, rows: Rows) -> ChoiceBatch:
        passage, question, candidates = (rows.text(name) for name in ("passage", "question", "candidates"))
        sizes = rows.array("sizes")
        where = places(sizes, 1 << (max(1, int(sizes.max())) - 1).bit_length())
        return ChoiceBatch(passage, question, rows.number("blank"), candidates, where, sizes, rows.number("answer"))

    def decode(self, outputs: Choices, rows: Rows) -> list[Prediction]:
        predictions = []
        for example, probabilities, attention in zip(rows.examples, *outputs, strict=True):
            names = self._spellings(example, attention)
            predictions.append(Prediction.likeliest(example.id, names, probabilities[: len(names)]))
        return predictions

    def _spellings(self, example: Example, attention: Float[Tensor, " T"]) -> list[str]:
        """Spell candidates as the example lists them, or else a word of the passage as its most attended mention."""
        candidates = self._candidates(example)
        if not example.candidates:
            mentions = self._mentions(example)
            by_attention = np.argsort(-attention[: len(mentions)].float().numpy(), kind="stable")
            most_attended = dict(mentions[token] for token in reversed(by_attention.tolist()))
            return [most_attended.get(answer, spelling) for answer, spelling in candidates.items()]
        return list(candidates.values())
