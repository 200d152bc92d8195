# ruff: noqa: N803
"""The time loop for layers too wide for one program: tiles of sequences, multiplied on tensor cores.

A job is one direction of one tile. Each of its programs keeps the recurrent weights of a slice of the units
on chip, and after every step the slices exchange their results through L2. They wait for each other by
spinning, so all must be running at once. The launch is therefore cooperative: the driver starts the whole
grid together or refuses it. `gru` explains `at` and `apart`.
"""

from typing import Any

import torch
import triton
import triton.language as tl
from torch import Tensor

from qa_zoo.layers.recurrence.cuda import gru

MAX_UNITS: int = 512  # Beyond this a slice's weights no longer fit on chip.
DTYPES: tuple[torch.dtype, ...] = (torch.bfloat16, torch.float16)  # Tensor cores would round float32 to TF32.

_UNITS = 32  # In a slice.
_SHORT, _TALL = 16, 32  # Sequences in a tile.
_LINE = tl.constexpr(32)  # Each job's counter has a cache line to itself.


@triton.jit
def _meet(counter: tl.tensor, target: tl.tensor) -> None:
    """Wait until every slice of this job has published the current step."""
    tl.debug_barrier()
    seen = tl.atomic_add(counter, 1, sem="acq_rel") + 1
    while seen < target:
        seen = tl.atomic_add(counter, 0, sem="acquire")


@triton.jit
def _published(pointers: tl.tensor, live: tl.tensor) -> tl.tensor:
    """Read what other slices wrote, bypassing this multiprocessor's own cache, which may be stale."""
    return tl.load(pointers, live, 0.0, cache_modifier=".cg")


@triton.jit(do_not_specialize=["first_job", "B", "T"])
def _forward(
    weight: tl.tensor,
    projected: tl.tensor,
    bias: tl.tensor,
    lengths: tl.tensor,
    states: tl.tensor,
    previous: tl.tensor,
    saved: tl.tensor,
    counters: tl.tensor,
    first_job: tl.tensor,
    B: tl.tensor,
    T: tl.tensor,
    H: tl.constexpr,
    PADDED: tl.constexpr,
    UNITS: tl.constexpr,
    HEIGHT: tl.constexpr,
) -> None:
    job = first_job + tl.program_id(1)
    sequence, d = job // 2 * HEIGHT + tl.arange(0, HEIGHT), job % 2
    sizes = tl.load(lengths + sequence, sequence < B, 0)
    start, length = sequence.to(tl.int64)[:, None] * T, sizes[:, None]
    unit, every = (tl.program_id(0) * UNITS + tl.arange(0, UNITS))[None, :], tl.arange(0, PADDED)
    real = unit < H
    for t in range(tl.min(tl.where(sequence < B, sizes, T)), T):
        padding = real & (sequence[:, None] < B) & (length <= t)
        tl.store(states + (2 * (start + t) + d) * H + unit, 0.0, padding)
        tl.store(previous + (d * B * T + start + t) * H + unit, 0.0, padding)

    first_weight = weight + d * 3 * H * H + unit * H + every[:, None]
    w_r, w_z, w_n = gru.load_gates(first_weight, real & (every[:, None] < H), H * H)
    biases = gru.load_gates(bias + d * 3 * H + unit, real, H)
    row, stride = start + d * (length - 1), 1 - 2 * d
    inputs = gru.load_gates(projected + (2 * row + d) * 3 * H + unit, real & (length > 0), H)
    h = tl.zeros((HEIGHT, UNITS), tl.float32)
    whole = tl.zeros((HEIGHT, PADDED), weight.dtype.element_ty)
    for step in range(tl.max(sizes)):
        at, apart, live = 2 * row + d, d * B * T + row, real & (length > step)
        next_inputs = gru.load_gates(projected + (at + 2 * stride) * 3 * H + unit, real & (length > step + 1), H)
        h, kept = gru.step(inputs, (tl.dot(whole, w_r), tl.dot(whole, w_z), tl.dot(whole, w_n)), biases, h)
        tl.store(states + at * H + unit, h, live)
        _meet(counters + job * _LINE, tl.num_programs(0) * (step + 1))
        whole = _published(states + at * H + every[None, :], (length > step) & (every[None, :] < H))
        gru.save(previous + apart * H + unit, saved + at * 4 * H + unit, kept, live, H)
        inputs = next_inputs
        row += stride


