"""Fill a blank by choosing among candidates, which the passage need not mention."""

from itertools import chain
from typing import NamedTuple

from jaxtyping import Float, Int
from torch import Tensor

from qa_zoo.data.batches import Rows, Text, places
from qa_zoo.data.example import Example, Prediction
from qa_zoo.data.table import Features
from qa_zoo.data.tokens import is_punctuation, pieces, words
from qa_zoo.tasks.blank import CandidateTask, framed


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


class ChoiceTask(CandidateTask[ChoiceBatch]):
    """Each candidate gets a score of its own."""

    def _candidates(self, example: Example) -> dict[tuple[str, ...], str]:
        """Map each distinct candidate's words to its first spelling."""
        found: dict[tuple[str, ...], str] = {}
        for candidate in example.candidates or self.answers:
            found.setdefault(tuple(words(candidate)), candidate)
        if not example.candidates:
            for word, piece in zip(words(example.context), pieces(example.context), strict=True):
                if not is_punctuation(word):
                    found.setdefault((word,), piece)
        found.pop((), None)
        return found

    def featurize(self, example: Example) -> Features:
        (question, blank), candidates = framed(example.question), list(self._candidates(example))
        right = [candidates.index(key) for a in example.answers if (key := tuple(words(a.text))) in candidates]
        texts = self.texts(words(example.context), question) | {"candidates": list(chain(*candidates))}
        arrays = {"blank": [blank], "sizes": list(map(len, candidates)), "answer": right[:1] or [0]}
        return Features(texts, arrays, trainable=bool(right))

    def collate(self, rows: Rows) -> ChoiceBatch:
        passage, question, candidates = (rows.text(name) for name in ("passage", "question", "candidates"))
        sizes = rows.array("sizes")
        where = places(sizes, 1 << (max(1, int(sizes.max())) - 1).bit_length())
        return ChoiceBatch(passage, question, rows.number("blank"), candidates, where, sizes, rows.number("answer"))

    def decode(self, outputs: Float[Tensor, "B C"], rows: Rows) -> list[Prediction]:
        named = ((example.id, list(self._candidates(example).values())) for example in rows.examples)
        return [
            Prediction.likeliest(id, names, row[: len(names)])
            for (id, names), row in zip(named, outputs.numpy(), strict=True)
        ]
