# ruff: noqa: N803
"""The time loop for layers too wide for one program: tiles of sequences, multiplied on tensor cores.

A job is one direction of one tile. Each of its programs keeps the recurrent weights of a slice of the units
on chip, and after every step the slices exchange their results through L2. They wait for each other by
spinning, so all must be running at once. The launch is therefore cooperative: the driver starts the whole
grid together or refuses it. `launch` explains `by_token` and `by_direction`.
"""

from collections.abc import Sequence
from typing import Any

import torch
import triton
import triton.language as tl
from torch import Tensor

from qa_zoo.kernels.rnn.cell import Cell
from qa_zoo.kernels.rnn_cuda import elementwise

MAX_UNITS: int = 512  # Beyond this a slice's weights no longer fit on chip.
DTYPES: tuple[torch.dtype, ...] = (torch.bfloat16, torch.float16)  # Tensor cores would round float32 to TF32.

_SLICES = (32, 16, 8)  # Units in a slice.
_SMALL_TILE, _LARGE_TILE = 16, 32  # Sequences in a tile.
_CACHE_LINE = tl.constexpr(32)  # Each job's counter has a cache line to itself.


@triton.jit
def _barrier(counter: tl.tensor, target: tl.tensor) -> None:
    """Wait until every slice of this job has stored the current step."""
    tl.debug_barrier()
    arrived = tl.atomic_add(counter, 1, sem="acq_rel") + 1
    while arrived < target:
        arrived = tl.atomic_add(counter, 0, sem="acquire")


@triton.jit
def _load_uncached(pointers: tl.tensor, mask: tl.tensor) -> tl.tensor:
    """Read what other slices wrote, bypassing this multiprocessor's own cache, which may be stale."""
    return tl.load(pointers, mask, 0.0, cache_modifier=".cg")


@triton.jit(do_not_specialize=["first_job", "B", "T"])
def _forward(
    weight: tl.tensor,
    projected: tl.tensor,
    bias: tl.tensor,
    lengths: tl.tensor,
    states: tl.tensor,
    cells: tl.tensor | None,
    previous: tl.tensor,
    saved: tl.tensor,
    counters: tl.tensor,
    first_job: tl.tensor,
    B: tl.tensor,
    T: tl.tensor,
    STEP: tl.constexpr,
    G: tl.constexpr,
    ACTIVATIONS: tl.constexpr,
    H: tl.constexpr,
    PADDED: tl.constexpr,
    UNITS: tl.constexpr,
    HEIGHT: tl.constexpr,
) -> None:
    job = first_job + tl.program_id(1)
    sequence, d = job // 2 * HEIGHT + tl.arange(0, HEIGHT), job % 2
    sizes = tl.load(lengths + sequence, sequence < B, 0)
    start, length = sequence.to(tl.int64)[:, None] * T, sizes[:, None]
    unit, all_units = (tl.program_id(0) * UNITS + tl.arange(0, UNITS))[None, :], tl.arange(0, PADDED)
    unit_mask = unit < H
    for t in range(tl.min(tl.where(sequence < B, sizes, T)), T):
        padding = unit_mask & (sequence[:, None] < B) & (length <= t)
        tl.store(states + (2 * (start + t) + d) * H + unit, 0.0, padding)
        tl.store(previous + (d * B * T + start + t) * H + unit, 0.0, padding)

    first_weight = weight + d * G * H * H + unit * H + all_units[:, None]
    matrices = elementwise.load(first_weight, unit_mask & (all_units[:, None] < H), G, H * H)
    biases = elementwise.load(bias + d * G * H + unit, unit_mask, G, H)
    row, stride = start + d * (length - 1), 1 - 2 * d
    inputs = elementwise.load(projected + (2 * row + d) * G * H + unit, unit_mask & (length > 0), G, H)
    h, c = tl.zeros((HEIGHT, UNITS), tl.float32), tl.zeros((HEIGHT, UNITS), tl.float32)
    h_full = tl.zeros((HEIGHT, PADDED), weight.dtype.element_ty)
    for step in range(tl.max(sizes)):
        by_token, by_direction, mask, h_previous = 2 * row + d, d * B * T + row, unit_mask & (length > step), h
        next_inputs = elementwise.load(
            projected + (by_token + 2 * stride) * G * H + unit, unit_mask & (length > step + 1), G, H
        )
        h, next_c, activations = STEP(
            elementwise.to_float32(inputs), [tl.dot(h_full, matrix) for matrix in matrices], biases, h, c
        )
        c = tl.where(mask, next_c, c)
        tl.store(states + by_token * H + unit, h, mask)
        _barrier(counters + job * _CACHE_LINE, tl.num_programs(0) * (step + 1))
        h_full = _load_uncached(states + by_token * H + all_units[None, :], (length > step) & (all_units[None, :] < H))
        elementwise.store(saved + by_token * ACTIVATIONS * H + unit, activations, mask, H)
        tl.store(previous + by_direction * H + unit, h_previous, mask)
        inputs = next_inputs
        row += stride
    if cells is not None:
        tl.store(cells + (2 * sequence[:, None] + d) * H + unit, c, unit_mask & (sequence[:, None] < B))


