"""The CPU back end: Numba kernels, compiled for the processor on first use and then cached."""

import torch

from qa_zoo.layers.recurrence.cpu import gru
from qa_zoo.layers.recurrence.cpu.layout import project, real_tokens
from qa_zoo.layers.recurrence.cpu.simd import BFLOAT16, LANES
from qa_zoo.layers.recurrence.scan import Kernels

_GRU = Kernels(real_tokens, gru.forward, gru.backward, unit_multiple=LANES, linear=project)


def gru_kernels(dtype: torch.dtype) -> Kernels | None:
    """Return the GRU's kernels if this processor computes in `dtype`."""
    return _GRU if dtype == torch.float32 or (dtype == torch.bfloat16 and BFLOAT16) else None
