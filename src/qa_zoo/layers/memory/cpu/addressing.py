"""`heads.address` for one head of one sequence, and its gradient.

`emitted` holds what the controller gave all the heads, under each activation; a head's part starts at column `at`.
`trace` holds each stage of one head's weights. Its rows have room to spare, for the ends that wrap around in a shift.
"""

import math

import numpy as np

from qa_zoo.layers.memory.cpu.algebra import Array, over_slots
from qa_zoo.layers.memory.cpu.lanes import compiled, log
from qa_zoo.layers.memory.heads import CLIP, LOG_EPSILON, NORM_EPSILON
from qa_zoo.layers.recurrence.cpu.simd import LANES, at_least, at_most, exp, largest, load, sqrt, store, total, zeros

RAW, EXP, TANH, SIGMOID, SOFTPLUS = ACTIVATIONS = range(5)
INVERSE_NORM, COSINE, CONTENT, GATED, SHIFTED, LOG, WEIGHTS = STAGES = range(7)


@compiled
def activate(product: Array, bias: Array, emitted: Array) -> None:
    """Apply every activation to every number, which in SIMD is quicker than picking."""
    for u in range(0, emitted.shape[1], LANES):
        raw = load(product, (u,)) + load(bias, (u,))
        e = exp(at_least(at_most(raw, CLIP), -CLIP))
        store(emitted, (RAW, u), raw)
        store(emitted, (EXP, u), e)
        store(emitted, (TANH, u), 1 - 2 / (1 + e * e))
        store(emitted, (SIGMOID, u), e / (1 + e))
        store(emitted, (SOFTPLUS, u), log(1 + e))


@compiled
def _settings(emitted: Array, at: int, width: int) -> tuple:
    """Give a head's key, the inverse of its norm, its strength, gate, three shifts and sharpness."""
    key, square, s = emitted[TANH, at : at + width], np.float32(NORM_EPSILON), at + width
    for j in range(width):
        square += key[j] * key[j]
    back, stay, forth = emitted[EXP, s + 2], emitted[EXP, s + 3], emitted[EXP, s + 4]
    whole = back + stay + forth
    strength, gate, sharpness = emitted[SOFTPLUS, s], emitted[SIGMOID, s + 1], 1 + emitted[SOFTPLUS, s + 5]
    return key, 1 / math.sqrt(square), strength, gate, back / whole, stay / whole, forth / whole, sharpness


@compiled
def _shift(ring: Array, slots: int, back: float, stay: float, forth: float, out: Array) -> None:
    """Convolve `ring[1 : slots + 1]`, whose two ends meet."""
    ring[0], ring[slots + 1] = ring[slots], ring[1]
    for n in range(0, slots, LANES):
        store(out, (n,), back * load(ring, (n + 2,)) + stay * load(ring, (n + 1,)) + forth * load(ring, (n,)))


@compiled
def address(memory: Array, emitted: Array, at: int, previous: Array, trace: Array) -> None:
    """Fill in `trace`."""
    width, slots = memory.shape
    key, key_scale, strength, gate, back, stay, forth, sharpness = _settings(emitted, at, width)

    sums = zeros()
    for n in range(0, slots, LANES):
        product, square = zeros(), zeros() + NORM_EPSILON
        for j in range(width):
            row = load(memory, (j, n))
            product, square = product + row * key[j], square + row * row
        scale = 1 / sqrt(square)
        cosine = product * scale * key_scale
        content = exp(strength * cosine)  # The strength is clipped, so this cannot overflow.
        store(trace, (INVERSE_NORM, n), scale)
        store(trace, (COSINE, n), cosine)
        store(trace, (CONTENT, n), content)
        sums = sums + content
    share = 1 / total(sums)
    for n in range(0, slots, LANES):
        content = load(trace, (CONTENT, n)) * share
        store(trace, (CONTENT, n), content)
        store(trace, (GATED, n + 1), gate * content + (1 - gate) * load(previous, (n,)))
    _shift(trace[GATED], slots, back, stay, forth, trace[SHIFTED])

    peaks = zeros() + math.log(LOG_EPSILON)
    for n in range(0, slots, LANES):
        logs = log(load(trace, (SHIFTED, n)) + LOG_EPSILON)
        store(trace, (LOG, n), logs)
        peaks = at_least(logs, peaks)
    peak, sums = largest(peaks), zeros()
    for n in range(0, slots, LANES):
        weights = exp(sharpness * (load(trace, (LOG, n)) - peak))
        store(trace, (WEIGHTS, n), weights)
        sums = sums + weights
    share = 1 / total(sums)
    for n in range(0, slots, LANES):
        store(trace, (WEIGHTS, n), load(trace, (WEIGHTS, n)) * share)


