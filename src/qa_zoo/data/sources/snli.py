"""Entailment generation from SNLI (Bowman et al. 2015), divided afresh as Guo et al. 2018 divide it."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

import xxhash

from qa_zoo.data.example import SPLITS, Answer, Example, Passage
from qa_zoo.data.io.archives import Member
from qa_zoo.data.io.records import Row
from qa_zoo.data.sources.published import PublishedSource
from qa_zoo.data.text.tokenizer import words
from qa_zoo.errors import InputError

_TRAINING_PAIRS = 145_822
_COLUMNS = (("sentence1", "sentence2", "gold_label"), ("premise", "hypothesis", "label"))  # the release's, the hub's
_ENTAILED, _OTHERS = ("entailment", "0"), ("neutral", "contradiction", "-", "1", "2", "-1")


@dataclass
class Snli(PublishedSource):
    """A premise, and the sentences that it entails.

    The three official splits are pooled. Premises with one entailed sentence train. A hash deals the others out to
    validation and test in equal numbers, so no premise is on two sides. One file by itself is one split, whole.
    """

    folder = "snli"
    title = "SNLI entailment generation"
    protocols = ("questions",)
    extractive = False

    def official_size(self, split: str) -> dict[str, int]:
        return {"examples": _TRAINING_PAIRS} if split == "train" else {}

    def release(self, split: str) -> str:
        return f"snli_1.0_{'dev' if split == 'validation' else split}.jsonl"

    def parse(self, members: Iterator[Member], split: str) -> Iterator[Row]:
        raise InputError(f"{next(members).label} is not JSON Lines. Give the release's {self.release(split)}.")

    def fingerprint(self, split: str) -> object:
        return list(map(super().fingerprint, self._pooled(split)))

    def examples(self, split: str, tally: Counter[str]) -> Iterator[Example]:
        premises: dict[str, str] = {}
        entailed = defaultdict(list)
        for row in (row for origin in self._pooled(split) for row in self.rows(origin)):
            premise, hypothesis, label = next((names for names in _COLUMNS if names[0] in row.values), _COLUMNS[1])
            text = row.text(premise)
            if (given := str(row.values.get(label)).strip().lower()) in _ENTAILED:
                if not (text.strip() and row.text(hypothesis).strip()):
                    raise InputError(f"{row.label}: the {premise} or the {hypothesis} is empty. Fill it in.")
                premises.setdefault(key := " ".join(words(text)), text)
                entailed[key].append(Answer(row.text(hypothesis)))
            elif given in _OTHERS:
                tally["pairs of all splits were left out, as they are no entailments"] += 1
            else:
                raise InputError(f"{row.label}: the {label} is {given}. Write entailment, neutral or contradiction.")

        own = list(entailed)
        if not self._is_one_split:
            several = sorted((key for key in own if len(entailed[key]) > 1), key=_lot)
            held_out = {key: SPLITS[1 + place % 2] for place, key in enumerate(several)}
            own = [key for key in own if held_out.get(key, "train") == split]
        for number, key in enumerate(own, 1):
            yield Example(f"{split}-{number}", "", (Passage(premises[key]),), tuple(entailed[key]))

    def _pooled(self, split: str) -> tuple[str, ...]:
        return (split,) if self._is_one_split else SPLITS


def _lot(text: str) -> int:
    return xxhash.xxh3_64_intdigest(text.encode(errors="replace"))
