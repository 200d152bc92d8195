"""Operations within the sentences or passages of a sequence, none of which sees padding or a neighbour.

S counts segments.
"""

from typing import NamedTuple

import torch
from jaxtyping import Bool, Float, Int
from torch import Tensor, nn
from torch.nn.functional import pad

from qa_zoo.layers.linear import Linear


class Segments(NamedTuple):
    """A partition of each sequence into contiguous segments, some of which may be empty.

    Attributes:
        sizes: The number of tokens in each.
        ids: Each token's segment; S for padding.
    """

    sizes: Int[Tensor, "B S"]
    ids: Int[Tensor, "B T"]

    @classmethod
    def of(cls, sizes: Int[Tensor, "B S"], steps: int) -> "Segments":
        """Divide sequences that are padded to `steps` tokens."""
        positions = torch.arange(steps, device=sizes.device).repeat(len(sizes), 1)
        return cls(sizes, torch.searchsorted(sizes.cumsum(1), positions, right=True))

    @property
    def mask(self) -> Bool[Tensor, "B S"]:
        """True at the segments that have tokens."""
        return self.sizes > 0

    def first_and_last(self) -> tuple[Int[Tensor, "B S"], Int[Tensor, "B S"]]:
        """Give each segment's first and last token; 0 if it has none."""
        after = self.sizes.cumsum(1)
        return (after - self.sizes) * self.mask, (after - 1) * self.mask

    def sum(self, values: Float[Tensor, "B T D"]) -> Float[Tensor, "B S D"]:
        """Add up each segment's values."""
        index, values = self.ids[..., None].expand_as(values), values.float()
        return self._zeros_per_segment(values).scatter_add(1, index, values)[:, :-1]

    def mean(self, values: Float[Tensor, "B T D"]) -> Float[Tensor, "B S D"]:
        """Average each segment's values."""
        return self.sum(values) / self.sizes.clamp(min=1)[..., None]

    def max(self, values: Float[Tensor, "B T D"]) -> Float[Tensor, "B S D"]:
        """Take each segment's largest values; 0 if it has none."""
        index = self.ids[..., None].expand_as(values)
        return self._zeros_per_segment(values).scatter_reduce(1, index, values, "amax", include_self=False)[:, :-1]

    def _zeros_per_segment(self, values: Tensor) -> Tensor:
        """Allocate a row for each segment, and a last one for the padding."""
        return values.new_zeros(len(values), self.sizes.shape[1] + 1, values.shape[2])

    def softmax(self, scores: Float[Tensor, "B T"]) -> Float[Tensor, "B T"]:
        """Normalise within each segment; padding gets 0."""
        scores, mask = scores.float()[..., None], self.ids[..., None] < self.sizes.shape[1]
        weights = torch.where(mask, scores - self.broadcast(self.max(scores.detach())), -torch.inf).exp()
        return (weights / self.broadcast(self.sum(weights)).clamp(min=1)).squeeze(2)

    def broadcast(self, values: Float[Tensor, "B S D"]) -> Float[Tensor, "B T D"]:
        """Give each token its segment's values; padding gets 0."""
        return select_rows(pad(values, (0, 0, 0, 1)), self.ids)


def select_rows(values: Float[Tensor, "B T D"], positions: Int[Tensor, "B N"]) -> Float[Tensor, "B N D"]:
    """Select vectors from each sequence. This copies whole rows, where `gather` would index each element."""
    rows = positions + values.shape[1] * torch.arange(len(values), device=values.device)[:, None]
    return values.flatten(0, 1).index_select(0, rows.flatten()).unflatten(0, rows.shape)


class Convolution(nn.Module):
    """A 1D convolution with same padding. Its window sees zeros beyond a token's own segment."""

    def __init__(self, width: int, filters: int, window: int) -> None:
        super().__init__()
        self.window = window
        self.linear = Linear(window * width, filters)

    def forward(self, tokens: Float[Tensor, "B T D"], segments: Int[Tensor, "B T"]) -> Float[Tensor, "B T F"]:
        """`segments` is equal for neighbours that may see each other; a mask will do."""
        before, after, steps = (self.window - 1) // 2, self.window // 2, tokens.shape[1]
        padded, padded_segments = pad(tokens, (0, 0, before, after)), pad(segments.long(), (before, after), value=-1)
        taps = (
            padded[:, k : k + steps] * (padded_segments[:, k : k + steps] == segments)[..., None]
            for k in range(self.window)
        )
        return self.linear(torch.cat(list(taps), 2))
