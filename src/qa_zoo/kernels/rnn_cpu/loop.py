"""The time loop on the CPU, for any cell.

A thread takes one direction of one tile of sequences from end to end, so the recurrent weights stay in
its cache and threads never wait for each other. States and sums are float32 whatever the storage type.
A tile reads too many buffers at once for the hardware prefetcher, so each step prefetches the next one's rows.

`gates` and `parts` are the offsets of the gates and of the saved activations within a row. They are tuples, whose
lengths Numba knows when it compiles. An unused buffer is empty. `d` is the direction and `u` a vector's first unit.
"""

import math
from collections.abc import Callable
from types import ModuleType
from typing import Any

import numba
import numpy as np
import torch
from torch import Tensor

from qa_zoo.kernels.cpu.launch import Kernel, launch, pack_panels
from qa_zoo.kernels.cpu.simd import LANES, ROWS, VECTORS, load, load_each, matmul, matmul_first_row, prefetch, store
from qa_zoo.kernels.rnn.cell import Cell
from qa_zoo.kernels.rnn.scan import BackwardResult, ForwardResult, Kernels
from qa_zoo.kernels.rnn_cpu.projection import project, remove_padding, weight_gradient

Array = np.ndarray
Offsets = tuple[int, ...]


@numba.njit(error_model="numpy", inline="always")
def _multiply(tile: Array, step: int, operand: Array, weight: Array, product: Array) -> None:
    if step == 0:  # The first operand is zero.
        return
    if step < tile[1, 2]:
        matmul(operand, weight, product)
    else:  # Only the longest sequence is left, as when one question is asked.
        matmul_first_row(operand, weight, product)


@numba.njit(error_model="numpy")
def _forward_tile(
    cell_step: Callable[..., Any], tiles: Array, tile_index: int, d: int, gates: Offsets, parts: Offsets, arrays: tuple
) -> None:
    projected, weight, bias, states, cells, previous, saved = arrays
    tile, hidden, needs_grad, has_cell_state = tiles[tile_index], previous.shape[2], previous.size > 0, cells.size > 0
    state, cell_state = np.zeros((ROWS, hidden), np.float32), np.zeros((ROWS, hidden), np.float32)
    operand = np.zeros((ROWS, hidden), weight.dtype)
    product = np.zeros((ROWS, weight.shape[1] * VECTORS * LANES), np.float32)
    for step in range(tile[0, 2]):
        _multiply(tile, step, operand, weight[d], product)
        for i in range(ROWS):
            sequence, start, length = tile[i, 0], tile[i, 1], tile[i, 2]
            if step >= length:
                break
            t = length - 1 - step if d else step
            row, stride = start + t, 1 - 2 * d
            for u in range(0, hidden, LANES):
                for gate in gates:
                    prefetch(projected, (row + stride, d, gate + u))
                prefetch(states, (sequence, t + stride, d * hidden + u))
                inputs, products = load_each(projected, (row, d, u), gates), load_each(product, (i, u), gates)
                h_previous, c = load(state, (i, u)), load(cell_state, (i, u))
                h, c, activations = cell_step(inputs, products, load_each(bias, (d, u), gates), h_previous, c)
                if needs_grad:
                    prefetch(previous, (d, row + stride, u))
                    store(previous, (d, row, u), h_previous)
                    for part, value in enumerate(activations):
                        prefetch(saved, (d, row + stride, parts[part] + u))
                        store(saved, (d, row, parts[part] + u), value)
                store(state, (i, u), h)
                store(operand, (i, u), h)
                store(states, (sequence, t, d * hidden + u), h)
                if has_cell_state:
                    store(cell_state, (i, u), c)
                    if step == length - 1:
                        store(cells, (sequence, d * hidden + u), c)


