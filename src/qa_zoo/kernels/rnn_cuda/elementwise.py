# ruff: noqa: N803
"""Helpers for the kernels, mostly on tuples that hold a value for each gate or for each saved activation.

These functions, like the cells' equations, are elementwise, so they serve a vector in Gluon and a tile in Triton
alike. Their loops unroll as they are compiled. Triton has `+` for tuples, but no unpacking with a star.
"""

import triton
import triton.language as tl


@triton.jit
def load(first: tl.tensor, mask: tl.tensor, COUNT: tl.constexpr, STRIDE: tl.constexpr) -> tl.tuple:
    """Read `COUNT` values that lie `STRIDE` apart, or zeros where not `mask`."""
    values = ()  # type: tuple
    for part in tl.static_range(COUNT):
        values += (tl.load(first + part * STRIDE, mask, 0.0),)
    return values


@triton.jit
def store(first: tl.tensor, values: tl.tuple, mask: tl.tensor, STRIDE: tl.constexpr) -> None:
    """Write `values`, `STRIDE` apart."""
    for part in tl.static_range(len(values)):
        tl.store(first + part * STRIDE, values[part], mask)


@triton.jit
def clear(first: tl.tensor, mask: tl.tensor, COUNT: tl.constexpr, STRIDE: tl.constexpr) -> None:
    """Write `COUNT` zeros, `STRIDE` apart."""
    for part in tl.static_range(COUNT):
        tl.store(first + part * STRIDE, 0.0, mask)


@triton.jit
def to_float32(values: tl.tuple) -> tl.tuple:
    """Convert each value to float32."""
    return [value.to(tl.float32) for value in values]


@triton.jit
def tanh(x: tl.tensor) -> tl.tensor:
    """Apply the hyperbolic tangent, which Triton's own language lacks."""
    return 2.0 * tl.sigmoid(2.0 * x) - 1.0
