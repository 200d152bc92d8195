"""The large matrix products around the CPU's loop over time, which skip padding tokens."""

from typing import Any

import numpy as np
import torch
from jaxtyping import Float, Int
from torch import Tensor
from torch.nn.functional import conv2d, linear
from torch.nn.grad import conv2d_weight

from qa_zoo.kernels.onednn import has_onednn

_ROW_MULTIPLE = 128  # oneDNN compiles a kernel for each new shape, so row counts are rounded up.
_SMALL_PRODUCT = 1 << 24  # Below this many multiplications, oneDNN's overhead outweighs its speed.


class _RemovePadding(torch.autograd.Function):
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
        source = torch.full(
            (ctx.shape[:2].numel(),), len(d_rows) - 1
        )  # The last row is padding, so its gradient is zero.
        source[ctx.real] = torch.arange(len(ctx.real))
        return d_rows.index_select(0, source).view(ctx.shape), None


def remove_padding(inputs: Float[Tensor, "B T D"], lengths: Int[Tensor, " B"]) -> Float[Tensor, "N D"]:
    """Concatenate the sequences without their padding, followed by at least one row of zeros."""
    return _RemovePadding.apply(inputs, lengths)


def _use_convolution(rows: Float[Tensor, "N D"], outputs: int) -> bool:
    """Tell whether to run a product as a 1 x 1 convolution, which oneDNN does twice as fast as MKL does on AMD."""
    return has_onednn() and rows.dtype == torch.float32 and rows.numel() * outputs > _SMALL_PRODUCT


def _as_images(rows: Float[Tensor, "N D"]) -> Tensor:
    """View rows as pixels. On one thread, PyTorch gives a 1 x 1 convolution to oneDNN only if it has 16 images."""
    return rows.unflatten(0, (16, 1, -1)).permute(0, 3, 1, 2)


def project(rows: Float[Tensor, "N D"], weight: Tensor, bias: Tensor) -> Tensor:
    """Compute `linear` with whichever of MKL and oneDNN is faster at this size."""
    if not _use_convolution(rows, len(weight)):
        return linear(rows, weight, bias)
    return conv2d(_as_images(rows), weight[:, :, None, None], bias).permute(0, 2, 3, 1).flatten(0, 2).contiguous()


def weight_gradient(d_recurrent: Float[Tensor, "2 N GH"], previous: Float[Tensor, "2 N H"]) -> Float[Tensor, "2 GH H"]:
    """Sum the tokens' outer products, one direction at a time: `bmm` would copy the interleaved operand."""

    def product(d_outputs: Tensor, inputs: Tensor) -> Tensor:
        if not _use_convolution(inputs, d_outputs.shape[1]):
            return d_outputs.T @ inputs
        shape = (d_outputs.shape[1], inputs.shape[1], 1, 1)
        return conv2d_weight(_as_images(inputs), shape, _as_images(d_outputs)).flatten(1)

    return torch.stack(list(map(product, d_recurrent, previous)))
