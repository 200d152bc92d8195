"""Addressing, reading and writing (Graves et al. 2014, section 3), for all of a memory's heads at once."""

import torch
from jaxtyping import Float
from torch import Tensor, nn
from torch.nn.functional import softplus

from qa_zoo.kernels.ntm_cpu.constants import CLIP, LOG_EPSILON, NORM_EPSILON, SCALARS

_FOCUS = 10.0  # A logit that puts nearly all of a head's weight on one slot.

Memory = Float[Tensor, "B N W"]
Weights = Float[Tensor, "B K N"]


def _normalize(vectors: Tensor) -> Tensor:
    return vectors * (vectors.square().sum(-1, keepdim=True) + NORM_EPSILON).rsqrt()


def address(memory: Memory, emitted: Float[Tensor, "B K W+6"], previous: Weights) -> Weights:
    """Address by content, interpolate with the previous weights, shift by -1, 0 or +1 slots, and sharpen."""
    key, strength, gate, shift, sharpness = emitted.split([memory.shape[2], 1, 1, 3, 1], 2)
    content = (softplus(strength) * (_normalize(key.tanh()) @ _normalize(memory).mT)).softmax(2)
    gated = torch.lerp(previous, content, gate.sigmoid())
    shift_left, stay, shift_right = shift.softmax(2).split(1, 2)
    shifted = shift_left * gated.roll(-1, 2) + stay * gated + shift_right * gated.roll(1, 2)
    return ((1 + softplus(sharpness)) * (shifted + LOG_EPSILON).log()).softmax(2)  # A power could underflow to 0 / 0.


class Heads(nn.Module):
    """Read or write heads, each of which takes `size` parameters from the controller.

    Attributes:
        start: The logits of the weights before the first step. They are all that tells empty slots apart.
    """

    def __init__(self, hidden: int, count: int, slots: int, size: int) -> None:
        super().__init__()
        self.linear = nn.Linear(hidden, count * size)
        self.start = nn.Parameter(torch.randn(count, slots))

    def emit(self, control: Float[Tensor, "B H"]) -> Float[Tensor, "B K size"]:
        """Give each head's parameters, before their activations."""
        return self.linear(control).clamp(-CLIP, CLIP).unflatten(1, (len(self.start), -1))

    @torch.no_grad()
    def prime(
        self, width: int, *, strength: float = 0, gate: float = 0, shift_right: float = 0, sharpness: float = 0
    ) -> None:
        """Focus the heads on slots spread evenly over the memory, and add to their biases."""
        count, slots = self.start.shape
        self.start[range(count), [head * slots // count for head in range(count)]] += _FOCUS
        scalars = self.linear.bias.view(count, -1)[:, width : width + SCALARS]
        scalars += torch.tensor([strength, gate, 0, 0, shift_right, sharpness])


class ReadHeads(Heads):
    """Each reads the weighted mean of the slots."""

    def __init__(self, hidden: int, count: int, slots: int, width: int) -> None:
        super().__init__(hidden, count, slots, width + SCALARS)

    def forward(self, memory: Memory, control: Tensor, previous: Weights) -> tuple[Float[Tensor, "B K*W"], Weights]:
        weights = address(memory, self.emit(control), previous)
        return (weights @ memory).flatten(1), weights


class WriteHeads(Heads):
    """All erase, and then all add, so that their order does not matter."""

    def __init__(self, hidden: int, count: int, slots: int, width: int) -> None:
        super().__init__(hidden, count, slots, 3 * width + SCALARS)

    def forward(self, memory: Memory, control: Tensor, previous: Weights) -> tuple[Memory, Weights]:
        width = memory.shape[2]
        addressing, erase, add = self.emit(control).split([width + SCALARS, width, width], 2)
        weights = address(memory, addressing, previous)
        for retention in (1 - weights[..., None] * erase.sigmoid()[:, :, None]).unbind(1):  # `prod` syncs the host.
            memory = memory * retention
        return memory + weights.mT @ add.tanh(), weights
