"""The `trainer` group, checked. Names are Lightning's wherever Lightning has the option."""

import os
import re
from dataclasses import dataclass
from typing import Annotated, Any, Literal

from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveInt

from qa_zoo.errors import InputError

_RANKS_PER_CORE = 4


def launched_from_outside() -> bool:
    """Tell whether torchrun or Slurm started this process as one rank of several."""
    return "LOCAL_RANK" in os.environ or int(os.environ.get("SLURM_NTASKS", "1")) > 1


def is_first_process() -> bool:
    """Tell, before Lightning can, whether this process is the one that writes the run folder."""
    places = ("RANK", "LOCAL_RANK", "NODE_RANK", "GROUP_RANK", "SLURM_PROCID")
    return all(os.environ.get(name, "0") == "0" for name in places)


@dataclass(frozen=True)
class TrainerSettings:
    """See `conf/trainer/auto.yaml`."""

    accelerator: Literal["auto", "cpu", "cuda", "gpu", "mps"]
    devices: PositiveInt | Annotated[list[NonNegativeInt], Field(min_length=1)] | Literal["auto", -1]
    num_nodes: PositiveInt
    strategy: Literal["auto", "ddp", "ddp_find_unused_parameters_true"]
    precision: Literal["auto", "bf16-mixed", "bf16", "32-true", 32]
    max_epochs: PositiveInt | Literal[-1] | None
    max_steps: NonNegativeInt | Literal[-1] | None
    max_time: str | None
    patience: PositiveInt | None
    val_check_interval: PositiveInt | Annotated[float, Field(gt=0, le=1e9)]
    gradient_clip_val: NonNegativeFloat | None
    accumulate_grad_batches: Annotated[int, Field(gt=0, le=10_000)]
    checkpoint_minutes: NonNegativeFloat
    log_every_n_steps: PositiveInt

    def __post_init__(self) -> None:
        if self.max_time is not None and not re.fullmatch(r"\d+:\d+:\d+:\d+", self.max_time):
            raise InputError(f"trainer.max_time={self.max_time} is not DD:HH:MM:SS. Three minutes are 00:00:03:00.")

    @property
    def seconds(self) -> float:
        """The time limit."""
        if self.max_time is None:
            return float("inf")
        days, hours, minutes, seconds = map(float, self.max_time.split(":"))
        return ((24 * days + hours) * 60 + minutes) * 60 + seconds

    def steps(self, per_epoch: int) -> int:
        """Give the step limit, or -1 for none."""
        limits = (self.max_steps or 0, (self.max_epochs or 0) * per_epoch)
        return min((limit for limit in limits if limit > 0), default=-1)

    def steps_between_validations(self, per_epoch: int) -> int:
        """Read `val_check_interval` as steps."""
        interval = self.val_check_interval
        return interval if isinstance(interval, int) else max(1, int(interval * per_epoch))

    def recipe_options(self) -> dict[str, Any]:
        """Pick the settings that our optimisation step carries out in Lightning's stead."""
        precision = {"bf16": "bf16-mixed", 32: "32-true"}.get(self.precision, self.precision)
        return {"clip": self.gradient_clip_val or 0.0, "precision": precision}

    def placement(self) -> dict[str, Any]:
        """Give the Trainer's arguments that say where it runs."""
        import torch

        gpus = torch.cuda.device_count()
        accelerator = {"auto": "cuda" if gpus else "cpu", "gpu": "cuda"}.get(self.accelerator, self.accelerator)
        devices, nodes = self.devices, self.num_nodes
        if "LOCAL_WORLD_SIZE" in os.environ:  # torchrun has decided.
            devices = int(os.environ["LOCAL_WORLD_SIZE"])
            nodes = int(os.environ["WORLD_SIZE"]) // devices
        elif devices in ("auto", -1):
            devices = max(gpus, 1) if accelerator == "cuda" else 1
        count, needed = (len(devices), max(devices) + 1) if isinstance(devices, list) else (int(devices), int(devices))
        if accelerator == "cuda" and needed > gpus:
            raise InputError(f"The trainer needs {needed} GPU(s), and PyTorch sees {gpus}. Use trainer=cpu or fewer.")
        if accelerator == "mps" and not torch.backends.mps.is_available():
            raise InputError("trainer.accelerator=mps needs an Apple GPU. Use trainer=cpu.")
        if accelerator == "cpu" and count > _RANKS_PER_CORE * (cores := os.cpu_count() or 1):
            raise InputError(f"trainer.devices={count} would start as many processes on {cores} cores. Use fewer.")
        strategy = "auto" if count * nodes == 1 else self.strategy.replace("auto", "ddp")
        devices = devices if accelerator == "cuda" else count
        return {"accelerator": accelerator, "devices": devices, "num_nodes": nodes, "strategy": strategy}
