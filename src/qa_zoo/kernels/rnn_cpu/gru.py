"""The GRU's equations on the CPU, for a vector of units. `rnn.cell` explains the arguments."""

from numba.extending import register_jitable

from qa_zoo.kernels.cpu.simd import Vector, Vectors, sigmoid, tanh


@register_jitable(forceinline=True)
def step(inputs: Vectors, products: Vectors, bias: Vectors, h: Vector, c: Vector) -> tuple[Vector, Vector, Vectors]:
    """Run the cell on one token."""
    r = sigmoid(inputs[0] + bias[0] + products[0])
    z = sigmoid(inputs[1] + bias[1] + products[1])
    recurrent_n = products[2] + bias[2]
    n = tanh(inputs[2] + r * recurrent_n)
    return n + z * (h - n), c, (r, z, n, recurrent_n)


@register_jitable(forceinline=True)
def step_backward(d_h: Vector, d_c: Vector, activations: Vectors, h: Vector) -> tuple[Vectors, Vectors, Vector, Vector]:
    """Backpropagate through one token."""
    r, z, n, recurrent_n = activations
    d_n = d_h * (1 - z) * (1 - n * n)
    d_z = d_h * (h - n) * z * (1 - z)
    d_r = d_n * recurrent_n * r * (1 - r)
    return (d_r, d_z, d_n), (d_r, d_z, d_n * r), d_h * z, d_c
