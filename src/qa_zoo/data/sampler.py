"""Which rows make up each batch."""

from collections.abc import Callable, Iterator, Sized
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray
from torch.utils.data import DistributedSampler

from qa_zoo.data.batches import Part

_STEPS_PER_BUCKET = 50  # Their examples are sorted by length together.
_EVALUATION_ROWS, _EVALUATION_TOKENS = 128, 16_384


@dataclass
class StepSampler:
    """Shuffled steps of examples of similar length, each example once an epoch.

    A step depends only on the seed and its number, so a checkpoint needs no loader state. Ranks and gradient
    accumulation divide a step without changing it, so the update is the same on any number of devices.

    Attributes:
        rows: The rows to train on.
        lengths: The length of every row of the table.
        batch_size: Examples in one batch, over all ranks together.
        accumulate: Batches in one optimiser step.
    """

    rows: NDArray[np.int64]
    lengths: NDArray[np.int32]
    batch_size: int
    accumulate: int = 1
    seed: int = 0
    rank: int = 0
    world_size: int = 1
    _epochs: dict[int, list[NDArray[np.int64]]] = field(default_factory=dict, init=False, repr=False)

    def __len__(self) -> int:
        """Count the optimiser steps of an epoch."""
        return -(-len(self.rows) // (self.batch_size * self.accumulate))

    def batch(self, number: int) -> Part:
        """Give this rank's share of a batch, by its number in the whole run. In a short step it may be empty.

        Its weight makes up for Lightning's dividing by the number of accumulated batches, and DDP's by that of ranks.
        """
        step, index = divmod(number, self.accumulate)
        epoch, place = divmod(step, len(self))
        if epoch not in self._epochs:
            self._epochs = {epoch: self._shuffle(epoch)}
        whole = self._epochs[epoch][place]
        rows = whole[self.rank :: self.world_size][index :: self.accumulate]
        if not len(rows) and index == self.accumulate - 1:  # A rank with nothing to add must still join the all-reduce.
            return Part(whole[:1], 0.0)
        return Part(rows, len(rows) * self.world_size * self.accumulate / len(whole), self.seed << 32 | step)

    def _shuffle(self, epoch: int) -> list[NDArray[np.int64]]:
        rng, size = np.random.default_rng([self.seed, epoch]), self.batch_size * self.accumulate
        shuffled = rng.permutation(self.rows)
        steps = []
        for start in range(0, len(shuffled), _STEPS_PER_BUCKET * size):
            bucket = shuffled[start : start + _STEPS_PER_BUCKET * size]
            steps += np.split(bucket[np.argsort(self.lengths[bucket], kind="stable")], range(size, len(bucket), size))
        return [steps[index] for index in rng.permutation(len(steps))]


class BatchNumbers(DistributedSampler[int]):
    """Counts through an epoch's batches. They are sharded already, and this base class tells Lightning so.

    Args:
        dataset: Its length is that of an epoch.
        position: Gives the epoch, and how many of its batches are over, as an iteration begins.
    """

    def __init__(self, dataset: Sized, position: Callable[[], tuple[int, int]] = lambda: (0, 0)) -> None:
        super().__init__(dataset, num_replicas=1, rank=0, shuffle=False)  # type: ignore[arg-type]
        self.position = position

    def __iter__(self) -> Iterator[int]:
        epoch, done = self.position()
        yield from range(epoch * len(self) + done, (epoch + 1) * len(self))


def by_length(lengths: NDArray[np.int32], max_tokens: int, max_rows: int) -> Iterator[NDArray[np.int64]]:
    """Group indices, longest first, so that no group of several holds more than `max_tokens` once it is padded."""
    order, start = np.argsort(-lengths, kind="stable"), 0
    while start < len(order):
        size = min(max_rows, max(1, max_tokens // max(1, int(lengths[order[start]]))))
        yield order[start : start + size]
        start += size


def split_by_tokens(part: Part, lengths: NDArray[np.int32], max_tokens: int) -> list[Part]:
    """Divide a batch that is too large for one forward pass. The parts' weighted losses add up to its own."""
    rows = part.rows
    if not len(rows):
        return []
    if len(rows) * int(lengths[rows].max()) <= max_tokens:
        return [part]
    groups = by_length(lengths[rows], max_tokens, len(rows))
    return [Part(rows[group], part.weight * len(group) / len(rows), part.seed) for group in groups]


def evaluation_steps(lengths: NDArray[np.int32]) -> list[list[Part]]:
    """Batch every row exactly once, by length and with bounded memory."""
    return [[Part(rows)] for rows in by_length(lengths, _EVALUATION_TOKENS, _EVALUATION_ROWS)]
