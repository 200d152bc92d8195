"""The `logger` group: where curves and results go besides the run folder."""

import importlib.util
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from pytorch_lightning.loggers import Logger, TensorBoardLogger, WandbLogger

from qa_zoo.config.settling import flatten
from qa_zoo.errors import InputError
from qa_zoo.inference.model import Model
from qa_zoo.metrics.base import Scorer
from qa_zoo.pictures.explanation import Explanation, page
from qa_zoo.runs.folder import Run
from qa_zoo.tasks.base import Evaluation
from qa_zoo.training.curves import Curves

_TABLE_ROWS, _PICTURES = 1000, 12


def _final_scores(run: Run) -> dict[str, float]:
    return {f"final/{key.replace('.', '/')}": value for key, value in flatten(run.metrics())}


@dataclass
class Tracker:
    """Logs curves to the run folder, and nowhere else. Only the first rank has a tracker."""

    @contextmanager
    def session(self, run: Run, scorer: type[Scorer]) -> Iterator[list[Logger]]:
        """Provide loggers for as long as the job lasts."""
        yield [Curves(run)]

    def report(self, run: Run, model: Model, evaluation: Evaluation) -> None:
        """Pass on the results of a finished run, before the session ends."""


@dataclass
class TensorBoard(Tracker):
    """Also writes event files to the run's `tensorboard/`."""

    def __post_init__(self) -> None:
        if not importlib.util.find_spec("tensorboard"):
            raise InputError("logger=tensorboard needs TensorBoard: pip install tensorboard")

    @contextmanager
    def session(self, run: Run, scorer: type[Scorer]) -> Iterator[list[Logger]]:
        self._logger = TensorBoardLogger(run.path, name="tensorboard", version="", default_hp_metric=False)
        try:
            with super().session(run, scorer) as loggers:
                yield [*loggers, self._logger]
        finally:
            self._logger.finalize("finished")

    def report(self, run: Run, model: Model, evaluation: Evaluation) -> None:
        self._logger.log_metrics(_final_scores(run), run.metrics()["train"]["steps"])


@dataclass
class Wandb(Tracker):
    """Also logs to Weights & Biases: one W&B run for each of ours, however often it is resumed.

    Attributes:
        project: The W&B project.
        entity: The user or team; by default the account's own.
        group: Gathers runs; a sweep sets it to its folder's name.
        offline: Whether to write to the run's `wandb/` only, for `wandb sync` to upload later.
    """

    project: str = "qa_zoo"
    entity: str | None = None
    group: str | None = None
    offline: bool = False

    @contextmanager
    def session(self, run: Run, scorer: type[Scorer]) -> Iterator[list[Logger]]:
        import wandb

        run.record(wandb_id=run.status().get("wandb_id") or uuid.uuid4().hex[:12])
        mode: Any = "offline" if self.offline else wandb.setup().settings.mode
        try:
            self._remote = wandb.init(
                project=self.project,
                entity=self.entity,
                group=self.group,
                name=f"{self.group}/{run.path.name}" if self.group else run.path.name,
                id=run.status()["wandb_id"],
                resume="allow" if mode == "online" else None,
                mode=mode,
                dir=run.path.absolute(),
                reinit="create_new",
                settings=wandb.Settings(quiet=True, console="off"),
            )
        except wandb.Error as error:
            raise InputError(f"W&B did not start: {error} Run `wandb login`, or set logger.offline=true.") from error
        exit_code = 1
        try:
            self._remote.config.update(run.config(), allow_val_change=True)
            self._remote.define_metric("*", step_metric="trainer/global_step")
            best = "max" if scorer.higher_is_better else "min"
            for name in scorer.names:
                self._remote.define_metric(f"validation/{name}", step_metric="trainer/global_step", summary=best)
            with super().session(run, scorer) as loggers:
                yield [*loggers, WandbLogger(experiment=self._remote)]
            exit_code = 0
        finally:
            self._remote.finish(exit_code)

    def report(self, run: Run, model: Model, evaluation: Evaluation) -> None:
        import wandb

        table = wandb.Table(columns=["id", "passage", "question", "gold", "answer", "probability", "score"])
        for (_, given, example), score in zip(evaluation.answered[:_TABLE_ROWS], evaluation.each, strict=False):
            gold = " | ".join(answer.text for answer in example.answers)
            table.add_data(example.id, example.context, example.question, gold, given.answer, given.probability, score)
        shown = evaluation.answered[:: len(evaluation.answered) // _PICTURES + 1]
        evidence = model.evidence([item.example for item in shown])
        pictures = [Explanation(item.example, item.prediction, own) for item, own in zip(shown, evidence, strict=True)]
        self._remote.log({"predictions": table, "evidence": wandb.Html(page(pictures), inject=False)})
        self._remote.summary.update(_final_scores(run))
        self._remote.log_artifact(run.model.absolute(), name=f"model-{self._remote.id}", type="model")
