"""Training on several tasks, which take turns."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

from torch.utils.data import Dataset

from qa_zoo.data.batches import Batch, Inputs
from qa_zoo.data.cache.table import Table
from qa_zoo.data.corpus import Corpus
from qa_zoo.data.datamodule import QaDataModule, TrainingBatches
from qa_zoo.errors import InputError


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
class MultitaskBatch(Batch[Inputs]):
    """A batch that says which `step` of the cycle it belongs to, and so which task."""

    step: int


class _MixedBatches(Dataset[list[Batch[Any]]]):
    """Each task's own batches, in a cycle. An epoch lasts as long as the primary task's."""

    def __init__(self, by_task: Mapping[str, TrainingBatches], cycle: Cycle) -> None:
        self.by_task, self.cycle = by_task, cycle
        primary, share = next(iter(cycle.shares.items()))
        self._accumulate = by_task[primary].sampler.accumulate
        self._steps = -(-len(by_task[primary].sampler) * len(cycle) // share)

    def __len__(self) -> int:
        return self._steps * self._accumulate

    def __getitem__(self, number: int) -> list[Batch[Any]]:
        step, index = divmod(number, self._accumulate)
        task, steps_taken = self.cycle.turn(step)
        batches = self.by_task[task][steps_taken * self._accumulate + index]
        return [MultitaskBatch(batch.inputs, batch.rows, batch.weight, step) for batch in batches]


class MultitaskDataModule(QaDataModule):
    """Trains on the corpus and on some auxiliary ones in turn, and evaluates on the corpus alone.

    Args:
        primary: Serves the cycle's first task.
        auxiliaries: The other tasks' data, by name.
        cycle: Whose turn each step is.
    """

    def __init__(self, primary: QaDataModule, auxiliaries: Mapping[str, Corpus], cycle: Cycle) -> None:
        super().__init__(
            primary.corpus, primary.task, primary.batch_size, primary.max_tokens, primary.num_workers, primary.seed
        )
        self.auxiliaries, self.cycle = auxiliaries, cycle

    def training_tables(self) -> dict[str, Table]:
        others = {f"auxiliary {name}": corpus.table("train", self.task) for name, corpus in self.auxiliaries.items()}
        return super().training_tables() | others

    def train_dataset(self) -> Dataset[list[Batch[Any]]]:
        by_task = {next(iter(self.cycle.shares)): self._training_batches(self.table("train"), self.training_rows())}
        for name, corpus in self.auxiliaries.items():
            table = corpus.table("train", self.task)
            by_task[name] = self._training_batches(table, table.trainable)
        return _MixedBatches(by_task, self.cycle)
