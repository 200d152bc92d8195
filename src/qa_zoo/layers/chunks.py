"""Scoring every short span of a passage from its tokens' start and end logits. A candidate span is a *chunk*.

L is the length of the longest chunk. Chunk `m * L + k` runs from token m to token m + k.
"""

from typing import NamedTuple

import torch
from jaxtyping import Bool, Float, Int, Shaped
from torch import Tensor
from torch.nn.functional import pad

from qa_zoo.layers.attention import masked

_N_BEST = 20


def at_span_ends(values: Shaped[Tensor, "B T"], max_length: int) -> Shaped[Tensor, "B T L"]:
    """Give each chunk its last token's value; 0 beyond the end."""
    return pad(values, (0, max_length - 1)).unfold(1, max_length, 1)


def span_logits(start: Float[Tensor, "B T"], end: Float[Tensor, "B T"], max_length: int) -> Float[Tensor, "B T L"]:
    """Add each chunk's start logit to its end logit."""
    return start.float()[..., None] + at_span_ends(end.float(), max_length)


def within_passages(passages: Int[Tensor, "B T"], max_length: int) -> Bool[Tensor, "B T L"]:
    """Mark the chunks that end in the passage where they start. Passages count from 1, and 0 is for none."""
    return (at_span_ends(passages, max_length) == passages[..., None]) & (passages[..., None] > 0)


class Gold(NamedTuple):
    """The right answers: any of up to G spans of tokens, or one of the O answers that are no span, such as "yes".

    Attributes:
        starts: Each span's first token.
        ends: The token after its last. Spans that pad are empty.
        non_span: Which of the answers that are no span is right.
    """

    starts: Int[Tensor, "B G"]
    ends: Int[Tensor, "B G"]
    non_span: Bool[Tensor, "B O"]

    def token_mask(self, tokens: int) -> Bool[Tensor, "B T"]:
        """Mark the tokens that lie in a gold span."""
        positions = torch.arange(tokens, device=self.starts.device)
        return ((self.starts[..., None] <= positions) & (positions < self.ends[..., None])).any(1)

    def log_likelihood(self, log_probabilities: Float[Tensor, "B outcomes"], max_length: int) -> Float[Tensor, " B"]:
        """Marginalise over the right answers; 0 for a row with none. The O non-span outcomes come first."""
        count, lengths = self.non_span.shape[1], self.ends - self.starts
        chunks = count + self.starts * max_length + (lengths - 1).clamp(min=0)
        outcomes = torch.cat([chunks, torch.arange(count, device=chunks.device).expand_as(self.non_span)], 1)
        is_right = torch.cat([lengths > 0, self.non_span], 1)
        return torch.where(is_right.any(1), masked(log_probabilities.gather(1, outcomes), is_right).logsumexp(1), 0)


class Chunks(NamedTuple):
    """The likeliest chunks, by their first and last tokens, and the probabilities of the answers that are no chunk."""

    first: Int[Tensor, "B K"]
    last: Int[Tensor, "B K"]
    probabilities: Float[Tensor, "B K"]
    non_span: Float[Tensor, "B O"]

    @classmethod
    def best(cls, probabilities: Float[Tensor, "B T L"], non_span: Float[Tensor, "B O"]) -> "Chunks":
        """Keep the n best chunks."""
        top, indices = probabilities.flatten(1).topk(min(_N_BEST, probabilities[0].numel()))
        first = torch.div(indices, probabilities.shape[2], rounding_mode="floor")
        return cls(first, first + indices % probabilities.shape[2], top, non_span)
