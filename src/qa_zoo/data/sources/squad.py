"""SQuAD 1.1 and 2.0 (Rajpurkar et al. 2016, 2018): answers are stretches of a Wikipedia paragraph."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import ClassVar

from qa_zoo.data import rows
from qa_zoo.data.example import Example, Passage
from qa_zoo.data.files import Member
from qa_zoo.data.placing import placed
from qa_zoo.data.rows import Row
from qa_zoo.data.sources.published import PublishedSource
from qa_zoo.errors import InputError


def _questions(member: Member) -> Iterator[Row]:
    for article in rows.json_records(member, "data.item"):
        for paragraph in article.records("paragraphs"):
            shared = {"title": article.text("title", ""), "context": paragraph.text("context")}
            for question in paragraph.records("qas"):
                given = [answer.values for answer in question.records("answers")]
                answers = {key: [answer.get(key) for answer in given] for key in ("text", "answer_start")}
                yield Row({**question.values, **shared, "answers": answers}, question.label)


@dataclass
class Squad(PublishedSource):
    """Version 1.1. Its test split was never published, so scores are reported on validation."""

    folder = "squad"
    title = "SQuAD 1.1"
    version: ClassVar[str] = "1.1"
    sizes: ClassVar[dict[str, int]] = {"train": 87_599, "validation": 10_570}

    @property
    def protocols(self) -> tuple[str, ...]:
        return ("squad",)

    def official_size(self, split: str) -> dict[str, int]:
        return {"examples": self.sizes[split]}

    def release(self, split: str) -> str | None:
        return {"train": f"train-v{self.version}.json", "validation": f"dev-v{self.version}.json"}.get(split)

    def parse(self, members: Iterator[Member], split: str) -> Iterator[Row]:
        member = next(members)
        lack = f"{member.label} has no questions under data, paragraphs and qas. Try data=files."
        return rows.at_least_one(_questions(member), InputError(lack))

    def examples(self, split: str, tally: Counter[str]) -> Iterator[Example]:
        for row in self.rows(split):
            context, given = row.text("context"), row.record("answers")
            texts, starts = given.texts("text"), given.numbers("answer_start")
            if len(texts) != len(starts):
                raise InputError(f"{row.label}: {len(texts)} answers, but {len(starts)} offsets.")
            answers = tuple(placed(text, start, context, tally) for text, start in zip(texts, starts, strict=True))
            yield Example(row.text("id"), row.text("question"), (Passage(context, row.text("title")),), answers)


@dataclass
class SquadV2(Squad):
    """Version 2.0.

    Attributes:
        unanswerable: Tells a reader that is not trained here that some questions have no answer.
    """

    unanswerable: bool = True

    folder = "squad_v2"
    title = "SQuAD 2.0"
    version = "2.0"
    sizes: ClassVar[dict[str, int]] = {"train": 130_319, "validation": 11_873}

    def examples(self, split: str, tally: Counter[str]) -> Iterator[Example]:
        for example in super().examples(split, tally):
            example.tags["answerable"] = "yes" if example.answers else "no"
            yield example