@numba.njit(error_model="numpy")
def _backward_tile(
    cell_step_backward: Callable[..., Any],
    tiles: Array,
    tile_index: int,
    d: int,
    gates: Offsets,
    parts: Offsets,
    arrays: tuple,
) -> None:
    d_states, d_cells, weight, previous, saved, d_projected, d_recurrent, d_biases = arrays
    tile, hidden, has_cell_state, additive = (
        tiles[tile_index],
        previous.shape[2],
        d_cells.size > 0,
        d_recurrent.size == 0,
    )
    d_bypass, d_cell_state = np.zeros((ROWS, hidden), np.float32), np.zeros((ROWS, hidden), np.float32)
    operand = np.zeros((ROWS, len(gates) * hidden), weight.dtype)
    product = np.zeros((ROWS, weight.shape[1] * VECTORS * LANES), np.float32)
    sums = d_biases[tile_index, d]
    for step in range(tile[0, 2]):
        _multiply(tile, step, operand, weight[d], product)
        for i in range(ROWS):
            sequence, start, length = tile[i, 0], tile[i, 1], tile[i, 2]
            if step >= length:
                break
            t = step if d else length - 1 - step
            row, stride = start + t, 2 * d - 1
            for u in range(0, hidden, LANES):
                for part in parts:
                    prefetch(saved, (d, row + stride, part + u))
                prefetch(previous, (d, row + stride, u))
                prefetch(d_states, (sequence, t + stride, d * hidden + u))
                d_h = load(d_states, (sequence, t, d * hidden + u)) + load(d_bypass, (i, u)) + load(product, (i, u))
                first = has_cell_state and step == 0
                d_c = load(d_cells, (sequence, d * hidden + u)) if first else load(d_cell_state, (i, u))
                activations, h_previous = load_each(saved, (d, row, u), parts), load(previous, (d, row, u))
                d_inputs, d_products, d_h, d_c = cell_step_backward(d_h, d_c, activations, h_previous)
                store(d_bypass, (i, u), d_h)
                store(d_cell_state, (i, u), d_c)
                for gate in range(len(gates)):
                    column = gates[gate] + u
                    store(operand, (i, column), d_products[gate])
                    prefetch(d_projected, (row + stride, d, column))
                    store(d_projected, (row, d, column), d_inputs[gate])
                    store(sums, (0, column), load(sums, (0, column)) + d_inputs[gate])
                    if not additive:
                        prefetch(d_recurrent, (d, row + stride, column))
                        store(d_recurrent, (d, row, column), d_products[gate])
                        store(sums, (1, column), load(sums, (1, column)) + d_products[gate])


def _compile(equations: ModuleType) -> list[Kernel]:
    """Make the forward and the backward loop over all tiles, with one cell's equations inlined."""
    step, step_backward = equations.step, equations.step_backward

    def forward(tiles: Array, gates: Offsets, parts: Offsets, arrays: tuple) -> None:
        for job in numba.prange(2 * len(tiles)):
            d, tile_index = divmod(np.int64(job), len(tiles))
            _forward_tile(step, tiles, tile_index, d, gates, parts, arrays)

    def backward(tiles: Array, gates: Offsets, parts: Offsets, arrays: tuple) -> None:
        for job in numba.prange(2 * len(tiles)):
            d, tile_index = divmod(np.int64(job), len(tiles))
            _backward_tile(step_backward, tiles, tile_index, d, gates, parts, arrays)

    return [Kernel(loop, equations.__name__.rpartition(".")[2]) for loop in (forward, backward)]


def kernels(cell: Cell, equations: ModuleType) -> Kernels:
    """Put the loop for `cell` behind the interface that all back ends share."""
    forward_loop, backward_loop = _compile(equations)

    def offsets(hidden: int) -> list[Offsets]:
        return [tuple(range(0, count * hidden, hidden)) for count in (cell.gates, cell.activations)]

    def forward(projected: Tensor, weight: Tensor, bias: Tensor, lengths: Tensor, steps: int) -> ForwardResult:
        batch, hidden = len(lengths), weight.shape[2]
        rows = len(projected) if projected.requires_grad else 0  # Inference saves no activations.
        states = projected.new_zeros(batch, steps, 2 * hidden)
        cells = projected.new_zeros(batch if cell.has_cell_state else 0, 2 * hidden)
        previous, saved = projected.new_empty(2, rows, hidden), projected.new_empty(2, rows, cell.activations * hidden)
        previous[:, int(lengths.sum()) :] = 0
        tensors = projected, pack_panels(weight.mT), bias, states, cells, previous, saved
        launch(forward_loop, lengths, offsets(hidden), tensors)
        return ForwardResult(states, previous, saved, cells if cell.has_cell_state else None)

    def backward(
        d_states: Tensor,
        weight: Tensor,
        lengths: Tensor,
        previous: Tensor,
        saved: Tensor,
        d_cells: Tensor | None = None,
    ) -> BackwardResult:
        (_, rows, hidden), width, tokens = previous.shape, weight.shape[1], int(lengths.sum())
        d_cells = saved.new_empty(0, 0) if d_cells is None else d_cells
        d_projected, d_recurrent = (
            saved.new_empty(rows, 2, width),
            saved.new_empty(2, 0 if cell.additive else rows, width),
        )
        d_projected[tokens:] = 0
        d_recurrent[:, tokens:] = 0
        d_biases = saved.new_zeros(math.ceil(len(lengths) / ROWS), 2, 2, width, dtype=torch.float32)  # For each job.
        tensors = d_states, d_cells, pack_panels(weight), previous, saved, d_projected, d_recurrent, d_biases
        launch(backward_loop, lengths, offsets(hidden), tensors)
        d_input_bias, d_recurrent_bias = d_biases.sum(0).unbind(1)
        if cell.additive:
            return BackwardResult(d_projected, None, d_input_bias)
        return BackwardResult(d_projected, d_recurrent, d_input_bias, d_recurrent_bias)

    return Kernels(
        remove_padding, forward, backward, unit_multiple=LANES, linear=project, weight_gradient=weight_gradient
    )
