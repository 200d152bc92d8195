"""The one DataModule, for every reader and every data set."""

import sys
from collections.abc import Iterator
from functools import reduce
from itertools import chain
from operator import or_
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pydantic import NonNegativeInt, PositiveInt
from pytorch_lightning import LightningDataModule
from torch.utils.data import DataLoader, Dataset

from qa_zoo.data.batches import Batch, Batches, Featurizer, Part
from qa_zoo.data.cache.table import Table
from qa_zoo.data.corpus import Corpus
from qa_zoo.data.leakage import TrainFingerprints, check_scorable, validation_fingerprints
from qa_zoo.data.mixing import Cycle, MixedBatches
from qa_zoo.data.sampler import BatchNumbers, StepSampler, evaluation_steps, split_by_tokens
from qa_zoo.data.sources.base import Source
from qa_zoo.data.text.indexing import Indexing

_MAX_TOKENS_ON_CPU, _MAX_TOKENS_ON_GPU = 2**15, 2**17
_WORKERS_ON_GPU = 2
_PREDICTION_ROWS = 512  # They are sorted by length together, and answered in their own order.


class TrainingBatches(Dataset[list[Batch[Any]]]):
    """A training split's batches, by their number in the whole run. Its length is that of one epoch."""

    def __init__(self, batches: Batches[Any], sampler: StepSampler, max_tokens: int) -> None:
        self.batches, self.sampler, self.max_tokens = batches, sampler, max_tokens
        self._longest_text = np.max([batches.table.columns[name].sizes for name in batches.table.texts], axis=0)

    def __len__(self) -> int:
        return len(self.sampler) * self.sampler.accumulate

    def __getitem__(self, number: int) -> list[Batch[Any]]:
        return self.batches[split_by_tokens(self.sampler.batch(number), self._longest_text, self.max_tokens)]


class EvaluationBatches(Dataset[list[Batch[Any]]]):
    """One rank's batches of a split, and the source, which says how they are scored."""

    def __init__(self, batches: Batches[Any], steps: list[list[Part]], source: Source) -> None:
        self.batches, self.steps, self.source = batches, steps, source

    def __len__(self) -> int:
        return len(self.steps)

    def __getitem__(self, number: int) -> list[Batch[Any]]:
        return self.batches[self.steps[number]]


class _ResumableLoader(DataLoader[Any]):
    """Tells Lightning that it can resume within an epoch. It has no state: its sampler reads the Trainer's counters."""

    def __iter__(self) -> Any:
        """Start workers only when a batch is wanted: Lightning makes an iterator before it restores its counters."""
        yield from super().__iter__()

    def state_dict(self) -> dict[str, Any]:
        return {}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        pass


