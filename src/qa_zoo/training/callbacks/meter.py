"""The clock, the training curves, and the watch for a loss that is not finite."""

from time import perf_counter
from typing import Any

import torch
from pytorch_lightning import Callback, LightningModule, Trainer
from torch import Tensor

from qa_zoo.data.batches import Batch, Rows
from qa_zoo.errors import DivergedError
from qa_zoo.layers.hardware import release_freed_memory

_SECONDS_BETWEEN_RELEASES = 20.0


def log(trainer: Trainer, values: dict[str, float]) -> None:
    """Send values to every logger, at the number of steps taken."""
    for logger in trainer.loggers:
        logger.log_metrics(values, trainer.global_step)


class Meter(Callback):
    """Ends training at its limits. Losses are read only now and then, since reading one waits for the GPU.

    Attributes:
        seconds: Since training began, over all its sittings, validation included.
        loss: The mean since the previous reading.
    """

    def __init__(self, max_seconds: float, steps_between_readings: int) -> None:
        self.max_seconds, self.steps_between_readings = max_seconds, steps_between_readings
        self.seconds = self._step_seconds = self._examples = 0.0
        self._next_release = _SECONDS_BETWEEN_RELEASES
        self._now = perf_counter()
        self.loss = float("nan")
        self._unread: list[tuple[Tensor, list[Rows]]] = []

    def summary(self, trainer: Trainer) -> dict[str, float]:
        """Give the `train` part of `metrics.json`."""
        return {"steps": trainer.global_step, "seconds": round(self.seconds, 2), "examples_per_second": self._speed}

    @property
    def _speed(self) -> float:
        return round(self._examples / self._step_seconds, 1) if self._examples else 0.0

    def _tick(self) -> float:
        before, self._now = self._now, perf_counter()
        self.seconds += self._now - before
        return self._now - before

    def on_fit_start(self, trainer: Trainer, reader: LightningModule) -> None:
        self._now = perf_counter()
        trainer.should_stop |= self.seconds >= self.max_seconds

    def on_train_batch_end(
        self, trainer: Trainer, reader: LightningModule, outputs: Any, batches: list[Batch[Any]], batch_idx: int
    ) -> None:
        self._unread.append((torch.stack([outputs["loss"], outputs["gradient_norm"]]), [b.rows for b in batches]))
        if trainer.global_step % self.steps_between_readings == 0:
            self.read(trainer)
        if self.seconds >= self._next_release:
            release_freed_memory()
            self._next_release = self.seconds + _SECONDS_BETWEEN_RELEASES
        self._step_seconds += self._tick()
        # Lightning validates once more when told to stop, but not when it reaches `max_steps` by itself.
        spent = self.seconds >= self.max_seconds or trainer.global_step == trainer.max_steps
        trainer.should_stop = trainer.strategy.reduce_boolean_decision(spent, all=False)

    def on_validation_start(self, trainer: Trainer, reader: LightningModule) -> None:
        self.read(trainer)
        self._step_seconds += self._tick()

    def on_validation_end(self, trainer: Trainer, reader: LightningModule) -> None:
        self._tick()

    def read(self, trainer: Trainer) -> None:
        """Log the steps since the previous reading, or stop if one went wrong. Every rank must call this together."""
        unread, self._unread = self._unread, []
        if not unread:
            return
        measured = torch.stack([values for values, _ in unread])
        examples = measured.new_tensor([sum(len(part.indices) for part in rows) for _, rows in unread])
        losses, norms, counts = trainer.strategy.reduce(torch.cat([measured.T, examples[None]]), reduce_op="mean").cpu()
        if not (finite := (losses + norms).isfinite()).all():
            first = int(finite.int().argmin())
            shares = [[example.id for part in unread[first][1] for example in part.examples]] * trainer.world_size
            if len(shares) > 1:
                torch.distributed.all_gather_object(shares, shares[0])
            raise DivergedError(
                f"The loss or its gradient is not finite at step {trainer.global_step - len(unread) + first + 1}, "
                f"on the examples {', '.join(id for share in shares for id in share)}. "
                "Look at those, or lower optimizer.lr."
            )
        self._examples += round(float(counts.sum()) * trainer.world_size)
        self._step_seconds += self._tick()
        self._now = perf_counter()
        self.loss = float(losses.mean())
        values = {"loss": self.loss, "gradient_norm": float(norms.mean()), "examples_per_second": self._speed}
        values["learning_rate"] = trainer.lightning_module.learning_rate()  # type: ignore
        log(trainer, {f"train/{name}": value for name, value in values.items()})

    def state_dict(self) -> dict[str, Any]:
        return {"seconds": self.seconds, "step_seconds": self._step_seconds, "examples": self._examples}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        self.seconds, self._step_seconds = state_dict["seconds"], state_dict["step_seconds"]
        self._examples = state_dict["examples"]
