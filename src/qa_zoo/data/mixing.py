"""Training on several data sets or tasks, which take turns. Whose turn it is follows from the step's number alone."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from math import ceil, lcm
from typing import Any, Self

from torch.utils.data import Dataset

from qa_zoo.data.batches import Batch
from qa_zoo.errors import InputError

MIN_WEIGHT = 0.01


@dataclass(frozen=True)
class Cycle:
    """Tasks that take turns, each for its share of consecutive steps. The first is the primary one."""

    shares: Mapping[str, int]

    @classmethod
    def of(cls, tasks: Sequence[str], mixing: str) -> Self:
        """Read a mixing ratio such as `4:3:3`. Tasks for which it has a zero, or nothing, are left out."""
        if not re.fullmatch(r"[1-9]\d*(:\d+)*", mixing, re.ASCII) or mixing.count(":") >= len(set(tasks)):
            raise InputError(
                f"model.mixing={mixing} cannot be used. Give whole numbers of steps, such as 4:3:3, "
                f"for {', '.join(tasks)} in that order; the first cannot be 0."
            )
        shares = zip(dict.fromkeys(tasks), map(int, mixing.split(":")), strict=False)
        return cls({task: share for task, share in shares if share})

    @classmethod
    def by_weight(cls, weights: Mapping[str, float]) -> Self:
        """Make the shortest cycle whose shares are as some weights, which count to two decimal places."""
        fractions = {name: Fraction(f"{weight:.2f}") for name, weight in weights.items()}
        scale = lcm(*(fraction.denominator for fraction in fractions.values()))
        return cls({name: int(fraction * scale) for name, fraction in fractions.items()})

    def __len__(self) -> int:
        return sum(self.shares.values())

    def turn(self, step: int) -> tuple[str, int]:
        """Name a step's task, and count the steps that the task has taken before."""
        rounds, place = divmod(step, len(self))
        for task, share in self.shares.items():
            if place < share:
                return task, rounds * share + place
            place -= share
        raise AssertionError("A step lies within its cycle.")


class MixedBatches(Dataset[list[Batch[Any]]]):
    """Each task's own batches, in a cycle. An epoch lasts as long as the primary task's.

    Args:
        by_task: Data sets that take a batch's number in the whole run, and whose length is that of an epoch.
        cycle: Whose turn each step is.
        accumulate: Batches in one optimiser step.
    """

    def __init__(self, by_task: Mapping[str, Any], cycle: Cycle, accumulate: int) -> None:
        self.by_task, self.cycle, self.accumulate = by_task, cycle, accumulate
        primary, share = next(iter(cycle.shares.items()))
        self._steps = ceil(len(by_task[primary]) // accumulate * len(cycle) / share)

    def __len__(self) -> int:
        return self._steps * self.accumulate

    def __getitem__(self, number: int) -> list[Batch[Any]]:
        step, index = divmod(number, self.accumulate)
        task, steps_taken = self.cycle.turn(step)
        return self.by_task[task][steps_taken * self.accumulate + index]
