"""Clocks for the benchmarks, and a Trainer that says nothing."""

import logging
import warnings
from collections.abc import Callable
from time import perf_counter
from typing import Any

import torch
from pytorch_lightning import Callback, LightningModule, Trainer

from experiments.machine import ON_GPU


def now() -> float:
    """Read the clock once the device has caught up."""
    if ON_GPU:
        torch.cuda.synchronize()
    return perf_counter()


def seconds(work: Callable[[], object]) -> float:
    """Time one call."""
    start = now()
    work()
    return now() - start


def fit_quietly(reader: LightningModule, data: Any, watch: Callback, steps: int = -1) -> None:
    """Train for some steps, or until `watch` says stop."""
    logging.getLogger("pytorch_lightning").setLevel(logging.WARNING)
    quiet = dict.fromkeys(("logger", "enable_checkpointing", "enable_progress_bar", "enable_model_summary"), False)
    with warnings.catch_warnings(action="ignore"):
        trainer = Trainer(devices=1, max_epochs=-1, max_steps=steps, limit_val_batches=0, callbacks=[watch], **quiet)
        trainer.fit(reader, data)
