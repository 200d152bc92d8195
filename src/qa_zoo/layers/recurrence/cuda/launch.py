"""The host's side of the kernels: which time loop suits a layer, and the buffers that it fills.

Rows are the padded batch, flattened, so no shape depends on the lengths and the host never reads them.
The loops write their own zeros at padding, which saves a launch and a pass over memory per buffer.

A token's place is `at = 2 * row + direction` in buffers of shape [N, 2, ...], and `apart = direction * N + row` in
those of shape [2, N, ...]. A buffer that the cell has no use for is `None`, and the code for it is not compiled.
"""

from collections.abc import Sequence
from types import ModuleType
from typing import Any, Protocol

import torch
from torch import Tensor

from qa_zoo.layers.recurrence.cell import GRU, LSTM, Cell
from qa_zoo.layers.recurrence.cuda import gru, lstm, narrow, wide
from qa_zoo.layers.recurrence.scan import Gradients, Kernels, Scanned

_EQUATIONS: dict[Cell, ModuleType] = {GRU: gru, LSTM: lstm}


class Loop(Protocol):
    """A module that walks through time: `narrow` or `wide`."""

    DTYPES: tuple[torch.dtype, ...]

    def forward(
        self, cell: Cell, step: Any, weight: Tensor, tensors: Sequence[Tensor | None], batch: int, steps: int
    ) -> None: ...

    def backward(
        self, cell: Cell, step: Any, weight: Tensor, tensors: Sequence[Tensor | None], batch: int, steps: int
    ) -> None: ...

    def trial_batches(self, cell: Cell, device: torch.device, hidden: int) -> tuple[int, ...]: ...


def choose(cell: Cell, dtype: torch.dtype, hidden: int) -> Loop | None:
    """Pick the fastest loop that can hold `hidden` units of `cell` in `dtype`."""
    limits: list[tuple[Loop, int]] = [(narrow, _EQUATIONS[cell].NARROW_UNITS), (wide, wide.MAX_UNITS)]
    return next((loop for loop, limit in limits if hidden <= limit and dtype in loop.DTYPES), None)


def kernels(cell: Cell, loop: Loop) -> Kernels:
    """Put `loop` for `cell` behind the interface that all back ends share."""
    equations = _EQUATIONS[cell]

    def forward(projected: Tensor, weight: Tensor, bias: Tensor, lengths: Tensor, steps: int) -> Scanned:
        batch, rows, hidden = len(lengths), len(projected), weight.shape[2]
        states = projected.new_empty(batch, steps, 2 * hidden)
        cells = projected.new_empty(batch, 2 * hidden) if cell.has_cells else None
        previous, saved = projected.new_empty(2, rows, hidden), projected.new_empty(rows, 2, cell.kept * hidden)
        tensors = projected, bias, lengths, states, cells, previous, saved
        with torch.cuda.device_of(weight):  # Triton launches on the current device, wherever the tensors are.
            loop.forward(cell, equations.step, weight, tensors, batch, steps)
        return Scanned(states, previous, saved, cells)

    def backward(
        d_states: Tensor,
        weight: Tensor,
        lengths: Tensor,
        previous: Tensor,
        saved: Tensor,
        d_cells: Tensor | None = None,
    ) -> Gradients:
        (batch, steps, _), rows, width = d_states.shape, len(saved), weight.shape[1]
        d_projected = saved.new_empty(rows, 2, width)
        d_recurrent = None if cell.additive else saved.new_empty(2, rows, width)
        tensors = d_states, d_cells, lengths, previous, saved, d_projected, d_recurrent
        with torch.cuda.device_of(weight):
            loop.backward(cell, equations.step_back, weight, tensors, batch, steps)
        return Gradients(d_projected, d_recurrent)

    return Kernels(lambda inputs, _: inputs.flatten(0, 1), forward, backward)
