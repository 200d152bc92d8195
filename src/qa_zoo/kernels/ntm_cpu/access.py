"""One sequence's writing, mixing and reading at one step, and their gradients.

Heads are numbered in this order: each memory's write heads, and then the read heads.
"""

from typing import NamedTuple

from qa_zoo.kernels.cpu.simd import LANES, load, store
from qa_zoo.kernels.ntm_cpu.addressing import RAW, SIGMOID, TANH, WEIGHTS, address, address_backward
from qa_zoo.kernels.ntm_cpu.algebra import Array, add, add_sum_over_width, blend, erase, inner, sum_over_slots
from qa_zoo.kernels.ntm_cpu.constants import CLIP, SCALARS
from qa_zoo.kernels.ntm_cpu.primitives import inner_function


class Step(NamedTuple):
    """The state before and after one step. The two may be the same arrays if no gradient is needed.

    Attributes:
        heads: The number of read heads, and of write heads for each memory.
        emitted: As `addressing` lays it out.
        old_memories: `[memories, W, N]`.
        memories: Likewise.
        old_traces: One for each head.
        traces: Likewise.
    """

    heads: int
    emitted: Array
    old_memories: Array
    memories: Array
    old_traces: Array
    traces: Array


@inner_function
def _columns(step: Step, head: int) -> tuple[int, int, int]:
    """Find where a head's key starts in `emitted`, and a write head's vectors to erase and to add."""
    width, writers = step.memories.shape[1], len(step.traces) - step.heads
    key = head * (width + SCALARS) + min(head, writers) * 2 * width
    return key, key + width + SCALARS, key + 2 * width + SCALARS


@inner_function
def _write(step: Step, memory_index: int, out: Array) -> None:
    source = step.old_memories[memory_index]
    for head in range(memory_index * step.heads, (memory_index + 1) * step.heads):
        erase(source, step.emitted[SIGMOID, _columns(step, head)[1] :], step.traces[head, WEIGHTS], out)
        source = out
    for head in range(memory_index * step.heads, (memory_index + 1) * step.heads):
        add(out, step.emitted[TANH, _columns(step, head)[2] :], step.traces[head, WEIGHTS])


@inner_function
def access(step: Step, mixing: Array, reads: Array) -> None:
    """Write, mix and read."""
    writers, width = len(step.traces) - step.heads, step.memories.shape[1]
    for head in range(len(step.traces)):
        if head == writers:
            for memory_index in range(writers // step.heads):
                _write(step, memory_index, step.memories[memory_index])
            if len(step.memories) > 1:
                second = step.memories[1] if writers > step.heads else step.old_memories[1]
                blend(mixing[0], second, mixing[1], step.memories[0], step.memories[1])
        memory = step.old_memories[head // step.heads] if head < writers else step.memories[-1]
        address(memory, step.emitted, _columns(step, head)[0], step.old_traces[head, WEIGHTS], step.traces[head])
        if head >= writers:
            sum_over_slots(memory, step.traces[head, WEIGHTS], reads[(head - writers) * width :])


@inner_function
def _write_backward(
    step: Step, memory_index: int, d_memory: Array, d_weights: Array, d_emitted: Array, scratch: Array
) -> None:
    (width, slots), first, end = d_memory.shape, memory_index * step.heads, (memory_index + 1) * step.heads
    for head in range(first, end):
        _, erase_at, add_at = _columns(step, head)
        erased, added = step.emitted[SIGMOID, erase_at:], step.emitted[TANH, add_at:]
        remaining = step.old_memories[memory_index]  # What is left once every other head has erased.
        for other in range(first, end):
            if other != head:
                erase(
                    remaining, step.emitted[SIGMOID, _columns(step, other)[1] :], step.traces[other, WEIGHTS], scratch
                )
                remaining = scratch
        for j in range(width):
            for n in range(0, slots, LANES):
                store(scratch, (j, n), 0 - load(remaining, (j, n)) * load(d_memory, (j, n)))
        add_sum_over_width(scratch, erased, d_weights[head])
        add_sum_over_width(d_memory, added, d_weights[head])
        sum_over_slots(scratch, step.traces[head, WEIGHTS], d_emitted[erase_at:])
        sum_over_slots(d_memory, step.traces[head, WEIGHTS], d_emitted[add_at:])
        for j in range(width):
            d_emitted[erase_at + j] *= erased[j] * (1 - erased[j])
            d_emitted[add_at + j] *= 1 - added[j] * added[j]
    for head in range(first, end):
        erase(d_memory, step.emitted[SIGMOID, _columns(step, head)[1] :], step.traces[head, WEIGHTS], d_memory)


@inner_function
def _mix_backward(step: Step, mixing: Array, d_memories: Array, d_mixing: Array, scratch: Array) -> None:
    if len(d_mixing):
        second = step.old_memories[1]
        if len(step.traces) > 2 * step.heads:
            _write(step, len(step.memories) - 1, scratch)
            second = scratch
        d_mixing[0] += inner(d_memories[1], second)
        d_mixing[1] += inner(d_memories[1], step.memories[0])
    for j in range(scratch.shape[0]):
        for n in range(0, scratch.shape[1], LANES):
            d_second = load(d_memories, (1, j, n))
            store(d_memories, (0, j, n), load(d_memories, (0, j, n)) + mixing[1] * d_second)
            store(d_memories, (1, j, n), mixing[0] * d_second)


@inner_function
def access_backward(
    step: Step,
    mixing: Array,
    d_reads: Array,
    d_memories: Array,
    d_weights: Array,
    d_mixing: Array,
    d_emitted: Array,
    scratch_memory: Array,
    scratch_rows: Array,
) -> None:
    """Backpropagate `d_memories` and `d_weights` in place, set `d_emitted`, and add to any `d_mixing`."""
    writers, width = len(step.traces) - step.heads, step.memories.shape[1]
    for head in range(len(step.traces) - 1, -1, -1):
        if head >= writers:
            memory, d_memory, d_read = step.memories[-1], d_memories[-1], d_reads[(head - writers) * width :]
            add_sum_over_width(memory, d_read, d_weights[head])
            add(d_memory, d_read, step.traces[head, WEIGHTS])
        else:
            memory, d_memory = step.old_memories[head // step.heads], d_memories[head // step.heads]
        at, previous, trace = _columns(step, head)[0], step.old_traces[head, WEIGHTS], step.traces[head]
        address_backward(memory, step.emitted, at, previous, trace, d_memory, d_emitted, d_weights[head], scratch_rows)
        if head == writers:
            if len(step.memories) > 1:
                _mix_backward(step, mixing, d_memories, d_mixing, scratch_memory)
            for memory_index in range(writers // step.heads):
                _write_backward(step, memory_index, d_memories[memory_index], d_weights, d_emitted, scratch_memory)
    used = _columns(step, len(step.traces))[0]
    for u in range(len(d_emitted)):
        if u >= used or abs(step.emitted[RAW, u]) > CLIP:
            d_emitted[u] = 0
