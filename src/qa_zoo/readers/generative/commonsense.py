"""MHPGM with the Necessary and Optional Information Cell (NOIC) of Bauer et al. 2018, https://arxiv.org/abs/1809.06309.

After each hop, each passage token c_i attends to the ConceptNet paths π_p, and a gate z mixes in what it finds:

    k_p = ReLU(W π_p)        m_i = ReLU(W' Σ_p softmax_p(similarity(c_i, k_p)) k_p)
    z_i = sigmoid(W_1 c_i + W_2 m_i + b)        c_i = z_i * c_i + (1 - z_i) * m_i

Departures: those of `mhpgm`; padding in a path is zero; and an example without paths bypasses the cell.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple, cast

import torch
from jaxtyping import Bool, Float
from torch import Tensor, nn
from torch.nn.functional import embedding

from qa_zoo.layers.attention import attention
from qa_zoo.layers.bi_attention import Similarity
from qa_zoo.layers.decoding import Phrases
from qa_zoo.layers.embedding import Embedder
from qa_zoo.layers.linear import Linear
from qa_zoo.readers.generative.mhpgm import Mhpgm
from qa_zoo.tasks.generative.base import Explained, GenerationBatch
from qa_zoo.tasks.generative.commonsense import CommonsenseTask


class NoicOutput(NamedTuple):
    """The passage after one cell, how far its gate let the paths in (1 - z), and each token's attention on them."""

    c: Float[Tensor, "B T 8H"]
    openness: Float[Tensor, "B T 8H"]
    attention: Float[Tensor, "B T P"]


class Noic(nn.Module):
    """Each token attends to the paths, and a gate decides how much of what it finds replaces what it had."""

    def __init__(self, path: int, width: int) -> None:
        super().__init__()
        self.keys, self.values = Linear(path, width), Linear(width, width, bias=False)
        self.similarity = Similarity(width, rows=False)
        self.keep_own, self.keep_found = Linear(width, width), Linear(width, width, bias=False)

    def forward(
        self, c: Float[Tensor, "B T 8H"], paths: Float[Tensor, "B P D"], real: Bool[Tensor, "B P"]
    ) -> NoicOutput:
        k = self.keys(paths).relu()
        weights = attention(self.similarity.queries(c), k, real)
        m = (weights @ self.values(k)).relu()  # W' commutes with the sum, and there are fewer paths than tokens.
        z = (self.keep_own(c) + self.keep_found(m)).sigmoid()
        openness = (1 - z) * real[:, :1, None]
        return NoicOutput(torch.lerp(c.to(m.dtype), m, openness), openness, weights)


class Commonsense(Mhpgm):
    """A path is its tokens' vectors side by side. The options are those of `Mhpgm`."""

    task_type = CommonsenseTask

    def __init__(self, embedder: Embedder, task: CommonsenseTask, **options: Any) -> None:
        super().__init__(embedder, **options)
        path, width = task.max_path * embedder.table.shape[1], self.decoder.keys.in_features
        self.cells = nn.ModuleList(Noic(path, width) for _ in self.hops)

    def noic_outputs(self, batch: GenerationBatch) -> Iterator[NoicOutput]:
        """Make each hop, and yield what its cell does."""
        (c, question), given = self.embed(batch), cast(Phrases, batch.paths)
        paths = (embedding(given.words, self.embedder.table) * given.mask[..., None]).flatten(2)
        for hop, cell in zip(self.hops, self.cells, strict=True):
            yield (output := cell(hop(c, question, batch), paths, given.mask[..., 0]))
            c = output.c

    def reason(self, batch: GenerationBatch) -> Float[Tensor, "B T 8H"]:
        *_, last = self.noic_outputs(batch)
        return last.c

    def explain(self, batch: GenerationBatch) -> Explained:
        """Add mean(1 - z) for each token, scaled within each hop as in the paper, and the paths' mean attention."""
        explained, real, gates, drawn = super().explain(batch), batch.source.mask, {}, []
        for hop, (_, openness, weights) in enumerate(self.noic_outputs(batch), 1):
            mean = openness.mean(2)
            above = (mean - mean.where(real, 1).amin(1, keepdim=True)) * real
            gates[f"NOIC gate 1 - z, hop {hop}"] = above / above.amax(1, keepdim=True).clamp(min=1e-9)
            drawn.append((weights * real[..., None]).sum(1) / batch.source.lengths.clamp(min=1)[:, None])
        return explained._replace(shadings=explained.shadings | gates, paths=torch.stack(drawn).mean(0))
