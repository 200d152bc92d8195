"""Fill a blank with something that the passage mentions."""

from dataclasses import replace
from itertools import count, filterfalse, repeat
from typing import NamedTuple

import numpy as np
from jaxtyping import Float, Int
from torch import Tensor

from qa_zoo.data.batches import Rows, Text
from qa_zoo.data.cutting import split_at_blank
from qa_zoo.data.example import Example, Passage, Prediction
from qa_zoo.data.table import Features
from qa_zoo.data.tokens import BLANK, is_punctuation, offsets, words
from qa_zoo.data.vocabulary import BEGIN, END
from qa_zoo.errors import InputError
from qa_zoo.metrics.accuracy import Accuracy
from qa_zoo.tasks.base import Task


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


class ClozeTask(Task[ClozeBatch]):
    """The candidates are the example's own or, if it has none, all the passage's words but punctuation."""

    scorer = Accuracy

    def pose(self, example: Example) -> Example:
        if not example.question.strip():
            if words(example.context).count(BLANK) != 1:
                raise InputError(f"Give a question, or mark the one missing word of the passage with {BLANK}.")
            context, question = split_at_blank(example.context)
            example = replace(example, question=question, passages=(Passage(context or question),))
        if words(example.question).count(BLANK) > 1:
            raise InputError(f"The question has more than one {BLANK}. Ask for one blank at a time.")
        if not any(self.featurize(example).arrays["mentions"]):
            what = "none of the candidates" if example.candidates else "no word"
            raise InputError(f"This reader answers by pointing into the passage, which holds {what}.")
        return example

    def featurize(self, example: Example) -> Features:
        passage, question = words(example.context), words(example.question)
        if BLANK not in question:  # An ordinary question: its answer would follow it.
            question.append(BLANK)
        question = [BEGIN, *question, END]
        blank = len(question) - 1 - question[::-1].index(BLANK)

        if example.candidates:
            numbers, mentions = _find_candidates(passage, example.candidates)
        else:
            numbers = dict(zip(filterfalse(is_punctuation, dict.fromkeys(passage)), count(1)))
            mentions = list(map(numbers.get, passage, repeat(0)))
        right = (numbers.get(" ".join(words(answer.text))) for answer in example.answers)
        answer = next((number for number in right if number and number in mentions), 0)
        arrays = {"blank": [blank], "mentions": mentions, "answer": [answer]}
        return Features({"passage": passage, "question": question}, arrays, trainable=answer > 0)

    def collate(self, rows: Rows) -> ClozeBatch:
        passage, question = rows.text("passage"), rows.text("question")
        return ClozeBatch(passage, question, rows.number("blank"), rows.array("mentions"), rows.number("answer"))

    def decode(self, outputs: Float[Tensor, "B T"], rows: Rows) -> list[Prediction]:
        """Sum the attention on each candidate's mentions."""
        predictions = []
        for example, attention, mentions in zip(rows.examples, outputs.numpy(), rows.array("mentions"), strict=True):
            numbers, first = np.unique(mentions.numpy(), return_index=True)
            numbers, first = numbers[numbers > 0], first[numbers > 0]
            if example.candidates:
                names = [example.candidates[number - 1] for number in numbers]
            else:
                context = example.context
                names = [context[start:end] for start, end in offsets(context)[first].tolist()]
            sums = np.bincount(mentions.numpy(), attention)[numbers].clip(max=1)
            predictions.append(Prediction.likeliest(example.id, dict(zip(names, sums.tolist(), strict=True))))
        return predictions


def _find_candidates(passage: list[str], candidates: tuple[str, ...]) -> tuple[dict[str, int], list[int]]:
    """Number the candidates, and mark each one's mentions. Where mentions overlap, the longer wins."""
    numbers: dict[str, int] = {}
    starting: dict[str, list[tuple[list[str], int]]] = {}
    for number, phrase in sorted(enumerate(map(words, candidates), 1), key=lambda item: -len(item[1])):
        if phrase and numbers.setdefault(" ".join(phrase), number) == number:
            starting.setdefault(phrase[0], []).append((phrase, number))
    mentions = [0] * len(passage)
    for start in [i for i, word in enumerate(passage) if word in starting]:
        for phrase, number in starting[passage[start]]:
            if not mentions[start] and passage[start : start + len(phrase)] == phrase:
                mentions[start : start + len(phrase)] = [number] * len(phrase)
    return numbers, mentions
