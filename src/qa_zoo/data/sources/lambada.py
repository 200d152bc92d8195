"""LAMBADA (Paperno et al. 2016): guess the last word of a passage from a novel.

The release has no training questions, only novels, so we cut questions from those (Chu et al. 2017).
"""

from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import ClassVar

import xxhash

from qa_zoo.data import cutting
from qa_zoo.data.example import Answer, Example, Passage
from qa_zoo.data.files import Member
from qa_zoo.data.sources.published import PublishedSource, Row
from qa_zoo.data.tokens import BLANK, count_words, words
from qa_zoo.errors import InputError, MissingSplitError
from qa_zoo.terminal import track

_EVALUATION = ("validation", "test")


@dataclass
class Lambada(PublishedSource):
    """The original, tokenised and lower-cased LAMBADA.

    Attributes:
        rule: How training questions are cut; see `cutting.cut`.
    """

    rule: cutting.Rule = "clause_ends"

    title = "LAMBADA (the original, Paperno et al. 2016)"
    folder = "lambada"
    release: ClassVar = {
        "train": r"train-novels/.*\.txt$",
        "validation": r"lambada_development_plain_text\.txt$",
        "test": r"lambada_test_plain_text\.txt$",
    }
    official: ClassVar = {"train": {"novels": 2662}, "validation": {"examples": 4869}, "test": {"examples": 5153}}

    def parse(self, member: Member, split: str) -> Iterator[Row]:
        if split == "train":
            yield Row({"text": "\n".join(line for _, line in member.lines())}, member.label)
        else:
            yield from (Row({"text": line}, f"{member.label}, line {number}") for number, line in member.lines())

    def examples(self, split: str, tally: Counter[str]) -> Iterator[Example]:
        return self._from_novels(tally) if split == "train" else self._passages(split)

    def fingerprint(self, split: str) -> object:
        parts = [super().fingerprint(split)]
        if split == "train":
            parts.append(self.rule)
            for held_out in _EVALUATION:
                with suppress(MissingSplitError):
                    parts.append(super().fingerprint(held_out))
        return parts

    def _passages(self, split: str) -> Iterator[Example]:
        for number, row in enumerate(self.rows(split), 1):
            *before, answer = row.text("text").rsplit(maxsplit=1) or [""]
            if not before or row.text("text").lstrip().startswith('{"'):
                raise InputError(f"{row.label}: expected a passage in plain text, ending in the word to guess.")
            context, question = cutting.split_at_blank(f"{before[0]} {BLANK}")
            present = set(words(answer)) <= set(words(context))
            tags = {"answer": "in_passage" if present else "not_in_passage"}
            yield Example(f"{split}-{number}", question, (Passage(context),), (Answer(answer),), tags=tags)

    def _from_novels(self, tally: Counter[str]) -> Iterator[Example]:
        held_out: list[str] = []
        for split in _EVALUATION:
            with suppress(MissingSplitError):
                held_out += (row.text("text") for row in self.rows(split))
        endings = cutting.Endings(held_out)
        counts = count_words(row.text("text") for row in track(self.rows("train"), "Counting the novels' words"))
        common = set(sorted(counts, key=lambda word: (-counts[word], word))[: cutting.COMMON_WORDS])

        seen = set()
        for row in track(self.rows("train"), "Cutting questions from novels"):
            tally["novels"] += 1
            text = " ".join(row.text("text").split())  # The release has line breaks; the hub's copy may not.
            name, tokens = xxhash.xxh3_64_hexdigest(text.encode()), words(text)
            if name in seen:
                tally["novels dropped as copies of others"] += 1
            elif endings.occur_in(tokens):
                tally["novels dropped for holding an evaluation passage"] += 1
            else:
                seen.add(name)
                yield from cutting.cut(text, tokens, name, self.rule, common)
