"""The Stanford Attentive Reader of Chen et al. 2016, https://arxiv.org/abs/1606.02858.

BiGRUs encode the passage into states d_i and the question into q. It attends once, and classifies what it has read:

    attention = softmax_i(q W d_i)        c = Σ_i attention_i d_i        logit(a) = o_a . c + b_a

The modified reader of Chu et al. 2017 has logit(a) = e(a) . W' c, with the input embeddings e for the output table o.

Our additions: `output=encoder`, which encodes the candidates so that they may be phrases; the attention's scaling; and
the optimiser's defaults.
"""

from typing import Literal

import torch
from jaxtyping import Float
from pydantic import PositiveInt
from torch import Tensor, nn
from torch.nn.functional import cross_entropy

from qa_zoo.layers.attention import masked, match
from qa_zoo.layers.dropout import Dropout
from qa_zoo.layers.embedding import Embedder
from qa_zoo.layers.features import WORD_FEATURES, word_features
from qa_zoo.layers.linear import Linear
from qa_zoo.layers.recurrence import BiGRU
from qa_zoo.layers.segments import select_rows
from qa_zoo.options import Probability
from qa_zoo.readers.trainable import TrainableReader
from qa_zoo.tasks.cloze.choice import ChoiceBatch, Choices, ChoiceTask


class StanfordReader(TrainableReader[ChoiceBatch]):
    """Bilinear attention, and a softmax over the candidates.

    Args:
        embedder: Shared by passage, question and candidates.
        hidden: Units in each direction.
        dropout: On the embeddings.
        features: Whether the passage encoder also reads `word_features`.
        output: What stands for a candidate: its row of an output `table` (the original), its input `embedding` (the
            modified form), or the question `encoder`'s final states over it. The first two average over a phrase.
    """

    task_type = ChoiceTask

    def __init__(
        self,
        embedder: Embedder,
        hidden: PositiveInt,
        dropout: Probability,
        features: bool,
        output: Literal["table", "embedding", "encoder"],
    ) -> None:
        super().__init__(embedder)
        self.features, self.output = features, output
        self.dropout = Dropout(dropout)
        self.passage_encoder = BiGRU(embedder.width + WORD_FEATURES if features else embedder.width, hidden)
        self.question_encoder = BiGRU(embedder.width, hidden)
        self.bilinear = Linear(2 * hidden, 2 * hidden, bias=False)
        if output == "table":  # The last column is the bias.
            self.table = nn.Embedding(len(embedder.table), 2 * hidden + 1)
            nn.init.uniform_(self.table.weight, -0.01, 0.01)
        else:
            self.projection = Linear(2 * hidden, embedder.width if output == "embedding" else 2 * hidden, bias=False)

    def _attend(self, batch: ChoiceBatch) -> tuple[Float[Tensor, "B T"], Float[Tensor, "B T H"]]:
        tokens = self.dropout(self.embedder(batch.passage))
        if self.features:
            tokens = torch.cat([tokens, word_features(batch.passage, batch.question, batch.blank)], 2)
        passage = self.passage_encoder(tokens, batch.passage.lengths).states
        question = self.question_encoder(self.dropout(self.embedder(batch.question)), batch.question.lengths)
        query = self.bilinear(question.final_states()) / passage.shape[2] ** 0.5  # Unscaled, Adam soon saturates it.
        return masked(match(passage, query), batch.passage.mask).softmax(1), passage

    def forward(self, batch: ChoiceBatch) -> Float[Tensor, "B C"]:
        """Score each candidate."""
        return self._scores(batch, *self._attend(batch))

    def _scores(
        self, batch: ChoiceBatch, attention: Float[Tensor, "B T"], passage: Float[Tensor, "B T H"]
    ) -> Float[Tensor, "B C"]:
        context = (attention[:, None] @ passage).squeeze(1)
        context = nn.functional.pad(context, (0, 1), value=1) if self.output == "table" else self.projection(context)
        return masked(match(self._candidates(batch), context), batch.sizes > 0)

    def _candidates(self, batch: ChoiceBatch) -> Float[Tensor, "B C D"]:
        vectors = self.table(batch.candidates.words) if self.output == "table" else self.embedder(batch.candidates)
        tokens = select_rows(vectors, batch.places.flatten(1)).view(-1, batch.places.shape[2], vectors.shape[2])
        sizes = batch.sizes.flatten()
        if self.output == "encoder":
            return self.question_encoder(tokens, sizes).final_states().unflatten(0, batch.sizes.shape)
        real = torch.arange(tokens.shape[1], device=sizes.device) < sizes[:, None]
        return ((tokens * real[..., None]).sum(1) / sizes.clamp(min=1)[:, None]).unflatten(0, batch.sizes.shape)

    def loss(self, batch: ChoiceBatch) -> Float[Tensor, ""]:
        return cross_entropy(self(batch), batch.answer)

    def infer(self, batch: ChoiceBatch) -> Choices:
        attention, passage = self._attend(batch)
        return Choices(self._scores(batch, attention, passage).softmax(1), attention)

    def explain(self, batch: ChoiceBatch) -> dict[str, Float[Tensor, "B T"]]:
        return {"Attention": self._attend(batch)[0]}
