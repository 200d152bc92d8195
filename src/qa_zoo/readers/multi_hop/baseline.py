"""The HotpotQA baseline (Yang et al. 2018): self-attention, a BiGRU that finds the facts, and the answer on top.

https://arxiv.org/abs/1809.09600

    U = BiAttention(BiGRU(passages), BiGRU(question))        M = U + BiAttention(R, R), where R = BiGRU(U)
    v_s = the states of BiGRU(M) at sentence s's two ends    fact logit = Linear(v_s)
    G¹ = BiGRU([M; v]) scores starts    G² = BiGRU([M; G¹]) scores ends    max BiGRU([M; G²]) scores the answer's type

`base` has the first and last of these steps, and lists our departures and additions.
"""

from typing import Any

import torch
from jaxtyping import Float
from torch import Tensor

from qa_zoo.data.batches import Text
from qa_zoo.layers.embedding import Embedder
from qa_zoo.layers.linear import Linear
from qa_zoo.layers.segments import Segments, select_rows
from qa_zoo.readers.multi_hop.base import MultiHopReader, Scores
from qa_zoo.readers.multi_hop.parts import Encoder, SelfAttention
from qa_zoo.tasks.multi_hop.supporting_facts import MultiHopBatch


class RecurrentSentences(Encoder):
    """v_s = [←T at a sentence's first token; →T at its last], where T = BiGRU(M)."""

    def forward(self, text: Text, m: Float[Tensor, "B T H"], sentences: Segments) -> Float[Tensor, "B S 2H"]:  # type: ignore[override]
        (forward, backward), (first, last) = super().forward(text, m).chunk(2, 2), sentences.first_and_last()
        return torch.cat([select_rows(backward, first), select_rows(forward, last)], 2)


class HotpotBaseline(MultiHopReader):
    """A variant replaces the sentence encoder, which gives v, or the start encoder, which gives G¹."""

    sentence_encoder_class: Any = RecurrentSentences
    start_encoder_class: Any = Encoder

    def __init__(self, embedder: Embedder, **sizes: Any) -> None:
        super().__init__(embedder, **sizes)
        hidden, dropout = self.hidden, self.dropout
        self.self_attention = SelfAttention(hidden, dropout)
        self.sentence_encoder = self.sentence_encoder_class(hidden, hidden, dropout)
        self.fact = Linear(2 * hidden, 1)
        self.start_encoder = self.start_encoder_class(3 * hidden, hidden, dropout)

    def forward(self, batch: MultiHopBatch) -> Scores:
        passage = batch.span.passage
        u, sentences = self.encode(batch)
        m = self.self_attention(passage, u)
        v = self.sentence_encoder(passage, m, sentences)
        g1 = self.start_encoder(passage, m, sentences.broadcast(v))
        return Scores(self.fact_logits(batch, self.fact(v)), self.answer_log_probabilities(batch, m, g1))
