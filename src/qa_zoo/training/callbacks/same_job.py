"""Keeping a DDP job's ranks in agreement."""

import atexit
import gc
from typing import Any

import torch
from pytorch_lightning import Callback, Trainer

from qa_zoo.config.compose import Config
from qa_zoo.config.option_types import is_path
from qa_zoo.config.resolve import flatten
from qa_zoo.errors import InputError


class SameJob(Callback):
    """Refuses ranks that were started with different settings or data, or that do not all find the checkpoint."""

    def __init__(self, config: Config) -> None:
        self.settings = {key: value for key, value in flatten(config) if key != "run_dir" and not is_path(key)}
        atexit.register(_leave_process_group)

    def setup(self, trainer: Any, reader: Any, stage: str) -> None:
        job = [self.settings, trainer.datamodule.table("train").digest if stage == "fit" else None]
        _require_equal(trainer, job, "The ranks have different settings or data. Start each with the same command.")

    def on_train_start(self, trainer: Trainer, reader: Any) -> None:
        _require_equal(trainer, trainer.global_step, "The ranks do not all see the checkpoint. Share the run folder.")


def _require_equal(trainer: Trainer, mine: object, message: str) -> None:
    if not trainer.strategy.reduce_boolean_decision(trainer.strategy.broadcast(mine) == mine, all=True):
        raise InputError(message)


def _leave_process_group() -> None:
    """End Gloo's threads, as Lightning does for NCCL. One that frees a tensor as Python exits aborts the process."""
    if torch.distributed.is_initialized():
        torch.distributed.destroy_process_group()
    gc.collect()  # They end with the last reference to the group, which DDP's wrapper holds.
