"""The machine's time loop, forwards and backwards. A thread takes one tile of sequences from end to end.

A step has *stages*, each one matrix product: the controller's layers, and then the heads' linear maps. What they read
lies in one *bus* for each sequence: the input, the reads, and each layer's output. So a stage reads a stretch of it.
"""

import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numba

from qa_zoo.layers.memory import heads
from qa_zoo.layers.memory.cpu.access import Moment, access, access_backward
from qa_zoo.layers.memory.cpu.addressing import activate
from qa_zoo.layers.memory.cpu.algebra import Array, accumulate, clear, copy
from qa_zoo.layers.memory.cpu.lanes import compiled
from qa_zoo.layers.recurrence.cpu import lstm, simd
from qa_zoo.layers.recurrence.cpu.simd import LANES, load, load_each, multiply, store, zeros


class Plan(NamedTuple):
    """Sizes, and places on the bus.

    Attributes:
        heads: How many there are of each kind.
        hidden: Units in a layer.
        reads_at: Where the reads start, which is the size of the input.
        layers_at: Where the first layer's output starts. Each takes a whole number of SIMD vectors.
        skip: 1 if every layer reads the bus from its start.
        saving: 1 if the tape has a row for each step, or 0 if each sequence keeps overwriting one.
    """

    heads: int
    hidden: int
    reads_at: int
    layers_at: int
    skip: int
    saving: int


class Tape(NamedTuple):
    """What the backward pass needs, by row. The last row is the state before the first step.

    Attributes:
        mixing: The shares a and b.
        operands: `[stages, rows, ·]`: each stage's stretch of the bus.
        cells: `[rows, layers, ·]`.
        gates: `[rows, layers, ·]`: what `lstm.step` keeps.
        emitted: `[rows, activations, ·]`.
        memories: `[rows, memories, W, N]`.
        traces: `[rows, heads, stages of addressing, ·]`.
    """

    mixing: Any
    operands: Any
    cells: Any
    gates: Any
    emitted: Any
    memories: Any
    traces: Any


@compiled
def _live(tile: Array, t: int) -> int:
    count = 0
    while count < len(tile) and tile[count, 2] > t:
        count += 1
    return count


@compiled
def _start(plan: Plan, stage: int, layers: int) -> int:
    """Find where a stage's stretch of the bus starts."""
    return 0 if stage == 0 or (plan.skip and stage < layers) else plan.layers_at


@compiled
def _rows(plan: Plan, tape: Tape, tile: Array, i: int, t: int) -> tuple[int, int]:
    """Find the tape's rows from before and after a sequence's step."""
    now = tile[i, 1] + t if plan.saving else tile[i, 0]
    return now - plan.saving if t else len(tape.cells) - 1, now


@compiled
def _moment(plan: Plan, tape: Tape, before: int, now: int) -> Moment:
    memories, traces = tape.memories, tape.traces
    return Moment(plan.heads, tape.emitted[now], memories[before], memories[now], traces[before], traces[now])


@compiled
def _forward_tile(job: int, tiles: Array, plan: Plan, tape: Tape, matrices: tuple, arrays: tuple) -> None:
    inputs, biases, outputs, buses, operands, products = arrays
    tile, bus, operand, product = tiles[job], buses[job], operands[job], products[job]
    _, layers, units = tape.cells.shape
    gates, top = (0, units, 2 * units, 3 * units), plan.layers_at + (layers - 1) * units
    for t in range(tile[0, 2]):
        live = _live(tile, t)
        for i in range(live):
            copy(inputs[tile[i, 0], t], bus[i])
        for stage in range(layers + 1):
            start, size = _start(plan, stage, layers), matrices[stage].shape[1]
            for i in range(live):
                copy(bus[i, start : start + size], operand[i])
                copy(operand[i, :size], tape.operands[stage, _rows(plan, tape, tile, i, t)[1]])
            multiply(operand, matrices[stage], product)
            for i in range(live):
                before, now = _rows(plan, tape, tile, i, t)
                if stage == layers:
                    reads, output = bus[i, plan.reads_at : plan.layers_at], outputs[tile[i, 0], t]
                    activate(product[i], biases[stage], tape.emitted[now])
                    access(_moment(plan, tape, before, now), tape.mixing, reads)
                    copy(bus[i, top : top + plan.hidden], output)
                    copy(reads, output[plan.hidden :])
                    continue
                for u in range(0, units, LANES):
                    sums, bias = load_each(product, (i, u), gates), load_each(biases, (stage, u), gates)
                    h, c, kept = lstm.step((0, 0, 0, 0), sums, bias, zeros(), load(tape.cells, (before, stage, u)))
                    store(bus, (i, plan.layers_at + stage * units + u), h)
                    store(tape.cells, (now, stage, u), c)
                    for part in range(len(kept)):
                        store(tape.gates, (now, stage, part * units + u), kept[part])


