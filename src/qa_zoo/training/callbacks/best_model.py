"""Keeping the weights that validate best."""

from pathlib import Path
from typing import Any

from pytorch_lightning import Callback, Trainer

from qa_zoo.runs.model import about_weights, save_weights
from qa_zoo.tasks.base import Evaluation


class BestModel(Callback):
    """Saves the weights after each validation that is no worse than any before, and stops early.

    Unlike with `ModelCheckpoint` and `EarlyStopping`, the best score lives in the weights' own file, so the two agree
    after a crash at any moment, and the extra validation at a limit does not use up patience.

    Args:
        folder: The run's `model/`.
        patience: How many validations without a gain end training, if any do.
        min_step: Weights from after this step are preferred, if no worse than those that the run started from.

    Attributes:
        best: The saved weights' `score` and `step`, the step at which that was `first_reached`, and any `start_score`.
        evaluation: Their validation, if it took place in this process.
    """

    def __init__(self, folder: Path, patience: int | None, min_step: int = 0) -> None:
        self.folder, self.patience, self.min_step = folder, patience, min_step
        self.best: dict[str, float] = about_weights(folder)
        self.evaluation: Evaluation | None = None

    def on_train_start(self, trainer: Trainer, reader: Any) -> None:
        self._check_patience(trainer)

    def on_validation_end(self, trainer: Trainer, reader: Any) -> None:
        if trainer.sanity_checking:
            return
        score, step = reader.evaluation.main, trainer.global_step
        sign = 1 if reader.evaluation.scorer.higher_is_better else -1
        gain = sign * (score - self.best["score"]) if self.best else 1.0
        if self.best and 0 < self.min_step < step and self.best["step"] <= self.min_step:
            gain = 1.0 if sign * (score - self.best.get("start_score", score)) >= 0 else -1.0
        if gain >= 0:
            self.evaluation = reader.evaluation
            self.best |= {"score": score, "step": step, "first_reached": step if gain else self.best["first_reached"]}
            if step == 0:
                self.best["start_score"] = score
            if trainer.is_global_zero:
                save_weights(self.folder, reader, **self.best)
        if trainer.state.fn == "fit":
            self._check_patience(trainer)

    def _check_patience(self, trainer: Trainer) -> None:
        if self.patience and self.best:
            batches = (trainer.val_check_batch or trainer.num_training_batches) * (trainer.check_val_every_n_epoch or 1)
            waited = trainer.global_step - max(self.best["first_reached"], self.min_step)
            if waited * trainer.accumulate_grad_batches >= self.patience * batches:
                trainer.should_stop = True
