"""The host's side of the kernels: which time loop suits a layer, and the buffers that it fills.

Rows are the padded batch, flattened, so no shape depends on the lengths and the host never reads them.
The loops write their own zeros at padding, which saves a launch and a pass over memory per buffer.
"""

from typing import Protocol

import torch
from torch import Tensor

from qa_zoo.layers.recurrence.cuda import narrow, wide
from qa_zoo.layers.recurrence.scan import Kernels


class Loop(Protocol):
    """A module that walks through time: `narrow` or `wide`."""

    MAX_UNITS: int
    DTYPES: tuple[torch.dtype, ...]

    def forward(self, weight: Tensor, tensors: tuple[Tensor, ...], batch: int, steps: int) -> None: ...

    def backward(self, weight: Tensor, tensors: tuple[Tensor, ...], batch: int, steps: int) -> None: ...

    def trial_batches(self, device: torch.device, hidden: int) -> tuple[int, ...]: ...


def choose(dtype: torch.dtype, hidden: int) -> Loop | None:
    """Pick the fastest loop that can hold `hidden` units in `dtype`."""
    loops: tuple[Loop, ...] = (narrow, wide)
    return next((loop for loop in loops if hidden <= loop.MAX_UNITS and dtype in loop.DTYPES), None)


def kernels(loop: Loop) -> Kernels:
    """Put `loop` behind the interface that all back ends share."""

    def forward(
        projected: Tensor, weight: Tensor, bias: Tensor, lengths: Tensor, steps: int
    ) -> tuple[Tensor, Tensor, Tensor]:
        batch, rows, hidden = len(lengths), len(projected), weight.shape[2]
        states = projected.new_empty(batch, steps, 2 * hidden)
        previous, saved = projected.new_empty(2, rows, hidden), projected.new_empty(rows, 2, 4 * hidden)
        with torch.cuda.device_of(weight):  # Triton launches on the current device, wherever the tensors are.
            loop.forward(weight, (projected, bias, lengths, states, previous, saved), batch, steps)
        return states, previous, saved

    def backward(
        d_states: Tensor, weight: Tensor, lengths: Tensor, previous: Tensor, saved: Tensor
    ) -> tuple[Tensor, Tensor]:
        (batch, steps, _), rows, gates = d_states.shape, len(saved), weight.shape[1]
        d_projected, d_recurrent = saved.new_empty(rows, 2, gates), saved.new_empty(2, rows, gates)
        with torch.cuda.device_of(weight):
            loop.backward(weight, (d_states, lengths, previous, saved, d_projected, d_recurrent), batch, steps)
        return d_projected, d_recurrent

    return Kernels(lambda inputs, _: inputs.flatten(0, 1), forward, backward)
