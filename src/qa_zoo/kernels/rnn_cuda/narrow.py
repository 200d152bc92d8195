# ruff: noqa: N803
"""The time loop for small layers: one program per sequence and direction, with the weights in registers.

It is written in Gluon, Triton's dialect with explicit layouts. A matrix row belongs to two neighbouring
threads, so a matrix-vector product is local to a thread but for one short shuffle. Each step prefetches the
next step's inputs, which hides the memory latency. `launch` explains `by_token` and `by_direction`.
"""

from collections.abc import Sequence
from typing import Any

import torch
import triton
from torch import Tensor
from triton.experimental import gluon
from triton.experimental.gluon import language as gl

from qa_zoo.kernels.rnn.cell import Cell
from qa_zoo.kernels.rnn_cuda import elementwise

DTYPES: tuple[torch.dtype, ...] = (torch.bfloat16, torch.float16, torch.float32)

_LANES, _WARPS = 2, 8
_MATRIX = gl.constexpr(gl.BlockedLayout([1, 4], [32 // _LANES, _LANES], [_WARPS, 1], [1, 0]))
_OUTPUTS = gl.constexpr(gl.SliceLayout(1, _MATRIX.value))
_INPUTS = gl.constexpr(gl.SliceLayout(0, _MATRIX.value))
_FLAT = gl.constexpr(gl.SwizzledSharedLayout(1, 1, 1, [0]))


@gluon.jit
def _matrices(weight: gl.tensor, G: gl.constexpr, H: gl.constexpr, PADDED: gl.constexpr) -> gl.tuple:
    i = gl.arange(0, PADDED, _OUTPUTS)[:, None]
    j = gl.arange(0, PADDED, _INPUTS)[None, :]
    return elementwise.to_float32(elementwise.load(weight + i * H + j, (i < H) & (j < H), G, H * H))


@gluon.jit(do_not_specialize=["B", "T"])
def _forward(
    weight: gl.tensor,
    projected: gl.tensor,
    bias: gl.tensor,
    lengths: gl.tensor,
    states: gl.tensor,
    cells: gl.tensor | None,
    previous: gl.tensor,
    saved: gl.tensor,
    B: gl.tensor,
    T: gl.tensor,
    STEP: gl.constexpr,
    G: gl.constexpr,
    ACTIVATIONS: gl.constexpr,
    H: gl.constexpr,
    PADDED: gl.constexpr,
) -> None:
    sequence, d = gl.program_id(0), gl.program_id(1)
    start, length = sequence.to(gl.int64) * T, gl.load(lengths + sequence)
    unit = gl.arange(0, PADDED, _OUTPUTS)
    unit_mask = unit < H
    for t in range(length, T):
        gl.store(states + (2 * (start + t) + d) * H + unit, 0.0, unit_mask)
        gl.store(previous + (d * B * T + start + t) * H + unit, 0.0, unit_mask)

    matrices = _matrices(weight + d * G * H * H, G, H, PADDED)
    biases = elementwise.load(bias + d * G * H + unit, unit_mask, G, H)
    shared = gl.allocate_shared_memory(gl.float32, [PADDED], _FLAT)
    row, stride = start + d * (length - 1), 1 - 2 * d
    inputs = elementwise.load(projected + (2 * row + d) * G * H + unit, unit_mask & (length > 0), G, H)
    h, c = gl.zeros([PADDED], gl.float32, _OUTPUTS), gl.zeros([PADDED], gl.float32, _OUTPUTS)
    for step in range(length):
        by_token, by_direction, h_previous = 2 * row + d, d * B * T + row, h
        next_inputs = elementwise.load(
            projected + (by_token + 2 * stride) * G * H + unit, unit_mask & (length > step + 1), G, H
        )
        shared.store(h)
        h_row = shared.load(_INPUTS)[None, :]
        h, c, activations = STEP(
            elementwise.to_float32(inputs), [gl.sum(matrix * h_row, 1) for matrix in matrices], biases, h, c
        )
        elementwise.store(saved + by_token * ACTIVATIONS * H + unit, activations, unit_mask, H)
        gl.store(previous + by_direction * H + unit, h_previous, unit_mask)
        gl.store(states + by_token * H + unit, h, unit_mask)
        inputs = next_inputs
        row += stride
    if cells is not None:
        gl.store(cells + (2 * sequence + d) * H + unit, c, unit_mask)


@gluon.jit(do_not_specialize=["B", "T"])
def _backward(
    transposed: gl.tensor,
    d_states: gl.tensor,
    d_cells: gl.tensor | None,
    lengths: gl.tensor,
    previous: gl.tensor,
    saved: gl.tensor,
    d_projected: gl.tensor,
    d_recurrent: gl.tensor | None,
    B: gl.tensor,
    T: gl.tensor,
    STEP_BACKWARD: gl.constexpr,
    G: gl.constexpr,
    ACTIVATIONS: gl.constexpr,
    H: gl.constexpr,
    PADDED: gl.constexpr,
) -> None:
    sequence, d = gl.program_id(0), gl.program_id(1)
    start, length = sequence.to(gl.int64) * T, gl.load(lengths + sequence)
    unit = gl.arange(0, PADDED, _OUTPUTS)
    unit_mask = unit < H
    for t in range(length, T):
        elementwise.clear(d_projected + (2 * (start + t) + d) * G * H + unit, unit_mask, G, H)
        if d_recurrent is not None:
            elementwise.clear(d_recurrent + (d * B * T + start + t) * G * H + unit, unit_mask, G, H)

    matrices = _matrices(transposed + d * G * H * H, G, H, PADDED)
    shared = [gl.allocate_shared_memory(gl.float32, [PADDED], _FLAT) for _ in matrices]
    row, stride = start + (1 - d) * (length - 1), 2 * d - 1
    by_token, by_direction, mask = 2 * row + d, d * B * T + row, unit_mask & (length > 0)
    d_state = gl.load(d_states + by_token * H + unit, mask, 0.0)
    activations, h_previous = (
        elementwise.load(saved + by_token * ACTIVATIONS * H + unit, mask, ACTIVATIONS, H),
        gl.load(previous + by_direction * H + unit, mask, 0.0),
    )
    d_h, d_c = gl.zeros([PADDED], gl.float32, _OUTPUTS), gl.zeros([PADDED], gl.float32, _OUTPUTS)
    if d_cells is not None:
        d_c = gl.load(d_cells + (2 * sequence + d) * H + unit, mask, 0.0).to(gl.float32)
    for step in range(length):
        next_by_token, next_by_direction, next_mask = (
            by_token + 2 * stride,
            by_direction + stride,
            unit_mask & (length > step + 1),
        )
        next_d_state = gl.load(d_states + next_by_token * H + unit, next_mask, 0.0)
        next_activations = elementwise.load(saved + next_by_token * ACTIVATIONS * H + unit, next_mask, ACTIVATIONS, H)
        next_h_previous = gl.load(previous + next_by_direction * H + unit, next_mask, 0.0)
        d_h += d_state.to(gl.float32)
        d_inputs, d_products, d_h, d_c = STEP_BACKWARD(
            d_h, d_c, elementwise.to_float32(activations), h_previous.to(gl.float32)
        )
        for gate in gl.static_range(G):
            shared[gate].store(d_products[gate])
        elementwise.store(d_projected + by_token * G * H + unit, d_inputs, unit_mask, H)
        if d_recurrent is not None:
            elementwise.store(d_recurrent + by_direction * G * H + unit, d_products, unit_mask, H)
        for gate in gl.static_range(G):
            d_h += gl.sum(matrices[gate] * shared[gate].load(_INPUTS)[None, :], 1)
        by_token, by_direction, d_state, activations, h_previous = (
            next_by_token,
            next_by_direction,
            next_d_state,
            next_activations,
            next_h_previous,
        )


def _launch(
    kernel: triton.JITFunction,
    cell: Cell,
    step: Any,
    weight: Tensor,
    tensors: Sequence[Tensor | None],
    batch: int,
    steps: int,
) -> None:
    hidden = weight.shape[-1]
    constants = step, cell.gates, cell.activations, hidden, triton.next_power_of_2(hidden)
    kernel[batch, 2](weight, *tensors, batch, steps, *constants, num_warps=_WARPS)


def forward(cell: Cell, step: Any, weight: Tensor, tensors: Sequence[Tensor | None], batch: int, steps: int) -> None:
    """Scan both directions; `tensors` are the kernel's other pointers."""
    _launch(_forward, cell, step, weight, tensors, batch, steps)


def backward(cell: Cell, step: Any, weight: Tensor, tensors: Sequence[Tensor | None], batch: int, steps: int) -> None:
    """Scan both directions in reverse; `tensors` are the kernel's other pointers."""
    _launch(_backward, cell, step, weight.unflatten(1, (cell.gates, -1)).mT.contiguous(), tensors, batch, steps)


def self_test_batches(cell: Cell, device: torch.device, hidden: int) -> tuple[int, ...]:
    """Name a batch size for each way in which the kernels get compiled; here there is only one."""
    return (7,)
