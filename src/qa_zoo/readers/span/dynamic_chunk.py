"""Dynamic Chunk Reader (Yu et al. 2016): score every candidate chunk by the states at its two ends.

https://arxiv.org/abs/1610.09996

    p = BiGRU(passage)    u = BiGRU(question), with the same weights    q = [→u_last; ←u_first]
    β_j = Σ_k (p_j · u_k) u_k        g = BiGRU₂([p; β])        s_mn = [→g_m; ←g_n] · q

There is no authors' code, so this is our reconstruction. Our additions, which `experiment=yu2016` turns off, are
`attention=softmax`, `product`, `align` (after Chen et al. 2017) and `inner_dropout`.
"""

from typing import Literal

import torch
from jaxtyping import Bool, Float
from pydantic import PositiveFloat, PositiveInt
from torch import Tensor, nn

from qa_zoo.data.batches import Text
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
from qa_zoo.tasks.span.chunks import SpanBatch, SpanTask


class DynamicChunkReader(SpanReader):
    """One encoder for passage and question, word-by-word attention, and a second encoder.

    Args:
        embedder: Shared by passage and question.
        task: Says whether there are POS and entity tags.
        hidden: Units in each direction.
        features: The token features appended to each embedding.
        attention: `dot` is the paper's, whose weights are the raw dot products; `none` is its ablation.
        product: Whether the second encoder also reads p ⊙ β.
        align: Whether a passage token also gets an aligned question embedding: attention over the question's words.
        dropout: On the embeddings.
        inner_dropout: On the second encoder's input and output.
        init: If given, the recurrent weights are initialised from U(−init, init).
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
        word_width = 2 * embedder.width if align else embedder.width
        self.encoder = BiGRU(word_width + self.features.width, hidden)
        attended_width = self.encoder.width
        if attention != "none":
            attended_width *= 3 if product else 2
        self.chunk_encoder = BiGRU(attended_width, hidden)
        if init is not None:
            for weight in (*self.encoder.parameters(), *self.chunk_encoder.parameters()):
                nn.init.uniform_(weight, -init, init)

    def forward(self, batch: SpanBatch) -> tuple[Float[Tensor, "B T"], Float[Tensor, "B T"]]:
        passage, question = batch.passage, batch.question
        passage_words, question_words = self._embed(passage, question)
        p = self.encoder(self.features(passage_words, batch.marks, passage, question), passage.lengths)
        u = self.encoder(self.features(question_words, batch.question_marks, question, question), question.lengths)
        attended = self._attend(p.states, u.states, question.mask)
        g = self.chunk_encoder(self.inner_dropout(attended), passage.lengths)
        return self.start_and_end_logits(self.inner_dropout(g.states), u.final_states())

    def start_and_end_logits(
        self, g: Float[Tensor, "B T 2H"], q: Float[Tensor, "B 2H"]
    ) -> tuple[Float[Tensor, "B T"], Float[Tensor, "B T"]]:
        """Split s_mn into →g_m · →q and ←g_n · ←q, so that no chunk needs a vector of its own."""
        (g_forward, g_backward), (q_forward, q_backward) = g.chunk(2, 2), q.chunk(2, 1)
        return match(g_forward, q_forward), match(g_backward, q_backward)

    def _embed(self, passage: Text, question: Text) -> tuple[Float[Tensor, "B T D"], Float[Tensor, "B Q D"]]:
        passage_words, question_words = self.dropout(self.embedder(passage)), self.dropout(self.embedder(question))
        if self.align is None:
            return passage_words, question_words
        aligned = attend(self.align(passage_words), self.align(question_words), question.mask, question_words)
        return torch.cat([passage_words, aligned], 2), torch.cat([question_words, question_words], 2)

    def _attend(self, p: Float[Tensor, "B T 2H"], u: Float[Tensor, "B Q 2H"], mask: Bool[Tensor, "B Q"]) -> Tensor:
        """Give the second encoder's input: [p; β] in the paper."""
        if self.attention == "none":
            return p
        beta = attend(p, u, mask) if self.attention == "softmax" else _unnormalised_attention(p, u)
        return torch.cat([p, beta, p * beta] if self.product else [p, beta], 2)


def _unnormalised_attention(p: Float[Tensor, "B T H"], u: Float[Tensor, "B Q H"]) -> Float[Tensor, "B T H"]:
    """β_j = Σ_k (p_j · u_k) u_k, in float32 since it grows with the question. Padded states are zero."""
    with without_autocast(p.device):
        return (p.float() @ u.float().mT @ u.float()).to(p.dtype)
