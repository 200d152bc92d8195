"""Where a reader runs. Training and answering share one probe of the GPU."""

import os
from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING, Annotated, Any, Literal

from pydantic import Field, NonNegativeInt, PositiveInt

from qa_zoo import cluster, options
from qa_zoo.errors import InputError, first_line
from qa_zoo.terminal import console

if TYPE_CHECKING:
    import torch

_MAX_RANKS_PER_CORE = 4


@cache
def gpu_fault(index: int) -> str | None:
    """Run a tiny kernel, and say why it failed, if it did. A card may be listed that this build cannot drive."""
    import torch

    try:
        torch.ones(1, device=f"cuda:{index}").add(1).item()
    except (AssertionError, RuntimeError) as error:  # PyTorch asserts that it was built for the device.
        return first_line(error)
    return None


def _auto_accelerator(*, prefers_cpu: bool, index: int = 0) -> str:
    import torch

    if not torch.cuda.device_count():
        return "cpu"
    if prefers_cpu:
        _say_once("Using the CPU, where this reader has fused kernels; a GPU would launch thousands for each step.")
        return "cpu"
    if fault := gpu_fault(index):
        _say_once(f"Using the CPU, as PyTorch {torch.__version__} cannot use this GPU: {fault}.")
        return "cpu"
    return "cuda"


@cache
def _say_once(line: str) -> None:
    if cluster.is_first_process():
        console.print(line)


def choose_device(device: str, *, prefers_cpu: bool = False) -> "torch.device":
    """Read `auto` as a GPU if there is one that works, unless the reader `prefers_cpu`."""
    import torch

    if device == "auto":
        return torch.device(_auto_accelerator(prefers_cpu=prefers_cpu))
    try:
        return torch.ones(1, device=device).device
    except (AssertionError, ImportError, RuntimeError) as error:
        raise InputError(f"The device {device} cannot be used: {error!s:.200}") from error


@dataclass
class Placement:
    """The Trainer's arguments that say where a job runs."""

    accelerator: Literal["auto", "cpu", "cuda", "gpu", "mps"]
    devices: PositiveInt | Annotated[list[NonNegativeInt], Field(min_length=1)] | Literal["auto", -1]
    num_nodes: PositiveInt
    strategy: str | dict[str, Any]

    @classmethod
    def of(cls, trainer: options.Node) -> "Placement":
        """Read the `trainer` group. Ranks that a launcher has started overrule it."""
        found = options.call(cls, "trainer", {key: trainer[key] for key in cls.__annotations__ if key in trainer})
        if isinstance(name := found.strategy, str) and name not in ("auto", "ddp") and "ddp_find_unused" not in name:
            raise InputError(f"trainer.strategy={name} cannot be used: a run starts its own ranks. Use auto or ddp.")
        if ranks := cluster.launched_ranks():
            found.devices, found.num_nodes = ranks
        return found

    def indices(self, accelerator: str | None = None) -> list[int]:
        """List this node's devices, without starting CUDA in this process."""
        import torch

        if isinstance(self.devices, list):
            return self.devices
        if self.devices not in ("auto", -1):
            return list(range(int(self.devices)))
        has_gpus = (accelerator or self.accelerator) in ("auto", "cuda", "gpu") and torch.cuda.device_count()
        return list(range(torch.cuda.device_count())) if has_gpus else [0]

    def is_distributed(self) -> bool:
        """Tell whether several ranks are asked for."""
        return len(self.indices()) * self.num_nodes > 1

    def arguments(self, *, prefers_cpu: bool = False) -> dict[str, Any]:
        """Resolve each `auto`, and refuse devices that are not there. With one rank, the strategy is `auto`."""
        import torch

        accelerator: str = "cuda" if self.accelerator == "gpu" else self.accelerator
        gpus = torch.cuda.device_count()
        local_rank = int(os.environ.get("LOCAL_RANK", os.environ.get("SLURM_LOCALID", "0")))
        own = min(self.indices()[local_rank % len(self.indices())], gpus - 1)
        if accelerator == "auto":
            accelerator = _auto_accelerator(prefers_cpu=prefers_cpu and not self.is_distributed(), index=own)
        indices = self.indices(accelerator)

        if accelerator == "cuda" and max(indices) >= gpus:
            advice = "Use trainer=cpu or fewer."
            if gpus and cluster.launched_ranks():
                advice = "Every rank must see all of its node's: with Slurm, use --gpus-per-node, not --gpus-per-task."
            raise InputError(f"The trainer needs {max(indices) + 1} GPU(s), and PyTorch sees {gpus}. {advice}")
        if accelerator == "cuda" and (fault := gpu_fault(own)):
            raise InputError(f"PyTorch {torch.__version__} cannot use this GPU: {fault}. Use trainer=cpu.")
        if accelerator == "mps" and not torch.backends.mps.is_available():
            raise InputError("trainer.accelerator=mps needs an Apple GPU. Use trainer=cpu.")
        if accelerator == "cpu" and len(indices) > _MAX_RANKS_PER_CORE * (cores := os.cpu_count() or 1):
            raise InputError(f"trainer.devices={len(indices)} is too many processes for {cores} cores. Use fewer.")

        strategy = "ddp" if self.strategy == "auto" else self.strategy
        return {
            "accelerator": accelerator,
            "devices": indices if accelerator == "cuda" else len(indices),
            "num_nodes": self.num_nodes,
            "strategy": strategy if len(indices) * self.num_nodes > 1 else "auto",
        }
