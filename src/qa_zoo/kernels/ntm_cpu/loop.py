"""The machine's loop over time, forward and backward. A thread takes one tile of sequences from end to end.

A step has *stages*, each one matrix product: the controller's layers, and then the heads' linear maps. Their inputs lie
side by side in one vector for each sequence, the *bus*: the step's input, the read vectors, and each layer's output. A
stage multiplies one slice of it, so nothing is concatenated.
"""

from typing import Any, NamedTuple

import numba

from qa_zoo.kernels.cpu.launch import Kernel
from qa_zoo.kernels.cpu.simd import LANES, load, load_each, matmul, store, zeros
from qa_zoo.kernels.ntm_cpu.access import Step, access, access_backward
from qa_zoo.kernels.ntm_cpu.addressing import activate
from qa_zoo.kernels.ntm_cpu.algebra import Array, accumulate, clear, copy
from qa_zoo.kernels.ntm_cpu.primitives import inner_function
from qa_zoo.kernels.rnn_cpu import lstm


class Layout(NamedTuple):
    """Sizes, and offsets into the bus.

    Attributes:
        heads: The number of read heads, and of write heads for each memory.
        hidden: Units in a layer.
        reads_at: Where the reads start, which is the size of the input.
        layers_at: Where the first layer's output starts. Each takes a whole number of SIMD vectors.
        skip: 1 if every layer reads the bus from its start.
        needs_grad: 1 if the tape has a row for each step, or 0 if each sequence keeps overwriting one.
    """

    heads: int
    hidden: int
    reads_at: int
    layers_at: int
    skip: int
    needs_grad: int


class Tape(NamedTuple):
    """What the backward pass needs, by row. The last row is the state before the first step.

    Attributes:
        mixing: The mixing weights a and b.
        operands: `[stages, rows, ·]`: each stage's slice of the bus.
        cells: `[rows, layers, ·]`.
        gates: `[rows, layers, ·]`: the activations that `lstm.step` saves.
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


@inner_function
def _count_active(tile: Array, t: int) -> int:
    count = 0
    while count < len(tile) and tile[count, 2] > t:
        count += 1
    return count


@inner_function
def _start(layout: Layout, stage: int, layers: int) -> int:
    """Find where a stage's slice of the bus starts."""
    return 0 if stage == 0 or (layout.skip and stage < layers) else layout.layers_at


@inner_function
def _rows(layout: Layout, tape: Tape, tile: Array, i: int, t: int) -> tuple[int, int]:
    """Find the tape's rows from before and after a sequence's step."""
    now = tile[i, 1] + t if layout.needs_grad else tile[i, 0]
    return now - layout.needs_grad if t else len(tape.cells) - 1, now


@inner_function
def _step(layout: Layout, tape: Tape, before: int, now: int) -> Step:
    memories, traces = tape.memories, tape.traces
    return Step(layout.heads, tape.emitted[now], memories[before], memories[now], traces[before], traces[now])


@inner_function
def _forward_tile(job: int, tiles: Array, layout: Layout, tape: Tape, matrices: tuple, arrays: tuple) -> None:
    inputs, biases, outputs, buses, operands, products = arrays
    tile, bus, operand, product = tiles[job], buses[job], operands[job], products[job]
    _, layers, units = tape.cells.shape
    gates, top = (0, units, 2 * units, 3 * units), layout.layers_at + (layers - 1) * units
    for t in range(tile[0, 2]):
        active = _count_active(tile, t)
        for i in range(active):
            copy(inputs[tile[i, 0], t], bus[i])
        for stage in range(layers + 1):
            start, size = _start(layout, stage, layers), matrices[stage].shape[1]
            for i in range(active):
                copy(bus[i, start : start + size], operand[i])
                copy(operand[i, :size], tape.operands[stage, _rows(layout, tape, tile, i, t)[1]])
            matmul(operand, matrices[stage], product)
            for i in range(active):
                before, now = _rows(layout, tape, tile, i, t)
                if stage == layers:
                    reads, output = bus[i, layout.reads_at : layout.layers_at], outputs[tile[i, 0], t]
                    activate(product[i], biases[stage], tape.emitted[now])
                    access(_step(layout, tape, before, now), tape.mixing, reads)
                    copy(bus[i, top : top + layout.hidden], output)
                    copy(reads, output[layout.hidden :])
                    continue
                for u in range(0, units, LANES):
                    sums, bias = load_each(product, (i, u), gates), load_each(biases, (stage, u), gates)
                    h, c, activations = lstm.step(
                        (0, 0, 0, 0), sums, bias, zeros(), load(tape.cells, (before, stage, u))
                    )
                    store(bus, (i, layout.layers_at + stage * units + u), h)
                    store(tape.cells, (now, stage, u), c)
                    for part in range(len(activations)):
                        store(tape.gates, (now, stage, part * units + u), activations[part])


