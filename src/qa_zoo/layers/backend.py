"""The choice between a layer's fast path and its reference implementation."""

from typing import Literal

import torch
from torch import nn

Backend = Literal["tuned", "stock"]


class Tunable(nn.Module):
    """A layer with a fast path (`tuned`) and a reference implementation (`stock`), which share their parameters.

    Attributes:
        tuned: Whether to use the fast path on the devices that have one.
    """

    tuned = True

    def replayable(self, device: torch.device, dtype: torch.dtype) -> bool:
        """Tell whether the layer would run without a host synchronisation, so that a CUDA graph can capture it."""
        return self.tuned


def set_backend(module: nn.Module, backend: Backend) -> None:
    """Switch every layer in `module` that has both."""
    for layer in module.modules():
        if isinstance(layer, Tunable):
            layer.tuned = backend == "tuned"
