"""The few products from which reading, writing and their gradients are made.

A memory lies transposed, as `[W, N]`, so that a SIMD vector holds neighbouring slots.
"""

import numpy as np

from qa_zoo.kernels.cpu.simd import LANES, load, reduce_sum, store, zeros
from qa_zoo.kernels.ntm_cpu.primitives import inner_function

Array = np.ndarray


@inner_function
def copy(source: Array, target: Array) -> None:
    """Copy a vector to the start of another."""
    for j in range(len(source)):
        target[j] = source[j]


@inner_function
def accumulate(source: Array, target: Array) -> None:
    """Add a vector to the start of another."""
    for j in range(len(source)):
        target[j] += source[j]


@inner_function
def clear(target: Array) -> None:
    """Set a vector to zero."""
    for j in range(len(target)):
        target[j] = 0


@inner_function
def sum_over_slots(memory: Array, weights: Array, out: Array) -> None:
    """Set `out[j]` to the sum of `memory[j, n] * weights[n]`."""
    for j in range(memory.shape[0]):
        sums = zeros()
        for n in range(0, memory.shape[1], LANES):
            sums = sums + load(memory, (j, n)) * load(weights, (n,))
        out[j] = reduce_sum(sums)


@inner_function
def add_sum_over_width(memory: Array, values: Array, out: Array) -> None:
    """Add the sum of `memory[j, n] * values[j]` to `out[n]`."""
    for n in range(0, memory.shape[1], LANES):
        sums = load(out, (n,))
        for j in range(memory.shape[0]):
            sums = sums + load(memory, (j, n)) * values[j]
        store(out, (n,), sums)


@inner_function
def add(memory: Array, values: Array, weights: Array) -> None:
    """Add `values[j] * weights[n]` to `memory[j, n]`."""
    for j in range(memory.shape[0]):
        value = values[j]
        for n in range(0, memory.shape[1], LANES):
            store(memory, (j, n), load(memory, (j, n)) + load(weights, (n,)) * value)


@inner_function
def erase(memory: Array, values: Array, weights: Array, out: Array) -> None:
    """Set `out[j, n]` to `memory[j, n] * (1 - values[j] * weights[n])`."""
    for j in range(memory.shape[0]):
        value = values[j]
        for n in range(0, memory.shape[1], LANES):
            store(out, (j, n), load(memory, (j, n)) * (1 - load(weights, (n,)) * value))


@inner_function
def blend(a: float, left: Array, b: float, right: Array, out: Array) -> None:
    """Set `out` to `a * left + b * right`."""
    for j in range(out.shape[0]):
        for n in range(0, out.shape[1], LANES):
            store(out, (j, n), a * load(left, (j, n)) + b * load(right, (j, n)))


@inner_function
def inner(left: Array, right: Array) -> float:
    """Sum the products of two memories' elements."""
    sums = zeros()
    for j in range(left.shape[0]):
        for n in range(0, left.shape[1], LANES):
            sums = sums + load(left, (j, n)) * load(right, (j, n))
    return reduce_sum(sums)
