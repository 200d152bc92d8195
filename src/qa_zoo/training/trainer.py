"""A run's Trainer, from the `trainer`, `callbacks` and `logger` groups."""

import logging
import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import timedelta
from typing import Annotated, Any, Literal, NamedTuple

import torch
from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveInt
from pytorch_lightning import Callback, Trainer, plugins
from pytorch_lightning.callbacks import Checkpoint, ModelSummary, ProgressBar, Timer
from pytorch_lightning.loggers import Logger
from pytorch_lightning.plugins.environments import LightningEnvironment
from pytorch_lightning.profilers import Profiler
from pytorch_lightning.strategies import DDPStrategy, Strategy
from pytorch_lightning.utilities.exceptions import MisconfigurationException
from pytorch_lightning.utilities.warnings import PossibleUserWarning

from qa_zoo import options
from qa_zoo.cluster import launched_from_outside
from qa_zoo.config.compose import Config
from qa_zoo.devices import Placement
from qa_zoo.errors import InputError
from qa_zoo.layers.hardware import training_dtype
from qa_zoo.metrics.base import Scorer
from qa_zoo.readers.optimizers import monitored
from qa_zoo.runs.folder import Run
from qa_zoo.runs.model import reader_class
from qa_zoo.training.callbacks.best_model import BestModel
from qa_zoo.training.callbacks.latest_checkpoint import LatestCheckpoint, SeedEachStep
from qa_zoo.training.callbacks.monitor import TrainingMonitor
from qa_zoo.training.callbacks.progress import Progress
from qa_zoo.training.callbacks.same_job import SameJob
from qa_zoo.training.callbacks.validation_schedule import ValidationSchedule
from qa_zoo.training.callbacks.weight_averaging import WeightAveraging
from qa_zoo.training.loggers import build_loggers

_OBJECTS: dict[str, Any] = {  # the Trainer's arguments that may be given by `_target_`
    "callbacks": Callback,
    "logger": Logger,
    "profiler": Profiler,
    "strategy": Strategy,
    "plugins": (plugins.Precision, plugins.ClusterEnvironment, plugins.LayerSync),
}


@dataclass
class _Schedule:
    """The options of the `trainer` group that are not the Trainer's, or that it would take without a check."""

    max_epochs: PositiveInt | Literal[-1] | None
    max_steps: NonNegativeInt | Literal[-1] | None
    max_time: str | dict[str, int] | None
    patience: PositiveInt | None
    checkpoint_minutes: NonNegativeFloat
    val_check_interval: PositiveInt | Annotated[float, Field(gt=0, le=1e9)] | Annotated[str, Field(pattern=":")]
    accumulate_grad_batches: Annotated[int, Field(gt=0, le=10_000)]
    gradient_clip_val: NonNegativeFloat | None
    log_every_n_steps: NonNegativeInt

    def duration(self) -> Any:
        if not isinstance(self.max_time, str):
            return self.max_time
        if not re.fullmatch(r"\d+:\d+:\d+:\d+", self.max_time):
            raise InputError(f"trainer.max_time={self.max_time} is not DD:HH:MM:SS. Three minutes are 00:00:03:00.")
        days, hours, minutes, seconds = map(int, self.max_time.split(":"))
        return timedelta(min(days, 10**6), seconds, minutes=minutes, hours=hours)


class RunTrainer(NamedTuple):
    """A Trainer, and those of its callbacks that know the run's results."""

    trainer: Trainer
    best: BestModel
    monitor: TrainingMonitor
    timer: Timer