class QaDataModule(LightningDataModule):
    """Serves a corpus to a reader. Splits are prepared on first use, and every rank may ask at once.

    An item of a loader is a list of `Batch`es, one for each forward pass. It has one unless its texts are very long.

    Args:
        corpus: The splits.
        task: The reader's. Under a Trainer, it and `indexing` are taken from the reader that is run.
        batch_size: Examples in a training batch, over all ranks together.
        max_tokens: The most tokens in one forward pass of training, padding included; by default it suits the device.
        num_workers: Processes that collate training batches ahead; by default it suits the device.
        seed: Decides the order of training, and word dropout.

    Attributes:
        indexing: The reader's vocabulary, and what else it needs of each token.
        mix: Further corpora to train on, by name, each with its number of steps for one step on `corpus`.
    """

    task: Any  # The data layer needs only a `Featurizer` of it.

    def __init__(
        self,
        corpus: Corpus,
        task: Featurizer[Any],
        batch_size: PositiveInt,
        max_tokens: PositiveInt | None = None,
        num_workers: NonNegativeInt | None = None,
        seed: int = 0,
    ) -> None:
        super().__init__()
        self.corpus, self.task, self.indexing = corpus, task, Indexing()
        self.mix: dict[str, tuple[Corpus, float]] = {}
        self.batch_size, self.max_tokens, self.num_workers, self.seed = batch_size, max_tokens, num_workers, seed

    def setup(self, stage: str) -> None:
        if self.trainer is not None:
            reader: Any = self.trainer.lightning_module
            self.task, self.indexing = reader.task, reader.indexing

    def table(self, split: str) -> Table:
        """Prepare a split, or open it from the cache."""
        return self.corpus.table(split, self.task)

    def training_tables(self) -> dict[str, Table]:
        """Name all that is trained on."""
        mixed = {f"mix {name}": corpus.table("train", self.task) for name, (corpus, _) in self.mix.items()}
        return {"train": self.table("train")} | mixed

    def fingerprints(self) -> TrainFingerprints:
        """Remember the examples on which a reader is trained and selected."""
        trained_on = reduce(or_, map(TrainFingerprints.of, self.training_tables().values()))
        return trained_on | validation_fingerprints(self.corpus, self.task)

    def training_rows(self) -> NDArray[np.int64]:
        """List the rows of the training split that have a loss and are not held out for calibration."""
        trainable = self.table("train").trainable
        if self.task.holds_out:
            split, held_out = self.corpus.tuning(self.task)
            if split == "train":
                return np.setdiff1d(trainable, held_out)
        return trainable

    def mixed_rows(self, corpus: Corpus) -> NDArray[np.int64]:
        """List the rows to train on of a corpus of the mix. Two forms of a benchmark hold out the same questions."""
        table = corpus.table("train", self.task)
        if corpus.source.is_benchmark and self.task.holds_out and self.corpus.tuning(self.task)[0] == "train":
            return np.setdiff1d(table.trainable, table.held_out)
        return table.trainable

    def calibration_batches(self) -> Iterator[Batch[Any]]:
        """Yield the examples on which a reader sets its thresholds. Every rank gets them all."""
        split, rows = self.corpus.tuning(self.task)
        batches = self._batches(self.table(split))
        for (part,) in evaluation_steps(batches.table.lengths[rows]):
            yield from batches[[Part(rows[part.rows])]]

    def train_dataset(self) -> Dataset[list[Batch[Any]]]:
        """Make this rank's training batches."""
        own = self._training_batches(self.table("train"), self.training_rows())
        if not self.mix:
            return own
        by_name, weights = {"": own}, {"": 1.0}
        for name, (corpus, weight) in self.mix.items():
            table = corpus.table("train", self.task)
            by_name[name], weights[name] = self._training_batches(table, self.mixed_rows(corpus)), weight
        return MixedBatches(by_name, Cycle.by_weight(weights), self._accumulate())

    def train_dataloader(self) -> DataLoader[Any]:
        self.corpus.check_held_out()
        dataset: Any = self.train_dataset()
        sampler = BatchNumbers(dataset, self._position)
        workers = self.num_workers
        if workers is None:  # On the CPU they would only take cores from the step.
            workers = _WORKERS_ON_GPU if self._is_on_gpu() and sys.platform == "linux" else 0
        ahead: dict[str, Any] = {}
        if workers:  # Forked, since they share the memory-mapped table and the model's views of it.
            ahead = {"num_workers": workers, "multiprocessing_context": "fork", "persistent_workers": True}
        return _ResumableLoader(dataset, batch_size=None, sampler=sampler, pin_memory=self._is_on_gpu(), **ahead)

    def val_dataloader(self) -> DataLoader[Any]:
        return self._scored_loader("validation")

    def test_dataloader(self) -> DataLoader[Any]:
        return self._scored_loader("test")

    def predict_dataloader(self) -> DataLoader[Any]:
        """Serve the test split in its own order, or the validation split if there is none."""
        table = self.table("test" if self.corpus.source.has(self.corpus.origin("test")) else "validation")
        steps = []
        for rows in np.split(np.arange(len(table)), range(_PREDICTION_ROWS, len(table), _PREDICTION_ROWS)):
            steps.append([Part(rows[part.rows]) for part in chain(*evaluation_steps(table.lengths[rows]))])
        return self._evaluation_loader(table, steps)

    def _scored_loader(self, split: str) -> DataLoader[Any]:
        """Shuffle the batches, so that a Trainer that takes only the first few does not get the longest texts."""
        if self.trainer is not None:
            reader: Any = self.trainer.lightning_module
            check_scorable(self.corpus, split, self.task, reader.fingerprints)
        steps = evaluation_steps(self.table(split).lengths)
        order = np.random.default_rng(0).permutation(len(steps))
        return self._evaluation_loader(self.table(split), [steps[index] for index in order])

    def _evaluation_loader(self, table: Table, steps: list[list[Part]]) -> DataLoader[Any]:
        rank, world_size = self._rank()
        dataset = EvaluationBatches(self._batches(table), steps[rank::world_size] or [[]], self.corpus.source)
        return DataLoader(dataset, batch_size=None, sampler=BatchNumbers(dataset), pin_memory=self._is_on_gpu())

    def _training_batches(self, table: Table, rows: NDArray[np.int64]) -> TrainingBatches:
        sampler = StepSampler(rows, table.lengths, self.batch_size, self._accumulate(), self.seed, *self._rank())
        max_tokens = self.max_tokens or (_MAX_TOKENS_ON_GPU if self._is_on_gpu() else _MAX_TOKENS_ON_CPU)
        return TrainingBatches(self._batches(table), sampler, max_tokens)

    def _batches(self, table: Table) -> Batches[Any]:
        return Batches(table, self.task, self.indexing)

    def _position(self) -> tuple[int, int]:
        if self.trainer is None or not self.trainer.training:
            return 0, 0
        return self.trainer.current_epoch, self.trainer.fit_loop.epoch_loop.batch_progress.current.ready

    def _accumulate(self) -> int:
        return self.trainer.accumulate_grad_batches if self.trainer else 1

    def _rank(self) -> tuple[int, int]:
        return (self.trainer.global_rank, self.trainer.world_size) if self.trainer else (0, 1)

    def _is_on_gpu(self) -> bool:
        return self.trainer is not None and self.trainer.strategy.root_device.type == "cuda"
