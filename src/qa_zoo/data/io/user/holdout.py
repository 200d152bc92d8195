"""Holding validation and test out of one file, so that no passage that holds an answer is learned and then tested."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import xxhash

from qa_zoo.data.example import Example
from qa_zoo.data.overlap import passage_hash
from qa_zoo.errors import InputError

_HELD_OUT = 10  # One group in this many goes to each split that has no file.


class Unit(NamedTuple):
    """A row, or a stretch of plain text: the least that can go to one side.

    Attributes:
        key: A seeded hash of all its text, which decides its side unless it shares a passage.
        gold: Hashes of the passages that hold its answer.
        distractors: Hashes of its other passages.
    """

    key: int
    gold: set[int]
    distractors: set[int]


class Holdout:
    """Deals units out to `splits`, of which the first is train.

    Units that share a gold passage stay together. So does a unit that has one of those passages as a distractor, unless
    that would tie most of the file into one group. Training then goes without the held-out gold passages.

    Attributes:
        sides: Each unit's split.
    """

    def __init__(self, units: Sequence[Unit], splits: Sequence[str]) -> None:
        gold = set().union(*(unit.gold for unit in units))
        groups = _groups(units, [unit.gold | (unit.distractors & gold) for unit in units])
        if len(groups) < len(splits) or 2 * max(map(len, groups)) > len(units):
            groups = _groups(units, [unit.gold for unit in units])
        if len(groups) < len(splits):
            raise InputError(
                f"The training data has {len(groups)} distinct passage(s) with questions, too few to hold any out. "
                "Rows that share a passage with an answer count as one. Add more, or give data.validation=FILE."
            )
        groups.sort(key=lambda group: _rank(group, units))
        size = max(1, len(groups) // _HELD_OUT)
        self.sides = ["train"] * len(units)
        for place, split in enumerate(splits[1:]):
            for group in groups[size * place : size * (place + 1)]:
                for number in group:
                    self.sides[number] = split
        self._units = units
        self._held_out_gold = set().union(*(unit.gold for unit in self._units_of(splits[1:])))

    def _units_of(self, splits: Sequence[str]) -> Iterator[Unit]:
        return (unit for unit, side in zip(self._units, self.sides, strict=True) if side in splits)

    def count_shared(self, split: str, tally: Counter[str]) -> None:
        """Count a held-out split's distractors that training has too."""
        trained = set().union(*(unit.gold | unit.distractors for unit in self._units_of(["train"])))
        distractors = set().union(*(unit.distractors for unit in self._units_of([split])))
        if shared := distractors & (trained - self._held_out_gold):
            tally["distractor passages, which hold none of this split's answers, are also in train"] += len(shared)

    def for_training(self, number: int, examples: Iterable[Example], tally: Counter[str]) -> Iterator[Example]:
        """Take the held-out gold passages out of a training unit's distractors."""
        if self._units[number].distractors.isdisjoint(self._held_out_gold):
            yield from examples
            return
        for example in examples:
            kept = [n for n, p in enumerate(example.passages) if passage_hash(p.text) not in self._held_out_gold]
            tally["distractors were left out, as they hold a held-out answer"] += len(example.passages) - len(kept)
            if any(example.passages[n].text.strip() for n in kept):
                yield _with_passages(example, kept)
            else:
                tally["questions were left out, as all their passages hold held-out answers"] += 1


def _groups(units: Sequence[Unit], passages: Sequence[set[int]]) -> list[list[int]]:
    """Group the numbers of the units that have a key or any of their `passages` in common, by union-find."""
    parents = list(range(len(units)))

    def root(number: int) -> int:
        while parents[number] != number:
            parents[number] = parents[parents[number]]
            number = parents[number]
        return number

    first_with: dict[int, int] = {}
    for number, (unit, own) in enumerate(zip(units, passages, strict=True)):
        whole = hash(frozenset(unit.gold | unit.distractors))  # The same passages, in any order.
        for shared in (unit.key, whole, *own):
            parents[root(number)] = root(first_with.setdefault(shared, number))
    groups = defaultdict(list)
    for number in range(len(units)):
        groups[root(number)].append(number)
    return list(groups.values())


def _rank(group: Sequence[int], units: Sequence[Unit]) -> tuple[bool, int]:
    """Order groups at random, whatever the order of the rows. A chain of shared passages may be too big to hold out."""
    keys = {units[number].key for number in group}
    if len(keys) == 1:
        return False, min(keys)
    is_large = len(group) * _HELD_OUT > 2 * len(units)
    return is_large, xxhash.xxh3_64_intdigest(str(min(keys)).encode())  # The least key itself favours big groups.


def _with_passages(example: Example, kept: list[int]) -> Example:
    answers = tuple(
        answer._replace(span=answer.span._replace(passage=kept.index(answer.span.passage))) if answer.span else answer
        for answer in example.answers
    )
    return replace(example, passages=tuple(example.passages[number] for number in kept), answers=answers)