@triton.jit(do_not_specialize=["first_job", "B", "T"])
def _backward(
    weight: tl.tensor,
    d_states: tl.tensor,
    d_cells: tl.tensor | None,
    lengths: tl.tensor,
    previous: tl.tensor,
    saved: tl.tensor,
    d_projected: tl.tensor,
    d_recurrent: tl.tensor | None,
    counters: tl.tensor,
    first_job: tl.tensor,
    B: tl.tensor,
    T: tl.tensor,
    STEP_BACKWARD: tl.constexpr,
    G: tl.constexpr,
    ACTIVATIONS: tl.constexpr,
    H: tl.constexpr,
    PADDED: tl.constexpr,
    UNITS: tl.constexpr,
    HEIGHT: tl.constexpr,
) -> None:
    job = first_job + tl.program_id(1)
    sequence, d = job // 2 * HEIGHT + tl.arange(0, HEIGHT), job % 2
    sizes = tl.load(lengths + sequence, sequence < B, 0)
    start, length = sequence.to(tl.int64)[:, None] * T, sizes[:, None]
    unit, all_units = (tl.program_id(0) * UNITS + tl.arange(0, UNITS))[None, :], tl.arange(0, PADDED)
    unit_mask = unit < H
    for t in range(tl.min(tl.where(sequence < B, sizes, T)), T):
        padding = unit_mask & (sequence[:, None] < B) & (length <= t)
        elementwise.clear(d_projected + (2 * (start + t) + d) * G * H + unit, padding, G, H)
        if d_recurrent is not None:
            elementwise.clear(d_recurrent + (d * B * T + start + t) * G * H + unit, padding, G, H)

    first_weight = weight + d * G * H * H + all_units[:, None] * H + unit
    matrices = elementwise.load(first_weight, unit_mask & (all_units[:, None] < H), G, H * H)
    row, stride = start + (1 - d) * (length - 1), 2 * d - 1
    by_token, by_direction, mask = 2 * row + d, d * B * T + row, unit_mask & (length > 0)
    d_state = tl.load(d_states + by_token * H + unit, mask, 0.0)
    activations, h_previous = (
        elementwise.load(saved + by_token * ACTIVATIONS * H + unit, mask, ACTIVATIONS, H),
        tl.load(previous + by_direction * H + unit, mask, 0.0),
    )
    d_h, d_c = tl.zeros((HEIGHT, UNITS), tl.float32), tl.zeros((HEIGHT, UNITS), tl.float32)
    if d_cells is not None:
        d_c = tl.load(d_cells + (2 * sequence[:, None] + d) * H + unit, mask, 0.0).to(tl.float32)
    for step in range(tl.max(sizes)):
        by_token, by_direction = 2 * row + d, d * B * T + row
        mask, next_mask = unit_mask & (length > step), unit_mask & (length > step + 1)
        next_by_token, next_by_direction = by_token + 2 * stride, by_direction + stride
        next_d_state = tl.load(d_states + next_by_token * H + unit, next_mask, 0.0)
        next_activations = elementwise.load(saved + next_by_token * ACTIVATIONS * H + unit, next_mask, ACTIVATIONS, H)
        next_h_previous = tl.load(previous + next_by_direction * H + unit, next_mask, 0.0)
        d_h += d_state.to(tl.float32)
        d_inputs, d_products, d_h, d_c = STEP_BACKWARD(
            d_h, d_c, elementwise.to_float32(activations), h_previous.to(tl.float32)
        )
        exchange = d_projected + by_token * G * H
        elementwise.store(exchange + unit, d_inputs, mask, H)
        if d_recurrent is not None:
            exchange = d_recurrent + by_direction * G * H
            elementwise.store(exchange + unit, d_products, mask, H)
        _barrier(counters + job * _CACHE_LINE, tl.num_programs(0) * (step + 1))
        first, full_mask = exchange + all_units[None, :], (length > step) & (all_units[None, :] < H)
        d_full = ()  # type: tuple
        for gate in tl.static_range(G):  # All loads start before the first product waits for one.
            d_full += (_load_uncached(first + gate * H, full_mask),)
        for gate in tl.static_range(G):
            d_h += tl.dot(d_full[gate], matrices[gate])
        d_state, activations, h_previous = next_d_state, next_activations, next_h_previous
        row += stride


