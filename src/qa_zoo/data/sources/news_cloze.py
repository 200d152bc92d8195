"""CNN and Daily Mail (Hermann et al. 2015): which anonymised name is missing from a news story's highlight?"""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import ClassVar

from qa_zoo.data.example import Answer, Example, Passage
from qa_zoo.data.io.archives import UTF8, Member
from qa_zoo.data.io.records import Row
from qa_zoo.data.sources.published import PublishedSource
from qa_zoo.data.text.tokenizer import BLANK
from qa_zoo.data.text.vocabulary import ENTITY
from qa_zoo.errors import InputError

_NAME = re.compile(rf"{ENTITY}\d+")
_FIELDS = ("url", "story", "question", "answer")


@dataclass
class NewsCloze(PublishedSource):
    """A folder of `.question` files for each split. Names keep their numbers here; `Index` deals them out afresh."""

    sizes: ClassVar[dict[str, int]]

    def official_size(self, split: str) -> dict[str, int]:
        return {"examples": self.sizes[split]}

    def release(self, split: str) -> str:
        return f"{'training' if split == 'train' else split}/*.question"

    def parse(self, members: Iterator[Member], split: str) -> Iterator[Row]:
        for member in members:
            member.encoding = UTF8  # Detecting it would take longer than reading, for each of a million files.
            lines = [line.strip() for line in member.opening(len(_FIELDS))]  # We pass the names that follow by.
            if len(lines) < len(_FIELDS) or "@placeholder" not in lines[2] or not _NAME.fullmatch(lines[3]):
                raise InputError(
                    f"{member.label}: expected a URL, a story, a question with @placeholder and an @entity."
                )
            yield Row(dict(zip(_FIELDS, lines, strict=True), id=PurePosixPath(member.name).stem), member.label)

    def examples(self, split: str, tally: Counter[str]) -> Iterator[Example]:
        for number, row in enumerate(self.rows(split), 1):
            story, question = row.text("story"), row.text("question").replace("@placeholder", BLANK)
            names = tuple(dict.fromkeys(_NAME.findall(story)))
            yield Example(row.id(number), question, (Passage(story),), (Answer(row.text("answer")),), names)


class CnnCloze(NewsCloze):
    """The CNN questions."""

    folder = "cnn_cloze"
    protocols = ("accuracy",)
    title = "CNN cloze"
    sizes: ClassVar = {"train": 380_298, "validation": 3924, "test": 3198}


class DailyMailCloze(NewsCloze):
    """The Daily Mail questions."""

    folder = "dailymail_cloze"
    protocols = ("accuracy",)
    title = "Daily Mail cloze"
    sizes: ClassVar = {"train": 879_450, "validation": 64_835, "test": 53_182}
