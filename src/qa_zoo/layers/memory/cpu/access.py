"""One sequence's writing, mixing and reading at one step, and their gradients.

Heads are numbered as in `State.weights`: each memory's write heads, and then the read heads.
"""

from typing import NamedTuple

from qa_zoo.layers.memory.cpu.addressing import RAW, SIGMOID, TANH, WEIGHTS, address, address_backward
from qa_zoo.layers.memory.cpu.algebra import Array, add, blend, erase, inner, over_slots, over_width
from qa_zoo.layers.memory.cpu.lanes import compiled
from qa_zoo.layers.memory.heads import CLIP, SCALARS
from qa_zoo.layers.recurrence.cpu.simd import LANES, load, store


class Moment(NamedTuple):
    """What a step starts from and what it makes. The two may be the same arrays if no gradient is needed.

    Attributes:
        heads: How many there are of each kind.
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


@compiled
def _columns(now: Moment, head: int) -> tuple[int, int, int]:
    """Find where a head's key starts in `emitted`, and a write head's vectors to erase and to add."""
    width, writers = now.memories.shape[1], len(now.traces) - now.heads
    key = head * (width + SCALARS) + min(head, writers) * 2 * width
    return key, key + width + SCALARS, key + 2 * width + SCALARS


@compiled
def _write(now: Moment, which: int, out: Array) -> None:
    source = now.old_memories[which]
    for head in range(which * now.heads, (which + 1) * now.heads):
        erase(source, now.emitted[SIGMOID, _columns(now, head)[1] :], now.traces[head, WEIGHTS], out)
        source = out
    for head in range(which * now.heads, (which + 1) * now.heads):
        add(out, now.emitted[TANH, _columns(now, head)[2] :], now.traces[head, WEIGHTS])


@compiled
def access(now: Moment, mixing: Array, reads: Array) -> None:
    """Write, mix and read."""
    writers, width = len(now.traces) - now.heads, now.memories.shape[1]
    for head in range(len(now.traces)):
        if head == writers:
            for which in range(writers // now.heads):
                _write(now, which, now.memories[which])
            if len(now.memories) > 1:
                second = now.memories[1] if writers > now.heads else now.old_memories[1]
                blend(mixing[0], second, mixing[1], now.memories[0], now.memories[1])
        memory = now.old_memories[head // now.heads] if head < writers else now.memories[-1]
        address(memory, now.emitted, _columns(now, head)[0], now.old_traces[head, WEIGHTS], now.traces[head])
        if head >= writers:
            over_slots(memory, now.traces[head, WEIGHTS], reads[(head - writers) * width :])


@compiled
def _write_backward(now: Moment, which: int, d_memory: Array, d_weights: Array, d_emitted: Array, spare: Array) -> None:
    (width, slots), first, end = d_memory.shape, which * now.heads, (which + 1) * now.heads
    for head in range(first, end):
        _, erase_at, add_at = _columns(now, head)
        erased, added = now.emitted[SIGMOID, erase_at:], now.emitted[TANH, add_at:]
        others = now.old_memories[which]  # What is left once every other head has erased.
        for other in range(first, end):
            if other != head:
                erase(others, now.emitted[SIGMOID, _columns(now, other)[1] :], now.traces[other, WEIGHTS], spare)
                others = spare
        for j in range(width):
            for n in range(0, slots, LANES):
                store(spare, (j, n), 0 - load(others, (j, n)) * load(d_memory, (j, n)))
        over_width(spare, erased, d_weights[head])
        over_width(d_memory, added, d_weights[head])
        over_slots(spare, now.traces[head, WEIGHTS], d_emitted[erase_at:])
        over_slots(d_memory, now.traces[head, WEIGHTS], d_emitted[add_at:])
        for j in range(width):
            d_emitted[erase_at + j] *= erased[j] * (1 - erased[j])
            d_emitted[add_at + j] *= 1 - added[j] * added[j]
    for head in range(first, end):
        erase(d_memory, now.emitted[SIGMOID, _columns(now, head)[1] :], now.traces[head, WEIGHTS], d_memory)


@compiled
def _mix_backward(now: Moment, mixing: Array, d_memories: Array, d_mixing: Array, spare: Array) -> None:
    if len(d_mixing):
        second = now.old_memories[1]
        if len(now.traces) > 2 * now.heads:
            _write(now, len(now.memories) - 1, spare)
            second = spare
        d_mixing[0] += inner(d_memories[1], second)
        d_mixing[1] += inner(d_memories[1], now.memories[0])
    for j in range(spare.shape[0]):
        for n in range(0, spare.shape[1], LANES):
            d_second = load(d_memories, (1, j, n))
            store(d_memories, (0, j, n), load(d_memories, (0, j, n)) + mixing[1] * d_second)
            store(d_memories, (1, j, n), mixing[0] * d_second)


@compiled
def access_backward(
    now: Moment,
    mixing: Array,
    d_reads: Array,
    d_memories: Array,
    d_weights: Array,
    d_mixing: Array,
    d_emitted: Array,
    spare_memory: Array,
    spare_rows: Array,
) -> None:
    """Take `d_memories` and `d_weights` one step back, set `d_emitted`, and add to `d_mixing` unless it is empty."""
    writers, width = len(now.traces) - now.heads, now.memories.shape[1]
    for head in range(len(now.traces) - 1, -1, -1):
        if head >= writers:
            memory, d_memory, d_read = now.memories[-1], d_memories[-1], d_reads[(head - writers) * width :]
            over_width(memory, d_read, d_weights[head])
            add(d_memory, d_read, now.traces[head, WEIGHTS])
        else:
            memory, d_memory = now.old_memories[head // now.heads], d_memories[head // now.heads]
        at, previous, trace = _columns(now, head)[0], now.old_traces[head, WEIGHTS], now.traces[head]
        address_backward(memory, now.emitted, at, previous, trace, d_memory, d_emitted, d_weights[head], spare_rows)
        if head == writers:
            if len(now.memories) > 1:
                _mix_backward(now, mixing, d_memories, d_mixing, spare_memory)
            for which in range(writers // now.heads):
                _write_backward(now, which, d_memories[which], d_weights, d_emitted, spare_memory)
    used = _columns(now, len(now.traces))[0]
    for u in range(len(d_emitted)):
        if u >= used or abs(now.emitted[RAW, u]) > CLIP:
            d_emitted[u] = 0