@compiled
def _backward_tile(job: int, tiles: Array, plan: Plan, tape: Tape, matrices: tuple, arrays: tuple) -> None:
    d_outputs, d_inputs, d_products, d_buses, d_cells, d_memories, d_weights, d_mixing = arrays[:8]
    operands, products, spare_memories, spare_rows = arrays[8:]
    tile, d_bus, operand, product = tiles[job], d_buses[job], operands[job], products[job]
    _, layers, units = tape.cells.shape
    parts, top = (0, units, 2 * units, 3 * units, 4 * units), plan.layers_at + (layers - 1) * units
    for t in range(tile[0, 2] - 1, -1, -1):
        live = _live(tile, t)
        for stage in range(layers, -1, -1):
            start, size = _start(plan, stage, layers), matrices[stage].shape[1]
            for i in range(live):
                sequence, (before, now) = tile[i, 0], _rows(plan, tape, tile, i, t)
                if stage == layers:
                    d_reads, d_output = d_bus[i, plan.reads_at : plan.layers_at], d_outputs[sequence, t]
                    accumulate(d_output[: plan.hidden], d_bus[i, top:])
                    accumulate(d_output[plan.hidden :], d_reads)
                    access_backward(
                        _moment(plan, tape, before, now),
                        tape.mixing,
                        d_reads,
                        d_memories[sequence],
                        d_weights[sequence],
                        d_mixing[sequence],
                        operand[i, :size],
                        spare_memories[job],
                        spare_rows[job],
                    )
                    clear(d_reads)
                else:
                    for u in range(0, units, LANES):
                        at, kept = plan.layers_at + stage * units + u, load_each(tape.gates, (now, stage, u), parts)
                        d_h, d_c = load(d_bus, (i, at)), load(d_cells, (sequence, stage, u))
                        d_gates, _, d_h, d_c = lstm.step_back(d_h, d_c, kept, zeros())
                        store(d_bus, (i, at), d_h)
                        store(d_cells, (sequence, stage, u), d_c)
                        for gate in range(len(d_gates)):
                            store(operand, (i, gate * units + u), d_gates[gate])
                copy(operand[i, :size], d_products[stage, now])
            multiply(operand, matrices[stage], product)
            for i in range(live):
                accumulate(product[i, : matrices[stage].shape[0] * matrices[stage].shape[2]], d_bus[i, start:])
        for i in range(live):
            copy(d_bus[i, : plan.reads_at], d_inputs[tile[i, 0], t])
            clear(d_bus[i, : plan.reads_at])


def _cached(loop: Callable[..., None]) -> Callable[..., None]:
    """Compile a loop under a name that depends on all its source. Numba would notice a change to this file only."""
    files = [*sorted(Path(__file__).parent.glob("*.py")), *(Path(str(part.__file__)) for part in (heads, lstm, simd))]
    loop.__qualname__ += f"_{zlib.crc32(b''.join(map(Path.read_bytes, files))):x}"
    return numba.njit(parallel=True, cache=True)(loop)


@_cached
def forward(tiles: Array, plan: Plan, tape: Tape, matrices: tuple, arrays: tuple) -> None:
    """Fill in the outputs and the tape."""
    for job in numba.prange(len(tiles)):
        _forward_tile(numba.int64(job), tiles, plan, tape, matrices, arrays)


@_cached
def backward(tiles: Array, plan: Plan, tape: Tape, matrices: tuple, arrays: tuple) -> None:
    """Find the gradients of the inputs, of each stage's products, and of the state before the first step."""
    for job in numba.prange(len(tiles)):
        _backward_tile(numba.int64(job), tiles, plan, tape, matrices, arrays)
