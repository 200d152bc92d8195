"""How the CPU kernels see a batch: real tokens only, in tiles of sequences of similar length."""

from collections.abc import Callable, Sequence
from typing import Any

import numba
import numpy as np
import torch
from jaxtyping import Float, Int
from torch import Tensor
from torch.nn.functional import conv2d, linear, pad
from torch.nn.grad import conv2d_weight

from qa_zoo.layers.recurrence.cpu.simd import LANES, ROWS, VECTORS

_ROW_MULTIPLE = 128  # oneDNN compiles a product for each shape that it meets, so keep the shapes few.
_SMALL_PRODUCT = 1 << 24  # Multiplications too few to repay the cost of calling oneDNN.


class _RealTokens(torch.autograd.Function):
    """`index_select`, whose own backward pass is slow for having to allow repeated rows."""

    @staticmethod
    def forward(ctx: Any, inputs: Tensor, lengths: Tensor) -> Tensor:
        ctx.shape = inputs.shape
        ctx.real = torch.from_numpy(np.flatnonzero(np.arange(inputs.shape[1]) < lengths.numpy()[:, None]))
        count = len(ctx.real)
        multiple = max(_ROW_MULTIPLE, 1 << count.bit_length() >> 5)
        rows = inputs.new_empty((count // multiple + 1) * multiple, inputs.shape[2])
        torch.index_select(inputs.flatten(0, 1), 0, ctx.real, out=rows[:count])
        rows[count:] = 0
        return rows

    @staticmethod
    def backward(ctx: Any, d_rows: Tensor) -> tuple[Tensor, None]:
        source = torch.full((ctx.shape[:2].numel(),), len(d_rows) - 1)  # The last row is spare, so it is zero.
        source[ctx.real] = torch.arange(len(ctx.real))
        return d_rows.index_select(0, source).view(ctx.shape), None


def real_tokens(inputs: Float[Tensor, "B T D"], lengths: Int[Tensor, " B"]) -> Float[Tensor, "N D"]:
    """Put the sequences end to end, followed by at least one row of zeros."""
    return _RealTokens.apply(inputs, lengths)


def _convolve(rows: Float[Tensor, "N D"], outputs: int) -> bool:
    """Tell whether to run a product as a 1 x 1 convolution, which oneDNN does twice as fast as MKL does on AMD."""
    return rows.dtype == torch.float32 and rows.numel() * outputs > _SMALL_PRODUCT


def _images(rows: Float[Tensor, "N D"]) -> Tensor:
    """View rows as pixels. On one thread, PyTorch gives a 1 x 1 convolution to oneDNN only if it has 16 images."""
    return rows.unflatten(0, (16, 1, -1)).permute(0, 3, 1, 2)


def project(rows: Float[Tensor, "N D"], weight: Tensor, bias: Tensor) -> Tensor:
    """`linear`, by the faster library."""
    if not _convolve(rows, len(weight)):
        return linear(rows, weight, bias)
    return conv2d(_images(rows), weight[:, :, None, None], bias).permute(0, 2, 3, 1).flatten(0, 2).contiguous()


def weight_gradient(d_recurrent: Float[Tensor, "2 N GH"], previous: Float[Tensor, "2 N H"]) -> Float[Tensor, "2 GH H"]:
    """Sum the tokens' outer products, one direction at a time: `bmm` would copy a factor in which they alternate."""

    def product(d_outputs: Tensor, inputs: Tensor) -> Tensor:
        if not _convolve(inputs, d_outputs.shape[1]):
            return d_outputs.T @ inputs
        shape = (d_outputs.shape[1], inputs.shape[1], 1, 1)
        return conv2d_weight(_images(inputs), shape, _images(d_outputs)).flatten(1)

    return torch.stack(list(map(product, d_recurrent, previous)))


def panels(matrix: Float[Tensor, "2 K columns"]) -> Tensor:
    """Arrange each direction's right-hand factor in the order in which `simd.multiply` reads it."""
    width, per_word = VECTORS * LANES, 4 // matrix.element_size()
    padded = pad(matrix, (0, -matrix.shape[2] % width))
    return padded.unflatten(2, (-1, width)).unflatten(1, (-1, per_word)).permute(0, 3, 1, 4, 2).flatten(3).contiguous()


def launch(
    kernel: Callable[..., None], lengths: Int[Tensor, " B"], constants: Sequence[Any], tensors: Sequence[Tensor]
) -> None:
    """Call `kernel(tiles, *constants, arrays)` on as many threads as PyTorch uses.

    `tiles [count, ROWS, 3]` gives each sequence's index in the batch, first row and length, longest first.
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
