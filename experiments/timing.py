"""Clocks for the benchmarks, and a Trainer that says nothing."""

import logging
import warnings
from collections.abc import Callable
from time import perf_counter
from typing import Any

import torch
from pytorch_lightning import Callback, LightningModule, Trainer

from experiments.machine import ON_GPU
from qa_zoo.layers.hardware import training_dtype
from qa_zoo.training.callbacks.weight_averaging import WeightAveraging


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


def fit_quietly(reader: LightningModule, data: Any, watch: Callback, precision: str, steps: int = -1) -> None:
    """Train with a run's clipping and weight averaging for some steps, or until `watch` says stop."""
    logging.getLogger("pytorch_lightning").setLevel(logging.WARNING)
    quiet = dict.fromkeys(("logger", "enable_checkpointing", "enable_progress_bar", "enable_model_summary"), False)
    dtype = training_dtype(precision, torch.device("cuda" if ON_GPU else "cpu"))
    with warnings.catch_warnings(action="ignore"):
        trainer = Trainer(
            devices=1,
            precision="32-true" if dtype == torch.float32 else "bf16-mixed",
            max_epochs=-1,
            max_steps=steps,
            limit_val_batches=0,
            gradient_clip_val=10.0,
            callbacks=[WeightAveraging(), watch],
            **quiet,
        )
        trainer.fit(reader, data)
