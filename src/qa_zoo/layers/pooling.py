"""Attentive pooling (dos Santos et al. 2016), for all of a question's passages at once."""

import torch
from jaxtyping import Bool, Float
from torch import Tensor, nn
from torch.nn.functional import cosine_similarity

from qa_zoo.layers.attention import masked
from qa_zoo.layers.segments import Segments


class AttentivePooling(nn.Module):
    """G = tanh(Aᵀ U Q) says which tokens of each side matter to the other; a passage scores cos(r_a, r_q)."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.bilinear = nn.Parameter(torch.zeros(width, width))

    def forward(
        self,
        tokens: Float[Tensor, "B T H"],
        passages: Segments,
        question: Float[Tensor, "B Q H"],
        mask: Bool[Tensor, "B Q"],
    ) -> tuple[Float[Tensor, "B P"], Float[Tensor, "B T"]]:
        """Give each passage's cosine, -1 if it is empty, and the attention within each passage."""
        g = (tokens @ (question @ self.bilinear).mT).float().tanh()
        attention = passages.softmax(masked(g, mask[:, None]).amax(2).clamp(min=-1))
        r_a = passages.sum(attention[..., None].to(tokens.dtype) * tokens)
        r_q = masked(passages.max(g), mask[:, None]).softmax(2) @ question
        return torch.where(passages.mask, cosine_similarity(r_a.float(), r_q.float(), dim=2, eps=1e-6), -1), attention
