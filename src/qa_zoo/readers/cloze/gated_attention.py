"""Gated Attention Reader (Dhingra et al. 2017): reread the passage, each time gated by the question.

https://arxiv.org/abs/1606.01549

With X⁰ the passage's embeddings, each layer k but the last computes

    D = BiGRU(X^(k−1))    Q = BiGRU(question)    q̃_i = Σ_j softmax_j(D_i · Q_j) Q_j    X^k_i = dropout(D_i ⊙ q̃_i)

The last layer scores each candidate's token by D_i · q, where q is Q at the blank.

`OriginalGatedAttentionReader` is that model. Departures: dropout on the embeddings too, and PyTorch's initialisation.
The paper's character GRU is `embedding.characters`. `GatedAttentionReader` holds everything that was added later.
"""

from collections.abc import Callable
from typing import Literal

import torch
from jaxtyping import Float
from pydantic import PositiveInt
from torch import Tensor, nn

from qa_zoo.layers.attention import attend, attention, masked, match
from qa_zoo.layers.discourse import DiscourseFeatures, MentionAveraging
from qa_zoo.layers.dropout import Dropout
from qa_zoo.layers.embedding import Embedder
from qa_zoo.layers.features import WORD_FEATURES, in_question, word_features
from qa_zoo.layers.recurrence import BiGRU, Encoded
from qa_zoo.options import Probability
from qa_zoo.readers.cloze.base import ClozeReader
from qa_zoo.tasks.cloze.pointer import ClozeBatch, ClozeTask

Gate = Literal["product", "sum", "concatenation"]
GATES: dict[Gate, Callable[[Tensor, Tensor], Tensor]] = {
    "product": torch.mul,
    "sum": torch.add,
    "concatenation": lambda d, q_tilde: torch.cat([d, q_tilde], 2),
}
_MATCH_WIDTH = 2


class OriginalGatedAttentionReader(ClozeReader):
    """The paper's reader: a stack of passage encoders, each with a question encoder of its own.

    Args:
        embedder: Shared by passage and question.
        hidden: Units in each direction.
        hops: The number of layers, K. All but the last end in a gate.
        gate: How D_i is combined with q̃_i.
        dropout: On the embeddings and after each gate.
        question_match: Whether the last layer also reads an embedding of "occurs in the question" (qe-comm).
        extra_widths: How many features a subclass appends to the first layer's input, and to the last's.
    """

    def __init__(
        self,
        embedder: Embedder,
        hidden: PositiveInt,
        hops: PositiveInt,
        gate: Gate,
        dropout: Probability,
        question_match: bool,
        extra_widths: tuple[int, int] = (0, 0),
    ) -> None:
        super().__init__(embedder)
        self.gate = gate
        self.dropout = Dropout(dropout)
        self.question_match = nn.Embedding(2, _MATCH_WIDTH) if question_match else None
        gated_width = 4 * hidden if gate == "concatenation" else 2 * hidden
        widths = [embedder.width + extra_widths[0], *[gated_width] * (hops - 1)]
        widths[-1] += extra_widths[1] + (_MATCH_WIDTH if question_match else 0)
        self.passage_encoders = nn.ModuleList(BiGRU(width, hidden) for width in widths)
        self.question_encoders = nn.ModuleList(BiGRU(embedder.width, hidden) for _ in widths)

    def forward(self, batch: ClozeBatch) -> Float[Tensor, "B T"]:
        passages, questions = self.encode(batch)
        return self._logits(batch, passages[-1], questions[-1])

    def encode(self, batch: ClozeBatch) -> tuple[list[Encoded], list[Encoded]]:
        """Give every layer's D and Q."""
        x = self.first_layer_input(batch)
        embedded_question = self.dropout(self.embedder(batch.question))
        questions = [encoder(embedded_question, batch.question.lengths) for encoder in self.question_encoders]

        passages = []
        for k, q in enumerate(questions[:-1]):
            d = self.encode_passage(k, x, batch)
            q_tilde = attend(d.states, q.states, batch.question.mask)
            x = self.dropout(GATES[self.gate](d.states, q_tilde))
            passages.append(d)
        passages.append(self.passage_encoders[-1](self.last_layer_input(x, batch), batch.passage.lengths))
        return passages, questions

    def first_layer_input(self, batch: ClozeBatch) -> Float[Tensor, "B T D"]:
        """Give X⁰."""
        return self.dropout(self.embedder(batch.passage))

    def encode_passage(self, k: int, x: Float[Tensor, "B T D"], batch: ClozeBatch) -> Encoded:
        """Give D in a layer that ends in a gate."""
        return self.passage_encoders[k](x, batch.passage.lengths)

    def last_layer_input(self, x: Float[Tensor, "B T D"], batch: ClozeBatch) -> Float[Tensor, "B T wider"]:
        """Append the qe-comm feature, if it is on."""
        if self.question_match is None:
            return x
        return torch.cat([x, self.question_match(in_question(batch.passage, batch.question).long()).to(x.dtype)], 2)

    def query(self, batch: ClozeBatch, d: Encoded, q: Encoded) -> Float[Tensor, "B 2H"]:
        """Give the vector that the last layer's tokens are scored against."""
        return q.at(batch.blank)

    def _logits(self, batch: ClozeBatch, d: Encoded, q: Encoded) -> Float[Tensor, "B T"]:
        return masked(match(d.states, self.query(batch, d, q)), batch.mentions > 0)

    def explain(self, batch: ClozeBatch) -> dict[str, Float[Tensor, "B T"]]:
        """An earlier hop has no attention over the passage, so show how much each token attends to the blank."""
        passages, questions = self.encode(batch)
        blank = batch.blank[:, None, None].expand(-1, batch.mentions.shape[1], 1)
        shown = {}
        for hop, (d, q) in enumerate(zip(passages[:-1], questions, strict=False), 1):
            weights = attention(d.states, q.states, batch.question.mask)
            shown[f"Hop {hop}: each token's attention to the blank"] = weights.gather(2, blank).squeeze(2)
        last = self._logits(batch, passages[-1], questions[-1]).softmax(1)
        return shown | {f"Hop {len(passages)}: attention on the answer": last}


