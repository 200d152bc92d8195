"""From the `optimizer` and `scheduler` groups to PyTorch's objects."""

import inspect
import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Annotated, Any, Literal

import torch
from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt
from pytorch_lightning import Trainer
from torch import Tensor
from torch.optim import Optimizer
from torch.optim.lr_scheduler import LRScheduler, ReduceLROnPlateau

from qa_zoo import options
from qa_zoo.errors import InputError
from qa_zoo.metrics.base import Scorer

_DECAY_KEYS = ("lr_decay", "lr_decay_after")


@dataclass
class _OptimizerOptions:
    lr: PositiveFloat
    lr_decay: Annotated[float, Field(gt=0, le=1)]
    lr_decay_after: PositiveInt
    averaging: options.Probability


@dataclass
class _SchedulerOptions:
    warmup_steps: NonNegativeFloat = 0
    interval: Literal["step", "epoch"] = "step"


def check_options(config: options.Node) -> None:
    """Refuse a wrong option of either group now, before any data is prepared."""
    for group, ours in (("optimizer", _OptimizerOptions), ("scheduler", _SchedulerOptions)):
        options.call(ours, group, {key: value for key, value in config[group].items() if key in ours.__annotations__})
    build_optimizer(config["optimizer"], [torch.zeros(1, 1)])
    scheduler = options.find_class(config["scheduler"], LRScheduler)
    if config["scheduler"].get("warmup_steps") and "warmup_steps" not in inspect.signature(scheduler).parameters:
        raise InputError(f"{scheduler.__name__} has no warm-up. Set scheduler.warmup_steps=0.")


def steps_per_epoch(trainer: Trainer) -> float:
    """Count an epoch's optimiser steps, once the training loader is set up; infinite if that has no length."""
    steps = trainer.num_training_batches / trainer.accumulate_grad_batches
    return math.ceil(steps) if math.isfinite(steps) else steps


def monitored(scorer: type[Scorer]) -> dict[str, str]:
    """Give the `monitor` and `mode` with which Lightning follows the main validation score."""
    return {"monitor": f"validation/{scorer.names[0]}", "mode": "max" if scorer.higher_is_better else "min"}


def build_optimizer(node: options.Node, parameters: Iterable[Tensor], *, fused: bool = False) -> Optimizer:
    """Make the optimiser, `fused` if its class can be and the node does not choose an implementation."""
    arguments = options.without(node, *_DECAY_KEYS, "averaging")
    implied: dict[str, Any] = {}
    if arguments.get("weight_decay") == 0:  # Not every optimiser has the argument.
        implied["weight_decay"] = arguments.pop("weight_decay")
    if fused and "foreach" not in node:
        implied["fused"] = True
    return options.instantiate(arguments, Optimizer, "optimizer", list(parameters), **implied)


def build_scheduler(config: options.Node, optimizer: Optimizer, trainer: Trainer, scorer: type[Scorer]) -> Any:
    """Make Lightning's `lr_scheduler` config.

    A scheduler steps with the optimiser, unless its node says `interval: epoch` or it follows the validation score.
    """
    node, monitor = options.without(config["scheduler"], "interval"), monitored(scorer)
    if not node.get("warmup_steps"):
        node.pop("warmup_steps", None)

    trainer.fit_loop.setup_data()
    total_steps = trainer.estimated_stepping_batches
    implied = {key: config["optimizer"][key] for key in _DECAY_KEYS} | {"mode": monitor["mode"]}
    implied |= {
        "steps_per_epoch": steps_per_epoch(trainer),
        "total_steps": total_steps if total_steps >= 0 else math.inf,
    }
    scheduler = options.instantiate(node, LRScheduler, "scheduler", optimizer, **implied)
    if isinstance(scheduler, ReduceLROnPlateau):
        return {"scheduler": scheduler, "interval": "epoch", "monitor": monitor["monitor"], "strict": False}
    return {"scheduler": scheduler, "interval": config["scheduler"].get("interval", "step")}
