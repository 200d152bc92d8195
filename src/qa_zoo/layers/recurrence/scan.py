"""What the tuned back ends share: everything about a recurrent layer but its loop over time.

Only that loop is sequential, so only it needs a kernel. The input projection before it and the
weight gradients after it are single large products, which the vendor libraries do best.

Shapes here add N, the token rows that a back end works on, and G, the gates of the cell.
Axes of size 2 are the forward and the backward direction.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import torch
from jaxtyping import Float, Int
from torch import Tensor, nn
from torch.nn.functional import linear, pad


@dataclass(frozen=True)
class Kernels:
    """One cell's time loop on one kind of device.

    All tensors are contiguous. `lengths` is int32 and may hold zeros, `bias` is float32, and the rest
    share one dtype. Outputs must be zero wherever they stand for no real token.

    Attributes:
        rows: `(inputs [B, T, D], lengths [B]) -> [N, D]`. Lays the tokens out as the kernels expect them.
        forward: `(projected [N, 2, GH], weight [2, GH, H], bias [2, GH], lengths, T)` to
            `(states [B, T, 2H], previous [2, N, H], saved)`. `previous` is the state that each token
            started from; `saved` is whatever else `backward` needs.
        backward: `(d_states, weight, lengths, previous, saved)` to
            `(d_projected [N, 2, GH], d_recurrent [2, N, GH])`, the gradients of the gates' input terms
            and of their recurrent terms.
        unit_multiple: H is padded to a multiple of this.
        linear: The input projection, `(rows, weight, bias) -> projected`.
    """

    rows: Callable[[Tensor, Tensor], Tensor]
    forward: Callable[[Tensor, Tensor, Tensor, Tensor, int], tuple[Tensor, Tensor, Tensor]]
    backward: Callable[[Tensor, Tensor, Tensor, Tensor, Tensor], tuple[Tensor, Tensor]]
    unit_multiple: int = 1
    linear: Callable[[Tensor, Tensor, Tensor], Tensor] = linear


class _Scan(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any, projected: Tensor, weight: Tensor, bias: Tensor, lengths: Tensor, steps: int, kernels: Kernels
    ) -> Tensor:
        states, previous, saved = kernels.forward(projected, weight, bias, lengths, steps)
        ctx.kernels = kernels
        ctx.save_for_backward(weight, lengths, previous, saved)
        return states

    @staticmethod
    def backward(ctx: Any, d_states: Tensor) -> tuple[Tensor | None, ...]:
        weight, lengths, previous, saved = ctx.saved_tensors
        d_projected, d_recurrent = ctx.kernels.backward(d_states.contiguous(), weight, lengths, previous, saved)
        return d_projected, d_recurrent.mT @ previous, d_recurrent.sum(1).float(), None, None, None


def scan(
    layer: nn.RNNBase, inputs: Float[Tensor, "B T D"], lengths: Int[Tensor, " B"], kernels: Kernels, dtype: torch.dtype
) -> Float[Tensor, "B T 2H"]:
    """Run the parameters of a stock one-layer bidirectional `layer` through `kernels`, computing in `dtype`."""
    hidden = layer.hidden_size
    spare = -hidden % kernels.unit_multiple  # Units whose parameters are all zero stay at zero.

    def both_directions(name: str) -> Tensor:
        stacked = torch.stack([getattr(layer, f"{name}_l0"), getattr(layer, f"{name}_l0_reverse")])
        if not spare:
            return stacked
        by_gate = stacked.unflatten(1, (-1, hidden)).transpose(2, -1)
        return pad(by_gate, (0, spare)).transpose(2, -1).flatten(1, 2).contiguous()

    w_input, b_input = (both_directions(name).flatten(0, 1).to(dtype) for name in ("weight_ih", "bias_ih"))
    weight, bias = both_directions("weight_hh").to(dtype), both_directions("bias_hh")
    lengths = lengths.int().contiguous()
    with torch.autocast(inputs.device.type, enabled=False):
        rows = kernels.rows(inputs.to(dtype), lengths)
        projected = kernels.linear(rows, w_input, b_input).unflatten(1, (2, -1))
        weight = pad(weight, (0, spare)) if spare else weight
        states = _Scan.apply(projected, weight, bias, lengths, inputs.shape[1], kernels)
    return states.unflatten(2, (2, -1))[..., :hidden].flatten(2) if spare else states
