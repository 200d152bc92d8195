"""The LSTM's equations on the CPU, for a vector of units. `cell` explains the arguments."""

from numba.extending import register_jitable

from qa_zoo.layers.recurrence.cpu.simd import Vector, Vectors, sigmoid, tanh


@register_jitable(forceinline=True)
def step(inputs: Vectors, products: Vectors, bias: Vectors, h: Vector, c: Vector) -> tuple[Vector, Vector, Vectors]:
    """Read one token."""
    i = sigmoid(inputs[0] + bias[0] + products[0])
    f = sigmoid(inputs[1] + bias[1] + products[1])
    g = tanh(inputs[2] + bias[2] + products[2])
    o = sigmoid(inputs[3] + bias[3] + products[3])
    next_c = f * c + i * g
    return o * tanh(next_c), next_c, (i, f, g, o, c)


@register_jitable(forceinline=True)
def step_back(d_h: Vector, d_c: Vector, kept: Vectors, h: Vector) -> tuple[Vectors, Vectors, Vector, Vector]:
    """Take the gradients back through one token."""
    i, f, g, o, c = kept
    squashed = tanh(f * c + i * g)
    d_c = d_c + d_h * o * (1 - squashed * squashed)
    d_gates = d_c * g * i * (1 - i), d_c * c * f * (1 - f), d_c * i * (1 - g * g), d_h * squashed * o * (1 - o)
    return d_gates, d_gates, d_h * 0, d_c * f
