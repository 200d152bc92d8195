"""Where a job runs."""

import os
from typing import Annotated, Any, Literal

from pydantic import Field, NonNegativeInt, PositiveInt

from qa_zoo import options
from qa_zoo.errors import InputError

_MAX_RANKS_PER_CORE = 4


def launched_from_outside() -> bool:
    """Tell whether torchrun or Slurm started this process as one rank of several."""
    return "LOCAL_RANK" in os.environ or int(os.environ.get("SLURM_NTASKS", "1")) > 1


def is_first_process() -> bool:
    """Tell, before Lightning can, whether this process is the one that writes the run folder."""
    places = ("RANK", "LOCAL_RANK", "NODE_RANK", "GROUP_RANK", "SLURM_PROCID")
    return all(os.environ.get(name, "0") == "0" for name in places)


def placement(trainer: options.Node) -> dict[str, Any]:
    """Settle the Trainer's `accelerator`, `devices`, `num_nodes` and `strategy`, which is `auto` for one process."""
    return options.call(
        _placement, "trainer", {key: trainer[key] for key in _placement.__annotations__ if key in trainer}
    )


def _placement(
    accelerator: Literal["auto", "cpu", "cuda", "gpu", "mps"],
    devices: PositiveInt | Annotated[list[NonNegativeInt], Field(min_length=1)] | Literal["auto", -1],
    num_nodes: PositiveInt,
    strategy: str | dict[str, Any],
) -> dict[str, Any]:
    import torch

    gpus = torch.cuda.device_count()
    chosen = {"auto": "cuda" if gpus else "cpu", "gpu": "cuda"}.get(accelerator, accelerator)
    if "LOCAL_WORLD_SIZE" in os.environ:  # torchrun has decided.
        devices = int(os.environ["LOCAL_WORLD_SIZE"])
        num_nodes = int(os.environ["WORLD_SIZE"]) // devices
    elif devices in ("auto", -1):
        devices = max(gpus, 1) if chosen == "cuda" else 1
    count, needed = (len(devices), max(devices) + 1) if isinstance(devices, list) else (int(devices), int(devices))

    if chosen == "cuda" and needed > gpus:
        raise InputError(f"The trainer needs {needed} GPU(s), and PyTorch sees {gpus}. Use trainer=cpu or fewer.")
    if chosen == "mps" and not torch.backends.mps.is_available():
        raise InputError("trainer.accelerator=mps needs an Apple GPU. Use trainer=cpu.")
    if chosen == "cpu" and count > _MAX_RANKS_PER_CORE * (cores := os.cpu_count() or 1):
        raise InputError(f"trainer.devices={count} would start as many processes on {cores} cores. Use fewer.")
    if isinstance(strategy, str) and strategy not in ("auto", "ddp") and not strategy.startswith("ddp_find_unused"):
        raise InputError(f"trainer.strategy={strategy} cannot be used: a run starts its own ranks. Use auto or ddp.")

    if count * num_nodes == 1:
        strategy = "auto"
    elif strategy == "auto":
        strategy = "ddp"
    devices = devices if chosen == "cuda" else count
    return {"accelerator": chosen, "devices": devices, "num_nodes": num_nodes, "strategy": strategy}
