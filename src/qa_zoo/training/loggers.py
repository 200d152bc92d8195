"""The `logger` group: where curves and results go."""

import csv
import io
import uuid
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from typing import Any

from pytorch_lightning.loggers import Logger, WandbLogger
from pytorch_lightning.utilities import rank_zero_only

from qa_zoo import options
from qa_zoo.cluster import is_first_process
from qa_zoo.config.resolve import flatten
from qa_zoo.errors import InputError
from qa_zoo.figures.explanation import Explanation, page
from qa_zoo.inference.loading import load_model
from qa_zoo.metrics.base import Scorer
from qa_zoo.runs.files import write_whole
from qa_zoo.runs.folder import Run
from qa_zoo.tasks.base import Evaluation

_TABLE_ROWS, _PICTURES = 1000, 12


class CurvesLogger(Logger):
    """Appends to the run's `curves.csv` across resumes, where Lightning's `CSVLogger` would start afresh."""

    name = version = ""  # so that Lightning's own checkpoints and profiles go in the run folder

    def __init__(self, run: Run) -> None:
        super().__init__()
        self.run = run

    @property
    def save_dir(self) -> str:
        return str(self.run.path)

    def log_hyperparams(self, params: Any, *args: Any, **kwargs: Any) -> None:
        """Do nothing: `config.yaml` lies beside the curves."""

    @rank_zero_only
    def log_metrics(self, metrics: Mapping[str, float], step: int | None = None) -> None:
        with self.run.curves.open("a", encoding="utf-8") as stream:
            if not stream.tell():
                stream.write("step,name,value\n")
            stream.write(_lines((step or 0, name, value) for name, value in metrics.items()))

    @rank_zero_only
    def rewind(self, step: int) -> None:
        """Drop what was logged after the checkpoint from which training goes on, and the earlier test scores."""
        if self.run.curves.exists():
            kept = (row for row in self.run.logged() if row[0] <= step and not row[1].startswith("test/"))
            write_whole(self.run.curves, "step,name,value\n" + _lines(kept))


def _lines(rows: Iterable[tuple[int, str, float]]) -> str:
    csv.writer(text := io.StringIO(), lineterminator="\n").writerows((s, n, f"{value:.6g}") for s, n, value in rows)
    return text.getvalue()


class WandbRunLogger(WandbLogger):
    """One W&B run for each of ours, however often it is resumed. Lightning's logger would reuse it for a whole sweep.

    Args:
        run: Ours.
        project: The W&B project.
        entity: The user or team; by default the account's own.
        group: Gathers runs; a sweep sets it to its folder's name.
        offline: Whether to write to the run's `wandb/` only, for `wandb sync` to upload later.
        **more: For `WandbLogger`, and so for `wandb.init`.
    """

    def __init__(
        self, run: Run, project: str, entity: str | None, group: str | None, offline: bool, **more: Any
    ) -> None:
        import wandb

        self.run, self._run_id = run, run.status().get("wandb_id") or uuid.uuid4().hex[:12]
        mode = "offline" if offline else wandb.setup().settings.mode
        if mode == "online":  # Now, and not once the data is prepared.
            with _wandb_errors():
                wandb.login()
        ours: dict[str, Any] = {
            "name": f"{group}/{run.path.name}" if group else run.path.name,
            "save_dir": run.path.absolute(),
            "resume": "allow",
            "reinit": "create_new",
            "settings": wandb.Settings(quiet=True, console="off"),
        }
        super().__init__(project=project, entity=entity, group=group, id=self._run_id, mode=mode, **ours | more)

    @contextmanager
    def started(self, scorer: type[Scorer]) -> Iterator[None]:
        """Keep the W&B run open for the block, and mark it as failed if that raises."""
        self.run.record(wandb_id=self._run_id)
        with _wandb_errors():
            remote = self.experiment
        exit_code = 1
        try:
            remote.config.update(self.run.config(), allow_val_change=True)
            best = "max" if scorer.higher_is_better else "min"
            for name in scorer.names:
                remote.define_metric(f"validation/{name}", step_metric="trainer/global_step", summary=best)
            yield
            exit_code = 0
        finally:
            remote.finish(exit_code)

    def log_results(self, scores: dict[str, float], evaluation: Evaluation) -> None:
        """Send the final scores, a table of predictions, pictures of a few, and the model."""
        import wandb

        table = wandb.Table(columns=["id", "passage", "question", "gold", "answer", "probability", "score"])
        for (_, given, example), score in zip(evaluation.answered[:_TABLE_ROWS], evaluation.each, strict=False):
            gold = " | ".join(answer.text for answer in example.answers)
            table.add_data(example.id, example.context, example.question, gold, given.answer, given.probability, score)
        shown = evaluation.answered[:: len(evaluation.answered) // _PICTURES + 1]
        evidence = load_model(self.run.path, "cpu").evidence([item.example for item in shown])
        pictures = [Explanation(item.example, item.prediction, own) for item, own in zip(shown, evidence, strict=True)]
        self.experiment.log({"predictions": table, "evidence": wandb.Html(page(pictures), inject=False)})
        self.experiment.summary.update(scores)
        self.experiment.log_artifact(self.run.model.absolute(), name=f"model-{self._run_id}", type="model")


@contextmanager
def _wandb_errors() -> Iterator[None]:
    import wandb

    try:
        yield
    except wandb.Error as error:
        raise InputError(f"W&B did not start: {error} Run `wandb login`, or set logger.offline=true.") from error


def build_loggers(group: options.Node, run: Run) -> list[Logger]:
    """Make the run's own logger and, in the first process, each of the group's. Its plain values are W&B's options."""
    nodes = {name: node for name, node in group.items() if isinstance(node, Mapping)}
    implied = {"run": run, "save_dir": str(run.path)}
    if "wandb" in nodes:
        nodes["wandb"] = options.without(group, *nodes) | dict(nodes["wandb"])
    loggers: list[Logger] = [CurvesLogger(run)]
    if is_first_process():
        loggers += [options.instantiate(node, Logger, f"logger.{name}", **implied) for name, node in nodes.items()]  # type: ignore[type-abstract]
    return loggers


@contextmanager
def opened(loggers: Iterable[Logger], run: Run, scorer: type[Scorer]) -> Iterator[None]:
    """Give each logger the config, and keep it open for the block."""
    with ExitStack() as stack:
        for logger in loggers:
            if isinstance(logger, WandbRunLogger):
                stack.enter_context(logger.started(scorer))
            elif is_first_process():
                logger.log_hyperparams(run.config())
        yield


def log_results(loggers: Iterable[Logger], run: Run, evaluation: Evaluation) -> None:
    """Pass a finished run's scores on, as `final/<split>/<metric>`."""
    scores = {f"final/{key.replace('.', '/')}": value for key, value in flatten(run.metrics())}
    for logger in loggers:
        if isinstance(logger, WandbRunLogger):
            logger.log_results(scores, evaluation)
        elif not isinstance(logger, CurvesLogger):
            logger.log_metrics(scores, run.metrics()["train"]["steps"])
            logger.finalize("success")
