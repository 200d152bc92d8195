"""What a time loop has to know about the cell that it runs.

The equations are written once for each back end, in a module named after the cell, as two elementwise functions:

    step(inputs, products, bias, h, c) -> (h, c, kept)
    step_back(d_h, d_c, kept, h) -> (d_inputs, d_products, d_h, d_c)

`inputs`, `products` (of `h` and the recurrent weights) and `bias` hold a value for each gate, in PyTorch's order.
`step_back` gets what `step` kept and the `h` that it started from. The `d_h` that it returns is only the part
that bypasses the products. A cell without a cell state hands `c` and `d_c` on untouched.
"""

from dataclasses import dataclass

from torch import nn


@dataclass(frozen=True)
class Cell:
    """A kind of recurrent cell.

    Attributes:
        stock: PyTorch's layer of this kind.
        gates: How many values of a unit are computed from the input and the state.
        kept: How many values of a unit a step keeps for the step back.
        has_cells: Whether there is a cell state `c` beside `h`.
        additive: Whether each gate simply adds its input term to its recurrent term, so that one gradient serves both.
    """

    stock: type[nn.GRU | nn.LSTM]
    gates: int
    kept: int
    has_cells: bool
    additive: bool


GRU = Cell(nn.GRU, gates=3, kept=4, has_cells=False, additive=False)
LSTM = Cell(nn.LSTM, gates=4, kept=5, has_cells=True, additive=True)
