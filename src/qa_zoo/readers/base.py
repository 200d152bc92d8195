"""The LightningModule that every reader is."""

import json
from abc import ABC, abstractmethod
from collections import Counter
from itertools import chain
from typing import Any, ClassVar, Generic, Self

import torch
from pytorch_lightning import LightningModule
from torch import Tensor

from qa_zoo.data.batches import Batch, Inputs
from qa_zoo.data.evidence import Evidence
from qa_zoo.data.example import Prediction
from qa_zoo.data.leakage import TrainFingerprints
from qa_zoo.data.text.indexing import Indexing
from qa_zoo.layers.hardware import full_float32, without_autocast
from qa_zoo.metrics.base import Scorer
from qa_zoo.nested import map_tensors
from qa_zoo.tasks.base import Answered, Evaluation, Task


class Reader(LightningModule, ABC, Generic[Inputs]):
    """Answers batches, under `Trainer.validate`, `test` and `predict` too. One that learns is a `TrainableReader`.

    It answers in float32 whatever the Trainer's precision, so that scores do not depend on the machine. Its `hparams`
    are the groups of the config that it was built from.

    Attributes:
        task_type: The kind of answer that it gives.
        prefers_cpu: Whether `auto` keeps it on the CPU, even where there is a GPU.
        task: An instance of it; replace it to set options.
        indexing: What it needs of the data layer.
        fingerprints: The examples that it was trained or selected on, which no test split may repeat.
        evaluation: The result of the latest validation or test.
        tally: Counts anything that it had to cut short or leave out.
    """

    task_type: ClassVar[type[Task[Any]]]
    prefers_cpu: ClassVar[bool] = False

    def __init__(self) -> None:
        super().__init__()
        self.task: Task[Inputs] = self.task_type()
        self.indexing = Indexing()
        self.fingerprints = TrainFingerprints()
        self.evaluation: Evaluation | None = None
        self.tally: Counter[str] = Counter()
        self._answered: list[Answered] = []

    @abstractmethod
    def infer(self, batch: Inputs) -> Any:
        """Compute what the task decodes."""

    def explain(self, batch: Inputs) -> Any:
        """Compute what the task shows of the reader's work."""
        return {}

    @full_float32()
    def evidence(self, batch: Batch[Inputs]) -> list[list[Evidence]]:
        """Show how each row was answered."""
        explained = map_tensors(Tensor.cpu, self.explain(batch.to(self.device).inputs))
        return self.task.show(explained, batch.rows)

    @full_float32()
    def answer(self, batches: list[Batch[Inputs]]) -> list[Answered]:
        """Answer the rows of one item of a loader."""
        answered: list[Answered] = []
        for batch in batches:
            with without_autocast(self.device):
                outputs = map_tensors(Tensor.cpu, self.infer(batch.to(self.device).inputs))
            predictions = self.task.decode(outputs, batch.rows)
            answered += map(Answered, batch.rows.indices.tolist(), predictions, batch.rows.examples)
        return answered

    def predict_step(self, batches: list[Batch[Inputs]], batch_idx: int = 0) -> list[Prediction]:
        return [item.prediction for item in sorted(self.answer(batches))]

    def validation_step(self, batches: list[Batch[Inputs]], batch_idx: int = 0) -> None:
        self._answered += self.answer(batches)

    def test_step(self, batches: list[Batch[Inputs]], batch_idx: int = 0) -> None:
        self._answered += self.answer(batches)

    def on_validation_epoch_start(self) -> None:
        self._answered = []

    def on_test_epoch_start(self) -> None:
        self._answered = []
        self.tally.clear()

    def on_validation_epoch_end(self) -> None:
        self._score("validation", self.trainer.val_dataloaders)

    def on_test_epoch_end(self) -> None:
        self._score("test", self.trainer.test_dataloaders)

    def scorer_for(self, holder: Any) -> type[Scorer]:
        """Choose the protocol of the data set that is `holder.source`, if there is one, or else the task's own."""
        source = getattr(holder, "source", None)
        return self.task.scorer if source is None else self.task.scorer_for(source) or self.task.scorer

    def _score(self, split: str, loader: Any) -> None:
        """Score all ranks' answers together, since metrics such as BLEU are not means over examples."""
        by_rank = [self._answered] * self.trainer.world_size
        if len(by_rank) > 1:
            torch.distributed.all_gather_object(by_rank, self._answered)
        self.evaluation = Evaluation.of(sorted(chain(*by_rank)), self.scorer_for(getattr(loader, "dataset", None)))
        for number, (name, score) in enumerate(self.evaluation.scores.items()):
            self.log(f"{split}/{name}", score, prog_bar=number == 0, sync_dist=True)

    def on_save_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        """Add what `hparams` lack to rebuild the reader. Loggers would record it if it were among them."""
        vocabulary = self.indexing.vocabulary
        checkpoint["vocabulary"] = json.dumps({"words": vocabulary.words, "fixed": vocabulary.fixed})
        checkpoint["fingerprints"] = torch.tensor(self.fingerprints.hashes.view("int64"))

    @classmethod
    def load_from_checkpoint(  # type: ignore[override]
        cls,
        checkpoint_path: Any,
        map_location: Any = None,
        *,
        strict: bool | None = None,
        weights_only: bool | None = None,
        **changes: Any,
    ) -> Self:
        """Rebuild a reader as Lightning's method of this name would, executing nothing from the file.

        Args:
            checkpoint_path: Written by any Trainer.
            map_location: The device for the weights; by default the CPU.
            strict: Whether the checkpoint must hold exactly the reader's weights; by default it must.
            weights_only: Has no effect: only tensors and plain values are ever read.
            **changes: To `hparams`, by group, such as `model={"dropout": 0.1}`.
        """
        from qa_zoo.runs.checkpoints import reader_from_checkpoint

        return reader_from_checkpoint(cls, checkpoint_path, map_location, strict is not False, changes)
