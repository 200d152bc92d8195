# ruff: noqa: N803
"""The time loop for layers too wide for one program: tiles of sequences, multiplied on tensor cores.

A job is one direction of one tile. Each of its programs keeps the recurrent weights of a slice of the units
on chip, and after every step the slices exchange their results through L2. They wait for each other by
spinning, so all must be running at once. The launch is therefore cooperative: the driver starts the whole
grid together or refuses it. `launch` explains `at` and `apart`.
"""

from collections.abc import Sequence
from typing import Any

import torch
import triton
import triton.language as tl
from torch import Tensor

from qa_zoo.layers.recurrence.cell import Cell
from qa_zoo.layers.recurrence.cuda import parts

MAX_UNITS: int = 512  # Beyond this a slice's weights no longer fit on chip.
DTYPES: tuple[torch.dtype, ...] = (torch.bfloat16, torch.float16)  # Tensor cores would round float32 to TF32.

_THIN, _BROAD = 16, 32  # Units in a slice.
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
    cells: tl.tensor | None,
    previous: tl.tensor,
    saved: tl.tensor,
    counters: tl.tensor,
    first_job: tl.tensor,
    B: tl.tensor,
    T: tl.tensor,
    STEP: tl.constexpr,
    G: tl.constexpr,
    KEPT: tl.constexpr,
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

    first_weight = weight + d * G * H * H + unit * H + every[:, None]
    matrices = parts.load(first_weight, real & (every[:, None] < H), G, H * H)
    biases = parts.load(bias + d * G * H + unit, real, G, H)
    row, stride = start + d * (length - 1), 1 - 2 * d
    inputs = parts.load(projected + (2 * row + d) * G * H + unit, real & (length > 0), G, H)
    h, c = tl.zeros((HEIGHT, UNITS), tl.float32), tl.zeros((HEIGHT, UNITS), tl.float32)
    whole = tl.zeros((HEIGHT, PADDED), weight.dtype.element_ty)
    for step in range(tl.max(sizes)):
        at, apart, live, before = 2 * row + d, d * B * T + row, real & (length > step), h
        next_inputs = parts.load(projected + (at + 2 * stride) * G * H + unit, real & (length > step + 1), G, H)
        h, next_c, kept = STEP(parts.widen(inputs), [tl.dot(whole, matrix) for matrix in matrices], biases, h, c)
        c = tl.where(live, next_c, c)
        tl.store(states + at * H + unit, h, live)
        _meet(counters + job * _LINE, tl.num_programs(0) * (step + 1))
        whole = _published(states + at * H + every[None, :], (length > step) & (every[None, :] < H))
        parts.store(saved + at * KEPT * H + unit, kept, live, H)
        tl.store(previous + apart * H + unit, before, live)
        inputs = next_inputs
        row += stride
    if cells is not None:
        tl.store(cells + (2 * sequence[:, None] + d) * H + unit, c, real & (sequence[:, None] < B))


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
    STEP_BACK: tl.constexpr,
    G: tl.constexpr,
    KEPT: tl.constexpr,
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
        parts.clear(d_projected + (2 * (start + t) + d) * G * H + unit, padding, G, H)
        if d_recurrent is not None:
            parts.clear(d_recurrent + (d * B * T + start + t) * G * H + unit, padding, G, H)

    first_weight = weight + d * G * H * H + every[:, None] * H + unit
    matrices = parts.load(first_weight, real & (every[:, None] < H), G, H * H)
    row, stride = start + (1 - d) * (length - 1), 2 * d - 1
    at, apart, live = 2 * row + d, d * B * T + row, real & (length > 0)
    d_state = tl.load(d_states + at * H + unit, live, 0.0)
    kept, before = (
        parts.load(saved + at * KEPT * H + unit, live, KEPT, H),
        tl.load(previous + apart * H + unit, live, 0.0),
    )
    d_h, d_c = tl.zeros((HEIGHT, UNITS), tl.float32), tl.zeros((HEIGHT, UNITS), tl.float32)
    if d_cells is not None:
        d_c = tl.load(d_cells + (2 * sequence[:, None] + d) * H + unit, live, 0.0).to(tl.float32)
    for step in range(tl.max(sizes)):
        at, apart = 2 * row + d, d * B * T + row
        live, ahead = real & (length > step), real & (length > step + 1)
        next_at, next_apart = at + 2 * stride, apart + stride
        next_d_state = tl.load(d_states + next_at * H + unit, ahead, 0.0)
        next_kept = parts.load(saved + next_at * KEPT * H + unit, ahead, KEPT, H)
        next_before = tl.load(previous + next_apart * H + unit, ahead, 0.0)
        d_h += d_state.to(tl.float32)
        d_inputs, d_products, d_h, d_c = STEP_BACK(d_h, d_c, parts.widen(kept), before.to(tl.float32))
        exchange = d_projected + at * G * H
        parts.store(exchange + unit, d_inputs, live, H)
        if d_recurrent is not None:
            exchange = d_recurrent + apart * G * H
            parts.store(exchange + unit, d_products, live, H)
        _meet(counters + job * _LINE, tl.num_programs(0) * (step + 1))
        first, whole = exchange + every[None, :], (length > step) & (every[None, :] < H)
        d_whole = ()  # type: tuple
        for gate in tl.static_range(G):  # All loads start before the first product waits for one.
            d_whole += (_published(first + gate * H, whole),)
        for gate in tl.static_range(G):
            d_h += tl.dot(d_whole[gate], matrices[gate])
        d_state, kept, before = next_d_state, next_kept, next_before
        row += stride


