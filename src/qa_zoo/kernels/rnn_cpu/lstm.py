"""The LSTM's equations on the CPU, for a vector of units. `rnn.cell` explains the arguments."""

from numba.extending import register_jitable

from qa_zoo.kernels.cpu.simd import Vector, Vectors, sigmoid, tanh


@register_jitable(forceinline=True)
def step(inputs: Vectors, products: Vectors, bias: Vectors, h: Vector, c: Vector) -> tuple[Vector, Vector, Vectors]:
    """Run the cell on one token."""
    i = sigmoid(inputs[0] + bias[0] + products[0])
    f = sigmoid(inputs[1] + bias[1] + products[1])
    g = tanh(inputs[2] + bias[2] + products[2])
    o = sigmoid(inputs[3] + bias[3] + products[3])
    next_c = f * c + i * g
    return o * tanh(next_c), next_c, (i, f, g, o, c)


@register_jitable(forceinline=True)
def step_backward(d_h: Vector, d_c: Vector, activations: Vectors, h: Vector) -> tuple[Vectors, Vectors, Vector, Vector]:
    """Backpropagate through one token."""
    i, f, g, o, c = activations
    tanh_c = tanh(f * c + i * g)
    d_c = d_c + d_h * o * (1 - tanh_c * tanh_c)
    d_gates = d_c * g * i * (1 - i), d_c * c * f * (1 - f), d_c * i * (1 - g * g), d_h * tanh_c * o * (1 - o)
    return d_gates, d_gates, d_h * 0, d_c * f
