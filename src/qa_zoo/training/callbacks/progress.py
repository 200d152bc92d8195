"""What the user sees while a reader trains."""

from typing import Any

from pytorch_lightning import Callback, Trainer
from pytorch_lightning.callbacks import Timer

from qa_zoo.terminal import console, progress_bar
from qa_zoo.training.callbacks.monitor import TrainingMonitor


class Progress(Callback):
    """A line for each validation, and one bar for the whole run. Lightning's bars write to standard output."""

    def __init__(self, monitor: TrainingMonitor, timer: Timer, *, with_bar: bool) -> None:
        self.monitor, self.timer, self.with_bar = monitor, timer, with_bar
        self._bar = progress_bar()

    def on_train_start(self, trainer: Trainer, reader: Any) -> None:
        self._steps = trainer.estimated_stepping_batches
        self._task = self._bar.add_task("Training", total=None, completed=trainer.global_step)
        if self.with_bar and trainer.is_global_zero and console.is_terminal:
            self._bar.start()

    def on_train_batch_end(self, trainer: Trainer, *_: Any) -> None:
        if not self._bar.live.is_started:
            return
        step, total, loss = trainer.global_step, self._steps, self.monitor.loss
        if (remaining := self.timer.time_remaining()) is not None:
            total = min(total, step + round(step * max(remaining, 0) / self.timer.time_elapsed()))
        description = "Training" if loss is None else f"Training, loss {loss:.3f}"
        self._bar.update(
            self._task, completed=step, total=total if total < float("inf") else None, description=description
        )

    def on_validation_end(self, trainer: Trainer, reader: Any) -> None:
        if not trainer.is_global_zero or trainer.sanity_checking:
            return
        score = f"validation {reader.evaluation.scorer.names[0]} {reader.evaluation.main:.2f}"
        if not trainer.global_step:
            console.print(f"before any training: {score}")
        elif self.monitor.loss is not None:
            epoch = (trainer.fit_loop.total_batch_idx + 1) / trainer.num_training_batches
            seconds, loss = self.timer.time_elapsed(), self.monitor.loss
            console.print(
                f"epoch {epoch:5.2f}  step {trainer.global_step:6}  {seconds:5.0f} s  loss {loss:.3f}  {score}"
            )

    def on_train_end(self, *_: Any) -> None:
        if self._bar.live.is_started:
            self._bar.stop()

    def on_exception(self, *_: Any) -> None:
        self.on_train_end()
