"""Fill a blank by choosing among candidates, which the passage need not mention."""

from itertools import chain
from typing import NamedTuple

import numpy as np
from jaxtyping import Float, Int
from torch import Tensor

from qa_zoo.data.batches import Rows, Text, places
from qa_zoo.data.example import Example, Prediction
from qa_zoo.data.table import Features
from qa_zoo.data.tokens import is_punctuation, words
from qa_zoo.tasks.blank import CandidateTask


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

    def _candidates(self, example: Example) -> dict[tuple[str, ...], str]:
        """Map each distinct candidate's words to its first spelling."""
        found: dict[tuple[str, ...], str] = {}
        for candidate in example.candidates or self.answers:
            found.setdefault(tuple(words(candidate)), candidate)
        if not example.candidates:
            for word, piece in zip(self.passage_words(example), self.passage_pieces(example), strict=True):
                if not is_punctuation(word):
                    found.setdefault((word,), piece)
        found.pop((), None)
        return found

    def featurize(self, example: Example) -> Features:
        (question, blank), candidates = self.question_words(example), list(self._candidates(example))
        right = [candidates.index(key) for a in example.answers if (key := tuple(words(a.text))) in candidates]
        texts = self.texts(self.passage_words(example), question) | {"candidates": list(chain(*candidates))}
        arrays = {"blank": [blank], "sizes": list(map(len, candidates)), "answer": right[:1] or [0]}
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
            passage, written = self.passage_words(example), self.passage_pieces(example)
            for token in np.argsort(-attention[: len(passage)].float().numpy(), kind="stable")[::-1].tolist():
                if (passage[token],) in candidates:
                    candidates[passage[token],] = written[token]
        return list(candidates.values())
