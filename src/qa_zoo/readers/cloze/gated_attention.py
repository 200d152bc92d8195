"""Gated Attention Reader (Dhingra et al. 2017): reread the passage, each time filtered through the question.

Departures: dropout on the embeddings too, PyTorch's initialisation, and optionally the word features that
Chu et al. 2017 added for LAMBADA. The paper's characters are the embedder's business: `embedding.characters`.
Our own additions are `discourse`, and reading the passage on into the question (`task.continued`).
"""

from collections.abc import Callable
from typing import Literal

import torch
from jaxtyping import Float
from pydantic import PositiveInt
from torch import Tensor, nn

from qa_zoo.layers.attention import attend, attention, masked, match
from qa_zoo.layers.discourse import DiscourseFeatures, Mentions
from qa_zoo.layers.dropout import Dropout
from qa_zoo.layers.embedding import Embedder
from qa_zoo.layers.features import WORD_FEATURES, in_question, word_features
from qa_zoo.layers.recurrence import BiGRU, Encoded
from qa_zoo.options import Probability
from qa_zoo.readers.cloze.base import ClozeReader
from qa_zoo.tasks.cloze import ClozeBatch, ClozeTask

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
        task: If its passages are `continued`, the passage's state at the blank joins the query.
        hidden: Units in each direction.
        hops: The number of layers. All but the last end in a gate.
        gate: How a token's state meets its summary of the question.
        dropout: On the embeddings and after each gate.
        question_match: Whether the last layer also reads an embedding of "occurs in the question" (qe-comm).
        features: Whether the last layer also reads `word_features`.
        discourse: Whether the first layer also reads `DiscourseFeatures`, and each word's `Mentions` are linked.
    """

    def __init__(
        self,
        embedder: Embedder,
        task: ClozeTask,
        hidden: PositiveInt,
        hops: PositiveInt,
        gate: Literal["product", "sum", "concatenation"],
        dropout: Probability,
        question_match: bool,
        features: bool,
        discourse: bool = False,
    ) -> None:
        super().__init__(embedder)
        self.gate, self.features, self.continued = gate, features, task.continued
        self.discourse = DiscourseFeatures(embedder.indexing.vocabulary) if discourse else None
        self.dropout = Dropout(dropout)
        self.question_match = nn.Embedding(2, _MATCH_WIDTH) if question_match else None
        widths = [embedder.width] + [(4 if gate == "concatenation" else 2) * hidden] * (hops - 1)
        widths[0] += DiscourseFeatures.width * discourse
        widths[-1] += _MATCH_WIDTH * question_match + WORD_FEATURES * features
        self.mentions = nn.ModuleList(Mentions(2 * hidden) for _ in widths[1:] if discourse)
        self.passage_encoders = nn.ModuleList(BiGRU(width, hidden) for width in widths)
        self.question_encoders = nn.ModuleList(BiGRU(embedder.width, hidden) for _ in widths)

    def _hops(self, batch: ClozeBatch) -> tuple[list[Encoded], list[Encoded]]:
        """Give every layer's encoding of the passage and of the question."""
        tokens = self.dropout(self.embedder(batch.passage))
        if self.discourse is not None:
            tokens = torch.cat([tokens, self.discourse(batch.passage, batch.question)], 2)
        asked = self.dropout(self.embedder(batch.question))
        passages, questions = [], [encoder(asked, batch.question.lengths) for encoder in self.question_encoders]

        for hop, (encoder, question) in enumerate(zip(self.passage_encoders, questions[:-1], strict=False)):
            passage = encoder(tokens, batch.passage.lengths)
            if self.mentions:
                passage = passage._replace(states=self.mentions[hop](passage.states, batch.passage))
            passages.append(passage)
            summary = attend(passage.states, question.states, batch.question.mask)
            tokens = self.dropout(GATES[self.gate](passage.states, summary))

        extras = []
        if self.question_match is not None:
            extras.append(self.question_match(in_question(batch.passage, batch.question).long()))
        if self.features:
            extras.append(word_features(batch.passage, batch.question, batch.blank))
        tokens = torch.cat([tokens, *(extra.to(tokens.dtype) for extra in extras)], 2)
        return [*passages, self.passage_encoders[-1](tokens, batch.passage.lengths)], questions

    def _pointed(self, batch: ClozeBatch, passage: Encoded, question: Encoded) -> Float[Tensor, "B T"]:
        query = question.at(batch.blank)
        if self.continued:
            query = query + passage.at(passage.lengths - question.lengths + batch.blank + 1)
        return masked(match(passage.states, query), batch.mentions > 0)

    def forward(self, batch: ClozeBatch) -> Float[Tensor, "B T"]:
        passages, questions = self._hops(batch)
        return self._pointed(batch, passages[-1], questions[-1])

    def explain(self, batch: ClozeBatch) -> dict[str, Float[Tensor, "B T"]]:
        """An earlier hop has no attention over the passage, so show how much each token attends to the blank."""
        passages, questions = self._hops(batch)
        blank = batch.blank[:, None, None].expand(-1, batch.mentions.shape[1], 1)
        shown = {}
        for hop, (passage, question) in enumerate(zip(passages[:-1], questions, strict=False), 1):
            weights = attention(passage.states, question.states, batch.question.mask)
            shown[f"Hop {hop}: each token's attention to the blank"] = weights.gather(2, blank).squeeze(2)
        last = self._pointed(batch, passages[-1], questions[-1]).softmax(1)
        return shown | {f"Hop {len(passages)}: attention on the answer": last}
