"""Bidirectional recurrent layers over padded batches, with one set of parameters for every back end."""

from abc import ABC, abstractmethod
from functools import partial
from typing import NamedTuple

import torch
from jaxtyping import Float, Int
from torch import Tensor, nn
from torch.utils.checkpoint import checkpoint

from qa_zoo.kernels.rnn.cell import GRU, LSTM, Cell
from qa_zoo.kernels.rnn.reference import run_packed
from qa_zoo.kernels.rnn.scan import Kernels, scan
from qa_zoo.layers.backend import Tunable
from qa_zoo.layers.segments import select_rows

_CHECKPOINTED_LENGTH = 8192


class Encoded(NamedTuple):
    """Forward and backward states side by side, zero at padding.

    Attributes:
        cells: An LSTM's cell state after each direction's last step, or zero if the sequence is empty.
    """

    states: Float[Tensor, "B T 2H"]
    lengths: Int[Tensor, " B"]
    cells: Float[Tensor, "B 2H"] | None = None

    def at(self, positions: Int[Tensor, " B"]) -> Float[Tensor, "B 2H"]:
        """Pick one token's states from each sequence."""
        return select_rows(self.states, positions[:, None]).squeeze(1)

    def final_states(self) -> Float[Tensor, "B 2H"]:
        """Join the forward state at the last token and the backward state at the first."""
        last = (self.lengths - 1).clamp(min=0)
        by_direction = self.states.unflatten(2, (2, -1)).flatten(1, 2)  # Token t's are at 2t and 2t + 1.
        return select_rows(by_direction, torch.stack([2 * last, torch.ones_like(last)], 1)).flatten(1)


class Recurrence(Tunable, ABC):
    """One bidirectional layer. A subclass names the stock layer that holds its parameters, and its kernels.

    Attributes:
        width: The size of a token's output, both directions together.
        separate: Whether a token's input is two halves, of which each direction reads only its own.
    """

    def __init__(self, layer: nn.RNNBase, separate: bool = False) -> None:
        super().__init__()
        self.layer = layer
        self.width = 2 * layer.hidden_size
        self.separate = separate

    @abstractmethod
    def kernels(self, device: torch.device, dtype: torch.dtype) -> Kernels | None:
        """Find this cell's kernels, or `None` to fall back on PyTorch's layer."""

    def replayable(self, device: torch.device, dtype: torch.dtype) -> bool:
        return self.tuned and self.kernels(device, dtype) is not None

    def forward(self, inputs: Float[Tensor, "B T D"], lengths: Int[Tensor, " B"]) -> Encoded:
        """Encode the first `lengths` tokens of each sequence, in both directions."""
        device = inputs.device
        dtype = torch.get_autocast_dtype(device.type) if torch.is_autocast_enabled(device.type) else inputs.dtype
        if self.tuned and (kernels := self.kernels(device, dtype)):
            run = partial(checkpoint, scan, use_reentrant=False) if _is_too_long_to_keep(inputs) else scan
            states, cells = run(self.layer, inputs, lengths, kernels, dtype, self.separate)
        else:
            states, cells = run_packed(self.layer, inputs, lengths, self.separate)
        return Encoded(states, lengths, cells)


def _is_too_long_to_keep(inputs: Tensor) -> bool:
    """A token budget cannot divide one sequence, so a very long one's gates are computed again for the gradient."""
    return inputs.is_cpu and inputs.shape[1] > _CHECKPOINTED_LENGTH and torch.is_grad_enabled()


class _BuiltIn(Recurrence):
    """A layer whose cell both of our back ends know."""

    def __init__(self, cell: Cell, width: int, hidden: int, separate: bool = False) -> None:
        super().__init__(cell.stock(width, hidden, batch_first=True, bidirectional=True), separate)
        self.cell = cell

    def kernels(self, device: torch.device, dtype: torch.dtype) -> Kernels | None:
        if device.type == "cpu":
            from qa_zoo.kernels import rnn_cpu

            return rnn_cpu.kernels(self.cell, dtype)
        if device.type == "cuda":
            from qa_zoo.kernels import rnn_cuda

            return rnn_cuda.kernels(self.cell, device, dtype, self.layer.hidden_size)
        return None


class BiGRU(_BuiltIn):
    """A bidirectional GRU with `hidden` units in each direction."""

    def __init__(self, width: int, hidden: int) -> None:
        super().__init__(GRU, width, hidden)


class BiLSTM(_BuiltIn):
    """A bidirectional LSTM with `hidden` units in each direction.

    If `separate`, inputs are `2 * width` wide: the forward direction reads the first half and the backward
    direction the second. Stacking such layers gives a forward and a backward stack that do not mix.
    """

    def __init__(self, width: int, hidden: int, separate: bool = False) -> None:
        super().__init__(LSTM, width, hidden, separate)
