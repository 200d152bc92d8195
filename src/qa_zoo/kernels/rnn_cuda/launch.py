"""The host's side of the kernels: which time loop suits a layer, and the buffers that it fills.

Rows are the padded batch, flattened, so no shape depends on the lengths and the host never reads them.
The loops write their own zeros at padding, which saves a launch and a pass over memory per buffer.

A token's index is `by_token = 2 * row + direction` in buffers of shape [N, 2, ...], and
`by_direction = direction * N + row` in those of shape [2, N, ...]. A buffer that the cell does not use is `None`, and
the code for it is not compiled.
"""

from collections.abc import Sequence
from types import ModuleType
from typing import Any, Protocol

import torch
from torch import Tensor

from qa_zoo.kernels.rnn.cell import GRU, LSTM, Cell
from qa_zoo.kernels.rnn.scan import BackwardResult, ForwardResult, Kernels
from qa_zoo.kernels.rnn_cuda import gru, lstm, narrow, wide

_EQUATIONS: dict[Cell, ModuleType] = {GRU: gru, LSTM: lstm}


class Loop(Protocol):
    """A module with a loop over time: `narrow` or `wide`."""

    DTYPES: tuple[torch.dtype, ...]

    def forward(
        self, cell: Cell, step: Any, weight: Tensor, tensors: Sequence[Tensor | None], batch: int, steps: int
    ) -> None: ...

    def backward(
        self, cell: Cell, step: Any, weight: Tensor, tensors: Sequence[Tensor | None], batch: int, steps: int
    ) -> None: ...

    def self_test_batches(self, cell: Cell, device: torch.device, hidden: int) -> tuple[int, ...]: ...


def choose(cell: Cell, dtype: torch.dtype, hidden: int) -> Loop | None:
    """Pick the fastest loop that can hold `hidden` units of `cell` in `dtype`."""
    limits: list[tuple[Loop, int]] = [(narrow, _EQUATIONS[cell].NARROW_UNITS), (wide, wide.MAX_UNITS)]
    return next((loop for loop, limit in limits if hidden <= limit and dtype in loop.DTYPES), None)


def kernels(cell: Cell, loop: Loop) -> Kernels:
    """Put `loop` for `cell` behind the interface that all back ends share."""
    equations = _EQUATIONS[cell]

    def forward(projected: Tensor, weight: Tensor, bias: Tensor, lengths: Tensor, steps: int) -> ForwardResult:
        batch, rows, hidden = len(lengths), len(projected), weight.shape[2]
        states = projected.new_empty(batch, steps, 2 * hidden)
        cells = projected.new_empty(batch, 2 * hidden) if cell.has_cell_state else None
        previous, saved = projected.new_empty(2, rows, hidden), projected.new_empty(rows, 2, cell.activations * hidden)
        tensors = projected, bias, lengths, states, cells, previous, saved
        with torch.cuda.device_of(weight):  # Triton launches on the current device, wherever the tensors are.
            loop.forward(cell, equations.step, weight, tensors, batch, steps)
        return ForwardResult(states, previous, saved, cells)

    def backward(
        d_states: Tensor,
        weight: Tensor,
        lengths: Tensor,
        previous: Tensor,
        saved: Tensor,
        d_cells: Tensor | None = None,
    ) -> BackwardResult:
        (batch, steps, _), rows, width = d_states.shape, len(saved), weight.shape[1]
        d_projected = saved.new_empty(rows, 2, width)
        d_recurrent = None if cell.additive else saved.new_empty(2, rows, width)
        tensors = d_states, d_cells, lengths, previous, saved, d_projected, d_recurrent
        with torch.cuda.device_of(weight):
            loop.backward(cell, equations.step_backward, weight, tensors, batch, steps)
        return BackwardResult(d_projected, d_recurrent)

    return Kernels(lambda inputs, _: inputs.flatten(0, 1), forward, backward)