def build_trainer(config: Config, run: Run, scorer: type[Scorer]) -> RunTrainer:
    """Pass the `trainer` group to Lightning, with the callbacks that keep a run, and then the user's."""
    reader = reader_class(config)
    given = config["trainer"] | Placement.of(config["trainer"]).arguments(prefers_cpu=reader.prefers_cpu)
    schedule = options.call(_Schedule, "trainer", {key: given.pop(key, None) for key in _Schedule.__annotations__})
    for key in given.keys() & _OBJECTS.keys():
        given[key] = _objects(given[key], _OBJECTS[key], f"trainer.{key}")
    if given["strategy"] == "ddp":  # The ranks' buffers are equal anyway, and broadcasting them would block each step.
        find_unused = getattr(reader, "has_unused_parameters", False)
        given["strategy"] = DDPStrategy(broadcast_buffers=False, find_unused_parameters=find_unused)
    if given["strategy"] == "auto" and not launched_from_outside():  # Lightning would expect Slurm's other tasks.
        given["plugins"] = _listed(given.get("plugins"), _OBJECTS["plugins"])
        if not _listed(given["plugins"], plugins.ClusterEnvironment):
            given["plugins"].append(LightningEnvironment())
    if given["precision"] == "auto":
        is_reduced = training_dtype("auto", torch.device(given["accelerator"])) == torch.bfloat16
        given["precision"] = "bf16-mixed" if is_reduced else "32-true"

    theirs = _listed(given.pop("callbacks", None), Callback)
    for name, node in config["callbacks"].items():
        if node:
            node = node | monitored(scorer) if node.get("monitor") == "auto" else node
            theirs.append(options.instantiate(node, Callback, f"callbacks.{name}"))
    has_bar = any(isinstance(callback, ProgressBar) for callback in theirs)
    is_ours = not isinstance(schedule.val_check_interval, str) and not given.get("check_val_every_n_epoch")
    timer, monitor = Timer(schedule.duration()), TrainingMonitor()
    best = BestModel(run.model, schedule.patience, min_step=config["model"].get("coverage_from") or 0)
    callbacks = [
        SeedEachStep(config["seed"]),
        timer,
        monitor,
        best,
        LatestCheckpoint(run, monitor, schedule.checkpoint_minutes),
        Progress(monitor, timer, with_bar=not has_bar and "enable_progress_bar" not in given),
        *theirs,
        ValidationSchedule(schedule.val_check_interval if is_ours else None),  # type: ignore[arg-type]
    ]
    if given["strategy"] != "auto":
        callbacks.append(SameJob(config))
    if config["optimizer"]["averaging"]:
        callbacks.append(WeightAveraging(config["optimizer"]["averaging"]))

    arguments = {
        "max_epochs": schedule.max_epochs or -1,
        "max_steps": schedule.max_steps or -1,
        "accumulate_grad_batches": schedule.accumulate_grad_batches,
        "gradient_clip_val": schedule.gradient_clip_val,
        "log_every_n_steps": schedule.log_every_n_steps,
        "val_check_interval": 1 if is_ours else schedule.val_check_interval,
        "check_val_every_n_epoch": None,
        "num_sanity_val_steps": 0,
        "default_root_dir": run.path,
        "enable_checkpointing": any(isinstance(callback, Checkpoint) for callback in theirs),
        "enable_model_summary": any(isinstance(callback, ModelSummary) for callback in theirs),
        "enable_progress_bar": has_bar,
        "enable_autolog_hparams": False,
        "callbacks": callbacks,
        "logger": [*build_loggers(config["logger"], run), *_listed(given.pop("logger", None), Logger)],
    }
    if given.get("barebones"):
        arguments |= {"logger": False, "log_every_n_steps": 0}
    trainer = options.instantiate({"_target_": "pytorch_lightning.Trainer", **arguments, **given}, Trainer, "trainer")
    return RunTrainer(trainer, best, monitor, timer)


def _objects(value: Any, base: Any, name: str) -> Any:
    if isinstance(value, list):
        return [_objects(item, base, name) for item in value]
    return options.instantiate(value, base, name) if isinstance(value, dict) else value


def _listed(value: Any, base: Any) -> list[Any]:
    return [item for item in (value if isinstance(value, list) else [value]) if isinstance(item, base)]


@contextmanager
def quiet_lightning() -> Iterator[None]:
    """Hold back Lightning's announcements and its advice on what we do on purpose, and keep its refusals short."""
    levels = {"pytorch_lightning": logging.WARNING, "lightning_fabric": logging.WARNING}
    levels |= {"pytorch_lightning.profilers": logging.INFO, "pytorch_lightning.callbacks": logging.INFO}
    before = {name: logging.getLogger(name).level for name in levels}
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", PossibleUserWarning)
        for message in ("GPU available but not used", r".*LeafSpec.* is deprecated", "You requested to overfit"):
            warnings.filterwarnings("ignore", message)
        for name, level in levels.items():
            logging.getLogger(name).setLevel(level)
        try:
            yield
        except SystemExit as error:  # Lightning turns the interrupt into `sys.exit(1)`.
            if isinstance(error.__context__, KeyboardInterrupt):
                raise KeyboardInterrupt from error
            raise
        except (MisconfigurationException, RuntimeError) as error:
            if isinstance(error, MisconfigurationException) or str(error).startswith("Early stopping conditioned on"):
                raise InputError(str(error)) from error
            raise
        finally:
            for name, level in before.items():
                logging.getLogger(name).setLevel(level)
