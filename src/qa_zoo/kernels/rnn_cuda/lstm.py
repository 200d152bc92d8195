"""The LSTM's equations on the GPU, in float32. `rnn.cell` explains the arguments."""

import triton
import triton.language as tl

from qa_zoo.kernels.rnn_cuda.elementwise import tanh

NARROW_UNITS: int = 64  # Sizes are padded to a power of two, and the weights of 128 would need 256 registers.


@triton.jit
def step(inputs: tl.tuple, products: tl.tuple, bias: tl.tuple, h: tl.tensor, c: tl.tensor) -> tl.tuple:
    """Run the cell on one token."""
    i = tl.sigmoid(inputs[0] + bias[0] + products[0])
    f = tl.sigmoid(inputs[1] + bias[1] + products[1])
    g = tanh(inputs[2] + bias[2] + products[2])
    o = tl.sigmoid(inputs[3] + bias[3] + products[3])
    next_c = f * c + i * g
    return o * tanh(next_c), next_c, (i, f, g, o, c)


@triton.jit
def step_backward(d_h: tl.tensor, d_c: tl.tensor, activations: tl.tuple, h: tl.tensor) -> tl.tuple:
    """Backpropagate through one token."""
    i, f, g, o, c = activations
    tanh_c = tanh(f * c + i * g)
    d_c = d_c + d_h * o * (1 - tanh_c * tanh_c)
    d_gates = d_c * g * i * (1 - i), d_c * c * f * (1 - f), d_c * i * (1 - g * g), d_h * tanh_c * o * (1 - o)
    return d_gates, d_gates, d_h * 0, d_c * f
