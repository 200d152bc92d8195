"""The GRU's equations on the GPU, in float32. `rnn.cell` explains the arguments."""

import triton
import triton.language as tl

from qa_zoo.kernels.rnn_cuda.elementwise import tanh

NARROW_UNITS: int = 128  # The weights then fill 192 of a thread's 255 registers.


@triton.jit
def step(inputs: tl.tuple, products: tl.tuple, bias: tl.tuple, h: tl.tensor, c: tl.tensor) -> tl.tuple:
    """Run the cell on one token."""
    r = tl.sigmoid(inputs[0] + bias[0] + products[0])
    z = tl.sigmoid(inputs[1] + bias[1] + products[1])
    recurrent_n = products[2] + bias[2]
    n = tanh(inputs[2] + r * recurrent_n)
    return n + z * (h - n), c, (r, z, n, recurrent_n)


@triton.jit
def step_backward(d_h: tl.tensor, d_c: tl.tensor, activations: tl.tuple, h: tl.tensor) -> tl.tuple:
    """Backpropagate through one token."""
    r, z, n, recurrent_n = activations
    d_n = d_h * (1 - z) * (1 - n * n)
    d_z = d_h * (h - n) * z * (1 - z)
    d_r = d_n * recurrent_n * r * (1 - r)
    return (d_r, d_z, d_n), (d_r, d_z, d_n * r), d_h * z, d_c
