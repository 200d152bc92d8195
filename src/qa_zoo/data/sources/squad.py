"""SQuAD 1.1 and 2.0 (Rajpurkar et al. 2016, 2018): answers are stretches of a Wikipedia paragraph."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain
from typing import ClassVar

from qa_zoo.data.example import Example, Passage
from qa_zoo.data.io import records
from qa_zoo.data.io.archives import Member
from qa_zoo.data.io.offsets import placed
from qa_zoo.data.io.records import Row
from qa_zoo.data.sources.base import Size, sample_rank
from qa_zoo.data.sources.published import PublishedSource
from qa_zoo.errors import InputError


def _questions(row: Row) -> Iterator[Row]:
    """Flatten the release's articles and paragraphs into the hub's columns. A row that has those is passed on."""
    if "data" in row.values:
        for article in row.records("data"):
            yield from _questions(article)
    elif "paragraphs" in row.values:
        for paragraph in row.records("paragraphs"):
            shared = {"title": row.text("title", ""), "context": paragraph.text("context")}
            yield from (Row({**question.values, **shared}, question.label) for question in paragraph.records("qas"))
    elif "question" in row.values:
        yield row


def _answers(row: Row) -> list[tuple[str, int]]:
    """Read texts with their offsets, from the release's list of objects or the hub's object of lists."""
    if row.values.get("is_impossible") is True:
        return []
    if isinstance(row.values.get("answers"), list):
        given = [answer.values for answer in row.records("answers")]
        columns = {key: [answer.get(key) for answer in given] for key in ("text", "answer_start")}
        answers = Row(columns, f"{row.label}, answers")
    else:
        answers = row.record("answers")
    texts, starts = answers.texts("text"), answers.numbers("answer_start")
    if len(texts) != len(starts):
        raise InputError(f"{row.label}: {len(texts)} answers, but {len(starts)} offsets.")
    return [(text, start) for text, start in zip(texts, starts, strict=True) if text]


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
        return records.json_records(next(members))

    def rows(self, split: str) -> Iterator[Row]:
        lack = InputError(f"{self._local} has no questions under data, paragraphs and qas. Try data=files.")
        return records.at_least_one(chain.from_iterable(map(_questions, super().rows(split))), lack)

    def examples(self, split: str, tally: Counter[str]) -> Iterator[Example]:
        for number, row in enumerate(self.rows(split), 1):
            context = row.text("context")
            answers = tuple(placed(text, start, context, tally) for text, start in _answers(row))
            yield Example(row.id(number), row.text("question"), (Passage(context, row.text("title", "")),), answers)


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


@dataclass
class AdversarialSquad(Squad):
    """AddSent (Jia and Liang 2017): 1,000 development questions, each as it was and with distracting sentences."""

    folder = "squad_adversarial"
    title = "Adversarial SQuAD (AddSent)"
    sizes: ClassVar[dict[str, int]] = {"validation": 3560}

    @property
    def protocols(self) -> tuple[str, ...]:
        return ("adversarial",)

    def release(self, split: str) -> str | None:
        return "sample1k-HCVerifyAll.json" if split == "validation" else None

    def sample(self, split: str, tally: Counter[str], size: int) -> Iterator[Example]:
        """Draw whole questions, since a question's score needs all of its variants."""
        examples = list(self.examples(split, tally))
        tally[Size.SAMPLED_FROM] = len(examples)
        by_question = Counter(example.id.partition("-")[0] for example in examples)
        drawn: set[str] = set()
        total = 0
        for question in sorted(by_question, key=sample_rank):
            if drawn and total + by_question[question] > size:
                break
            drawn.add(question)
            total += by_question[question]
        return (example for example in examples if example.id.partition("-")[0] in drawn)
