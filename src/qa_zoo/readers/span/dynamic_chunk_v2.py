"""Dynamic Chunk Reader v2: chunks are scored on unigram, bigram and trigram convolutions of the states.

It extends Yu et al. 2016, https://arxiv.org/abs/1610.09996. For each window size l = 1, 2, 3:

    g^l_j = W_l [g_(j−l+1); ...; g_j]        s^l_mn = [→g^l_m; ←g^l_n] · q        s_mn = Σ_l w_l s^l_mn

Only its name and scores are published in what we could read, so this is our reconstruction.
"""

from typing import Any

import torch
from jaxtyping import Float
from torch import Tensor, nn
from torch.nn.functional import linear, pad

from qa_zoo.layers.backend import Tunable
from qa_zoo.layers.embedding import Embedder
from qa_zoo.readers.span.dynamic_chunk import DynamicChunkReader
from qa_zoo.tasks.span.chunks import SpanTask

_WINDOWS = (1, 2, 3)


class DynamicChunkReaderV2(DynamicChunkReader, Tunable):
    """The options are those of v1.

    Attributes:
        convolutions: Each W_l. They start near the identity on g_j, so training starts near v1.
        mixture: The w_l.
    """

    def __init__(self, embedder: Embedder, task: SpanTask, **sizes: Any) -> None:
        super().__init__(embedder, task, **sizes)
        width = self.chunk_encoder.width
        identities = (pad(torch.eye(width), ((window - 1) * width, 0)) for window in _WINDOWS)
        self.convolutions = nn.ParameterList(w + torch.randn_like(w) / (2 * w.shape[1] ** 0.5) for w in identities)
        self.mixture = nn.Parameter(torch.full((len(_WINDOWS),), 1 / len(_WINDOWS)))

    def start_and_end_logits(
        self, g: Float[Tensor, "B T 2H"], q: Float[Tensor, "B 2H"]
    ) -> tuple[Float[Tensor, "B T"], Float[Tensor, "B T"]]:
        if self.tuned:
            return self._fast_logits(g, q)
        tokens, logits = g.shape[1], []
        for window, weight, w in zip(_WINDOWS, self.convolutions, self.mixture, strict=True):
            padded = pad(g, (0, 0, window - 1, 0))
            g_l = linear(torch.cat([padded[:, offset : offset + tokens] for offset in range(window)], 2), weight)
            logits.append(w * torch.stack(super().start_and_end_logits(g_l, q)))
        start, end = torch.stack(logits).sum(0)
        return start, end

    def _fast_logits(
        self, g: Float[Tensor, "B T 2H"], q: Float[Tensor, "B 2H"]
    ) -> tuple[Float[Tensor, "B T"], Float[Tensor, "B T"]]:
        """Give the same logits from (W g) · q = g · (Wᵀ q), which applies W to the question and not to every token."""
        tokens, width, widest = g.shape[1], g.shape[2], max(_WINDOWS)
        # Σ_l w_l W_l is one convolution with the widest window: [2H, widest × 2H].
        weights = [pad(weight, (widest * width - weight.shape[1], 0)) for weight in self.convolutions]
        combined = (self.mixture[:, None, None] * torch.stack(weights)).sum(0)
        # →q and ←q each turn their half of it into a filter with one output, for starts and for ends.
        filters = torch.einsum("bdh,dhk->bdk", q.unflatten(1, (2, -1)), combined.unflatten(0, (2, -1)))
        # Each token's product with each position of each filter: [B, 2, widest, T]. Shift them into place and add.
        terms = (filters.reshape(len(q), 2 * widest, width) @ g.mT).float().unflatten(1, (2, widest))
        terms = pad(terms, (widest - 1, 0))
        shifted = [terms[:, :, offset, offset : offset + tokens] for offset in range(widest)]
        start, end = torch.stack(shifted).sum(0).unbind(1)
        return start, end
