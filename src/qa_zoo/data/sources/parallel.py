"""Releases that keep sources and references in files of their own, an example on each line."""

from abc import abstractmethod
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice, zip_longest

from qa_zoo.data.example import Answer, Example, Passage
from qa_zoo.data.io.archives import Member
from qa_zoo.data.io.records import Row
from qa_zoo.data.sources import pretokenized
from qa_zoo.data.sources.published import PublishedSource
from qa_zoo.errors import InputError


@dataclass
class ParallelSource(PublishedSource):
    """Tokenised text. `release` names a split's sources. An empty line among references means that there is none."""

    extractive = False

    @abstractmethod
    def references(self, split: str) -> str:
        """Name a split's file of references, with `*` if there are several."""

    def companions(self, split: str) -> tuple[str, ...]:
        return (self.references(split),)

    def parse(self, members: Iterator[Member], split: str) -> Iterator[Row]:
        sources, references = next(members), self.companion(name := self.references(split))
        if "*" in name:  # Opening one closes the last, so these are read whole; they are test sets.
            columns = [(member.label, iter(list(_lines(member)))) for member in references]
        else:
            columns = [(member.label, _lines(member)) for member in islice(references, 1)]
        labels, lines = zip((sources.label, _lines(sources)), *columns, strict=True)
        for number, texts in enumerate(zip_longest(*lines), 1):
            if None in texts and any(texts):
                longer = next(label for label, text in zip(labels, texts, strict=True) if text)
                raise InputError(
                    f"{longer} has a line {number:,}, but {labels[texts.index(None)]} ends before it. "
                    "The files must match line by line."
                )
            if any(texts):
                yield Row({"source": texts[0], "targets": list(filter(None, texts[1:]))}, f"{labels[0]}, line {number}")

    def examples(self, split: str, tally: Counter[str]) -> Iterator[Example]:
        for number, row in enumerate(self.rows(split), 1):
            source, targets = row.text("source"), row.texts("targets")
            if not targets:
                raise InputError(f"{row.label} has no reference. Check that the files match line by line.")
            if not source:
                tally["sources are empty"] += 1
            yield Example(
                f"{split}-{number}", "", (Passage(source),), tuple(map(Answer, targets)), tags=pretokenized.TAGS
            )


def _lines(member: Member) -> Iterator[str]:
    """Yield every line, also the empty ones, with one spelling of the unknown word where a release has two."""
    with member.text() as text:
        yield from (line.strip().replace("<unk>", "UNK") for line in text)
