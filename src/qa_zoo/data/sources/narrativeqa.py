"""NarrativeQA (Kočiský et al. 2018): questions on the summaries of books and films, each with two free answers."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from qa_zoo.data.example import Answer, Example, Passage
from qa_zoo.data.io.archives import Member
from qa_zoo.data.io.records import SPLIT_NAMES, Row, at_least_one
from qa_zoo.data.io.user import tables
from qa_zoo.data.sources import pretokenized
from qa_zoo.data.sources.published import PublishedSource
from qa_zoo.errors import InputError, MissingSplitError

_SIZES = {"train": 32_747, "validation": 3461, "test": 10_557}
_SUMMARIES = "summaries.csv"
_TEXTS = ("question_tokenized", "answer1_tokenized", "answer2_tokenized")


@dataclass
class NarrativeQA(PublishedSource):
    """All texts are the release's tokenised ones, on which the papers train and score.

    Attributes:
        free_form: Tells a span reader to learn the span that is nearest to an answer.
    """

    free_form: bool = True

    folder = "narrativeqa"
    title = "NarrativeQA (summaries)"
    protocols = ("captions",)
    extractive = False

    def official_size(self, split: str) -> dict[str, int]:
        return {"examples": _SIZES[split]}

    def release(self, split: str) -> str:
        return "qaps.csv"

    def companions(self, split: str) -> tuple[str, ...]:
        return (_SUMMARIES,)

    def parse(self, members: Iterator[Member], split: str) -> Iterator[Row]:
        summaries = {
            row.text("document_id").strip(): _tokens(row, "summary_tokenized")
            for member in self.companion(_SUMMARIES)
            for row in tables.with_columns(member, "document_id", "summary_tokenized")
        }
        member = next(members)
        lack = MissingSplitError(
            f"{member.label} has no {split} questions. Give the whole release, or have another split stand in, "
            f"as in data.splits.{split}={'validation' if split == 'test' else 'test'}."
        )
        own = (row for row in tables.with_columns(member, "document_id", "set", *_TEXTS) if _split(row) == split)
        for row in at_least_one(own, lack):
            if (document := row.text("document_id").strip()) not in summaries:
                raise InputError(f"{row.label}: {_SUMMARIES} has no document {document}. Add its summary.")
            question, *answers = (_tokens(row, column) for column in _TEXTS)
            yield Row(
                {"document": {"summary": summaries[document]}, "question": question, "answers": answers}, row.label
            )

    def examples(self, split: str, tally: Counter[str]) -> Iterator[Example]:
        for number, row in enumerate(self.rows(split), 1):
            try:
                texts = [row.values["document"]["summary"], row.values["question"], *row.values["answers"]]
                summary, question, *answers = (" ".join(text["tokens"]) for text in texts)
            except (KeyError, TypeError) as error:
                raise InputError(
                    f"{row.label}: expected document.summary, question and a list of answers, each with its tokens."
                ) from error
            references = tuple(map(Answer, filter(None, answers)))
            if not (summary and question and references):
                raise InputError(f"{row.label}: the summary, the question or both answers are empty. Fill them in.")
            yield Example(f"{split}-{number}", question, (Passage(summary),), references, tags=pretokenized.TAGS)


def _tokens(row: Row, column: str) -> dict[str, Any]:
    return {"tokens": row.text(column).split()}


def _split(row: Row) -> str:
    given = row.text("set").strip().lower()
    if (split := next((split for split, names in SPLIT_NAMES.items() if given in names), None)) is None:
        raise InputError(f"{row.label}: the set is '{given}'. Write train, valid or test.")
    return split
