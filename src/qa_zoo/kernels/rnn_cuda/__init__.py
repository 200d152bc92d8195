"""The recurrent layers' CUDA back end: Triton kernels, each tested against PyTorch's layer before its first use.

Triton is imported only when kernels are asked for, so this package imports without it.
"""

import logging
from functools import cache

import torch

from qa_zoo.kernels.rnn.cell import Cell
from qa_zoo.kernels.rnn.scan import Kernels
from qa_zoo.kernels.rnn_cuda.self_test import check

_warned = False


@cache
def kernels(cell: Cell, device: torch.device, dtype: torch.dtype, hidden: int) -> Kernels | None:
    """Return the kernels of `cell` if they suit `dtype` and `hidden` units, and work on this GPU.

    The first call for each set of arguments compiles them and waits for the device, so it has to
    come before a CUDA graph is captured.
    """
    try:
        if torch.version.hip:
            raise RuntimeError("they are not written for ROCm")
        from qa_zoo.kernels.rnn_cuda import launch

        loop = launch.choose(cell, dtype, hidden)
        if loop is None or (loop is launch.wide and not launch.wide.suits(cell, device, hidden)):
            return None
        found = launch.kernels(cell, loop)
        for batch in loop.self_test_batches(cell, device, hidden):
            check(found, cell.stock, device, dtype, batch, hidden)
    except Exception as error:  # Triton, its compilers and the driver have no narrower class in common.
        _warn_once(device, error)
        return None
    return found


def _warn_once(device: torch.device, error: Exception) -> None:
    global _warned
    if not _warned:
        _warned = True
        reason = " ".join(str(error).split())[-200:]  # A compiler quotes the source first and explains last.
        logging.getLogger(__name__).warning(
            "Using PyTorch's slower recurrent layer, as the kernels cannot run on %s (%s: %s)",
            device,
            type(error).__name__,
            reason,
        )
