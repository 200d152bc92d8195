"""What the tuned back ends share: everything about a recurrent layer but its loop over time.

Only that loop is sequential, so only it needs a kernel. The input projection before it and the
weight gradients after it are single large products, which the vendor libraries do best.

Shapes here add N, the token rows that a back end works on, and G, the gates of the cell.
Axes of size 2 are the forward and the backward direction.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import torch
from jaxtyping import Float, Int
from torch import Tensor, nn
from torch.nn.functional import linear, pad


class ForwardResult(NamedTuple):
    """The results of a forward loop.

    Attributes:
        previous: The hidden state before each token.
        saved: Whatever else the backward loop needs.
        cells: The final cell states, if the cell has any.
    """

    states: Float[Tensor, "B T 2H"]
    previous: Float[Tensor, "2 N H"]
    saved: Tensor
    cells: Float[Tensor, "B 2H"] | None = None


class BackwardResult(NamedTuple):
    """The results of a backward loop.

    Attributes:
        projected: The gradient of the gates' input terms.
        recurrent: That of their recurrent terms, or `None` if it is the same.
        input_bias: The sum of `projected` over tokens, if the loop has computed it already.
        recurrent_bias: Likewise for `recurrent`.
    """

    projected: Float[Tensor, "N 2 GH"]
    recurrent: Float[Tensor, "2 N GH"] | None
    input_bias: Float[Tensor, "2 GH"] | None = None
    recurrent_bias: Float[Tensor, "2 GH"] | None = None


@dataclass(frozen=True)
class Kernels:
    """One cell's time loop on one kind of device.

    All tensors are contiguous. `lengths` is int32 and may hold zeros, `bias` is float32, and the rest
    share one dtype. Outputs must be zero wherever they stand for no real token.

    Attributes:
        rows: `(inputs [B, T, D], lengths [B]) -> [N, D]`. Lays the tokens out as the kernels expect them.
        forward: `(projected [N, 2, GH], weight [2, GH, H], bias [2, GH], lengths, T) -> ForwardResult`.
        backward: `(d_states, weight, lengths, previous, saved) -> BackwardResult`. If `forward` gave cell states,
            their gradient is a last argument.
        unit_multiple: H is padded to a multiple of this.
        linear: The input projection, `(rows, weight, bias) -> projected`.
        weight_gradient: That of the recurrent weights, `(d_recurrent [2, N, GH], previous) -> [2, GH, H]`.
    """

    rows: Callable[[Tensor, Tensor], Tensor]
    forward: Callable[[Tensor, Tensor, Tensor, Tensor, int], ForwardResult]
    backward: Callable[..., BackwardResult]
    unit_multiple: int = 1
    linear: Callable[[Tensor, Tensor, Tensor], Tensor] = linear
    weight_gradient: Callable[[Tensor, Tensor], Tensor] = lambda d_recurrent, previous: d_recurrent.mT @ previous


class _Scan(torch.autograd.Function):
    """The loop as one autograd node. `projected` already includes `input_bias`, passed only for its gradient."""

    @staticmethod
    def forward(
        ctx: Any,
        projected: Tensor,
        input_bias: Tensor,
        weight: Tensor,
        bias: Tensor,
        lengths: Tensor,
        steps: int,
        kernels: Kernels,
    ) -> tuple[Tensor, Tensor | None]:
        projected = projected.detach().requires_grad_(any(ctx.needs_input_grad))  # Tells a loop to save activations.
        states, previous, saved, cells = ForwardResult(*kernels.forward(projected, weight, bias, lengths, steps))
        ctx.kernels = kernels
        ctx.save_for_backward(weight, lengths, previous, saved)
        return states, cells

    @staticmethod
    def backward(ctx: Any, d_states: Tensor, d_cells: Tensor | None) -> tuple[Tensor | None, ...]:
        weight, lengths, previous, saved = ctx.saved_tensors
        optional = () if d_cells is None else (d_cells.contiguous(),)
        gradients = BackwardResult(
            *ctx.kernels.backward(d_states.contiguous(), weight, lengths, previous, saved, *optional)
        )
        d_input_bias = gradients.projected.sum(0) if gradients.input_bias is None else gradients.input_bias
        if gradients.recurrent is None:
            # A copy: autograd adopts these tensors as `.grad`, which accumulation and clipping then change in place.
            d_recurrent, d_bias = gradients.projected.transpose(0, 1), d_input_bias.clone()
        else:
            d_recurrent, d_bias = (
                gradients.recurrent,
                gradients.recurrent.sum(1) if gradients.recurrent_bias is None else gradients.recurrent_bias,
            )
        is_one_step = d_states.shape[1] == 1  # Then every previous state is zero.
        d_weight = torch.zeros_like(weight) if is_one_step else ctx.kernels.weight_gradient(d_recurrent, previous)
        return gradients.projected, d_input_bias, d_weight, d_bias, None, None, None


def scan(
    layer: nn.RNNBase,
    inputs: Float[Tensor, "B T D"],
    lengths: Int[Tensor, " B"],
    kernels: Kernels,
    dtype: torch.dtype,
    separate: bool = False,
) -> tuple[Float[Tensor, "B T 2H"], Float[Tensor, "B 2H"] | None]:
    """Do what `run_packed` does with the parameters of a one-layer `layer`, through `kernels` and in `dtype`."""
    hidden = layer.hidden_size
    padding = -hidden % kernels.unit_multiple  # Units whose parameters are all zero output zero.

    def stack_directions(name: str) -> Tensor:
        stacked = torch.stack([getattr(layer, f"{name}_l0"), getattr(layer, f"{name}_l0_reverse")])
        if not padding:
            return stacked
        by_gate = stacked.unflatten(1, (-1, hidden)).transpose(2, -1)
        return pad(by_gate, (0, padding)).transpose(2, -1).flatten(1, 2).contiguous()

    def drop_padding(outputs: Tensor) -> Tensor:
        return outputs.unflatten(-1, (2, -1))[..., :hidden].flatten(-2) if padding else outputs

    weight_ih, weight = (stack_directions(name).to(dtype) for name in ("weight_ih", "weight_hh"))
    input_bias, bias = stack_directions("bias_ih"), stack_directions("bias_hh")
    bias_ih = input_bias.detach().to(dtype)
    lengths = lengths.int().contiguous()
    with torch.autocast(inputs.device.type, enabled=False):
        rows = kernels.rows(inputs.to(dtype), lengths)
        if separate:
            projected = torch.stack(list(map(kernels.linear, rows.chunk(2, 1), weight_ih, bias_ih)), 1)
        else:
            projected = kernels.linear(rows, weight_ih.flatten(0, 1), bias_ih.flatten()).unflatten(1, (2, -1))
        weight = pad(weight, (0, padding)) if padding else weight
        states, cells = _Scan.apply(projected, input_bias, weight, bias, lengths, inputs.shape[1], kernels)
    return drop_padding(states), None if cells is None else drop_padding(cells)
