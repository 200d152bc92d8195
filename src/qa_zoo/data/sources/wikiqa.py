"""WikiQA (Yang et al. 2015): which sentences of a Wikipedia summary answer a search query."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby

from qa_zoo.data.example import Answer, Example, Passage, Span
from qa_zoo.data.io.archives import Member
from qa_zoo.data.io.records import Row
from qa_zoo.data.io.user import tables
from qa_zoo.data.sources.published import PublishedSource
from qa_zoo.errors import InputError

_SIZES = {"train": 2118, "validation": 296, "test": 633}
_COLUMNS = {
    3: ("question", "answer", "label"),
    7: ("question_id", "question", "document_id", "document_title", "sentence_id", "answer", "label"),
}


@dataclass
class WikiQA(PublishedSource):
    """Each sentence is a passage, and each right one an answer. Questions are numbered as in the `.ref` files."""

    folder = "wikiqa"
    title = "WikiQA"
    protocols = ("trec",)

    def official_size(self, split: str) -> dict[str, int]:
        return {"examples": _SIZES[split]}

    def release(self, split: str) -> str:
        return f"WikiQA-{'dev' if split == 'validation' else split}.t*"

    def parse(self, members: Iterator[Member], split: str) -> Iterator[Row]:
        """The release has each split twice: as `.tsv`, and tokenised as `.txt`, which serves if it is alone."""
        copies = {member.suffix == "tsv": list(tables.split(member, 0, "\t")) for member in members}
        for label, line in copies[max(copies)]:
            cells = [cell.strip() for cell in line]
            while not cells[-1]:
                cells.pop()
            if len(cells) not in _COLUMNS:
                raise InputError(f"{label}: expected WikiQA's 7 columns, or its 3, between tabs.")
            if cells[-1].lower() != "label":
                yield Row(dict(zip(_COLUMNS[len(cells)], cells, strict=True)), label)

    def examples(self, split: str, tally: Counter[str]) -> Iterator[Example]:
        questions = groupby(self.rows(split), lambda row: (row.values.get("question_id"), row.text("question")))
        for number, ((_, question), own) in enumerate(questions, 1):
            passages, answers = [], []
            for place, row in enumerate(own):
                if (label := str(row.values.get("label"))) not in ("0", "1"):
                    raise InputError(f"{row.label}: the label is {label}, not 0 or 1.")
                passages.append(Passage(text := row.text("answer"), row.text("document_title", "")))
                if int(label):
                    answers.append(Answer(text, Span(place, 0, len(text))))
            yield Example(str(number), question, tuple(passages), tuple(answers))
