"""A loss whose gradients are known already, as autograd and Lightning see any other.

That is how one `training_step` can replay CUDA graphs, or read a batch in several passes that each free their
activations, while clipping, accumulation, callbacks and DDP work unchanged.
"""

from collections.abc import Iterator, Sequence
from typing import Any

import torch
from torch import Tensor, nn

from qa_zoo.kernels.cuda_graphs import Gradients
from qa_zoo.layers.hardware import without_autocast


def differentiate(loss: Tensor, module: nn.Module) -> tuple[Tensor, Gradients]:
    """Run the backward pass now, leaving each `.grad` alone."""
    parameters = [parameter for parameter in module.parameters() if parameter.requires_grad]
    with without_autocast(loss.device):
        found = torch.autograd.grad(loss, parameters, allow_unused=True)
    return loss.detach(), {p: gradient for p, gradient in zip(parameters, found, strict=True) if gradient is not None}


def weighted_sum(weights: Sequence[float], passes: Iterator[tuple[Tensor, Gradients]]) -> Tensor:
    """Add up weighted losses, taking each one's gradients before the next is computed."""
    if len(weights) == 1:
        loss, gradients = next(passes)
        return weights[0] * _Precomputed.apply(loss, list(gradients.values()), *gradients)
    losses = []
    total: Gradients = {}
    for weight, (loss, gradients) in zip(weights, passes, strict=True):
        losses.append(weight * loss)
        for parameter, gradient in zip(gradients, torch._foreach_mul(list(gradients.values()), weight), strict=True):
            total[parameter] = total[parameter].add_(gradient) if parameter in total else gradient
    return _Precomputed.apply(torch.stack(losses).sum(), list(total.values()), *total)


class _Precomputed(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, loss: Tensor, gradients: list[Tensor], *parameters: Tensor) -> Tensor:
        ctx.gradients = gradients
        return loss.clone()

    @staticmethod
    def backward(ctx: Any, *output_gradients: Tensor) -> tuple[Tensor | None, ...]:
        return None, None, *torch._foreach_mul(ctx.gradients, output_gradients[0])
