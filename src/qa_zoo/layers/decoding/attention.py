"""Additive attention (Bahdanau et al. 2015) with coverage (See et al. 2017), and its gradient."""

import torch
from jaxtyping import Float, Int
from torch import Tensor

from qa_zoo.layers.attention import masked


def length_mask(lengths: Int[Tensor, " B"], steps: int) -> Tensor:
    """Mark each source's real tokens, as `[B, 1, T]`."""
    return torch.arange(steps, device=lengths.device) < lengths[:, None, None]


def masked_softmax(scores: Float[Tensor, "... B K T"], lengths: Int[Tensor, " B"]) -> Float[Tensor, "... B K T"]:
    """Take the softmax over real tokens. An empty source gets no attention."""
    mask = length_mask(lengths, scores.shape[-1])
    return masked(scores, mask).softmax(-1) * mask


class AdditiveAttention:
    """Scores token i of a batch's sources by `vector . tanh(keys[i] + query + cover * coverage[i])`.

    `forward` can be left to autograd, which keeps a `[B, K, T, A]` tensor for each call. `backward` recomputes that
    tensor instead.

    Attributes:
        gradients: Those of `keys`, `vector` and `cover`, summed over the calls of `backward`.
    """

    def __init__(
        self,
        keys: Float[Tensor, "B T A"],
        values: Float[Tensor, "B T M"],
        vector: Float[Tensor, " A"],
        cover: Float[Tensor, " A"],
    ) -> None:
        self.keys, self.values, self.vector, self.cover = keys, values, vector, cover
        self.gradients: list[Tensor] = []

    def forward(
        self, query: Float[Tensor, "B K A"], coverage: Float[Tensor, "B K T"] | None, lengths: Int[Tensor, " B"]
    ) -> tuple[Float[Tensor, "B K T"], Float[Tensor, "B K T"], Float[Tensor, "B K M"]]:
        """Give the scores, which are undefined at padding, the attention weights, and the context vector."""
        scores = (self._activations(query, coverage) @ self.vector.to(self.keys.dtype)).float()
        weights = masked_softmax(scores, lengths)
        return scores, weights, (weights.to(self.values.dtype) @ self.values).float()

    def clear_gradients(self) -> None:
        """Zero the accumulators that `backward` adds to. Each source has its own, so that threads share none."""
        size, steps, width = self.keys.shape
        shapes = [(size, steps, width), (size, width), (size, width)]
        self.gradients = [self.keys.new_zeros(shape, dtype=torch.float32) for shape in shapes]

    def backward(
        self,
        query: Float[Tensor, "B K A"],
        coverage: Float[Tensor, "B K T"] | None,
        lengths: Int[Tensor, " B"],
        weights: Float[Tensor, "B K T"],
        d_scores: Float[Tensor, "B K T"],
        d_weights: Float[Tensor, "B K T"],
        d_context: Float[Tensor, "B K M"],
    ) -> tuple[Float[Tensor, "B K A"], Float[Tensor, "B K T"] | None]:
        """Turn the gradients of what `forward` gave into those of its query and coverage."""
        dtype, (d_keys, d_vector, d_cover) = self.keys.dtype, self.gradients
        d_weights = d_weights + d_context.to(self.values.dtype) @ self.values.mT
        d_scores = (d_scores + weights * (d_weights - (weights * d_weights).sum(2, keepdim=True))).to(dtype)
        activations = self._activations(query, coverage)
        d_vector += (d_scores.flatten(1)[:, None] @ activations.flatten(1, 2)).squeeze(1)
        d_sums = torch.ops.aten.tanh_backward(d_scores[..., None] * self.vector.to(dtype), activations)
        for d_sum in d_sums.unbind(1):
            d_keys += d_sum
        if coverage is None:
            return d_sums.sum(2), None
        d_cover += (coverage.to(dtype).flatten(1)[:, None] @ d_sums.flatten(1, 2)).squeeze(1)
        return d_sums.sum(2), d_sums @ self.cover.to(dtype)

    def _activations(self, query: Tensor, coverage: Tensor | None) -> Float[Tensor, "B K T A"]:
        dtype = self.keys.dtype
        sums = self.keys[:, None] + query[:, :, None].to(dtype)
        if coverage is not None:
            sums = sums.addcmul_(coverage[..., None].to(dtype), self.cover.to(dtype))
        return sums.tanh_()


class FusedAttention(AdditiveAttention):
    """The same two functions, each as one CPU kernel. Autograd cannot differentiate this `forward`."""

    def __init__(self, keys: Tensor, values: Tensor, vector: Tensor, cover: Tensor) -> None:
        from qa_zoo.kernels import decoder_cpu

        self._kernels = decoder_cpu
        self._memory = [decoder_cpu.pad_to_lanes(tensor) for tensor in (keys, values, vector, cover)]
        super().__init__(*self._memory)
        self._key_width, self._value_width = keys.shape[2], values.shape[2]
        self._padded_gradients: list[Tensor] = []

    @staticmethod
    def takes(states: Tensor) -> bool:
        """Tell whether the kernels can read these keys or values."""
        from qa_zoo.kernels import decoder_cpu

        return decoder_cpu.supports(states.dtype)

    def forward(self, query: Tensor, coverage: Tensor | None, lengths: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        scores, weights, context = self._kernels.attend(self._memory, query, coverage, lengths)
        return scores, weights, context[..., : self._value_width]

    def clear_gradients(self) -> None:
        super().clear_gradients()
        self._padded_gradients = self.gradients
        self.gradients = [padded[..., : self._key_width] for padded in self._padded_gradients]

    def backward(
        self,
        query: Tensor,
        coverage: Tensor | None,
        lengths: Tensor,
        weights: Tensor,
        d_scores: Tensor,
        d_weights: Tensor,
        d_context: Tensor,
    ) -> tuple[Tensor, Tensor | None]:
        d_query, d_coverage = self._kernels.attend_backward(
            self._memory, query, coverage, lengths, weights, (d_scores, d_weights, d_context), self._padded_gradients
        )
        return d_query[..., : self._key_width], None if coverage is None else d_coverage


def fastest_attention(keys: Tensor, values: Tensor) -> type[AdditiveAttention]:
    """Choose the fused form where its kernels apply."""
    if keys.is_cpu and FusedAttention.takes(keys) and FusedAttention.takes(values):
        return FusedAttention
    return AdditiveAttention