@triton.jit(do_not_specialize=["first_job", "B", "T"])
def _backward(
    weight: tl.tensor,
    d_states: tl.tensor,
    lengths: tl.tensor,
    previous: tl.tensor,
    saved: tl.tensor,
    d_projected: tl.tensor,
    d_recurrent: tl.tensor,
    counters: tl.tensor,
    first_job: tl.tensor,
    B: tl.tensor,
    T: tl.tensor,
    H: tl.constexpr,
    PADDED: tl.constexpr,
    UNITS: tl.constexpr,
    HEIGHT: tl.constexpr,
) -> None:
    job = first_job + tl.program_id(1)
    sequence, d = job // 2 * HEIGHT + tl.arange(0, HEIGHT), job % 2
    sizes = tl.load(lengths + sequence, sequence < B, 0)
    start, length = sequence.to(tl.int64)[:, None] * T, sizes[:, None]
    unit, every = (tl.program_id(0) * UNITS + tl.arange(0, UNITS))[None, :], tl.arange(0, PADDED)
    real = unit < H
    zero = tl.zeros((HEIGHT, UNITS), tl.float32)
    for t in range(tl.min(tl.where(sequence < B, sizes, T)), T):
        padding = real & (sequence[:, None] < B) & (length <= t)
        gru.store_gates(d_projected + (2 * (start + t) + d) * 3 * H + unit, (zero, zero, zero), padding, H)
        gru.store_gates(d_recurrent + (d * B * T + start + t) * 3 * H + unit, (zero, zero, zero), padding, H)

    first_weight = weight + d * 3 * H * H + every[:, None] * H + unit
    w_r, w_z, w_n = gru.load_gates(first_weight, real & (every[:, None] < H), H * H)
    row, stride = start + (1 - d) * (length - 1), 2 * d - 1
    at, apart, live = 2 * row + d, d * B * T + row, real & (length > 0)
    d_state = tl.load(d_states + at * H + unit, live, 0.0)
    kept = gru.restore(previous + apart * H + unit, saved + at * 4 * H + unit, live, H)
    carry = zero
    for step in range(tl.max(sizes)):
        at, apart = 2 * row + d, d * B * T + row
        live, ahead = real & (length > step), real & (length > step + 1)
        next_at, next_apart = at + 2 * stride, apart + stride
        next_d_state = tl.load(d_states + next_at * H + unit, ahead, 0.0)
        next_kept = gru.restore(previous + next_apart * H + unit, saved + next_at * 4 * H + unit, ahead, H)
        d_inputs, d_products, carry = gru.step_back(d_state.to(tl.float32) + carry, kept)
        gru.store_gates(d_projected + at * 3 * H + unit, d_inputs, live, H)
        gru.store_gates(d_recurrent + apart * 3 * H + unit, d_products, live, H)
        _meet(counters + job * _LINE, tl.num_programs(0) * (step + 1))
        first, whole = d_recurrent + apart * 3 * H + every[None, :], (length > step) & (every[None, :] < H)
        d_r, d_z, d_n = _published(first, whole), _published(first + H, whole), _published(first + 2 * H, whole)
        carry = carry + tl.dot(d_r, w_r) + tl.dot(d_z, w_z) + tl.dot(d_n, w_n)
        d_state, kept = next_d_state, next_kept
        row += stride


def _jobs_at_once(device: torch.device, hidden: int) -> int:
    """Count the jobs that fit with one program on each multiprocessor, which any kernel that loads can have."""
    return max(1, torch.cuda.get_device_properties(device).multi_processor_count // triton.cdiv(hidden, _UNITS))


def _height(device: torch.device, batch: int, hidden: int) -> int:
    """Choose short tiles, whose steps are quicker, unless tall ones save launches and the card can hold them."""
    if 2 * triton.cdiv(batch, _SHORT) <= max(2, _jobs_at_once(device, hidden)):
        return _SHORT
    # The backward pass keeps both 16-bit factors of three products in shared memory.
    needed = 2 * 3 * triton.next_power_of_2(hidden) * (_UNITS + _TALL)
    card: Any = torch.cuda.get_device_properties(device)  # PyTorch's type stubs lack the attribute.
    return _TALL if needed <= card.shared_memory_per_block_optin else _SHORT


def _launch(kernel: triton.JITFunction, weight: Tensor, tensors: tuple[Tensor, ...], batch: int, steps: int) -> None:
    device, hidden = weight.device, weight.shape[-1]
    at_once, height = _jobs_at_once(device, hidden), _height(device, batch, hidden)
    jobs = 2 * triton.cdiv(batch, height)
    counters = torch.zeros(jobs, _LINE.value, dtype=torch.int32, device=device)
    sizes = batch, steps, hidden, triton.next_power_of_2(hidden), _UNITS, height
    for first in range(0, jobs, at_once):
        kernel[triton.cdiv(hidden, _UNITS), min(at_once, jobs - first)](
            weight, *tensors, counters, first, *sizes, num_warps=height // 4, num_stages=1, launch_cooperative_grid=True
        )


def forward(weight: Tensor, tensors: tuple[Tensor, ...], batch: int, steps: int) -> None:
    """Scan both directions; `tensors` are the kernel's other pointers."""
    _launch(_forward, weight, tensors, batch, steps)


def backward(weight: Tensor, tensors: tuple[Tensor, ...], batch: int, steps: int) -> None:
    """Scan both directions in reverse; `tensors` are the kernel's other pointers."""
    _launch(_backward, weight, tensors, batch, steps)


def trial_batches(device: torch.device, hidden: int) -> tuple[int, ...]:
    """Name a batch size for each tile height; the second needs the largest grid, and more than one launch."""
    return 7, _TALL * triton.cdiv(_jobs_at_once(device, hidden), 2) + 1
