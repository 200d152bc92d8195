"""Compiling and launching a CPU kernel, which takes a batch in tiles of `ROWS` sequences of similar length."""

import zlib
from collections.abc import Callable, Sequence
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


def parallel_kernel(function: Callable[..., None], variant: str = "") -> Callable[..., None]:
    """Compile a function whose `prange` runs on several threads, and cache it on disk.

    Numba's cache goes by a function's name, and notices changes only to the function's own file. So the name gets a
    hash of all the CPU kernels' source, and the `variant` that tells closures of one function apart.
    """
    function.__qualname__ = f"{function.__name__}{variant}_{_SOURCE_HASH:x}"
    return numba.njit(parallel=True, cache=True)(function)


def pack_panels(matrix: Float[Tensor, "count K columns"]) -> Tensor:
    """Pack right-hand matrices into column panels, in the order in which `simd.matmul` reads them."""
    width, per_word = VECTORS * LANES, 4 // matrix.element_size()
    padded = pad(matrix, (0, -matrix.shape[2] % width))
    return padded.unflatten(2, (-1, width)).unflatten(1, (-1, per_word)).permute(0, 3, 1, 4, 2).flatten(3).contiguous()


def launch(
    kernel: Callable[..., None], lengths: Int[Tensor, " B"], constants: Sequence[Any], tensors: Sequence[Tensor]
) -> None:
    """Call `kernel(tiles, *constants, arrays)` on as many threads as PyTorch uses.

    `tiles [count, ROWS, 3]` gives each sequence's index in the batch, first row and length, longest first.
    `arrays` share their memory with `tensors`.
    """
    sizes = lengths.numpy().astype(np.int64)
    order = np.argsort(-sizes, kind="stable")
    sequences = np.zeros((len(sizes) + -len(sizes) % ROWS, 3), np.int64)
    sequences[: len(sizes)] = np.stack([order, (sizes.cumsum() - sizes)[order], sizes[order]], 1)
    arrays = tuple((t.view(torch.uint16) if t.dtype == torch.bfloat16 else t).detach().numpy() for t in tensors)
    threads = torch.get_num_threads()
    numba.set_num_threads(min(threads, numba.config.NUMBA_NUM_THREADS))
    kernel(sequences.reshape(-1, ROWS, 3), *constants, arrays)
    if torch.get_num_threads() != threads:  # Numba starts by resetting the OpenMP runtime that the two share.
        torch.set_num_threads(threads)