@inner_function
def _backward_tile(job: int, tiles: Array, layout: Layout, tape: Tape, matrices: tuple, arrays: tuple) -> None:
    d_outputs, d_inputs, d_products, d_buses, d_cells, d_memories, d_weights, d_mixing = arrays[:8]
    operands, products, scratch_memories, scratch_rows = arrays[8:]
    tile, d_bus, operand, product = tiles[job], d_buses[job], operands[job], products[job]
    _, layers, units = tape.cells.shape
    parts, top = (0, units, 2 * units, 3 * units, 4 * units), layout.layers_at + (layers - 1) * units
    for t in range(tile[0, 2] - 1, -1, -1):
        active = _count_active(tile, t)
        for stage in range(layers, -1, -1):
            start, size = _start(layout, stage, layers), matrices[stage].shape[1]
            for i in range(active):
                sequence, (before, now) = tile[i, 0], _rows(layout, tape, tile, i, t)
                if stage == layers:
                    d_reads, d_output = d_bus[i, layout.reads_at : layout.layers_at], d_outputs[sequence, t]
                    accumulate(d_output[: layout.hidden], d_bus[i, top:])
                    accumulate(d_output[layout.hidden :], d_reads)
                    access_backward(
                        _step(layout, tape, before, now),
                        tape.mixing,
                        d_reads,
                        d_memories[sequence],
                        d_weights[sequence],
                        d_mixing[sequence],
                        operand[i, :size],
                        scratch_memories[job],
                        scratch_rows[job],
                    )
                    clear(d_reads)
                else:
                    for u in range(0, units, LANES):
                        at, activations = (
                            layout.layers_at + stage * units + u,
                            load_each(tape.gates, (now, stage, u), parts),
                        )
                        d_h, d_c = load(d_bus, (i, at)), load(d_cells, (sequence, stage, u))
                        d_gates, _, d_h, d_c = lstm.step_backward(d_h, d_c, activations, zeros())
                        store(d_bus, (i, at), d_h)
                        store(d_cells, (sequence, stage, u), d_c)
                        for gate in range(len(d_gates)):
                            store(operand, (i, gate * units + u), d_gates[gate])
                copy(operand[i, :size], d_products[stage, now])
            matmul(operand, matrices[stage], product)
            for i in range(active):
                accumulate(product[i, : matrices[stage].shape[0] * matrices[stage].shape[2]], d_bus[i, start:])
        for i in range(active):
            copy(d_bus[i, : layout.reads_at], d_inputs[tile[i, 0], t])
            clear(d_bus[i, : layout.reads_at])


@Kernel
def forward(tiles: Array, layout: Layout, tape: Tape, matrices: tuple, arrays: tuple) -> None:
    """Fill in the outputs and the tape."""
    for job in numba.prange(len(tiles)):
        _forward_tile(numba.int64(job), tiles, layout, tape, matrices, arrays)


@Kernel
def backward(tiles: Array, layout: Layout, tape: Tape, matrices: tuple, arrays: tuple) -> None:
    """Find the gradients of the inputs, of each stage's products, and of the state before the first step."""
    for job in numba.prange(len(tiles)):
        _backward_tile(numba.int64(job), tiles, layout, tape, matrices, arrays)
