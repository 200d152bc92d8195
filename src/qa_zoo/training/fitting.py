"""Assembling the Trainer, and running it."""

import atexit
import gc
import json
import logging
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch
from pytorch_lightning import Callback, Trainer
from pytorch_lightning.loggers import Logger
from pytorch_lightning.utilities.warnings import PossibleUserWarning

from qa_zoo.config.groups import Config
from qa_zoo.config.settling import flatten, is_path
from qa_zoo.data.module import QaDataModule
from qa_zoo.errors import InputError
from qa_zoo.readers.trainable import TrainableReader
from qa_zoo.runs.folder import Run
from qa_zoo.tasks.base import Evaluation
from qa_zoo.terminal import console
from qa_zoo.training.callbacks.best import KeepBest
from qa_zoo.training.callbacks.latest import KeepLatest, SafeCheckpointIO
from qa_zoo.training.callbacks.meter import Meter
from qa_zoo.training.callbacks.progress import ShowProgress
from qa_zoo.training.settings import TrainerSettings


def fit(
    reader: TrainableReader[Any],
    data: QaDataModule,
    config: Config,
    settings: TrainerSettings,
    run: Run,
    loggers: list[Logger],
) -> tuple[dict[str, float], Evaluation | None]:
    """Train until a limit is reached, leaving the best weights in the run's folder.

    Returns:
        The steps and time spent, and the best model's validation unless that took place in an earlier sitting.
    """
    per_epoch = len(data.sampler())
    interval = settings.steps_between_validations(per_epoch)
    meter = Meter(settings.seconds, settings.log_every_n_steps)
    best = KeepBest(run.model, interval * (settings.patience or float("inf")))
    latest = KeepLatest(run, meter, 60 * settings.checkpoint_minutes, per_epoch)
    placement = settings.placement()
    if placement["strategy"] == "ddp" and reader.stage_at(0) is not None:  # A stage may leave weights idle.
        placement["strategy"] = "ddp_find_unused_parameters_true"
    if placement["strategy"] != "auto":
        atexit.register(_leave_group)
    with _quiet_lightning(), _interruptible():
        trainer = Trainer(
            **placement,
            max_epochs=-1,
            max_steps=settings.steps(per_epoch),
            val_check_interval=interval,
            check_val_every_n_epoch=None,
            num_sanity_val_steps=0,
            callbacks=[_SameJob(config, data.train.digest), meter, best, latest, ShowProgress(meter, per_epoch)],
            plugins=[SafeCheckpointIO(reader)],
            logger=loggers or False,
            default_root_dir=run.path,
            use_distributed_sampler=False,
            enable_checkpointing=False,
            enable_model_summary=False,
            enable_progress_bar=False,
            enable_autolog_hparams=False,
        )
        trainer.fit(
            reader, data, ckpt_path=run.checkpoint.absolute() if run.checkpoint.exists() else None, weights_only=True
        )
        if reader.evaluation is None and trainer.is_global_zero:
            console.print(
                f"The run has no budget left after {trainer.global_step} steps and {meter.seconds:.0f} s. To train on, "
                "raise trainer.max_steps, max_epochs, max_time or patience, or set them to null."
            )
        if not best.best:  # Resumed from before the first validation, with no budget left.
            trainer.validate(reader, data, verbose=False)
    return meter.summary(trainer), best.evaluation


class _SameJob(Callback):
    """Refuses ranks that were started with different settings, or that do not all find the same checkpoint."""

    def __init__(self, config: Config, data_digest: str) -> None:
        settings = {key: value for key, value in flatten(config) if key != "run_dir" and not is_path(key)}
        self.job = json.dumps([settings, data_digest])

    def setup(self, trainer: Trainer, reader: Any, stage: str) -> None:
        self._require(trainer, self.job, "The ranks have different settings or data. Start each with the same command.")

    def on_train_start(self, trainer: Trainer, reader: Any) -> None:
        self._require(trainer, trainer.global_step, "The ranks do not all see the checkpoint. Share the run folder.")

    @staticmethod
    def _require(trainer: Trainer, mine: object, message: str) -> None:
        if not trainer.strategy.reduce_boolean_decision(trainer.strategy.broadcast(mine) == mine, all=True):
            raise InputError(message)


def _leave_group() -> None:
    """End Gloo's threads, as Lightning does for NCCL. One that frees a tensor as Python exits aborts the process."""
    if torch.distributed.is_initialized():
        torch.distributed.destroy_process_group()
    gc.collect()  # They end with the last reference to the group, which DDP's wrapper holds.


@contextmanager
def _interruptible() -> Iterator[None]:
    """Let a Ctrl-C that does not wait for a checkpoint stay one. Lightning turns it into `sys.exit(1)`."""
    try:
        yield
    except SystemExit as error:
        if isinstance(error.__context__, KeyboardInterrupt):
            raise KeyboardInterrupt from error
        raise


@contextmanager
def _quiet_lightning() -> Iterator[None]:
    """Hold back Lightning's announcements, and its advice on things that we do on purpose."""
    loggers = {logger: logger.level for logger in map(logging.getLogger, ("pytorch_lightning", "lightning_fabric"))}
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", PossibleUserWarning)
        warnings.filterwarnings("ignore", "GPU available but not used")
        warnings.filterwarnings("ignore", r".*LeafSpec.* is deprecated")
        for logger in loggers:
            logger.setLevel(logging.WARNING)
        try:
            yield
        finally:
            for logger, level in loggers.items():
                logger.setLevel(level)
