"""Keeping the latest state of training, and going on from it."""

import io
import signal
import threading
from collections.abc import Mapping
from pathlib import Path
from time import monotonic
from typing import Any

import torch
from pytorch_lightning import Callback, LightningModule, Trainer
from pytorch_lightning.plugins import TorchCheckpointIO

from qa_zoo.errors import InputError, StoppedError
from qa_zoo.runs import schemas
from qa_zoo.runs.files import FORMAT, checked, damaged, write_whole
from qa_zoo.runs.folder import Run
from qa_zoo.training.callbacks.meter import Meter


class SafeCheckpointIO(TorchCheckpointIO):
    """Replaces a checkpoint all at once, and loads nothing from one but tensors and plain values."""

    def __init__(self, reader: LightningModule) -> None:
        super().__init__()
        self._shapes = _shapes(reader.state_dict())

    def save_checkpoint(self, checkpoint: dict[str, Any], path: Any, storage_options: Any = None) -> None:
        buffer = io.BytesIO()
        torch.save(checkpoint | {"format": FORMAT}, buffer)
        write_whole(Path(path), buffer.getbuffer())

    def load_checkpoint(self, path: Any, map_location: Any = None, weights_only: bool | None = None) -> dict[str, Any]:
        try:
            checkpoint = torch.load(path, "cpu", weights_only=True)
        except Exception as error:  # Whatever a damaged or hostile file provokes.
            raise InputError(f"{path} is damaged, or holds more than tensors and plain values.") from error
        if _shapes(checked(checkpoint, schemas.Checkpoint, path)["state_dict"]) != self._shapes:
            raise damaged(path, "its weights are not those of the reader that the run's model/ describes")
        return checkpoint


def _shapes(weights: Mapping[str, Any]) -> dict[str, object]:
    return {name: getattr(weight, "shape", None) for name, weight in weights.items()}


class KeepLatest(Callback):
    """Saves after each validation, every few minutes, at the end, and before obeying SIGTERM or Ctrl-C.

    It saves only between steps, once any validation is over. The step count is then the whole position: batches,
    dropout and the learning rate all follow from it.
    """

    def __init__(self, run: Run, meter: Meter, seconds_between: float, steps_per_epoch: int) -> None:
        self.run, self.meter = run, meter
        self.seconds_between, self.steps_per_epoch = seconds_between, steps_per_epoch
        self._signalled = False
        self._handlers: dict[int, Any] = {}

    def on_train_start(self, trainer: Trainer, reader: LightningModule) -> None:
        self._due = monotonic() + self.seconds_between
        if threading.current_thread() is threading.main_thread():
            self._handlers = {number: signal.signal(number, self._note) for number in (signal.SIGINT, signal.SIGTERM)}

    def _note(self, number: int, frame: object) -> None:
        self._signalled = True
        if number == signal.SIGINT:  # A second Ctrl-C does not wait.
            signal.signal(signal.SIGINT, signal.default_int_handler)

    def on_validation_end(self, trainer: Trainer, reader: LightningModule) -> None:
        self._due = 0.0

    def on_train_batch_start(self, trainer: Trainer, reader: LightningModule, batch: Any, batch_idx: int) -> None:
        if trainer.strategy.reduce_boolean_decision(self._signalled or monotonic() >= self._due, all=False):
            self._save(trainer)

    def on_train_end(self, trainer: Trainer, reader: LightningModule) -> None:
        self._save(trainer)
        self._restore_handlers()

    def on_exception(self, trainer: Trainer, reader: LightningModule, exception: BaseException) -> None:
        self._restore_handlers()

    def _restore_handlers(self) -> None:
        while self._handlers:
            signal.signal(*self._handlers.popitem())

    def _save(self, trainer: Trainer) -> None:
        self.meter.read(trainer)  # Never replace a good checkpoint with a diverged one.
        trainer.save_checkpoint(self.run.checkpoint, weights_only=False)
        self._due = monotonic() + self.seconds_between
        if trainer.strategy.reduce_boolean_decision(self._signalled, all=False):
            raise StoppedError(f"Stopped after step {trainer.global_step}. Continue with resume={self.run.path}")

    def on_load_checkpoint(self, trainer: Trainer, reader: LightningModule, checkpoint: dict[str, Any]) -> None:
        """Set Lightning's counters from the step, since its own restart logic can skip or repeat a validation."""
        checkpoint.pop("loops", None)
        step, loop = checkpoint["global_step"], trainer.fit_loop
        loop.epoch_progress.increment_by(step // self.steps_per_epoch)
        loop.epoch_loop.batch_progress.increment_by(step)
        loop.epoch_loop.manual_optimization.optim_step_progress.total.completed = step
