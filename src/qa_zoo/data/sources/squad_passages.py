"""SQuAD's questions, each with its own paragraph hidden among others of the same article."""

import random
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import groupby

import numpy as np
from pydantic import PositiveInt

from qa_zoo.data.example import Answer, Example, Passage, Span
from qa_zoo.data.sources.squad import Squad
from qa_zoo.data.text.retrieval import BM25


@dataclass
class SquadPassages(Squad):
    """Our stand-in for the private multi-passage questions of Zhang, Yu and Zhou 2016.

    The distractors are the article's other paragraphs that BM25 likes best. One that holds the answer counts as right.

    Attributes:
        passages: How many a question gets, its own included.
        every: Keeps one validation question in this many, for a quick look with a slow model.
    """

    passages: PositiveInt = 5
    every: PositiveInt = 1

    protocols = ("squad", "trec")

    @property
    def title(self) -> str:  # type: ignore[override]
        return f"SQuAD among {self.passages} passages"

    def fingerprint(self, split: str) -> object:
        return [super().fingerprint(split), self.passages, self._stride(split)]

    def _stride(self, split: str) -> int:
        return self.every if split == "validation" else 1

    def examples(self, split: str, tally: Counter[str]) -> Iterator[Example]:
        for _, article in groupby(super().examples(split, tally), lambda example: example.passages[0].title):
            questions = list(article)
            paragraphs = list(dict.fromkeys(example.passages[0] for example in questions))
            index = BM25([paragraph.text for paragraph in paragraphs])
            for example in questions[:: self._stride(split)]:
                best = np.argsort(-index.scores(example.question), kind="stable")[: self.passages]
                others = [paragraphs[place] for place in best if paragraphs[place] != example.passages[0]]
                yield _among(example, others[: self.passages - 1])


def _among(example: Example, others: list[Passage]) -> Example:
    passages = [*example.passages, *others]
    random.Random(example.id).shuffle(passages)
    own = passages.index(example.passages[0])
    answers = [Answer(text, span and span._replace(passage=own)) for text, span in example.answers]
    for text in dict.fromkeys(answer.text for answer in example.answers):
        for place, passage in enumerate(passages):
            if place != own and (start := _find_whole(text, passage.text)) >= 0:
                answers.append(Answer(text, Span(place, start, start + len(text))))
    return replace(example, passages=tuple(passages), answers=tuple(answers))


def _find_whole(answer: str, text: str) -> int:
    """Find an answer, but not within a longer word."""
    start = text.find(answer)
    while start >= 0 and (text[start - 1 : start].isalnum() or text[start + len(answer) :][:1].isalnum()):
        start = text.find(answer, start + 1)
    return start
