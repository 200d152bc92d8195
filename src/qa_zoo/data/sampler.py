"""Which rows make up each step."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

import numpy as np
from numpy.typing import NDArray
from torch.utils.data import Sampler

from qa_zoo.data.batches import Part

_POOL = 50  # Steps whose examples are sorted by length together.
_EVALUATION_ROWS, _EVALUATION_TOKENS = 128, 16_384


@dataclass
class TrainingSampler(Sampler[list[Part]]):
    """Shuffled steps of examples of similar length, each example once an epoch.

    A step depends only on the seed and its number. Ranks and accumulation divide it without changing it, so
    the update is the same on any number of devices, and a run resumes from nothing but its step count.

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
        self.epoch = self.first_step // len(self)

    def __len__(self) -> int:
        return -(-len(self.rows) // (self.batch_size * self.accumulate))

    def set_epoch(self, epoch: int) -> None:
        """Move to another epoch. Lightning calls this."""
        self.epoch = epoch

    def __iter__(self) -> Iterator[list[Part]]:
        first = self.epoch * len(self)
        for number, step in islice(enumerate(self._steps(), first), max(0, self.first_step - first), None):
            seed = self.seed << 32 | number
            shares = (step[self.rank :: self.ranks][part :: self.accumulate] for part in range(self.accumulate))
            parts = [Part(rows, len(rows) * self.ranks / len(step), seed) for rows in shares if len(rows)]
            yield parts or [Part(step[:1], 0.0)]  # A rank with nothing to add must still join the others' sum.

    def _steps(self) -> list[NDArray[np.int64]]:
        chance, size = np.random.default_rng([self.seed, self.epoch]), self.batch_size * self.accumulate
        shuffled = chance.permutation(self.rows)
        steps = []
        for start in range(0, len(shuffled), _POOL * size):
            pool = shuffled[start : start + _POOL * size]
            steps += np.split(pool[np.argsort(self.lengths[pool], kind="stable")], range(size, len(pool), size))
        return [steps[index] for index in chance.permutation(len(steps))]


def evaluation_steps(lengths: NDArray[np.int32], rank: int = 0, ranks: int = 1) -> list[list[Part]]:
    """Batch every row exactly once over the ranks, by length and with bounded memory."""
    order = np.argsort(-lengths, kind="stable")
    steps, start = [], 0
    while start < len(order):
        size = min(_EVALUATION_ROWS, max(1, _EVALUATION_TOKENS // max(1, int(lengths[order[start]]))))
        steps.append([Part(order[start : start + size])])
        start += size
    return steps[rank::ranks] or [[]]