def _fits(cell: Cell, device: torch.device, hidden: int, units: int, height: int) -> bool:
    """Tell whether shared memory holds both 16-bit factors of each gate's product, as the backward pass needs."""
    properties: Any = torch.cuda.get_device_properties(device)  # PyTorch's type stubs lack the attribute.
    return (
        2 * cell.gates * triton.next_power_of_2(hidden) * (units + height) <= properties.shared_memory_per_block_optin
    )


def _slice_units(cell: Cell, device: torch.device, hidden: int) -> int:
    """Choose the largest slices that shared memory can hold, since fewer of those have to synchronise."""
    return next((units for units in _SLICES if _fits(cell, device, hidden, units, _SMALL_TILE)), _SLICES[-1])


def suits(cell: Cell, device: torch.device, hidden: int) -> bool:
    """Tell whether a slice fits in this card's shared memory, and all of a job's slices can run at once."""
    units, multiprocessors = (
        _slice_units(cell, device, hidden),
        torch.cuda.get_device_properties(device).multi_processor_count,
    )
    return _fits(cell, device, hidden, units, _SMALL_TILE) and triton.cdiv(hidden, units) <= multiprocessors


def _concurrent_jobs(cell: Cell, device: torch.device, hidden: int) -> int:
    """Count the jobs that fit with one program on each multiprocessor, which any kernel that loads can have."""
    slices = triton.cdiv(hidden, _slice_units(cell, device, hidden))
    return max(1, torch.cuda.get_device_properties(device).multi_processor_count // slices)


def _tile_height(cell: Cell, device: torch.device, batch: int, hidden: int) -> int:
    """Choose small tiles, whose steps are quicker, unless large ones save launches and fit in shared memory."""
    if 2 * triton.cdiv(batch, _SMALL_TILE) <= max(2, _concurrent_jobs(cell, device, hidden)):
        return _SMALL_TILE
    return _LARGE_TILE if _fits(cell, device, hidden, _slice_units(cell, device, hidden), _LARGE_TILE) else _SMALL_TILE


def _launch(
    kernel: triton.JITFunction,
    cell: Cell,
    step: Any,
    weight: Tensor,
    tensors: Sequence[Tensor | None],
    batch: int,
    steps: int,
) -> None:
    device, hidden = weight.device, weight.shape[-1]
    concurrent, height = _concurrent_jobs(cell, device, hidden), _tile_height(cell, device, batch, hidden)
    units, jobs = _slice_units(cell, device, hidden), 2 * triton.cdiv(batch, height)
    counters = torch.zeros(jobs, _CACHE_LINE.value, dtype=torch.int32, device=device)
    sizes = batch, steps, step, cell.gates, cell.activations, hidden, triton.next_power_of_2(hidden), units, height
    for first in range(0, jobs, concurrent):
        kernel[triton.cdiv(hidden, units), min(concurrent, jobs - first)](
            weight, *tensors, counters, first, *sizes, num_warps=height // 4, num_stages=1, launch_cooperative_grid=True
        )


def forward(cell: Cell, step: Any, weight: Tensor, tensors: Sequence[Tensor | None], batch: int, steps: int) -> None:
    """Scan both directions; `tensors` are the kernel's other pointers."""
    _launch(_forward, cell, step, weight, tensors, batch, steps)


def backward(cell: Cell, step: Any, weight: Tensor, tensors: Sequence[Tensor | None], batch: int, steps: int) -> None:
    """Scan both directions in reverse; `tensors` are the kernel's other pointers."""
    _launch(_backward, cell, step, weight, tensors, batch, steps)


def self_test_batches(cell: Cell, device: torch.device, hidden: int) -> tuple[int, ...]:
    """Name a batch size for each tile height; the second needs the largest grid, and more than one launch."""
    return 7, _LARGE_TILE * triton.cdiv(_concurrent_jobs(cell, device, hidden), 2) + 1