@compiled
def _through_softmax(probabilities: Array, gradient: Array, inputs: Array) -> float:
    """Take `gradient` back, in place, through `softmax(factor * inputs)` to its argument; give the factor's."""
    sums = zeros()
    for n in range(0, len(gradient), LANES):
        sums = sums + load(probabilities, (n,)) * load(gradient, (n,))
    mean, sums = total(sums), zeros()
    for n in range(0, len(gradient), LANES):
        d_logits = load(probabilities, (n,)) * (load(gradient, (n,)) - mean)
        store(gradient, (n,), d_logits)
        sums = sums + d_logits * load(inputs, (n,))
    return total(sums)


@compiled
def address_backward(
    memory: Array,
    emitted: Array,
    at: int,
    previous: Array,
    trace: Array,
    d_memory: Array,
    d_emitted: Array,
    d_weights: Array,
    spare: Array,
) -> None:
    """Add to `d_memory`, set the head's part of `d_emitted`, and turn `d_weights` into the previous weights'."""
    width, slots = memory.shape
    key, key_scale, strength, gate, back, stay, forth, sharpness = _settings(emitted, at, width)
    ring, d_content, s = spare[0], spare[1, :slots], at + width

    d_emitted[s + 5] = _through_softmax(trace[WEIGHTS], d_weights, trace[LOG]) * emitted[SIGMOID, s + 5]
    backs, stays, forths = zeros(), zeros(), zeros()
    for n in range(0, slots, LANES):
        d_shifted = sharpness * load(d_weights, (n,)) / (load(trace, (SHIFTED, n)) + LOG_EPSILON)
        store(ring, (n + 1,), d_shifted)
        backs = backs + d_shifted * load(trace, (GATED, n + 2))
        stays = stays + d_shifted * load(trace, (GATED, n + 1))
        forths = forths + d_shifted * load(trace, (GATED, n))
    d_back, d_stay, d_forth = total(backs), total(stays), total(forths)
    mean = back * d_back + stay * d_stay + forth * d_forth
    d_emitted[s + 2] = back * (d_back - mean)
    d_emitted[s + 3] = stay * (d_stay - mean)
    d_emitted[s + 4] = forth * (d_forth - mean)
    _shift(ring, slots, forth, stay, back, d_weights)

    sums = zeros()
    for n in range(0, slots, LANES):
        d_gated = load(d_weights, (n,))
        sums = sums + d_gated * (load(trace, (CONTENT, n)) - load(previous, (n,)))
        store(d_content, (n,), gate * d_gated)
        store(d_weights, (n,), (1 - gate) * d_gated)
    d_emitted[s + 1] = total(sums) * gate * (1 - gate)
    d_strength = _through_softmax(trace[CONTENT], d_content, trace[COSINE])
    d_emitted[s] = d_strength * emitted[SIGMOID, s]

    for n in range(0, slots, LANES):
        scale = load(trace, (INVERSE_NORM, n))
        d_scaled = strength * load(d_content, (n,)) * scale
        d_product, d_norm = d_scaled * key_scale, d_scaled * load(trace, (COSINE, n)) * scale
        store(ring, (n,), d_product)
        for j in range(width):
            store(d_memory, (j, n), load(d_memory, (j, n)) + d_product * key[j] - d_norm * load(memory, (j, n)))
    d_key = d_emitted[at:s]
    over_slots(memory, ring, d_key)
    for j in range(width):
        d_key[j] = (d_key[j] - strength * d_strength * key_scale * key_scale * key[j]) * (1 - key[j] * key[j])
