"""Dynamic Chunk Reader v2: chunks are scored on unigram, bigram and trigram convolutions of the states.

Only its name and scores are published in what we could read, so this is our reconstruction.
"""

from typing import Any

import torch
from jaxtyping import Float
from torch import Tensor, nn
from torch.nn.functional import pad

from qa_zoo.layers.embedding import Embedder
from qa_zoo.readers.span.dynamic_chunk import DynamicChunkReader
from qa_zoo.tasks.span import SpanTask

_WINDOWS = (1, 2, 3)


class DynamicChunkReaderV2(DynamicChunkReader):
    """s_mn = Σ_l w_l [→g^l_m; ←g^l_n]·q, where g^l_j = W_l [g_(j-l+1); ...; g_j]. The options are those of v1."""

    def __init__(self, embedder: Embedder, task: SpanTask, **sizes: Any) -> None:
        super().__init__(embedder, task, **sizes)
        width = self.chunk_encoder.width
        near_v1 = (pad(torch.eye(width), ((window - 1) * width, 0)) for window in _WINDOWS)
        self.convolutions = nn.ParameterList(w + torch.randn_like(w) / (2 * w.shape[1] ** 0.5) for w in near_v1)
        self.mixture = nn.Parameter(torch.full((len(_WINDOWS),), 1 / len(_WINDOWS)))

    def boundaries(
        self, g: Float[Tensor, "B T 2H"], q: Float[Tensor, "B 2H"]
    ) -> tuple[Float[Tensor, "B T"], Float[Tensor, "B T"]]:
        """All is linear, so the question goes through the convolutions instead of every token."""
        steps, width, widest = g.shape[1], g.shape[2], max(_WINDOWS)
        weights = [pad(w, (widest * width - w.shape[1], 0)) for w in self.convolutions]
        mixed = (self.mixture[:, None, None] * torch.stack(weights)).sum(0)
        taps = torch.einsum("beh,ehk->bek", q.unflatten(1, (2, -1)), mixed.unflatten(0, (2, -1)))
        terms = (taps.reshape(len(q), 2 * widest, width) @ g.mT).float().unflatten(1, (2, widest))
        terms = pad(terms, (widest - 1, 0))
        start, end = torch.stack([terms[:, :, tap, tap : tap + steps] for tap in range(widest)]).sum(0).unbind(1)
        return start, end
