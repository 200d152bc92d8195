"""The one DataModule, for every reader and every data set."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pydantic import PositiveInt
from pytorch_lightning import LightningDataModule
from torch.utils.data import DataLoader, Dataset

from qa_zoo.data.batches import Batch, Batches, Featurizer, Part
from qa_zoo.data.corpus import Corpus
from qa_zoo.data.indexing import Indexing
from qa_zoo.data.sampler import Cycle, MixedSampler, TrainingSampler, evaluation_steps
from qa_zoo.data.table import Table


class _ByTask(Dataset[list[Batch[Any]]]):
    def __init__(self, batches: Mapping[str, Batches[Any]]) -> None:
        self.batches = batches

    def __getitem__(self, step: tuple[str, list[Part]]) -> list[Batch[Any]]:
        task, parts = step
        return self.batches[task][parts]


class QaDataModule(LightningDataModule):
    """Serves a corpus to a task. Each item of a loader is one step: a list of batches.

    Splits are prepared on first use. Every rank may ask at once, since the cache builds each only once.

    Attributes:
        indexing: The reader's. Set it once the reader has been built from `train.ranked_words()`.
        cycle: How training takes turns between the corpus and the `auxiliaries`, if there are any.
        auxiliaries: The training splits of further tasks, by name.
    """

    def __init__(
        self, corpus: Corpus, task: Featurizer[Any], batch_size: PositiveInt = 64, accumulate: int = 1, seed: int = 0
    ) -> None:
        super().__init__()
        corpus.check_held_out()
        self.corpus, self.task = corpus, task
        self.batch_size, self.accumulate, self.seed = batch_size, accumulate, seed
        self.indexing = Indexing()
        self.cycle: Cycle | None = None
        self.auxiliaries: dict[str, Table] = {}

    @property
    def train(self) -> Table:
        """The training split."""
        return self.corpus.table("train", self.task)

    @property
    def validation(self) -> Table:
        """The split on which checkpoints are chosen."""
        return self.corpus.table("validation", self.task)

    @property
    def training_rows(self) -> NDArray[np.int64]:
        """The rows that have a loss and are not held out for tuning."""
        if self.task.holds_out and (tuning := self.corpus.tuning(self.task))[0] == "train":
            return np.setdiff1d(self.train.trainable, tuning[1])
        return self.train.trainable

    def tuning_batches(self) -> Iterator[Batch[Any]]:
        """Yield the examples on which a reader sets its thresholds. Every rank gets them all."""
        split, rows = self.corpus.tuning(self.task)
        batches = self._batches(table := self.corpus.table(split, self.task))
        for (part,) in filter(None, evaluation_steps(table.lengths[rows])):
            yield from batches[[Part(rows[part.rows])]]

    def sampler(self, rank: int = 0, ranks: int = 1, first_step: int = 0) -> TrainingSampler | MixedSampler:
        """Make the training sampler for one rank."""
        settings = (self.batch_size, self.accumulate, self.seed, rank, ranks, first_step)
        own = TrainingSampler(self.training_rows, self.train.lengths, *settings)
        if self.cycle is None:
            return own
        others = {name: TrainingSampler(t.trainable, t.lengths, *settings) for name, t in self.auxiliaries.items()}
        return MixedSampler({name: others.get(name, own) for name in self.cycle.shares}, self.cycle, first_step)

    def train_dataloader(self) -> DataLoader[Any]:
        first_step = self.trainer.global_step if self.trainer else 0
        steps = self.sampler(*self._place(), first_step)
        if self.cycle is None:
            return self._loader(self._batches(self.train), steps)
        tables = {name: self.auxiliaries.get(name, self.train) for name in self.cycle.shares}
        return self._loader(_ByTask({name: self._batches(table) for name, table in tables.items()}), steps)

    def val_dataloader(self) -> DataLoader[Any]:
        return self._loader(self._batches(self.validation), evaluation_steps(self.validation.lengths, *self._place()))

    def _place(self) -> tuple[int, int]:
        return (self.trainer.global_rank, self.trainer.world_size) if self.trainer else (0, 1)

    def _batches(self, table: Table) -> Batches[Any]:
        return Batches(table, self.task, self.indexing)

    def _loader(self, batches: Dataset[Any], steps: Any) -> DataLoader[Any]:
        on_gpu = self.trainer is not None and self.trainer.strategy.root_device.type == "cuda"
        return DataLoader(batches, batch_size=None, sampler=steps, pin_memory=on_gpu)
