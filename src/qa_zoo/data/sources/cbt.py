"""The Children's Book Test (Hill et al. 2016): twenty sentences, a twenty-first with a gap, and ten candidates."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from qa_zoo.data.example import Answer, Example, Passage
from qa_zoo.data.io.archives import Member
from qa_zoo.data.io.records import Row
from qa_zoo.data.sources.published import PublishedSource
from qa_zoo.data.text.tokenizer import BLANK
from qa_zoo.errors import InputError

_SUFFIXES = {"train": "train", "validation": "valid_2000ex", "test": "test_2500ex"}
_SIZES = {"validation": 2000, "test": 2500, "NE": 108_719, "CN": 120_769}
_QUESTION_LINE = 21


@dataclass
class ChildrensBookTest(PublishedSource):
    """One of the four word classes.

    Attributes:
        subset: Named entities, common nouns, verbs or prepositions.
    """

    subset: Literal["NE", "CN", "V", "P"] = "NE"

    folder = "cbt"
    protocols = ("accuracy",)

    @property
    def title(self) -> str:
        return f"CBT-{self.subset}"

    @property
    def hub_config(self) -> str:
        return self.subset

    def official_size(self, split: str) -> dict[str, int]:
        size = _SIZES.get(self.subset if split == "train" else split)
        return {"examples": size} if size else {}

    def release(self, split: str) -> str:
        return f"cbtest_{self.subset}_{_SUFFIXES[split]}.txt"

    def parse(self, members: Iterator[Member], split: str) -> Iterator[Row]:
        for member in members:
            sentences: list[str] = []
            for number, line in member.lines():
                label = f"{member.label}, line {number}"
                count, _, text = line.replace("\xa0", " ").strip().partition(" ")
                if count != str(len(sentences) + 1):
                    raise InputError(f"{label}: expected CBT's sentence number {len(sentences) + 1}.")
                if len(sentences) + 1 < _QUESTION_LINE and "\t" not in text:
                    sentences.append(text)
                    continue
                if len(fields := [field for field in text.split("\t") if field]) != 3:
                    raise InputError(f"{label}: expected a question, its answer and the candidates, between tabs.")
                values = {"question": fields[0], "answer": fields[1], "options": fields[2].split("|")}
                yield Row(values | {"sentences": sentences}, label)
                sentences = []
            if sentences:
                raise InputError(f"{member.label} ends in the middle of a question. Fetch it again.")

    def examples(self, split: str, tally: Counter[str]) -> Iterator[Example]:
        for number, row in enumerate(self.rows(split), 1):
            yield Example(
                id=f"{split}-{number}",
                question=row.text("question").strip().replace("XXXXX", BLANK),
                passages=(Passage.of_sentences([sentence.strip() for sentence in row.texts("sentences")]),),
                answers=(Answer(row.text("answer").strip()),),
                candidates=tuple(filter(None, map(str.strip, row.texts("options")))),
            )
