"""Compiling and launching a CPU kernel, which takes a batch in tiles of `ROWS` sequences of similar length."""

import os
import sys
import threading
import zlib
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any

import numba
import numpy as np
import torch
from jaxtyping import Float, Int
from torch import Tensor
from torch.nn.functional import pad

from qa_zoo.kernels.cpu.simd import LANES, ROWS, VECTORS

_KERNELS = Path(__file__).parents[1]
_SOURCES = sorted([*_KERNELS.glob("*cpu.py"), *_KERNELS.glob("*cpu/*.py")])
_SOURCE_HASH = zlib.crc32(b"".join(path.read_bytes() for path in _SOURCES))

if sys.platform == "darwin" and numba.config.THREADING_LAYER == "default":
    numba.config.THREADING_LAYER = "workqueue"  # A second OpenMP runtime beside PyTorch's can crash.


class _Threads:
    """The state of Numba's threads in this process."""

    lock = threading.Lock()  # `workqueue` aborts if two of Python's threads launch at once.
    started = False
    lost = False  # They do not survive a fork, and OpenMP then kills or hangs the child that asks for them.

    @classmethod
    def after_fork(cls) -> None:
        cls.lock, cls.lost = threading.Lock(), cls.started
        if cls.lost:
            torch.set_num_threads(1)


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_Threads.after_fork)


class Kernel:
    """A function whose `prange` runs on several threads. It is compiled on first use, and cached on disk.

    Numba's cache goes by a function's name, and notices changes only to the function's own file. So the name gets a
    hash of all the CPU kernels' source, and the `variant` that tells closures of one function apart.
    """

    def __init__(self, function: Callable[..., None], variant: str = "") -> None:
        self._function, self._name = function, f"{function.__name__}{variant}_{_SOURCE_HASH:x}"

    @cached_property
    def parallel(self) -> Callable[..., None]:
        """The usual form."""
        return self._compiled(self._name, parallel=True)

    @cached_property
    def serial(self) -> Callable[..., None]:
        """The form for a forked process."""
        return self._compiled(f"{self._name}_serial", parallel=False)

    def _compiled(self, name: str, *, parallel: bool) -> Callable[..., None]:
        self._function.__qualname__ = name
        compiled = numba.njit(parallel=parallel)(self._function)
        with suppress(RuntimeError):  # Neither the package's folder nor the user's home can be written.
            compiled.enable_caching()
        return compiled


def pack_panels(matrix: Float[Tensor, "count K columns"]) -> Tensor:
    """Pack right-hand matrices into column panels, in the order in which `simd.matmul` reads them."""
    width, per_word = VECTORS * LANES, 4 // matrix.element_size()
    padded = pad(matrix, (0, -matrix.shape[2] % width))
    return padded.unflatten(2, (-1, width)).unflatten(1, (-1, per_word)).permute(0, 3, 1, 4, 2).flatten(3).contiguous()


def launch(kernel: Kernel, lengths: Int[Tensor, " B"], constants: Sequence[Any], tensors: Sequence[Tensor]) -> None:
    """Call `kernel(tiles, *constants, arrays)` on as many threads as PyTorch uses.

    `tiles [count, ROWS, 3]` gives each sequence's index in the batch, first row and length, longest first.
    `arrays` share their memory with `tensors`.
    """
    sizes = lengths.numpy().astype(np.int64)
    order = np.argsort(-sizes, kind="stable")
    sequences = np.zeros((len(sizes) + -len(sizes) % ROWS, 3), np.int64)
    sequences[: len(sizes)] = np.stack([order, (sizes.cumsum() - sizes)[order], sizes[order]], 1)
    arrays = tuple((t.view(torch.uint16) if t.dtype == torch.bfloat16 else t).detach().numpy() for t in tensors)
    tiles, threads = sequences.reshape(-1, ROWS, 3), torch.get_num_threads()
    if _Threads.lost:
        kernel.serial(tiles, *constants, arrays)
        return
    with _Threads.lock:
        _Threads.started = True
        numba.set_num_threads(min(threads, numba.config.NUMBA_NUM_THREADS))
        kernel.parallel(tiles, *constants, arrays)
    if torch.get_num_threads() != threads:  # Numba starts by resetting the OpenMP runtime that the two share.
        torch.set_num_threads(threads)
