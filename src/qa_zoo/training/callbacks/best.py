"""Keeping the weights that validate best."""

from pathlib import Path
from typing import Any

from pytorch_lightning import Callback, Trainer

from qa_zoo.runs.model import about_weights, save_weights
from qa_zoo.tasks.base import Evaluation
from qa_zoo.training.callbacks.meter import log


class KeepBest(Callback):
    """Saves the weights after each validation that is no worse than any before, and stops when they cease to improve.

    The best score lives in the weights' own file, so the two agree after a crash at any moment. A reader's last
    phase starts the contest afresh, and patience does not run out before it.

    Attributes:
        best: The saved weights' `score` and `step`, and the step at which that score was `first_reached`.
        evaluation: Their validation, if it took place in this process.
    """

    def __init__(self, folder: Path, patience_in_steps: float) -> None:
        self.folder, self.patience_in_steps = folder, patience_in_steps
        self.best: dict[str, float] = {}
        self.evaluation: Evaluation | None = None

    def on_fit_start(self, trainer: Trainer, reader: Any) -> None:
        self.best = trainer.strategy.broadcast(about_weights(self.folder) if trainer.is_global_zero else {})

    def on_train_start(self, trainer: Trainer, reader: Any) -> None:
        self._check_patience(trainer, reader)

    def on_validation_end(self, trainer: Trainer, reader: Any) -> None:
        evaluation, step = reader.evaluation, trainer.global_step
        log(trainer, {f"validation/{name}": value for name, value in evaluation.scores.items()})
        gain = 1.0
        if self.best and not self.best["step"] <= reader.last_phase < step:
            gain = (evaluation.main - self.best["score"]) * (1 if evaluation.scorer.higher_is_better else -1)
        if gain >= 0:
            self.evaluation = evaluation
            self.best = {
                "score": evaluation.main,
                "step": step,
                "first_reached": step if gain else self.best["first_reached"],
            }
            if trainer.is_global_zero:
                save_weights(self.folder, reader, **self.best)
        self._check_patience(trainer, reader)

    def _check_patience(self, trainer: Trainer, reader: Any) -> None:
        reached = self.best.get("first_reached", 0)
        if reached > reader.last_phase and trainer.global_step - reached >= self.patience_in_steps:
            trainer.should_stop = True
