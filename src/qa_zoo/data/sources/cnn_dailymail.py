"""CNN/DailyMail as See et al. 2017 summarise it: a news story, with its names, and its highlights."""

import hashlib
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import PurePosixPath

from qa_zoo.data.example import SPLITS, Answer, Example, Passage
from qa_zoo.data.io import archives
from qa_zoo.data.io.archives import Member
from qa_zoo.data.io.records import Row
from qa_zoo.data.sources.published import PublishedSource
from qa_zoo.errors import InputError

_SIZES = {"train": 287_113, "validation": 13_368, "test": 11_490}
_LISTS = {"train": "all_train.txt", "validation": "all_val.txt", "test": "all_test.txt"}
_STORIES, _HIGHLIGHT = "*.story", "@highlight"
_ENDINGS = (".", "!", "?", "'", "`", '"', "\u2019", "\u201d", ")")


@dataclass
class CnnDailyMail(PublishedSource):
    """The release is `.story` files, named after hashes of the addresses that See et al. list for each split.

    Without those lists, the stories are all one split: `file_split`.
    """

    folder = "cnn_dailymail"
    title = "CNN/DailyMail"
    protocols = ("rouge",)
    extractive = False

    @property
    def hub_config(self) -> str:
        return "3.0.0"

    def official_size(self, split: str) -> dict[str, int]:
        return {"examples": _SIZES[split]}

    def release(self, split: str) -> str:
        return _LISTS[split]

    def companions(self, split: str) -> tuple[str, ...]:
        return (_STORIES,)

    def rows(self, split: str) -> Iterator[Row]:
        return map(_story, self.companion(_STORIES)) if self._is_whole(split) else super().rows(split)

    def parse(self, members: Iterator[Member], split: str) -> Iterator[Row]:
        if (first := next(members)).name.endswith(".story"):
            yield _story(first)
            return
        unread = {hashlib.sha1(address.strip().encode()).hexdigest() for _, address in first.lines()}
        for member in self.companion(_STORIES):
            if (id := PurePosixPath(member.name).stem) in unread:
                unread.remove(id)
                yield _story(member)

    def fingerprint(self, split: str) -> object:
        content = archives.digest(self.beside(_STORIES)) if self._is_whole(split) else super().fingerprint(split)
        return [content, [path.name for path in self.beside(_STORIES)]]  # The names are the ids.

    def examples(self, split: str, tally: Counter[str]) -> Iterator[Example]:
        for number, row in enumerate(self.rows(split), 1):
            article, highlights = row.text("article"), row.text("highlights")
            if split == "train" and not (article.strip() and highlights.strip()):
                tally["stories were left out, as their article or highlights are empty"] += 1
            elif not highlights.strip():
                raise InputError(f"{row.label} has no highlights to score against. Add them, each after {_HIGHLIGHT}.")
            else:
                yield Example(row.id(number), "", (Passage(article),), (Answer(highlights),))

    def _is_whole(self, split: str) -> bool:
        return split == self.file_split and self._is_undivided

    @cached_property
    def _is_undivided(self) -> bool:
        """Whether there are stories, but nothing that says which are whose."""
        return not (self._is_one_split or any(map(self.holds, SPLITS))) and bool(self.beside(_STORIES))


def _story(member: Member) -> Row:
    """Close each line that lacks a full stop with one, as See et al. and the hub's copy do."""
    article: list[str] = []
    highlights: list[str] = []
    part = article
    for _, line in member.lines():
        if (text := line.strip()).lower().startswith(_HIGHLIGHT):
            part = highlights
        else:
            part.append(text if text.endswith(_ENDINGS) else f"{text} .")
    id = PurePosixPath(member.name).stem
    return Row({"id": id, "article": " ".join(article), "highlights": "\n".join(highlights)}, member.label)
