"""Which rows make up each step."""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Self, TypeVar

import numpy as np
from numpy.typing import NDArray
from torch.utils.data import Sampler

from qa_zoo.data.batches import Part
from qa_zoo.errors import InputError

Step = TypeVar("Step")

_POOL = 50  # Steps whose examples are sorted by length together.
_EVALUATION_ROWS, _EVALUATION_TOKENS = 128, 16_384


class StepSampler(Sampler[Step], ABC):
    """Steps that depend only on the seed and their number, so that a run resumes from nothing but its step count."""

    first_step: int

    def __post_init__(self) -> None:
        self.epoch = self.first_step // len(self)

    @abstractmethod
    def __len__(self) -> int:
        """Count the steps of an epoch."""

    @abstractmethod
    def step(self, number: int) -> Step:
        """Give a step by its number in the whole run."""

    def set_epoch(self, epoch: int) -> None:
        """Move to another epoch. Lightning calls this."""
        self.epoch = epoch

    def __iter__(self) -> Iterator[Step]:
        return map(self.step, range(max(self.first_step, self.epoch * len(self)), (self.epoch + 1) * len(self)))


@dataclass
class TrainingSampler(StepSampler[list[Part]]):
    """Shuffled steps of examples of similar length, each example once an epoch.

    Ranks and accumulation divide a step without changing it, so the update is the same on any number of devices.

    Attributes:
        rows: The rows to train on.
        lengths: The length of every row of the table.
        batch_size: Examples in one forward pass, over all ranks together.
        accumulate: Forward passes in one step.
        first_step: The number of steps already taken.
    """

    rows: NDArray[np.int64]
    lengths: NDArray[np.int32]
    batch_size: int
    accumulate: int = 1
    seed: int = 0
    rank: int = 0
    ranks: int = 1
    first_step: int = 0

    def __post_init__(self) -> None:
        super().__post_init__()
        self._dealt: dict[int, list[NDArray[np.int64]]] = {}

    def __len__(self) -> int:
        return -(-len(self.rows) // (self.batch_size * self.accumulate))

    def step(self, number: int) -> list[Part]:
        epoch, place = divmod(number, len(self))
        if epoch not in self._dealt:
            self._dealt = {epoch: self._deal(epoch)}
        step, seed = self._dealt[epoch][place], self.seed << 32 | number
        shares = (step[self.rank :: self.ranks][part :: self.accumulate] for part in range(self.accumulate))
        parts = [Part(rows, len(rows) * self.ranks / len(step), seed) for rows in shares if len(rows)]
        return parts or [Part(step[:1], 0.0)]  # A rank with nothing to add must still join the others' sum.

    def _deal(self, epoch: int) -> list[NDArray[np.int64]]:
        chance, size = np.random.default_rng([self.seed, epoch]), self.batch_size * self.accumulate
        shuffled = chance.permutation(self.rows)
        steps = []
        for start in range(0, len(shuffled), _POOL * size):
            pool = shuffled[start : start + _POOL * size]
            steps += np.split(pool[np.argsort(self.lengths[pool], kind="stable")], range(size, len(pool), size))
        return [steps[index] for index in chance.permutation(len(steps))]


@dataclass(frozen=True)
class Cycle:
    """Tasks that take turns, each for its share of consecutive steps. The first is the primary one."""

    shares: Mapping[str, int]

    @classmethod
    def of(cls, tasks: Sequence[str], mixing: str) -> Self:
        """Read a ratio such as `4:3:3`. Tasks for which it has a zero, or nothing, are left out."""
        if not re.fullmatch(r"[1-9]\d*(:\d+)*", mixing, re.ASCII) or mixing.count(":") >= len(set(tasks)):
            raise InputError(
                f"model.mixing={mixing} cannot be used. Give whole numbers of steps, such as 4:3:3, "
                f"for {', '.join(tasks)} in that order; the first cannot be 0."
            )
        shares = zip(dict.fromkeys(tasks), map(int, mixing.split(":")), strict=False)
        return cls({task: share for task, share in shares if share})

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


@dataclass
class MixedSampler(StepSampler[tuple[str, list[Part]]]):
    """Each task's own steps, in a cycle. An epoch lasts as long as the first task's."""

    samplers: Mapping[str, TrainingSampler]
    cycle: Cycle
    first_step: int = 0

    def __len__(self) -> int:
        task, share = next(iter(self.cycle.shares.items()))
        return -(-len(self.samplers[task]) * len(self.cycle) // share)

    def step(self, number: int) -> tuple[str, list[Part]]:
        task, taken = self.cycle.turn(number)
        return task, self.samplers[task].step(taken)


def evaluation_steps(lengths: NDArray[np.int32], rank: int = 0, ranks: int = 1) -> list[list[Part]]:
    """Batch every row exactly once over the ranks, by length and with bounded memory."""
    order = np.argsort(-lengths, kind="stable")
    steps, start = [], 0
    while start < len(order):
        size = min(_EVALUATION_ROWS, max(1, _EVALUATION_TOKENS // max(1, int(lengths[order[start]]))))
        steps.append([Part(order[start : start + size])])
        start += size
    return steps[rank::ranks] or [[]]
