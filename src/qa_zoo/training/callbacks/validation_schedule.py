"""When to validate."""

from typing import Any

from pytorch_lightning import Callback, Trainer


class ValidationSchedule(Callback):
    """Validates between optimiser steps, and once more when any limit is reached.

    Lightning counts batches instead, allows no interval above one epoch, and does not validate at `max_steps`.

    Args:
        interval: Steps, or epochs if it is a float. With none, the Trainer's own arguments decide.
    """

    def __init__(self, interval: int | float | None) -> None:
        self.interval = interval

    def on_fit_start(self, trainer: Trainer, reader: Any) -> None:
        trainer.fit_loop.setup_data()
        self._last_step = trainer.estimated_stepping_batches
        if self.interval is None:
            return
        accumulate, per_epoch = trainer.accumulate_grad_batches, trainer.num_training_batches
        if isinstance(self.interval, int):
            batches = self.interval * accumulate
        elif per_epoch % accumulate == 0:
            batches = max(1, int(self.interval * (per_epoch // accumulate))) * accumulate
        else:
            batches = max(1, int(self.interval * per_epoch))
        trainer.val_check_interval = trainer.val_check_batch = batches

    def on_train_batch_end(self, trainer: Trainer, *_: Any) -> None:
        if trainer.global_step == self._last_step:
            trainer.should_stop = True  # Lightning validates when it is told to stop ...
        if trainer.should_stop and trainer.check_val_every_n_epoch:
            trainer.check_val_every_n_epoch = 1  # ... unless it skips this epoch's validations.
