"""Training on several tasks, which take turns."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from torch.utils.data import Dataset

from qa_zoo.data.batches import Batch, Inputs
from qa_zoo.data.cache.table import Table
from qa_zoo.data.corpus import Corpus
from qa_zoo.data.datamodule import QaDataModule
from qa_zoo.data.mixing import Cycle, MixedBatches


@dataclass
class MultitaskBatch(Batch[Inputs]):
    """A batch that says which `step` of the cycle it belongs to, and so which task."""

    step: int


class _MultitaskBatches(MixedBatches):
    def __getitem__(self, number: int) -> list[Batch[Any]]:
        step = number // self.accumulate
        return [MultitaskBatch(batch.inputs, batch.rows, batch.weight, step) for batch in super().__getitem__(number)]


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
        self.mix, self.auxiliaries, self.cycle = primary.mix, auxiliaries, cycle

    def training_tables(self) -> dict[str, Table]:
        others = {f"auxiliary {name}": corpus.table("train", self.task) for name, corpus in self.auxiliaries.items()}
        return super().training_tables() | others

    def train_dataset(self) -> Dataset[list[Batch[Any]]]:
        by_task = {next(iter(self.cycle.shares)): super().train_dataset()}
        for name, corpus in self.auxiliaries.items():
            table = corpus.table("train", self.task)
            by_task[name] = self._training_batches(table, table.trainable)
        return _MultitaskBatches(by_task, self.cycle, self._accumulate())
