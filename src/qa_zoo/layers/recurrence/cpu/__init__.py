"""The CPU back end: Numba kernels, compiled for the processor on first use and then cached."""

import torch

from qa_zoo.layers.recurrence.cell import GRU, LSTM, Cell
from qa_zoo.layers.recurrence.cpu import gru, loop, lstm
from qa_zoo.layers.recurrence.cpu.simd import BFLOAT16
from qa_zoo.layers.recurrence.scan import Kernels

_KERNELS = {GRU: loop.kernels(GRU, gru), LSTM: loop.kernels(LSTM, lstm)}


def kernels(cell: Cell, dtype: torch.dtype) -> Kernels | None:
    """Return the kernels of `cell` if this processor computes in `dtype`."""
    return _KERNELS[cell] if dtype == torch.float32 or (dtype == torch.bfloat16 and BFLOAT16) else None
