# ruff: noqa: N803
"""The GRU cell on the GPU: its equations, and what it keeps for the backward pass.

These functions are elementwise, so they serve a vector in Gluon and a tile in Triton alike.
States and sums are float32 whatever the storage type.

A token's place is `at = 2 * row + direction` in buffers of shape [N, 2, ...], and
`apart = direction * N + row` in those of shape [2, N, ...]. Gates come in the order r, z, n.
"""

import triton
import triton.language as tl


@triton.jit
def load_gates(first: tl.tensor, live: tl.tensor, STRIDE: tl.constexpr) -> tl.tuple:
    """Read a value for each gate, or zeros where not `live`."""
    return tl.load(first, live, 0.0), tl.load(first + STRIDE, live, 0.0), tl.load(first + 2 * STRIDE, live, 0.0)


@triton.jit
def store_gates(first: tl.tensor, gates: tl.tuple, live: tl.tensor, STRIDE: tl.constexpr) -> None:
    """Write a value for each gate."""
    tl.store(first, gates[0], live)
    tl.store(first + STRIDE, gates[1], live)
    tl.store(first + 2 * STRIDE, gates[2], live)


@triton.jit
def step(inputs: tl.tuple, products: tl.tuple, bias: tl.tuple, h: tl.tensor) -> tl.tuple:
    """Return the state after `h`, whose `products` with the recurrent weights are given, and what to `save`."""
    r = tl.sigmoid(inputs[0].to(tl.float32) + bias[0] + products[0])
    z = tl.sigmoid(inputs[1].to(tl.float32) + bias[1] + products[1])
    recalled = products[2] + bias[2]
    n = 2.0 * tl.sigmoid(2.0 * (inputs[2].to(tl.float32) + r * recalled)) - 1.0  # tanh
    return n + z * (h - n), (r, z, n, recalled, h)


@triton.jit
def save(previous: tl.tensor, saved: tl.tensor, kept: tl.tuple, live: tl.tensor, H: tl.constexpr) -> None:
    """Keep a step's values, given its places in `previous` and `saved`."""
    r, z, n, recalled, h = kept
    store_gates(saved, (r, z, n), live, H)
    tl.store(saved + 3 * H, recalled, live)
    tl.store(previous, h, live)


@triton.jit
def restore(previous: tl.tensor, saved: tl.tensor, live: tl.tensor, H: tl.constexpr) -> tl.tuple:
    """Read back what `save` wrote."""
    r, z, n = load_gates(saved, live, H)
    return r, z, n, tl.load(saved + 3 * H, live, 0.0), tl.load(previous, live, 0.0)


@triton.jit
def step_back(d_h: tl.tensor, kept: tl.tuple) -> tl.tuple:
    """Return the gradients of the gates' input terms, of their recurrent terms, and of the state that z let by."""
    r, z, n = kept[0].to(tl.float32), kept[1].to(tl.float32), kept[2].to(tl.float32)
    recalled, h = kept[3].to(tl.float32), kept[4].to(tl.float32)
    d_n = d_h * (1 - z) * (1 - n * n)
    d_z = d_h * (h - n) * z * (1 - z)
    d_r = d_n * recalled * r * (1 - r)
    return (d_r, d_z, d_n), (d_r, d_z, d_n * r), d_h * z
