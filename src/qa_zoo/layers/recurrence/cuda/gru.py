"""The GRU's equations on the GPU, in float32. `cell` explains the arguments."""

import triton
import triton.language as tl

from qa_zoo.layers.recurrence.cuda.parts import tanh

NARROW_UNITS: int = 128  # The weights then fill 192 of a thread's 255 registers.


@triton.jit
def step(inputs: tl.tuple, products: tl.tuple, bias: tl.tuple, h: tl.tensor, c: tl.tensor) -> tl.tuple:
    """Read one token."""
    r = tl.sigmoid(inputs[0] + bias[0] + products[0])
    z = tl.sigmoid(inputs[1] + bias[1] + products[1])
    recalled = products[2] + bias[2]
    n = tanh(inputs[2] + r * recalled)
    return n + z * (h - n), c, (r, z, n, recalled)


@triton.jit
def step_back(d_h: tl.tensor, d_c: tl.tensor, kept: tl.tuple, h: tl.tensor) -> tl.tuple:
    """Take the gradients back through one token."""
    r, z, n, recalled = kept
    d_n = d_h * (1 - z) * (1 - n * n)
    d_z = d_h * (h - n) * z * (1 - z)
    d_r = d_n * recalled * r * (1 - r)
    return (d_r, d_z, d_n), (d_r, d_z, d_n * r), d_h * z, d_c
