"""The GRU's equations on the CPU, for a vector of units. `cell` explains the arguments."""

from numba.extending import register_jitable

from qa_zoo.layers.recurrence.cpu.simd import Vector, Vectors, sigmoid, tanh


@register_jitable(forceinline=True)
def step(inputs: Vectors, products: Vectors, bias: Vectors, h: Vector, c: Vector) -> tuple[Vector, Vector, Vectors]:
    """Read one token."""
    r = sigmoid(inputs[0] + bias[0] + products[0])
    z = sigmoid(inputs[1] + bias[1] + products[1])
    recalled = products[2] + bias[2]
    n = tanh(inputs[2] + r * recalled)
    return n + z * (h - n), c, (r, z, n, recalled)


@register_jitable(forceinline=True)
def step_back(d_h: Vector, d_c: Vector, kept: Vectors, h: Vector) -> tuple[Vectors, Vectors, Vector, Vector]:
    """Take the gradients back through one token."""
    r, z, n, recalled = kept
    d_n = d_h * (1 - z) * (1 - n * n)
    d_z = d_h * (h - n) * z * (1 - z)
    d_r = d_n * recalled * r * (1 - r)
    return (d_r, d_z, d_n), (d_r, d_z, d_n * r), d_h * z, d_c
