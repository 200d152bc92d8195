"""AP-CNN (dos Santos et al. 2016): a convolution, attentive pooling, and a hinge loss on the hardest negative.

https://arxiv.org/abs/1602.03609

    Q = conv(question)    A = conv(passage)    G = tanh(Qᵀ U A)
    r_q = Q softmax(G's row maxima)    r_a = A softmax(G's column maxima)    score = cos(r_q, r_a)

Departures: padding is masked; the negatives are the question's own wrong passages, rather than 50 drawn from the whole
pool; and the loss averages over every positive passage. Our addition is `features`.
"""

import torch
from jaxtyping import Float
from pydantic import PositiveFloat, PositiveInt
from torch import Tensor

from qa_zoo.layers.attention import masked
from qa_zoo.layers.dropout import SequenceDropout
from qa_zoo.layers.embedding import Embedder
from qa_zoo.layers.pooling import AttentivePooling
from qa_zoo.layers.segments import Convolution, Segments
from qa_zoo.layers.token_features import TokenFeatures, UntaggedFeature
from qa_zoo.options import Probability
from qa_zoo.readers.trainable import TrainableReader
from qa_zoo.tasks.ranking.passages import RankingBatch, RankingTask


class AttentivePoolingCNN(TrainableReader[RankingBatch]):
    """One convolution, with no activation, encodes the question and each passage.

    Args:
        embedder: Shared by passage and question.
        hidden: The number of filters.
        window: The kernel size.
        features: The token features appended to each embedding.
        dropout: On the embeddings.
        margin: By which a positive passage's cosine should exceed every negative's.
    """

    task_type = RankingTask

    def __init__(
        self,
        embedder: Embedder,
        hidden: PositiveInt,
        window: PositiveInt,
        features: list[UntaggedFeature],
        dropout: Probability,
        margin: PositiveFloat,
    ) -> None:
        super().__init__(embedder)
        self.margin = margin
        self.dropout, self.features = SequenceDropout(dropout), TokenFeatures(features)
        self.convolution = Convolution(embedder.width + self.features.width, hidden, window)
        self.pooling = AttentivePooling(hidden)

    def forward(self, batch: RankingBatch) -> tuple[Float[Tensor, "B P"], Float[Tensor, "B T"]]:
        """Give each passage's cosine, and the attention within each passage."""
        passage, question = batch.passage, batch.question
        passages = Segments.of(batch.sizes, passage.words.shape[1])
        passage_words = self.features(self.dropout(self.embedder(passage)), batch.marks, passage, question)
        question_words = self.features(self.dropout(self.embedder(question)), batch.question_marks, question, question)
        a, q = self.convolution(passage_words, passages.ids), self.convolution(question_words, question.mask)
        return self.pooling(a, passages, q, question.mask)

    def loss(self, batch: RankingBatch) -> Float[Tensor, ""]:
        scores, positive = self(batch)[0], batch.relevant
        hardest_negative = masked(scores, (batch.sizes > 0) & ~positive).amax(1, keepdim=True)
        hinges = torch.where(positive, (self.margin - scores + hardest_negative).relu(), 0)
        return (hinges.sum(1) / positive.sum(1).clamp(min=1)).mean()

    def infer(self, batch: RankingBatch) -> Float[Tensor, "B P"]:
        return self(batch)[0]

    def explain(self, batch: RankingBatch) -> tuple[Float[Tensor, "B P"], Float[Tensor, "B T"]]:
        return self(batch)