def _fits(cell: Cell, device: torch.device, hidden: int, units: int, height: int) -> bool:
    """Tell whether shared memory holds both 16-bit factors of each gate's product, as the backward pass needs."""
    card: Any = torch.cuda.get_device_properties(device)  # PyTorch's type stubs lack the attribute.
    return 2 * cell.gates * triton.next_power_of_2(hidden) * (units + height) <= card.shared_memory_per_block_optin


def _units(cell: Cell, device: torch.device, hidden: int) -> int:
    """Choose broad slices, of which fewer have to meet, if the card can hold them."""
    return _BROAD if _fits(cell, device, hidden, _BROAD, _SHORT) else _THIN


def _jobs_at_once(cell: Cell, device: torch.device, hidden: int) -> int:
    """Count the jobs that fit with one program on each multiprocessor, which any kernel that loads can have."""
    slices = triton.cdiv(hidden, _units(cell, device, hidden))
    return max(1, torch.cuda.get_device_properties(device).multi_processor_count // slices)


def _height(cell: Cell, device: torch.device, batch: int, hidden: int) -> int:
    """Choose short tiles, whose steps are quicker, unless tall ones save launches and the card can hold them."""
    if 2 * triton.cdiv(batch, _SHORT) <= max(2, _jobs_at_once(cell, device, hidden)):
        return _SHORT
    return _TALL if _fits(cell, device, hidden, _units(cell, device, hidden), _TALL) else _SHORT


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
    at_once, height = _jobs_at_once(cell, device, hidden), _height(cell, device, batch, hidden)
    units, jobs = _units(cell, device, hidden), 2 * triton.cdiv(batch, height)
    counters = torch.zeros(jobs, _LINE.value, dtype=torch.int32, device=device)
    sizes = batch, steps, step, cell.gates, cell.kept, hidden, triton.next_power_of_2(hidden), units, height
    for first in range(0, jobs, at_once):
        kernel[triton.cdiv(hidden, units), min(at_once, jobs - first)](
            weight, *tensors, counters, first, *sizes, num_warps=height // 4, num_stages=1, launch_cooperative_grid=True
        )


def forward(cell: Cell, step: Any, weight: Tensor, tensors: Sequence[Tensor | None], batch: int, steps: int) -> None:
    """Scan both directions; `tensors` are the kernel's other pointers."""
    _launch(_forward, cell, step, weight, tensors, batch, steps)


def backward(cell: Cell, step: Any, weight: Tensor, tensors: Sequence[Tensor | None], batch: int, steps: int) -> None:
    """Scan both directions in reverse; `tensors` are the kernel's other pointers."""
    _launch(_backward, cell, step, weight, tensors, batch, steps)


def trial_batches(cell: Cell, device: torch.device, hidden: int) -> tuple[int, ...]:
    """Name a batch size for each tile height; the second needs the largest grid, and more than one launch."""
    return 7, _TALL * triton.cdiv(_jobs_at_once(cell, device, hidden), 2) + 1
