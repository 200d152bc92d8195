"""The choice between our fast forms of a layer and its plain one."""

from typing import Literal

import torch
from torch import nn

Backend = Literal["tuned", "stock"]


class Tunable(nn.Module):
    """A layer with a fast form and a plain one, which share their parameters. The plain one is the tests' oracle.

    Attributes:
        tuned: Whether to use the fast form on the devices that have one.
    """

    tuned = True

    def replayable(self, device: torch.device, dtype: torch.dtype) -> bool:
        """Tell whether the layer would run without consulting the host, so that a CUDA graph can record it."""
        return self.tuned


def set_backend(module: nn.Module, backend: Backend) -> None:
    """Switch every layer in `module` that has two forms."""
    for layer in module.modules():
        if isinstance(layer, Tunable):
            layer.tuned = backend == "tuned"
