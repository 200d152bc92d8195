"""Gated Attention Reader (Dhingra et al. 2017): reread the passage, each time filtered through the question.

Departures: dropout on the embeddings too, PyTorch's initialisation, and optionally the word features that
Chu et al. 2017 added for LAMBADA. The paper's characters are the embedder's business: `embedding.characters`.
"""

from collections.abc import Callable
from typing import Literal

import torch
from jaxtyping import Float
from pydantic import PositiveInt
from torch import Tensor, nn

from qa_zoo.layers.attention import attend, masked, match
from qa_zoo.layers.dropout import Dropout
from qa_zoo.layers.embedding import Embedder
from qa_zoo.layers.features import WORD_FEATURES, in_question, word_features
from qa_zoo.layers.recurrence import BiGRU
from qa_zoo.options import Probability
from qa_zoo.readers.cloze.base import ClozeReader
from qa_zoo.tasks.cloze import ClozeBatch

GATES: dict[str, Callable[[Tensor, Tensor], Tensor]] = {
    "product": torch.mul,
    "sum": torch.add,
    "concatenation": lambda states, summary: torch.cat([states, summary], 2),
}
_MATCH_WIDTH = 2


class GatedAttentionReader(ClozeReader):
    """A stack of passage encoders, each with a question encoder of its own.

    Args:
        embedder: Shared by passage and question.
        hidden: Units in each direction.
        hops: The number of layers. All but the last end in a gate.
        gate: How a token's state meets its summary of the question.
        dropout: On the embeddings and after each gate.
        question_match: Whether the last layer also reads an embedding of "occurs in the question" (qe-comm).
        features: Whether the last layer also reads `word_features`.
    """

    def __init__(
        self,
        embedder: Embedder,
        hidden: PositiveInt,
        hops: PositiveInt,
        gate: Literal["product", "sum", "concatenation"],
        dropout: Probability,
        question_match: bool,
        features: bool,
    ) -> None:
        super().__init__(embedder)
        self.gate, self.features = gate, features
        self.dropout = Dropout(dropout)
        self.question_match = nn.Embedding(2, _MATCH_WIDTH) if question_match else None
        widths = [embedder.width] + [(4 if gate == "concatenation" else 2) * hidden] * (hops - 1)
        widths[-1] += _MATCH_WIDTH * question_match + WORD_FEATURES * features
        self.passage_encoders = nn.ModuleList(BiGRU(width, hidden) for width in widths)
        self.question_encoders = nn.ModuleList(BiGRU(embedder.width, hidden) for _ in widths)

    def forward(self, batch: ClozeBatch) -> Float[Tensor, "B T"]:
        tokens = self.dropout(self.embedder(batch.passage))
        asked = self.dropout(self.embedder(batch.question))
        questions = [encoder(asked, batch.question.lengths) for encoder in self.question_encoders]

        for encoder, question in zip(self.passage_encoders, questions[:-1], strict=False):
            passage = encoder(tokens, batch.passage.lengths).states
            summary = attend(passage, question.states, batch.question.mask)
            tokens = self.dropout(GATES[self.gate](passage, summary))

        extras = []
        if self.question_match is not None:
            extras.append(self.question_match(in_question(batch.passage, batch.question).long()))
        if self.features:
            extras.append(word_features(batch.passage, batch.question, batch.blank))
        tokens = torch.cat([tokens, *(extra.to(tokens.dtype) for extra in extras)], 2)
        passage = self.passage_encoders[-1](tokens, batch.passage.lengths).states
        return masked(match(passage, questions[-1].at(batch.blank)), batch.mentions > 0)
