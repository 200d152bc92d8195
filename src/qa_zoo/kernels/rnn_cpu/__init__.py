"""The recurrent layers' CPU back end: Numba kernels with explicit SIMD."""

import torch

from qa_zoo.kernels.cpu.simd import BFLOAT16
from qa_zoo.kernels.rnn.cell import GRU, LSTM, Cell
from qa_zoo.kernels.rnn.scan import Kernels
from qa_zoo.kernels.rnn_cpu import gru, loop, lstm

_KERNELS = {GRU: loop.kernels(GRU, gru), LSTM: loop.kernels(LSTM, lstm)}


def kernels(cell: Cell, dtype: torch.dtype) -> Kernels | None:
    """Return the kernels of `cell` if this processor computes in `dtype`."""
    return _KERNELS[cell] if dtype == torch.float32 or (dtype == torch.bfloat16 and BFLOAT16) else None
