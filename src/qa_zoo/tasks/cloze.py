"""Fill a blank by pointing at something that the passage mentions."""

from collections.abc import Sequence
from functools import lru_cache
from itertools import compress, count, filterfalse, repeat
from typing import NamedTuple

import numpy as np
from jaxtyping import Float, Int
from torch import Tensor

from qa_zoo.data.batches import Rows, Text
from qa_zoo.data.example import Example, Prediction
from qa_zoo.data.table import Features
from qa_zoo.data.tokens import is_punctuation, is_stop_word, pieces, words
from qa_zoo.tasks.blank import CandidateTask, framed


class ClozeBatch(NamedTuple):
    """A cloze reader's inputs.

    Attributes:
        passage: All of an example's passages, end to end.
        question: Between a begin and an end token.
        blank: The blank's position in the question.
        mentions: The candidate that each passage token mentions, counting from 1; 0 for none.
        answer: The right candidate; 0 if it is unknown or not mentioned.
    """

    passage: Text
    question: Text
    blank: Int[Tensor, " B"]
    mentions: Int[Tensor, "B T"]
    answer: Int[Tensor, " B"]


class ClozeTask(CandidateTask[ClozeBatch]):
    """A candidate's probability is the attention on its mentions. Punctuation is never a candidate by default.

    Attributes:
        stop_words: Whether words such as "the" are candidates by default.
    """

    points = True

    def __init__(self, answers: Sequence[str] = (), stop_words: bool = True, continued: bool = False) -> None:
        super().__init__(answers, continued)
        self.stop_words = stop_words

    def _phrases(self, example: Example) -> tuple[str, ...]:
        return example.candidates or tuple(self.answers)

    def featurize(self, example: Example) -> Features:
        passage, (question, blank), phrases = words(example.context), framed(example.question), self._phrases(example)
        numbers: dict[str, int] = {}
        if not example.candidates:
            excluded = is_punctuation if self.stop_words else is_stop_word
            numbers = dict(zip(filterfalse(excluded, dict.fromkeys(passage)), count(len(phrases) + 1)))
        mentions = list(map(numbers.get, passage, repeat(0)))
        if phrases:
            numbers |= _mark(phrases, passage, mentions)

        right = (numbers.get(" ".join(words(answer.text))) for answer in example.answers)
        answer = next((number for number in right if number and number in mentions), 0)
        texts = self.texts(passage, question)
        mentions += [0] * (len(texts["passage"]) - len(passage))
        return Features(texts, {"blank": [blank], "mentions": mentions, "answer": [answer]}, trainable=answer > 0)

    def collate(self, rows: Rows) -> ClozeBatch:
        passage, question = rows.text("passage"), rows.text("question")
        return ClozeBatch(passage, question, rows.number("blank"), rows.array("mentions"), rows.number("answer"))

    def decode(self, outputs: Float[Tensor, "B T"], rows: Rows) -> list[Prediction]:
        mentions = rows.array("mentions").numpy()
        every_row, shape = np.arange(len(mentions))[:, None], (len(mentions), mentions.max() + 1)
        sums, first = np.zeros(shape), np.full(shape, mentions.shape[1])
        np.add.at(sums, (every_row, mentions), outputs.double().numpy())
        np.minimum.at(first, (every_row, mentions), np.arange(mentions.shape[1])[None])
        mentioned = first < mentions.shape[1]
        mentioned[:, 0] = False

        predictions = []
        for example, weights, places, found in zip(rows.examples, sums.clip(max=1), first, mentioned, strict=True):
            phrases = self._phrases(example)
            names = list(compress(phrases, found[1:]))
            if not example.candidates:  # A word is named as the passage first spells it.
                names += map(pieces(example.context).__getitem__, places[found][len(names) :].tolist())
            predictions.append(Prediction.likeliest(example.id, names, weights[found]))
        return predictions


@lru_cache(maxsize=1)
def _by_first_word(phrases: tuple[str, ...]) -> tuple[dict[str, int], dict[str, list[tuple[list[str], int]]]]:
    numbers: dict[str, int] = {}
    starting: dict[str, list[tuple[list[str], int]]] = {}
    for number, phrase in sorted(enumerate(map(words, phrases), 1), key=lambda item: -len(item[1])):
        if phrase and numbers.setdefault(" ".join(phrase), number) == number:
            starting.setdefault(phrase[0], []).append((phrase, number))
    return numbers, starting


def _mark(phrases: tuple[str, ...], passage: list[str], mentions: list[int]) -> dict[str, int]:
    """Number the phrases, and write each one's number over its mentions. Where two overlap, the longer wins."""
    numbers, starting = _by_first_word(phrases)
    free = 0
    for start in compress(count(), map(starting.__contains__, passage)):
        for phrase, number in starting[passage[start]]:
            if start >= free and passage[start : start + len(phrase)] == phrase:
                free = start + len(phrase)
                mentions[start:free] = [number] * len(phrase)
    return numbers
