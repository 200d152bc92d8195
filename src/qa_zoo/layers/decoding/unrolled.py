"""The decoder's loop under teacher forcing, as one node of the autograd graph.

Autograd would add to every weight's gradient at every step, and keep each step's attention activations. Here the
loop does only what is sequential; each weight's gradient is one product afterwards. States are float32, and
products are in the type of the keys.
"""

from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import linear

from qa_zoo.layers.decoding.attention import fastest_attention


class Unrolled(torch.autograd.Function):
    """Runs a stack of LSTM cells and the attention for U steps.

    A layer's gates are `projected + weight [its previous state; below]`. Below the first layer is the previous context,
    which starts at zero.

    Args:
        lengths: `[U, B]`, the sources' lengths, or 0 at the steps whose results will not be used.
        uses_coverage: Whether the attention reads its coverage.
        keys: `[B, T, A]`.
        values: `[B, T, M]`.
        vector: `[A]`, which turns activations into a score.
        cover: `[A]`, the weight of the coverage.
        w_query: `[A, H]` on the top state, or `[A, 2H]` on the top cell and state.
        hidden: `[B, K, L, H]` at the start.
        cell: Likewise.
        layers: Each layer's `projected [U, B, K, 4H]` and `weight`, in turn.

    Returns:
        `hidden` and `cell` `[U + 1, B, K, L, H]` and `context [U + 1, B, K, M]`, from the start on; and the
        attention's `scores [U, B, K, T]`.
    """

    @staticmethod
    def forward(ctx: Any, lengths: Tensor, uses_coverage: bool, *tensors: Tensor) -> tuple[Tensor, ...]:
        keys, values, vector, cover, w_query, hidden, cell, *layers = tensors
        attention, dtype, units = (
            fastest_attention(keys, values)(keys, values, vector, cover),
            keys.dtype,
            hidden.shape[3],
        )
        projected, weights, w_query = layers[::2], [weight.to(dtype) for weight in layers[1::2]], w_query.to(dtype)
        steps, batch = len(lengths), hidden.shape[:2]

        hiddens, cells = (start.expand(steps + 1, *start.shape).contiguous() for start in (hidden, cell))
        contexts = hidden.new_zeros(steps + 1, *batch, values.shape[2])
        gates = hidden.new_empty(len(weights), steps, *batch, 4 * units)
        coverage = hidden.new_zeros(*batch, keys.shape[1]) if uses_coverage else None
        attention_calls, all_scores = [], []
        for t in range(steps):
            below = contexts[t]
            for layer, weight in enumerate(weights):
                step_gates = gates[layer, t]
                step_gates.copy_(linear(torch.cat([hiddens[t, :, :, layer], below], 2).to(dtype), weight))
                i, f, g, o = step_gates.add_(projected[layer][t]).chunk(4, 2)
                g.add_(g)  # tanh(x) = 2 sigmoid(2x) - 1, so that one function serves all four gates.
                step_gates.sigmoid_()
                cell = torch.addcmul(f * cells[t, :, :, layer], i, 2 * g - 1, out=cells[t + 1, :, :, layer])
                below = torch.mul(o, cell.tanh(), out=hiddens[t + 1, :, :, layer])
            query = linear(_query_input(cell, below, w_query).to(dtype), w_query)
            scores, attention_weights, contexts[t + 1] = attention.forward(query, coverage, lengths[t])
            attention_calls.append((query, coverage, lengths[t], attention_weights))
            all_scores.append(scores)
            coverage = None if coverage is None else coverage + attention_weights

        ctx.attention, ctx.attention_calls, ctx.uses_coverage = attention, attention_calls, uses_coverage
        ctx.save_for_backward(hiddens, cells, contexts, gates, w_query, *weights)
        return hiddens, cells, contexts, torch.stack(all_scores)

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> tuple[Tensor | None, ...]:
        hiddens, cells, contexts, gates, w_query, *weights = ctx.saved_tensors
        d_hiddens, d_cells, d_contexts = (d.clone(memory_format=torch.contiguous_format) for d in gradients[:3])
        attention, dtype, units, d_scores = ctx.attention, w_query.dtype, hiddens.shape[4], gradients[3]

        # The local derivatives, for all steps at once: of c or h by each gate's pre-activation, and of h by c.
        (i, f, g, o), by_layer = gates.chunk(4, 4), cells.movedim(3, 0)
        tanh_cells = by_layer[:, 1:].tanh()
        d_gates_factor = gates * (1 - gates) * torch.cat([2 * g - 1, by_layer[:, :-1], 4 * i, tanh_cells], 4)
        d_cell_factor = o * (1 - tanh_cells * tanh_cells)

        attention.clear_gradients()
        d_gates, d_queries = torch.empty_like(gates, dtype=dtype), []
        d_from_coverage = torch.zeros_like(d_scores[0])  # A step's attention is part of every later step's coverage.
        for t in reversed(range(len(d_scores))):
            d_query, d_coverage = attention.backward(
                *ctx.attention_calls[t], d_scores[t], d_from_coverage, d_contexts[t + 1]
            )
            d_from_coverage = d_from_coverage if d_coverage is None else d_from_coverage + d_coverage
            d_queries.append(d_query.to(dtype))
            d_top = (d_queries[-1] @ w_query).split(units, 2)
            for d_states, d_part in zip((d_hiddens, d_cells), reversed(d_top), strict=False):
                d_states[t + 1, :, :, -1].add_(d_part)
            for layer, weight in reversed(list(enumerate(weights))):
                d_hidden = d_hiddens[t + 1, :, :, layer]
                d_cell = torch.addcmul(d_cells[t + 1, :, :, layer], d_hidden, d_cell_factor[layer, t])
                d_cells[t, :, :, layer].addcmul_(d_cell, f[layer, t])
                d_gates[layer, t] = torch.cat([d_cell, d_cell, d_cell, d_hidden], 2).mul_(d_gates_factor[layer, t])
                d_input = d_gates[layer, t] @ weight
                d_hiddens[t, :, :, layer].add_(d_input[..., :units])
                (d_hiddens[t + 1, :, :, layer - 1] if layer else d_contexts[t]).add_(d_input[..., units:])

        d_layers = []
        for layer, d_projected in enumerate(d_gates):
            below = hiddens[1:, :, :, layer - 1] if layer else contexts[:-1]
            d_layers += [d_projected, _weight_gradient(d_projected, torch.cat([hiddens[:-1, :, :, layer], below], 3))]
        query_inputs = _query_input(cells[1:, :, :, -1], hiddens[1:, :, :, -1], w_query)
        d_w_query = _weight_gradient(torch.stack(d_queries[::-1]), query_inputs)
        attention_weights = torch.stack([call[3] for call in ctx.attention_calls], 1).flatten(1, 2).to(dtype)
        d_values = attention_weights.mT @ d_contexts[1:].transpose(0, 1).flatten(1, 2).to(dtype)
        d_keys, d_vector, d_cover = attention.gradients
        d_attention = (d_keys, d_values, d_vector.sum(0), d_cover.sum(0) if ctx.uses_coverage else None, d_w_query)
        return None, None, *d_attention, d_hiddens[0], d_cells[0], *d_layers


def _query_input(cell: Tensor, hidden: Tensor, w_query: Tensor) -> Tensor:
    return hidden if w_query.shape[1] == hidden.shape[-1] else torch.cat([cell, hidden], -1)


def _weight_gradient(d_outputs: Tensor, inputs: Tensor) -> Tensor:
    return d_outputs.flatten(0, 2).T @ inputs.flatten(0, 2).to(d_outputs.dtype)
