"""Attention over padded sequences."""

import torch
from jaxtyping import Bool, Float
from torch import Tensor


def masked(scores: Float[Tensor, "*shape"], mask: Bool[Tensor, "*#shape"]) -> Float[Tensor, "*shape"]:
    """Mask out logits before a softmax. The fill is finite, so a row with nothing left gives no NaN."""
    return torch.where(mask, scores, torch.finfo(scores.dtype).min / 2)


def attention(
    queries: Float[Tensor, "B T H"], keys: Float[Tensor, "B Q H"], mask: Bool[Tensor, "B Q"]
) -> Float[Tensor, "B T Q"]:
    """Give dot-product attention weights: the softmax of each query's dot products with the keys."""
    return masked(queries @ keys.mT, mask[:, None]).softmax(2)


def attend(
    queries: Float[Tensor, "B T H"],
    keys: Float[Tensor, "B Q H"],
    mask: Bool[Tensor, "B Q"],
    values: Float[Tensor, "B Q D"] | None = None,
) -> Float[Tensor, "B T D"]:
    """Average the values, by default the keys, for each query, weighted by its `attention`."""
    return attention(queries, keys, mask) @ (keys if values is None else values)


def match(states: Float[Tensor, "B T H"], query: Float[Tensor, "B H"]) -> Float[Tensor, "B T"]:
    """Take each state's dot product with its example's query."""
    return (query[:, None] @ states.mT).squeeze(1).float()
