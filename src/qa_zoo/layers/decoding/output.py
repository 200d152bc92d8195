"""The probability of known words under a large softmax, in as few passes over its logits as PyTorch allows."""

from typing import Any

import torch
from jaxtyping import Bool, Float, Int
from torch import Tensor, nn
from torch.nn.functional import pad

_ROW_MULTIPLE = 32  # oneDNN compiles a product for each shape that it meets, so keep the shapes few.


class _LogSoftmaxAt(torch.autograd.Function):
    """`log_softmax` and `gather`, whose gradient is the softmax that is already there."""

    @staticmethod
    def forward(ctx: Any, logits: Tensor, words: Tensor) -> Tensor:
        softmax = logits.softmax(1, logits.dtype)
        ctx.save_for_backward(softmax, words)
        return softmax.gather(1, words).float().clamp(min=torch.finfo(torch.float32).tiny).log()

    @staticmethod
    def backward(ctx: Any, d_picked: Tensor) -> tuple[Tensor, None]:
        softmax, words = ctx.saved_tensors
        d_picked = d_picked.to(softmax.dtype)
        d_logits, rows = softmax.mul_(-d_picked), torch.arange(len(words), device=words.device)[:, None]
        d_logits[rows, words] += d_picked  # On a CPU, `scatter_add_` would widen all of bfloat16 to float32 and back.
        return d_logits, None


def log_probability(
    output: nn.Linear, features: Float[Tensor, "N H"], words: Int[Tensor, " N"], needed: Bool[Tensor, " N"]
) -> Float[Tensor, " N"]:
    """Give each word's log-probability where it is `needed`. Only the CPU can skip the others without waiting."""
    if not features.is_cpu:
        return _LogSoftmaxAt.apply(output(features), words[:, None])[:, 0]
    rows = needed.nonzero()[:, 0]
    padded = pad(rows, (0, -len(rows) % _ROW_MULTIPLE))
    picked = _LogSoftmaxAt.apply(output(features.index_select(0, padded)), words[padded, None])
    return picked.new_zeros(len(words)).index_copy(0, rows, picked[: len(rows), 0])
