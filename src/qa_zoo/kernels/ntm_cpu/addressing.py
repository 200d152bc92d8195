"""Content and location addressing for one head of one sequence, and its gradient.

`emitted` holds what the controller gave all the heads, under each activation; a head's part starts at column `at`.
`trace` holds each stage of one head's weights. Its rows are padded for the wrap-around of the circular shift.
"""

import math

import numpy as np

from qa_zoo.kernels.cpu.simd import LANES, clamp_max, clamp_min, exp, load, reduce_max, reduce_sum, sqrt, store, zeros
from qa_zoo.kernels.ntm_cpu.algebra import Array, sum_over_slots
from qa_zoo.kernels.ntm_cpu.constants import CLIP, LOG_EPSILON, NORM_EPSILON
from qa_zoo.kernels.ntm_cpu.primitives import inner_function, log

RAW, EXP, TANH, SIGMOID, SOFTPLUS = ACTIVATIONS = range(5)
INVERSE_NORM, COSINE, CONTENT, GATED, SHIFTED, LOG, WEIGHTS = STAGES = range(7)


@inner_function
def activate(product: Array, bias: Array, emitted: Array) -> None:
    """Apply every activation to every number, which in SIMD is quicker than picking."""
    for u in range(0, emitted.shape[1], LANES):
        raw = load(product, (u,)) + load(bias, (u,))
        e = exp(clamp_min(clamp_max(raw, CLIP), -CLIP))
        store(emitted, (RAW, u), raw)
        store(emitted, (EXP, u), e)
        store(emitted, (TANH, u), 1 - 2 / (1 + e * e))
        store(emitted, (SIGMOID, u), e / (1 + e))
        store(emitted, (SOFTPLUS, u), log(1 + e))


@inner_function
def _head_parameters(emitted: Array, at: int, width: int) -> tuple:
    """Give a head's key, the inverse of its norm, its strength, gate, three shifts and sharpness."""
    key, square, s = emitted[TANH, at : at + width], np.float32(NORM_EPSILON), at + width
    for j in range(width):
        square += key[j] * key[j]
    left, stay, right = emitted[EXP, s + 2], emitted[EXP, s + 3], emitted[EXP, s + 4]
    shift_sum = left + stay + right
    strength, gate, sharpness = emitted[SOFTPLUS, s], emitted[SIGMOID, s + 1], 1 + emitted[SOFTPLUS, s + 5]
    return key, 1 / math.sqrt(square), strength, gate, left / shift_sum, stay / shift_sum, right / shift_sum, sharpness


@inner_function
def _shift(ring: Array, slots: int, left: float, stay: float, right: float, out: Array) -> None:
    """Convolve `ring[1 : slots + 1]` circularly."""
    ring[0], ring[slots + 1] = ring[slots], ring[1]
    for n in range(0, slots, LANES):
        store(out, (n,), left * load(ring, (n + 2,)) + stay * load(ring, (n + 1,)) + right * load(ring, (n,)))


@inner_function
def address(memory: Array, emitted: Array, at: int, previous: Array, trace: Array) -> None:
    """Compute the head's weights, keeping every intermediate result in `trace`."""
    width, slots = memory.shape
    key, key_scale, strength, gate, left, stay, right, sharpness = _head_parameters(emitted, at, width)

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
    inverse_sum = 1 / reduce_sum(sums)
    for n in range(0, slots, LANES):
        content = load(trace, (CONTENT, n)) * inverse_sum
        store(trace, (CONTENT, n), content)
        store(trace, (GATED, n + 1), gate * content + (1 - gate) * load(previous, (n,)))
    _shift(trace[GATED], slots, left, stay, right, trace[SHIFTED])

    peaks = zeros() + math.log(LOG_EPSILON)
    for n in range(0, slots, LANES):
        logs = log(load(trace, (SHIFTED, n)) + LOG_EPSILON)
        store(trace, (LOG, n), logs)
        peaks = clamp_min(logs, peaks)
    peak, sums = reduce_max(peaks), zeros()
    for n in range(0, slots, LANES):
        weights = exp(sharpness * (load(trace, (LOG, n)) - peak))
        store(trace, (WEIGHTS, n), weights)
        sums = sums + weights
    inverse_sum = 1 / reduce_sum(sums)
    for n in range(0, slots, LANES):
        store(trace, (WEIGHTS, n), load(trace, (WEIGHTS, n)) * inverse_sum)


