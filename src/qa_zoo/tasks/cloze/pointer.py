"""Fill a blank by pointing at something that the passage mentions."""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import compress, count, filterfalse, repeat
from typing import NamedTuple

import numpy as np
from jaxtyping import Float, Int
from torch import Tensor

from qa_zoo.data.batches import Rows, Text
from qa_zoo.data.cache.table import Features
from qa_zoo.data.example import Example, Prediction
from qa_zoo.data.text.affixes import find_phrases
from qa_zoo.data.text.tokenizer import is_punctuation, is_stop_word, words
from qa_zoo.tasks.cloze.base import CandidateTask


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


class _Mention(NamedTuple):
    start: int
    end: int
    number: int


class _PhraseIndex(NamedTuple):
    """Each distinct phrase's number from 1, under its joined words; and its words and number, under the first."""

    numbers: dict[str, int]
    by_first_word: dict[str, list[tuple[list[str], int]]]


@lru_cache(maxsize=1)
def _index(phrases: tuple[str, ...]) -> _PhraseIndex:
    index = _PhraseIndex({}, {})
    for number, phrase in enumerate(map(words, phrases), 1):
        if phrase and index.numbers.setdefault(" ".join(phrase), number) == number:
            index.by_first_word.setdefault(phrase[0], []).append((phrase, number))
    return index


class ClozeTask(CandidateTask[ClozeBatch]):
    """A candidate's probability is the attention on its mentions. Punctuation is never a candidate by default.

    Attributes:
        stop_words: Whether words such as "the" are candidates by default.
    """

    points = True

    def __init__(
        self, answers: Sequence[str] = (), stop_words: bool = True, continued: bool = False, affixes: Sequence[str] = ()
    ) -> None:
        super().__init__(answers, continued, affixes)
        self.stop_words = stop_words

    def _phrases(self, example: Example) -> tuple[str, ...]:
        return example.candidates or tuple(self.answers)

    def featurize(self, example: Example) -> Features:
        passage, (question, blank) = self.passage_words(example), self.question_words(example)
        phrases = self._phrases(example)
        numbers: dict[str, int] = {}
        mentions = [0] * len(passage)
        if not example.candidates:
            answers = self.token_answers(example, passage)
            is_excluded = is_punctuation if self.stop_words else is_stop_word
            numbers = dict(zip(filterfalse(is_excluded, dict.fromkeys(answers)), count(len(phrases) + 1)))
            mentions = list(map(numbers.get, answers, repeat(0)))
        if phrases:
            numbers |= _index(phrases).numbers
            for start, end, number in self._phrase_mentions(example, passage):
                mentions[start:end] = [number] * (end - start)

        right = (numbers.get(" ".join(words(answer.text))) for answer in example.answers)
        answer = next((number for number in right if number and number in mentions), 0)
        texts = self.texts(passage, question)
        mentions += [0] * (len(texts["passage"]) - len(passage))
        return Features(texts, {"blank": [blank], "mentions": mentions, "answer": [answer]}, trainable=answer > 0)

    def _phrase_mentions(self, example: Example, passage: list[str]) -> Iterator[_Mention]:
        """Find the phrases in the passage. Where two overlap the earlier wins, and then the longer."""
        phrases, found = self._phrases(example), []
        index = _index(phrases)
        if self.affixes:
            places = find_phrases(phrases, example.context, self.offsets(example))
            found = [_Mention(first, last + 1, n) for n in index.numbers.values() for first, last in places[n - 1]]
        else:
            for start in compress(count(), map(index.by_first_word.__contains__, passage)):
                for phrase, number in index.by_first_word[passage[start]]:
                    if passage[start : start + len(phrase)] == phrase:
                        found.append(_Mention(start, start + len(phrase), number))
        free = 0
        for mention in sorted(found, key=lambda mention: (mention.start, -mention.end)):
            if mention.start >= free:
                free = mention.end
                yield mention

    def collate(self, rows: Rows) -> ClozeBatch:
        passage, question = rows.text("passage"), rows.text("question")
        return ClozeBatch(passage, question, rows.number("blank"), rows.array("mentions"), rows.number("answer"))

    def decode(self, outputs: Float[Tensor, "B T"], rows: Rows) -> list[Prediction]:
        predictions = []
        batch = zip(rows.examples, rows.array("mentions").numpy(), outputs.double().numpy(), strict=True)
        for example, mentions, attention in batch:
            by_attention = np.argsort(-attention, kind="stable")
            numbers, ranks = np.unique(mentions[by_attention], return_index=True)
            numbers, peaks = numbers[numbers > 0], by_attention[ranks[numbers > 0]]
            probabilities = np.bincount(mentions, attention)[numbers].clip(max=1)
            names = self._spellings(example, numbers.tolist(), peaks.tolist())
            predictions.append(Prediction.likeliest(example.id, names, probabilities))
        return predictions

    def _spellings(self, example: Example, numbers: list[int], peaks: list[int]) -> list[str]:
        """Spell candidates as the example lists them, or else as the passage does at each one's most attended token."""
        if example.candidates:
            return [example.candidates[number - 1] for number in numbers]
        written = self.token_spellings(example)
        if numbers and numbers[0] <= len(self.answers):  # Each token of a phrase stands for the whole of it.
            context, offsets = example.context, self.offsets(example)
            for start, end, _ in self._phrase_mentions(example, self.passage_words(example)):
                written[start:end] = [context[offsets[start, 0] : offsets[end - 1, 1]]] * (end - start)
        return [written[peak] for peak in peaks]
