"""The GRU's time loop on the CPU.

A thread takes one direction of one tile of sequences from end to end, so the recurrent weights stay in
its cache and threads never wait for each other. States and sums are float32 whatever the storage type.
"""

import numba
import numpy as np
from torch import Tensor

from qa_zoo.layers.recurrence.cpu.layout import launch, panels
from qa_zoo.layers.recurrence.cpu.simd import LANES, ROWS, VECTORS, load, multiply, sigmoid, store, tanh

Array = np.ndarray


@numba.njit(error_model="numpy")
def _forward_tile(
    tile: Array, d: int, projected: Array, weight: Array, bias: Array, states: Array, previous: Array, saved: Array
) -> None:
    hidden, saving = previous.shape[2], previous.shape[1] > 0
    state = np.zeros((ROWS, hidden), np.float32)
    operand = np.zeros((ROWS, hidden), weight.dtype)
    product = np.empty((ROWS, weight.shape[1] * VECTORS * LANES), np.float32)
    for step in range(tile[0, 2]):
        multiply(operand, weight[d], product)
        for i in range(ROWS):
            sequence, start, length = tile[i, 0], tile[i, 1], tile[i, 2]
            if step >= length:
                break
            t = length - 1 - step if d else step
            row = start + t
            for u in range(0, 2 * hidden, LANES):  # The reset and update gates lie side by side.
                total = load(projected, (row, d, u)) + load(product, (i, u)) + load(bias, (d, u))
                store(product, (i, u), sigmoid(total))
            for u in range(0, hidden, LANES):
                r, z, h = load(product, (i, u)), load(product, (i, hidden + u)), load(state, (i, u))
                recalled = load(product, (i, 2 * hidden + u)) + load(bias, (d, 2 * hidden + u))
                n = tanh(load(projected, (row, d, 2 * hidden + u)) + r * recalled)
                if saving:
                    store(previous, (d, row, u), h)
                    for part, value in enumerate((r, z, n, recalled)):
                        store(saved, (d, row, part * hidden + u), value)
                h = n + z * (h - n)
                store(state, (i, u), h)
                store(operand, (i, u), h)
                store(states, (sequence, t, d * hidden + u), h)


@numba.njit(error_model="numpy")
def _backward_tile(
    tile: Array,
    d: int,
    d_states: Array,
    weight: Array,
    previous: Array,
    saved: Array,
    d_projected: Array,
    d_recurrent: Array,
) -> None:
    hidden = previous.shape[2]
    kept = np.zeros((ROWS, hidden), np.float32)  # The gradient that passes the update gate unchanged.
    operand = np.zeros((ROWS, 3 * hidden), weight.dtype)
    product = np.empty((ROWS, weight.shape[1] * VECTORS * LANES), np.float32)
    for step in range(tile[0, 2]):
        multiply(operand, weight[d], product)
        for i in range(ROWS):
            sequence, start, length = tile[i, 0], tile[i, 1], tile[i, 2]
            if step >= length:
                break
            t = step if d else length - 1 - step
            row = start + t
            for u in range(0, hidden, LANES):
                r, z = load(saved, (d, row, u)), load(saved, (d, row, hidden + u))
                n, recalled = load(saved, (d, row, 2 * hidden + u)), load(saved, (d, row, 3 * hidden + u))
                d_h = load(d_states, (sequence, t, d * hidden + u)) + load(kept, (i, u)) + load(product, (i, u))
                d_n = d_h * (1 - z) * (1 - n * n)
                d_z = d_h * (load(previous, (d, row, u)) - n) * z * (1 - z)
                d_r = d_n * recalled * r * (1 - r)
                store(kept, (i, u), d_h * z)
                for gate, (d_input, d_recalled) in enumerate(((d_r, d_r), (d_z, d_z), (d_n, d_n * r))):
                    store(d_projected, (row, d, gate * hidden + u), d_input)
                    store(d_recurrent, (d, row, gate * hidden + u), d_recalled)
                    store(operand, (i, gate * hidden + u), d_recalled)


@numba.njit(parallel=True, cache=True)
def _forward(
    tiles: Array, projected: Array, weight: Array, bias: Array, states: Array, previous: Array, saved: Array
) -> None:
    for job in numba.prange(2 * len(tiles)):
        d, tile = divmod(np.int64(job), len(tiles))
        _forward_tile(tiles[tile], d, projected, weight, bias, states, previous, saved)


@numba.njit(parallel=True, cache=True)
def _backward(
    tiles: Array, d_states: Array, weight: Array, previous: Array, saved: Array, d_projected: Array, d_recurrent: Array
) -> None:
    for job in numba.prange(2 * len(tiles)):
        d, tile = divmod(np.int64(job), len(tiles))
        _backward_tile(tiles[tile], d, d_states, weight, previous, saved, d_projected, d_recurrent)


def forward(
    projected: Tensor, weight: Tensor, bias: Tensor, lengths: Tensor, steps: int
) -> tuple[Tensor, Tensor, Tensor]:
    """Scan both directions; see `Kernels.forward`."""
    needs_backward = projected.requires_grad or weight.requires_grad or bias.requires_grad
    rows, hidden = len(projected) * needs_backward, weight.shape[2]
    states = projected.new_zeros(len(lengths), steps, 2 * hidden)
    previous, saved = projected.new_empty(2, rows, hidden), projected.new_empty(2, rows, 4 * hidden)
    previous[:, int(lengths.sum()) :] = 0
    launch(_forward, lengths, projected, panels(weight.mT), bias, states, previous, saved)
    return states, previous, saved


def backward(
    d_states: Tensor, weight: Tensor, lengths: Tensor, previous: Tensor, saved: Tensor
) -> tuple[Tensor, Tensor]:
    """Scan both directions in reverse; see `Kernels.backward`."""
    rows, gates, real = previous.shape[1], weight.shape[1], int(lengths.sum())
    d_projected, d_recurrent = saved.new_empty(rows, 2, gates), saved.new_empty(2, rows, gates)
    d_projected[real:] = 0
    d_recurrent[:, real:] = 0
    launch(_backward, lengths, d_states, panels(weight), previous, saved, d_projected, d_recurrent)
    return d_projected, d_recurrent
