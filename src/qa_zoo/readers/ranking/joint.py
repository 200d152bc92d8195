"""The joint reader and ranker of Zhang, Yu and Zhou 2016: attention sum and margin ranking on shared encoders.

With token logits z_it = d_it · q for each passage i, and a passage score S_i pooled from them:

    loss = −log Σ_(answer's tokens) softmax(z)_it + μ · mean over negatives of max(0, margin − S⁺ + S⁻)

Only the two losses and the three poolings are published, on the authors' slides, so the rest is our reconstruction.
The encoders are those of https://arxiv.org/abs/1603.01547, and the attentive pooling https://arxiv.org/abs/1602.03609.
"""

from typing import Literal

import torch
from jaxtyping import Float, Int
from pydantic import NonNegativeFloat, PositiveFloat, PositiveInt
from torch import Tensor

from qa_zoo.layers.attention import masked, match
from qa_zoo.layers.chunks import Chunks, at_span_ends
from qa_zoo.layers.dropout import SequenceDropout
from qa_zoo.layers.embedding import Embedder
from qa_zoo.layers.pooling import AttentivePooling
from qa_zoo.layers.recurrence import BiGRU
from qa_zoo.layers.segments import Segments, select_rows
from qa_zoo.layers.token_features import TokenFeatures, UntaggedFeature
from qa_zoo.options import Probability
from qa_zoo.readers.trainable import TrainableReader
from qa_zoo.tasks.ranking.joint import JointBatch, JointTask


class JointReaderRanker(TrainableReader[JointBatch]):
    """The Attention Sum Reader's encoders read each passage separately, and one softmax spans the tokens of all.

    Args:
        embedder: Shared by passage and question.
        hidden: Units in each direction.
        features: The token features appended to each passage token's embedding.
        dropout: On the embeddings.
        pooling: A passage's score: its `average` logit (Model 1), its `max` logit (Model 2), or AP-CNN's cosine.
        ranking_weight: μ, the ranking loss's weight; 0 trains only the reader.
        margin: By default 1 for logits and 0.5 for cosines.
    """

    task_type = JointTask

    def __init__(
        self,
        embedder: Embedder,
        hidden: PositiveInt,
        features: list[UntaggedFeature],
        dropout: Probability,
        pooling: Literal["average", "max", "attentive"],
        ranking_weight: NonNegativeFloat,
        margin: PositiveFloat | None,
    ) -> None:
        super().__init__(embedder)
        self.pooling, self.ranking_weight = pooling, ranking_weight
        self.margin = margin or (0.5 if pooling == "attentive" else 1.0)
        self.dropout, self.features = SequenceDropout(dropout), TokenFeatures(features)
        self.passage_encoder = BiGRU(embedder.width + self.features.width, hidden)
        self.question_encoder = BiGRU(embedder.width, hidden)
        self.attentive = AttentivePooling(2 * hidden) if pooling == "attentive" else None

    def forward(self, batch: JointBatch) -> tuple[Float[Tensor, "B T"], Float[Tensor, "B P"]]:
        """Give each token's log-probability, and each passage's score."""
        passage, question = batch.span.passage, batch.span.question
        passages = Segments.of(batch.sizes, passage.words.shape[1])
        words = self.features(self.dropout(self.embedder(passage)), batch.span.marks, passage, question)
        d = self._encode_separately(words, passages, batch.places)
        q = self.question_encoder(self.dropout(self.embedder(question)), question.lengths)

        z = match(d, q.final_states())
        if self.attentive is not None:
            scores = self.attentive(d, passages, q.states, question.mask)[0]
        else:
            scores = (passages.max if self.pooling == "max" else passages.mean)(z[..., None]).squeeze(2).float()
        return masked(z, passage.mask).log_softmax(1), scores

    def _encode_separately(
        self, words: Float[Tensor, "B T D"], passages: Segments, places: Int[Tensor, "B P longest"]
    ) -> Float[Tensor, "B T 2H"]:
        """Encode each passage as a sequence of its own, and concatenate the states again."""
        _, count, longest = places.shape
        by_passage = select_rows(words, places.flatten(1)).view(-1, longest, words.shape[2])
        states = (
            self.passage_encoder(by_passage, passages.sizes.flatten()).states.unflatten(0, (-1, count)).flatten(1, 2)
        )
        passage_ids = passages.ids.clamp(max=count - 1)
        offsets = torch.arange(words.shape[1], device=passage_ids.device) - passages.first_and_last()[0].gather(
            1, passage_ids
        )
        return select_rows(states, (passage_ids * longest + offsets) * (passages.ids < count))

    def loss(self, batch: JointBatch) -> Float[Tensor, ""]:
        log_attention, scores = self(batch)
        is_answer = batch.span.gold.token_mask(log_attention.shape[1])
        reading_loss = -masked(log_attention, is_answer).logsumexp(1)

        negative = (batch.sizes > 0) & ~batch.relevant & batch.relevant.any(1, keepdim=True)
        best_positive = masked(scores, batch.relevant).amax(1, keepdim=True)
        ranking_loss = torch.where(negative, (self.margin - best_positive + scores).relu(), 0).sum(1) / negative.sum(
            1
        ).clamp(min=1)
        return (reading_loss + self.ranking_weight * ranking_loss).mean()

    def infer(self, batch: JointBatch) -> Chunks:
        return self.explain(batch)[0]

    def explain(self, batch: JointBatch) -> tuple[Chunks, dict[str, Tensor]]:
        """A chunk's score is its tokens' mean probability."""
        attention, longest = self(batch)[0].exp(), batch.span.candidates.shape[2]
        sums = at_span_ends(attention, longest).cumsum(2)
        means = batch.span.candidates * sums / torch.arange(1, longest + 1, device=sums.device)
        chunks = Chunks.best(
            means / means.sum((1, 2), keepdim=True).clamp(min=1e-30), torch.zeros_like(attention[:, :1])
        )
        return chunks, {"Attention": attention}
