"""What a loop over time has to know about the recurrent cell that it runs.

The equations are written once for each back end, in a module named after the cell, as two elementwise functions:

    step(inputs, products, bias, h, c) -> (h, c, activations)
    step_backward(d_h, d_c, activations, h) -> (d_inputs, d_products, d_h, d_c)

`inputs` (W_ih x + b_ih), `products` (W_hh h) and `bias` (b_hh) hold a value for each gate, in PyTorch's order. `d_x` is
the loss's gradient with respect to `x`. `step_backward` gets the activations that `step` saved and the `h` that it
started from. The `d_h` that it returns is only the part that bypasses the products. A cell without a cell state passes
`c` and `d_c` through.
"""

from dataclasses import dataclass

from torch import nn


@dataclass(frozen=True)
class Cell:
    """A kind of recurrent cell.

    Attributes:
        stock: PyTorch's layer of this kind.
        gates: The number of gates, the candidate state included.
        activations: How many values a step saves for the backward pass, for each unit.
        has_cell_state: Whether there is a cell state `c` beside `h`.
        additive: Whether each gate simply adds its input term to its recurrent term, so that one gradient serves both.
    """

    stock: type[nn.GRU | nn.LSTM]
    gates: int
    activations: int
    has_cell_state: bool
    additive: bool


GRU = Cell(nn.GRU, gates=3, activations=4, has_cell_state=False, additive=False)
LSTM = Cell(nn.LSTM, gates=4, activations=5, has_cell_state=True, additive=True)
