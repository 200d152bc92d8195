"""The training curves, and the watch for a loss that is not finite."""

from time import perf_counter
from typing import Any

import torch
from pytorch_lightning import Callback, Trainer
from torch import Tensor

from qa_zoo.data.batches import Batch, Rows
from qa_zoo.errors import DivergedError
from qa_zoo.layers.hardware import release_freed_memory

_SECONDS_BETWEEN_RELEASES = 20.0


class TrainingMonitor(Callback):
    """Logs the mean loss, gradient norm and speed every `log_every_n_steps` steps, and before each validation.

    `self.log` would give the last batch's loss alone, from one rank, under the number of the step before.

    Attributes:
        loss: The latest mean.
    """

    def __init__(self) -> None:
        self.loss: float | None = None
        self._step_seconds = self._examples = 0.0
        self._clock = self._released = perf_counter()
        self._pending: list[tuple[Tensor, list[Rows]]] = []  # each step's, unread, since reading waits for the GPU
        self._accumulated: list[tuple[Tensor, list[Batch[Any]]]] = []

    @property
    def examples_per_second(self) -> float:
        """The speed of the steps, loading included and validation not."""
        return round(self._examples / self._step_seconds, 1) if self._examples else 0.0

    def state_dict(self) -> dict[str, Any]:
        return {"step_seconds": self._step_seconds, "examples": self._examples}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        self._step_seconds, self._examples = state_dict["step_seconds"], state_dict["examples"]

    def on_train_start(self, trainer: Trainer, reader: Any) -> None:
        reader.logs_each_loss, self._step, self._clock = False, trainer.global_step, perf_counter()

    def on_train_batch_end(self, trainer: Any, reader: Any, outputs: Any, batches: Any, batch_idx: int) -> None:
        self._accumulated.append((outputs["loss"], batches))
        if trainer.global_step == self._step:
            return
        loss = sum(loss for loss, _ in self._accumulated)  # Lightning has divided each by their number.
        rows = [batch.rows for _, own in self._accumulated for batch in own if batch.weight]
        self._pending.append((torch.stack([loss, reader.gradient_norm]), rows))  # type: ignore[list-item]
        self._step, self._accumulated = trainer.global_step, []
        if trainer.log_every_n_steps and self._step % trainer.log_every_n_steps == 0:
            self.flush(trainer)
        if perf_counter() - self._released > _SECONDS_BETWEEN_RELEASES:
            release_freed_memory()
            self._released = perf_counter()

    def on_before_optimizer_step(self, trainer: Trainer, reader: Any, optimizer: torch.optim.Optimizer) -> None:
        self._rate = optimizer.param_groups[0]["lr"]

    def on_validation_start(self, trainer: Trainer, reader: Any) -> None:
        self.flush(trainer)

    def on_validation_epoch_end(self, trainer: Trainer, reader: Any) -> None:
        reader.log("step", float(trainer.global_step), sync_dist=True)  # Lightning's way to place the scores

    def on_test_epoch_end(self, trainer: Trainer, reader: Any) -> None:
        self.on_validation_epoch_end(trainer, reader)

    def on_validation_end(self, trainer: Trainer, reader: Any) -> None:
        self._clock = perf_counter()

    def flush(self, trainer: Trainer) -> None:
        """Log the steps since the last time, or stop if one went wrong. Every rank must call this together."""
        pending, self._pending = self._pending, []
        if not pending:
            return
        measured = torch.stack([values for values, _ in pending]).float()
        examples = measured.new_tensor([sum(len(part.indices) for part in rows) for _, rows in pending])
        losses, norms, counts = trainer.strategy.reduce(torch.cat([measured.T, examples[None]]), reduce_op="mean").cpu()
        finite = (
            losses if trainer.precision == "16-mixed" else losses + norms
        ).isfinite()  # A scaler skips such steps.
        if not finite.all():
            first = int(finite.int().argmin())
            by_rank = [[example.id for part in pending[first][1] for example in part.examples]] * trainer.world_size
            if len(by_rank) > 1:
                torch.distributed.all_gather_object(by_rank, by_rank[0])
            raise DivergedError(
                f"The loss or its gradient is not finite at step {trainer.global_step - len(pending) + first + 1}, "
                f"on the examples {', '.join(id for ids in by_rank for id in ids)}. "
                "Look at those, or lower optimizer.lr."
            )
        self._examples += round(float(counts.sum()) * trainer.world_size)
        self._step_seconds, self._clock = self._step_seconds + perf_counter() - self._clock, perf_counter()
        self.loss = float(losses.mean())
        trainer.callback_metrics["train/loss"] = losses.mean()
        values = {"loss": self.loss, "gradient_norm": float(norms.mean()), "learning_rate": self._rate}
        values["examples_per_second"] = self.examples_per_second
        for logger in trainer.loggers:
            logger.log_metrics({f"train/{name}": value for name, value in values.items()}, trainer.global_step)
