"""Keeping the latest state of training, and resuming exactly from it."""

import signal
from contextlib import ExitStack
from time import monotonic
from typing import Any

import numpy as np
import torch
from pytorch_lightning import Callback, LightningModule, Trainer

from qa_zoo.errors import StoppedError
from qa_zoo.runs.folder import Run
from qa_zoo.signals import handled
from qa_zoo.training.callbacks.monitor import TrainingMonitor
from qa_zoo.training.loggers import CurvesLogger


class SeedEachStep(Callback):
    """Makes dropout a function of the seed, the rank and the step, since checkpoints hold no generator's state."""

    def __init__(self, seed: int) -> None:
        self.seed = seed

    def on_train_batch_start(self, trainer: Trainer, reader: LightningModule, batch: Any, batch_idx: int) -> None:
        if batch_idx % trainer.accumulate_grad_batches == 0:
            seed = int(
                np.random.SeedSequence([self.seed, trainer.global_rank, trainer.global_step]).generate_state(1)[0]
            )
            if reader.device.type == "cuda":
                torch.cuda.default_generators[reader.device.index].manual_seed(seed)
            else:  # `torch.manual_seed` covers every kind of device, but slowly.
                (torch.default_generator if reader.device.type == "cpu" else torch).manual_seed(seed)


class LatestCheckpoint(Callback):
    """Saves after each validation, every few minutes, at the end, and before obeying SIGTERM or Ctrl-C.

    `ModelCheckpoint` saves in the middle of a step's hooks, and resuming from there can skip or repeat a validation
    or a scheduler's step. This saves only between steps, where a count of batches is the whole position.
    It also takes over from Lightning, which would have DDP's ranks ask one another about SIGTERM at every step.
    """

    def __init__(self, run: Run, monitor: TrainingMonitor, minutes_between: float) -> None:
        self.run, self.monitor, self.seconds_between = run, monitor, 60 * minutes_between
        self._step = self._batches = self._next_vote = 0
        self._metrics: dict[str, Any] = {}  # the latest validation's, which a plateau scheduler may yet need
        self._signalled = False
        self._handlers = ExitStack()

    def state_dict(self) -> dict[str, Any]:
        return {"batches": self._batches, "metrics": self._metrics}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        self._batches, self._metrics = state_dict["batches"], state_dict["metrics"]

    def on_load_checkpoint(self, trainer: Trainer, reader: LightningModule, checkpoint: dict[str, Any]) -> None:
        checkpoint.pop("loops", None)
        self._step = checkpoint["global_step"]

    def on_fit_start(self, trainer: Trainer, reader: LightningModule) -> None:
        """Set Lightning's counters to the position."""
        trainer.fit_loop.setup_data()
        epochs, batches_of_epoch = divmod(self._batches, int(trainer.num_training_batches) or 1)
        loop = trainer.fit_loop.epoch_loop
        trainer.fit_loop.epoch_progress.increment_by(epochs)
        loop.batch_progress.total.increment_by(self._batches)
        loop.batch_progress.current.increment_by(batches_of_epoch)
        loop.automatic_optimization.optim_progress.optimizer.step.total.increment_by(self._step)
        loop.restarting = batches_of_epoch > 0
        trainer.callback_metrics.update(self._metrics)
        if isinstance(trainer.logger, CurvesLogger):
            trainer.logger.rewind(self._step)

    def on_train_start(self, trainer: Trainer, reader: LightningModule) -> None:
        self._due, self._voted = monotonic() + self.seconds_between, (trainer.global_step, monotonic())
        trainer.fit_loop.epoch_loop._broadcast_sigterm_tensor = lambda: None  # type: ignore[method-assign]
        self._handlers.enter_context(handled(self._note_signal, signal.SIGINT, signal.SIGTERM))

    def _note_signal(self, number: int, frame: object) -> None:
        self._signalled = True
        if number == signal.SIGINT:  # A second Ctrl-C does not wait.
            signal.signal(signal.SIGINT, signal.default_int_handler)

    def on_train_batch_start(self, trainer: Trainer, reader: LightningModule, batch: Any, batch_idx: int) -> None:
        if batch_idx % trainer.accumulate_grad_batches == 0:
            trainer.fit_loop.epoch_loop._batches_that_stepped = trainer.global_step  # Loggers count steps by this.
            if trainer.global_step >= self._next_vote and self._vote(trainer):
                self._save(trainer)

    def _vote(self, trainer: Trainer) -> bool:
        """Tell whether any rank wants to save. That blocks them all, so they do it only about once a second."""
        wants_to = self._signalled or monotonic() >= self._due
        if trainer.world_size == 1:
            return wants_to
        pace = (trainer.global_step - self._voted[0]) / (monotonic() - self._voted[1] + 1e-6)
        votes = torch.tensor([float(wants_to), pace], device=trainer.strategy.root_device)
        share, steps_per_second = trainer.strategy.reduce(votes, reduce_op="mean").tolist()
        self._voted, self._next_vote = (trainer.global_step, monotonic()), trainer.global_step + int(steps_per_second)
        return share > 0

    def on_train_batch_end(self, trainer: Trainer, *_: Any) -> None:
        if trainer.global_step > self._step:
            self._step, self._batches = trainer.global_step, trainer.fit_loop.total_batch_idx + 1

    def on_validation_end(self, trainer: Trainer, reader: LightningModule) -> None:
        self._metrics = {key: value for key, value in trainer.callback_metrics.items() if key.startswith("validation/")}
        self._due, self._next_vote = 0.0, 0

    def on_train_end(self, trainer: Trainer, reader: LightningModule) -> None:
        self._save(trainer)
        self._handlers.close()

    def on_exception(self, trainer: Trainer, reader: LightningModule, exception: BaseException) -> None:
        self._handlers.close()

    def _save(self, trainer: Trainer) -> None:
        self.monitor.flush(trainer)  # Never replace a good checkpoint with a diverged one.
        trainer.save_checkpoint(self.run.checkpoint, weights_only=False)
        self._due = monotonic() + self.seconds_between
        if trainer.strategy.reduce_boolean_decision(self._signalled, all=False):
            raise StoppedError(f"Stopped after step {trainer.global_step}. Continue with resume={self.run.path}")