@inner_function
def _softmax_backward(probabilities: Array, gradient: Array, inputs: Array) -> float:
    """Backpropagate `gradient` in place to the argument of `softmax(factor * inputs)`; return the factor's."""
    sums = zeros()
    for n in range(0, len(gradient), LANES):
        sums = sums + load(probabilities, (n,)) * load(gradient, (n,))
    mean, sums = reduce_sum(sums), zeros()
    for n in range(0, len(gradient), LANES):
        d_logits = load(probabilities, (n,)) * (load(gradient, (n,)) - mean)
        store(gradient, (n,), d_logits)
        sums = sums + d_logits * load(inputs, (n,))
    return reduce_sum(sums)


@inner_function
def address_backward(
    memory: Array,
    emitted: Array,
    at: int,
    previous: Array,
    trace: Array,
    d_memory: Array,
    d_emitted: Array,
    d_weights: Array,
    scratch: Array,
) -> None:
    """Add to `d_memory`, set the head's part of `d_emitted`, and turn `d_weights` into the previous weights'."""
    width, slots = memory.shape
    key, key_scale, strength, gate, left, stay, right, sharpness = _head_parameters(emitted, at, width)
    ring, d_content, s = scratch[0], scratch[1, :slots], at + width

    d_emitted[s + 5] = _softmax_backward(trace[WEIGHTS], d_weights, trace[LOG]) * emitted[SIGMOID, s + 5]
    lefts, stays, rights = zeros(), zeros(), zeros()
    for n in range(0, slots, LANES):
        d_shifted = sharpness * load(d_weights, (n,)) / (load(trace, (SHIFTED, n)) + LOG_EPSILON)
        store(ring, (n + 1,), d_shifted)
        lefts = lefts + d_shifted * load(trace, (GATED, n + 2))
        stays = stays + d_shifted * load(trace, (GATED, n + 1))
        rights = rights + d_shifted * load(trace, (GATED, n))
    d_left, d_stay, d_right = reduce_sum(lefts), reduce_sum(stays), reduce_sum(rights)
    mean = left * d_left + stay * d_stay + right * d_right
    d_emitted[s + 2] = left * (d_left - mean)
    d_emitted[s + 3] = stay * (d_stay - mean)
    d_emitted[s + 4] = right * (d_right - mean)
    _shift(ring, slots, right, stay, left, d_weights)

    sums = zeros()
    for n in range(0, slots, LANES):
        d_gated = load(d_weights, (n,))
        sums = sums + d_gated * (load(trace, (CONTENT, n)) - load(previous, (n,)))
        store(d_content, (n,), gate * d_gated)
        store(d_weights, (n,), (1 - gate) * d_gated)
    d_emitted[s + 1] = reduce_sum(sums) * gate * (1 - gate)
    d_strength = _softmax_backward(trace[CONTENT], d_content, trace[COSINE])
    d_emitted[s] = d_strength * emitted[SIGMOID, s]

    for n in range(0, slots, LANES):
        scale = load(trace, (INVERSE_NORM, n))
        d_scaled = strength * load(d_content, (n,)) * scale
        d_product, d_norm = d_scaled * key_scale, d_scaled * load(trace, (COSINE, n)) * scale
        store(ring, (n,), d_product)
        for j in range(width):
            store(d_memory, (j, n), load(d_memory, (j, n)) + d_product * key[j] - d_norm * load(memory, (j, n)))
    d_key = d_emitted[at:s]
    sum_over_slots(memory, ring, d_key)
    for j in range(width):
        d_key[j] = (d_key[j] - strength * d_strength * key_scale * key_scale * key[j]) * (1 - key[j] * key[j])
