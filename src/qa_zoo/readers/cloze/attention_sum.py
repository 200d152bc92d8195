"""Attention Sum Reader (Kadlec et al. 2016): the answer is the word that draws the most attention.

https://arxiv.org/abs/1603.01547

    d_i = BiGRU(passage)_i    q = BiGRU(question)'s final states    α = softmax_i(d_i · q)    P(w) = Σ_(i: w) α_i

Departures: dropout on the embeddings, and PyTorch's initialisation. `features` adds the word features of
Chu et al. 2017, https://arxiv.org/abs/1610.08431.
"""

import torch
from jaxtyping import Float
from pydantic import PositiveInt
from torch import Tensor

from qa_zoo.layers.attention import masked, match
from qa_zoo.layers.dropout import Dropout
from qa_zoo.layers.embedding import Embedder
from qa_zoo.layers.features import WORD_FEATURES, word_features
from qa_zoo.layers.recurrence import BiGRU
from qa_zoo.options import Probability
from qa_zoo.readers.cloze.base import ClozeReader
from qa_zoo.tasks.cloze.pointer import ClozeBatch


class AttentionSumReader(ClozeReader):
    """One encoder for the passage, one for the question, and their dot product.

    Args:
        embedder: Shared by passage and question.
        hidden: Units in each direction.
        dropout: On the embeddings.
        features: Whether the passage encoder also reads `word_features`.
    """

    def __init__(self, embedder: Embedder, hidden: PositiveInt, dropout: Probability, features: bool) -> None:
        super().__init__(embedder)
        self.features = features
        self.dropout = Dropout(dropout)
        self.passage_encoder = BiGRU(embedder.width + (WORD_FEATURES if features else 0), hidden)
        self.question_encoder = BiGRU(embedder.width, hidden)

    def forward(self, batch: ClozeBatch) -> Float[Tensor, "B T"]:
        tokens = self.dropout(self.embedder(batch.passage))
        if self.features:
            tokens = torch.cat([tokens, word_features(batch.passage, batch.question, batch.blank)], 2)
        passage = self.passage_encoder(tokens, batch.passage.lengths)
        question = self.question_encoder(self.dropout(self.embedder(batch.question)), batch.question.lengths)
        return masked(match(passage.states, question.final_states()), batch.passage.mask)
