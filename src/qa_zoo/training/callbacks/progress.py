"""What the user sees while a reader trains."""

from typing import Any

from pytorch_lightning import Callback, Trainer

from qa_zoo.terminal import console, progress_bar
from qa_zoo.training.callbacks.meter import Meter


class ShowProgress(Callback):
    """One bar for the whole run, and a line for each validation."""

    def __init__(self, meter: Meter, steps_per_epoch: int) -> None:
        self.meter, self.steps_per_epoch = meter, steps_per_epoch
        self._bar = progress_bar()

    def on_train_start(self, trainer: Trainer, reader: Any) -> None:
        total = trainer.max_steps if trainer.max_steps > 0 else None
        self._task = self._bar.add_task("Training", total=total, completed=trainer.global_step)
        if trainer.is_global_zero:
            self._bar.start()

    def on_train_batch_end(self, trainer: Trainer, reader: Any, outputs: Any, batch: Any, batch_idx: int) -> None:
        step, seconds, meter = trainer.global_step, self.meter.seconds, self.meter
        ends = [trainer.max_steps] if trainer.max_steps > 0 else []
        if meter.max_seconds < float("inf"):
            ends.append(max(step, round(step * meter.max_seconds / seconds)))
        description = f"Training, loss {meter.loss:.3f}" if meter.loss >= 0 else "Training"
        self._bar.update(self._task, completed=step, total=min(ends, default=None), description=description)

    def on_validation_end(self, trainer: Trainer, reader: Any) -> None:
        if trainer.is_global_zero:
            console.print(
                f"epoch {trainer.global_step / self.steps_per_epoch:5.2f}  step {trainer.global_step:6}  "
                f"{self.meter.seconds:5.0f} s  loss {self.meter.loss:.3f}  "
                f"validation {reader.evaluation.scorer.names[0]} {reader.evaluation.main:.2f}"
            )

    def on_train_end(self, trainer: Trainer, reader: Any) -> None:
        self._stop()

    def on_exception(self, trainer: Trainer, reader: Any, exception: BaseException) -> None:
        self._stop()

    def _stop(self) -> None:
        if self._bar.live.is_started:
            self._bar.stop()
