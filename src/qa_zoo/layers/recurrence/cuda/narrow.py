# ruff: noqa: N803
"""The time loop for up to 128 units: one program per sequence and direction, with the weights in registers.

It is written in Gluon, Triton's dialect with explicit layouts. A matrix row belongs to two neighbouring
threads, so a matrix-vector product is local to a thread but for one short shuffle. Each step asks for the
next step's inputs before it starts, which hides the wait for memory. `gru` explains `at` and `apart`.
"""

import torch
import triton
from torch import Tensor
from triton.experimental import gluon
from triton.experimental.gluon import language as gl

from qa_zoo.layers.recurrence.cuda import gru

MAX_UNITS: int = 128  # The weights then fill 192 of a thread's 255 registers.
DTYPES: tuple[torch.dtype, ...] = (torch.bfloat16, torch.float16, torch.float32)

_LANES, _WARPS = 2, 8
_MATRIX = gl.constexpr(gl.BlockedLayout([1, 4], [32 // _LANES, _LANES], [_WARPS, 1], [1, 0]))
_OUTPUTS = gl.constexpr(gl.SliceLayout(1, _MATRIX.value))
_INPUTS = gl.constexpr(gl.SliceLayout(0, _MATRIX.value))
_FLAT = gl.constexpr(gl.SwizzledSharedLayout(1, 1, 1, [0]))


@gluon.jit
def _matrices(weight: gl.tensor, H: gl.constexpr, PADDED: gl.constexpr) -> gl.tuple:
    i = gl.arange(0, PADDED, _OUTPUTS)[:, None]
    j = gl.arange(0, PADDED, _INPUTS)[None, :]
    w_r, w_z, w_n = gru.load_gates(weight + i * H + j, (i < H) & (j < H), H * H)
    return w_r.to(gl.float32), w_z.to(gl.float32), w_n.to(gl.float32)


@gluon.jit(do_not_specialize=["B", "T"])
def _forward(
    weight: gl.tensor,
    projected: gl.tensor,
    bias: gl.tensor,
    lengths: gl.tensor,
    states: gl.tensor,
    previous: gl.tensor,
    saved: gl.tensor,
    B: gl.tensor,
    T: gl.tensor,
    H: gl.constexpr,
    PADDED: gl.constexpr,
) -> None:
    sequence, d = gl.program_id(0), gl.program_id(1)
    start, length = sequence.to(gl.int64) * T, gl.load(lengths + sequence)
    unit = gl.arange(0, PADDED, _OUTPUTS)
    real = unit < H
    for t in range(length, T):
        gl.store(states + (2 * (start + t) + d) * H + unit, 0.0, real)
        gl.store(previous + (d * B * T + start + t) * H + unit, 0.0, real)

    w_r, w_z, w_n = _matrices(weight + d * 3 * H * H, H, PADDED)
    biases = gru.load_gates(bias + d * 3 * H + unit, real, H)
    shared = gl.allocate_shared_memory(gl.float32, [PADDED], _FLAT)
    row, stride = start + d * (length - 1), 1 - 2 * d
    inputs = gru.load_gates(projected + (2 * row + d) * 3 * H + unit, real & (length > 0), H)
    h = gl.zeros([PADDED], gl.float32, _OUTPUTS)
    for step in range(length):
        at, apart = 2 * row + d, d * B * T + row
        next_inputs = gru.load_gates(projected + (at + 2 * stride) * 3 * H + unit, real & (length > step + 1), H)
        shared.store(h)
        spread = shared.load(_INPUTS)[None, :]
        products = gl.sum(w_r * spread, 1), gl.sum(w_z * spread, 1), gl.sum(w_n * spread, 1)
        h, kept = gru.step(inputs, products, biases, h)
        gru.save(previous + apart * H + unit, saved + at * 4 * H + unit, kept, real, H)
        gl.store(states + at * H + unit, h, real)
        inputs = next_inputs
        row += stride


@gluon.jit(do_not_specialize=["B", "T"])
def _backward(
    transposed: gl.tensor,
    d_states: gl.tensor,
    lengths: gl.tensor,
    previous: gl.tensor,
    saved: gl.tensor,
    d_projected: gl.tensor,
    d_recurrent: gl.tensor,
    B: gl.tensor,
    T: gl.tensor,
    H: gl.constexpr,
    PADDED: gl.constexpr,
) -> None:
    sequence, d = gl.program_id(0), gl.program_id(1)
    start, length = sequence.to(gl.int64) * T, gl.load(lengths + sequence)
    unit = gl.arange(0, PADDED, _OUTPUTS)
    real = unit < H
    zero = gl.zeros([PADDED], gl.float32, _OUTPUTS)
    for t in range(length, T):
        gru.store_gates(d_projected + (2 * (start + t) + d) * 3 * H + unit, (zero, zero, zero), real, H)
        gru.store_gates(d_recurrent + (d * B * T + start + t) * 3 * H + unit, (zero, zero, zero), real, H)

    w_r, w_z, w_n = _matrices(transposed + d * 3 * H * H, H, PADDED)
    shared_r = gl.allocate_shared_memory(gl.float32, [PADDED], _FLAT)
    shared_z = gl.allocate_shared_memory(gl.float32, [PADDED], _FLAT)
    shared_n = gl.allocate_shared_memory(gl.float32, [PADDED], _FLAT)
    row, stride = start + (1 - d) * (length - 1), 2 * d - 1
    at, apart, live = 2 * row + d, d * B * T + row, real & (length > 0)
    d_state = gl.load(d_states + at * H + unit, live, 0.0)
    kept = gru.restore(previous + apart * H + unit, saved + at * 4 * H + unit, live, H)
    carry = zero
    for step in range(length):
        next_at, next_apart, ahead = at + 2 * stride, apart + stride, real & (length > step + 1)
        next_d_state = gl.load(d_states + next_at * H + unit, ahead, 0.0)
        next_kept = gru.restore(previous + next_apart * H + unit, saved + next_at * 4 * H + unit, ahead, H)
        d_inputs, d_products, carry = gru.step_back(d_state.to(gl.float32) + carry, kept)
        shared_r.store(d_products[0])
        shared_z.store(d_products[1])
        shared_n.store(d_products[2])
        gru.store_gates(d_projected + at * 3 * H + unit, d_inputs, real, H)
        gru.store_gates(d_recurrent + apart * 3 * H + unit, d_products, real, H)
        carry += gl.sum(w_r * shared_r.load(_INPUTS)[None, :], 1)
        carry += gl.sum(w_z * shared_z.load(_INPUTS)[None, :], 1)
        carry += gl.sum(w_n * shared_n.load(_INPUTS)[None, :], 1)
        at, apart, d_state, kept = next_at, next_apart, next_d_state, next_kept


def _launch(kernel: triton.JITFunction, weight: Tensor, tensors: tuple[Tensor, ...], batch: int, steps: int) -> None:
    hidden = weight.shape[-1]
    kernel[batch, 2](weight, *tensors, batch, steps, hidden, triton.next_power_of_2(hidden), num_warps=_WARPS)


def forward(weight: Tensor, tensors: tuple[Tensor, ...], batch: int, steps: int) -> None:
    """Scan both directions; `tensors` are the kernel's other pointers."""
    _launch(_forward, weight, tensors, batch, steps)


def backward(weight: Tensor, tensors: tuple[Tensor, ...], batch: int, steps: int) -> None:
    """Scan both directions in reverse; `tensors` are the kernel's other pointers."""
    _launch(_backward, weight.unflatten(1, (3, -1)).mT.contiguous(), tensors, batch, steps)


def trial_batches(device: torch.device, hidden: int) -> tuple[int, ...]:
    """Name a batch size for each way in which the kernels get compiled; here there is only one."""
    return (7,)
