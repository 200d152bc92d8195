"""Dynamic Chunk Reader (Yu et al. 2016): score every candidate chunk by the states at its two ends.

There is no authors' code, so this is our reconstruction. Departures, each of which can be turned off: a softmax in the
attention, the product of a token and what it attends to, question words aligned by their vectors (Chen et al. 2017),
and dropout between the layers.
"""

from typing import Literal

import torch
from jaxtyping import Float
from pydantic import PositiveFloat, PositiveInt
from torch import Tensor, nn

from qa_zoo.errors import InputError
from qa_zoo.layers.attention import attend, match
from qa_zoo.layers.dropout import SequenceDropout
from qa_zoo.layers.embedding import Embedder
from qa_zoo.layers.hardware import without_autocast
from qa_zoo.layers.linear import Linear
from qa_zoo.layers.recurrence import BiGRU
from qa_zoo.layers.token_features import Feature, TokenFeatures
from qa_zoo.options import Probability
from qa_zoo.readers.span.base import SpanReader
from qa_zoo.tasks.span import SpanBatch, SpanTask


class DynamicChunkReader(SpanReader):
    """One encoder for passage and question, word-by-word attention, and a second encoder.

    Args:
        embedder: Shared by passage and question.
        task: Says whether there are tags to read.
        hidden: Units in each direction.
        features: What a token's vector is extended by.
        attention: `dot` is the paper's, whose weights are the raw dot products; `none` is its ablation.
        product: Whether the second encoder also reads p ⊙ β.
        align: Whether a passage token also reads the question's word vectors, weighted by their likeness to its own.
        dropout: On the word vectors.
        inner_dropout: On the second encoder's input and output.
        init: If given, the recurrent weights start uniform within this bound.
    """

    def __init__(
        self,
        embedder: Embedder,
        task: SpanTask,
        hidden: PositiveInt,
        features: list[Feature],
        attention: Literal["softmax", "dot", "none"],
        product: bool,
        align: bool,
        dropout: Probability,
        inner_dropout: Probability,
        init: PositiveFloat | None,
    ) -> None:
        super().__init__(embedder)
        if {"pos", "entity"} & set(features) and not task.tagger:
            raise InputError("The features pos and entity need tags. Add task.tagger=en_core_web_sm.")
        self.attention, self.product = attention, product
        self.dropout, self.inner_dropout = SequenceDropout(dropout), SequenceDropout(inner_dropout)
        self.features = TokenFeatures(features)
        self.align = nn.Sequential(Linear(embedder.width, embedder.width), nn.ReLU()) if align else None
        self.encoder = BiGRU((1 + align) * embedder.width + self.features.width, hidden)
        self.chunk_encoder = BiGRU(2 * hidden * (1 if attention == "none" else 2 + product), hidden)
        for weight in (*self.encoder.parameters(), *self.chunk_encoder.parameters()) if init else ():
            nn.init.uniform_(weight, -init, init)  # type: ignore[operator, arg-type]

    def forward(self, batch: SpanBatch) -> tuple[Float[Tensor, "B T"], Float[Tensor, "B T"]]:
        passage, question = batch.passage, batch.question
        words, asked = self.dropout(self.embedder(passage)), self.dropout(self.embedder(question))
        if self.align is not None:
            words = torch.cat([words, attend(self.align(words), self.align(asked), question.mask, asked)], 2)
            asked = torch.cat([asked, asked], 2)
        p = self.encoder(self.features(words, batch.marks, passage, question), passage.lengths).states
        u = self.encoder(self.features(asked, batch.question_marks, question, question), question.lengths)

        parts = [p]
        if self.attention != "none":
            beta = attend(p, u.states, question.mask) if self.attention == "softmax" else _unnormalised(p, u.states)
            parts += [beta, p * beta] if self.product else [beta]
        g = self.chunk_encoder(self.inner_dropout(torch.cat(parts, 2)), passage.lengths).states
        return self.boundaries(self.inner_dropout(g), u.final_states())

    def boundaries(
        self, g: Float[Tensor, "B T 2H"], q: Float[Tensor, "B 2H"]
    ) -> tuple[Float[Tensor, "B T"], Float[Tensor, "B T"]]:
        """Split [→g_m; ←g_n]·q into its term for the first token and its term for the last."""
        (forward, backward), (q_forward, q_backward) = g.chunk(2, 2), q.chunk(2, 1)
        return match(forward, q_forward), match(backward, q_backward)


def _unnormalised(p: Float[Tensor, "B T H"], u: Float[Tensor, "B Q H"]) -> Float[Tensor, "B T H"]:
    """β_j = Σ_k (p_j·u_k) u_k, in float32 since it grows with the question. Padded states are zero."""
    with without_autocast(p.device):
        return (p.float() @ u.float().mT @ u.float()).to(p.dtype)