class GatedAttentionReader(OriginalGatedAttentionReader):
    """`model=gated_attention`: the paper's reader with three additions for stories, each of which can be turned off.

    The word features are those of Chu et al. 2017, https://arxiv.org/abs/1610.08431. The other two are our own.

    Args:
        embedder: Shared by passage and question.
        task: If `task.continued`, the passage runs on into the question, and its state at the blank joins the query.
        hidden: As in the paper's reader.
        hops: Likewise.
        gate: Likewise.
        dropout: Likewise.
        question_match: Likewise.
        features: Whether the last layer also reads `word_features`.
        discourse: Whether the first layer also reads `DiscourseFeatures`, and `MentionAveraging` precedes each gate.
    """

    def __init__(
        self,
        embedder: Embedder,
        task: ClozeTask,
        hidden: PositiveInt,
        hops: PositiveInt,
        gate: Gate,
        dropout: Probability,
        question_match: bool,
        features: bool,
        discourse: bool,
    ) -> None:
        extra_widths = (DiscourseFeatures.width if discourse else 0, WORD_FEATURES if features else 0)
        super().__init__(embedder, hidden, hops, gate, dropout, question_match, extra_widths)
        self.features, self.continued = features, task.continued
        self.discourse = DiscourseFeatures(embedder.indexing.vocabulary) if discourse else None
        self.mentions = nn.ModuleList(MentionAveraging(2 * hidden) for _ in range(hops - 1) if discourse)
        # Checkpoints store the optimiser's state by the parameters' order, in which the encoders come last.
        for name in ("passage_encoders", "question_encoders"):
            self._modules[name] = self._modules.pop(name)

    def first_layer_input(self, batch: ClozeBatch) -> Float[Tensor, "B T D"]:
        x = super().first_layer_input(batch)
        if self.discourse is None:
            return x
        return torch.cat([x, self.discourse(batch.passage, batch.question)], 2)

    def encode_passage(self, k: int, x: Float[Tensor, "B T D"], batch: ClozeBatch) -> Encoded:
        d = super().encode_passage(k, x, batch)
        if self.discourse is None:
            return d
        return d._replace(states=self.mentions[k](d.states, batch.passage))

    def last_layer_input(self, x: Float[Tensor, "B T D"], batch: ClozeBatch) -> Float[Tensor, "B T wider"]:
        x = super().last_layer_input(x, batch)
        if not self.features:
            return x
        return torch.cat([x, word_features(batch.passage, batch.question, batch.blank).to(x.dtype)], 2)

    def query(self, batch: ClozeBatch, d: Encoded, q: Encoded) -> Float[Tensor, "B 2H"]:
        query = super().query(batch, d, q)
        if not self.continued:
            return query
        return query + d.at(d.lengths - q.lengths + batch.blank + 1)
