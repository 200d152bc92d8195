"""Processed bi-attention (Cruz-Albrecht and Patel 2019), in our reconstruction: find the facts and read those.

The source is a poster, with no report or code. It varies the baseline of https://arxiv.org/abs/1809.09600.
"""

from typing import Any, Literal

import torch
from torch import nn

from qa_zoo.layers.attention import masked
from qa_zoo.layers.embedding import Embedder
from qa_zoo.layers.linear import Linear
from qa_zoo.readers.multi_hop.base import MultiHopReader, Scores
from qa_zoo.readers.multi_hop.parts import Encoder, SelfAttention
from qa_zoo.tasks.multi_hop.supporting_facts import MultiHopBatch


class ProcessedBiAttention(MultiHopReader):
    """Sentences are classified directly from U, and each sentence's tokens are then gated by its logit.

    Args:
        embedder: Shared by passage and question.
        gate: Whether a sentence is scaled by the `sigmoid` of its logit, or by a `softmax` over the sentences.
        sizes: Those of `FactReader`.
    """

    def __init__(self, embedder: Embedder, gate: Literal["sigmoid", "softmax"], **sizes: Any) -> None:
        super().__init__(embedder, **sizes)
        hidden, self.gate = self.hidden, gate
        self.fact = nn.Sequential(Linear(2 * hidden, hidden), nn.ReLU(), Linear(hidden, 1))
        self.self_attention = SelfAttention(hidden, self.dropout)
        self.start_encoder = Encoder(hidden, hidden, self.dropout)

    def forward(self, batch: MultiHopBatch) -> Scores:
        passage = batch.span.passage
        u, sentences = self.encode(batch)
        facts = self.fact_logits(batch, self.fact(torch.cat([sentences.mean(u), sentences.max(u)], 2)))
        gate = facts.sigmoid() if self.gate == "sigmoid" else masked(facts, sentences.mask).softmax(1)
        m = self.self_attention(passage, u * sentences.broadcast(gate[..., None]).to(u.dtype))
        return Scores(facts, self.answer_log_probabilities(batch, m, self.start_encoder(passage, m)))
