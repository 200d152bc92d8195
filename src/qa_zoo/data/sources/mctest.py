"""MCTest (Richardson et al. 2013): children's stories, each with four questions of four options."""

import re
from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from qa_zoo.data.example import Answer, Example, Passage
from qa_zoo.data.io import archives
from qa_zoo.data.io.archives import Member
from qa_zoo.data.io.records import Row
from qa_zoo.data.io.user import tables
from qa_zoo.data.sources.published import PublishedSource
from qa_zoo.errors import InputError

_LETTERS = ("A", "B", "C", "D")
_QUESTIONS = 4
_SIZES = {
    "mc160": {"train": 280, "validation": 120, "test": 240},
    "mc500": {"train": 1200, "validation": 200, "test": 600},
}


@dataclass
class MCTest(PublishedSource):
    """The release keeps a split's stories in a `.tsv` file and its answers in an `.ans` file.

    Attributes:
        subset: The set of 160 stories, or that of 500.
    """

    subset: Literal["mc160", "mc500"] = "mc500"

    folder = "mctest"
    protocols = ("accuracy",)
    extractive = False

    @property
    def title(self) -> str:
        return f"MCTest ({self.subset})"

    @property
    def hub_config(self) -> str:
        return self.subset

    def official_size(self, split: str) -> dict[str, int]:
        return {"examples": _SIZES[self.subset][split]}

    def release(self, split: str) -> str:
        return f"{self.subset}.{'dev' if split == 'validation' else split}.*"

    def locate(self, root: Path, split: str) -> Collection[Path]:
        found = super().locate(root, split)
        return [*found, root.with_suffix(".ans")] if root.suffix.lower() == ".tsv" else found

    def archives(self, root: Path, split: str) -> list[Path]:
        """Take all: the test answers come in an archive of their own."""
        return list(archives.Listing(root, archives.ARCHIVE))

    def parse(self, members: Iterator[Member], split: str) -> Iterator[Row]:
        found = {
            member.suffix: list(tables.split(member, 0, "\t"))
            for member in members
            if member.suffix in ("tsv", "ans") and ".statements." not in member.name
        }
        if len(found) != 2 or len(found["tsv"]) != len(found["ans"]):
            raise InputError(
                f"{self._local} needs {self.release(split)} as .tsv and .ans files with a line for each story."
            )
        for (label, fields), (answers_label, answers) in zip(found["tsv"], found["ans"], strict=True):
            if len(fields) != 3 + _QUESTIONS * (1 + len(_LETTERS)):
                raise InputError(f"{label}: expected an id, properties, a story and four questions with their options.")
            if len(answers) != _QUESTIONS:
                raise InputError(f"{answers_label}: expected four letters between tabs.")
            for start, answer in zip(range(3, len(fields), 1 + len(_LETTERS)), answers, strict=True):
                options = dict(zip(_LETTERS, fields[start + 1 :], strict=False))
                values = {"story": fields[2], "question": fields[start], "answer_options": options, "answer": answer}
                yield Row(values, label)

    def examples(self, split: str, tally: Counter[str]) -> Iterator[Example]:
        for number, row in enumerate(self.rows(split), 1):
            options, letter = row.record("answer_options"), row.text("answer").strip()
            if letter not in _LETTERS:
                raise InputError(f"{row.label}: the answer is '{letter}', not a letter from A to D.")
            yield Example(
                id=f"{split}-{number}",
                question=re.sub(r"^(one|multiple): ", "", row.text("question")).strip(),
                passages=(Passage(row.text("story").replace(r"\newline", "\n").replace(r"\tab", "\t")),),
                answers=(Answer(options.text(letter).strip()),),
                candidates=tuple(options.text(option).strip() for option in _LETTERS),
            )
