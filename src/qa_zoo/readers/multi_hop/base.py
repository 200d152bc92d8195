"""What the HotpotQA readers share: the encoders, the supporting facts' loss and threshold, and the answer's heads.

The baseline's equations are in `baseline`. Departures from Yang et al. 2018: padding is masked everywhere; recurrent
layers start from zero; titles are features, not tokens; one softmax over spans replaces the two over starts and ends;
and there is no limit on length. Our additions are `features`, `links`, `balanced` and the tuned `threshold`.
"""

from abc import abstractmethod
from collections.abc import Iterable
from typing import Any, ClassVar, NamedTuple

import torch
from jaxtyping import Float
from pydantic import NonNegativeFloat, PositiveInt
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits

from qa_zoo.data.batches import Batch
from qa_zoo.layers.attention import masked
from qa_zoo.layers.chunks import Chunks, span_logits
from qa_zoo.layers.embedding import Embedder
from qa_zoo.layers.linear import Linear
from qa_zoo.layers.segments import Segments
from qa_zoo.layers.token_features import TokenFeatures, UntaggedFeature
from qa_zoo.options import Probability
from qa_zoo.readers.multi_hop.parts import BiAttention, Encoder
from qa_zoo.readers.trainable import TrainableReader
from qa_zoo.tasks.multi_hop.links import LINKS
from qa_zoo.tasks.multi_hop.supporting_facts import FactTask, MultiHopBatch, MultiHopTask, Supported

_THRESHOLDS = 99


class Scores(NamedTuple):
    """Each sentence's logit, and the log-probabilities of the task's `others` followed by those of the chunks."""

    facts: Float[Tensor, "B S"]
    answers: Float[Tensor, "B outcomes"] | None = None


class FactReader(TrainableReader[MultiHopBatch]):
    """Encodes the passages with attention to the question, and classifies their sentences as supporting facts.

    Args:
        embedder: Shared by passage and question.
        hidden: Units in each direction.
        dropout: Before each recurrent layer and attention.
        features: The token features appended to each embedding.
        links: Whether the encoder and the classifier also get features of each sentence's links to the question.
        balanced: Whether an example's facts together weigh as much in the loss as its other sentences.
        fact_weight: λ, the weight of the facts' loss.
        threshold: The probability above which a sentence is a fact; by default it is tuned on held-out examples.
    """

    task_type: ClassVar[Any] = FactTask
    task: MultiHopTask
    threshold: Tensor

    def __init__(
        self,
        embedder: Embedder,
        hidden: PositiveInt,
        dropout: Probability,
        features: list[UntaggedFeature],
        links: bool,
        balanced: bool,
        fact_weight: NonNegativeFloat,
        threshold: Probability | None,
    ) -> None:
        super().__init__(embedder)
        self.hidden, self.dropout = hidden, dropout
        self.balanced, self.fact_weight, self.tunes_threshold = balanced, fact_weight, threshold is None
        self.register_buffer("threshold", torch.tensor(0.5 if threshold is None else threshold))
        self.features = TokenFeatures(features)
        self.encoder = Encoder(embedder.width + self.features.width + (LINKS if links else 0), hidden, dropout)
        self.attention = BiAttention(hidden, dropout)
        self.by_links = nn.Sequential(Linear(LINKS, hidden), nn.ReLU(), Linear(hidden, 1)) if links else None

    def encode(self, batch: MultiHopBatch) -> tuple[Float[Tensor, "B T H"], Segments]:
        """Give U, the passages' encoding after attention to the question, and their division into sentences."""
        passage, question = batch.span.passage, batch.span.question
        sentences = Segments.of(batch.sizes, passage.words.shape[1])
        passage_inputs = [self.features(self.embedder(passage), batch.span.marks, passage, question)]
        question_inputs = [self.features(self.embedder(question), batch.span.question_marks, question, question)]
        if self.by_links is not None:
            passage_inputs.append(sentences.broadcast(batch.links))
            question_inputs.append(batch.links.new_zeros(*question.words.shape, LINKS))
        c, q = self.encoder(passage, *passage_inputs), self.encoder(question, *question_inputs)
        return self.attention(c, q, passage.mask, question.mask), sentences

    def fact_logits(self, batch: MultiHopBatch, logits: Float[Tensor, "B S 1"]) -> Float[Tensor, "B S"]:
        """Add a logit computed from the link features alone, if they are on."""
        return (logits if self.by_links is None else logits + self.by_links(batch.links)).squeeze(2).float()

    @abstractmethod
    def forward(self, batch: MultiHopBatch) -> Scores:
        """Score the sentences and, if the reader gives them, the answers."""

    def loss(self, batch: MultiHopBatch) -> Float[Tensor, ""]:
        facts, answers = self(batch)
        labelled = (batch.sizes > 0) & batch.supporting.any(1, keepdim=True)
        groups = [batch.supporting, labelled & ~batch.supporting] if self.balanced else [labelled]
        weights = sum(group / group.sum(1, keepdim=True).clamp(min=1) for group in groups)  # Each group's mean.
        sentence_losses = binary_cross_entropy_with_logits(facts, batch.supporting.float(), reduction="none")
        loss = self.fact_weight * (weights * sentence_losses).sum(1)
        if answers is not None:
            loss = loss - batch.span.gold.log_likelihood(answers, self.task.max_length)
        return loss.mean()

    def infer(self, batch: MultiHopBatch) -> Supported:
        facts, answers = self(batch)
        probabilities, chunks = facts.sigmoid() * (batch.sizes > 0), None
        if answers is not None:
            non_span, spans = answers.exp().tensor_split([len(self.task.others)], 1)
            chunks = Chunks.best(spans.view_as(batch.span.candidates), non_span)
        return Supported(chunks, probabilities, self._select_facts(probabilities, self.threshold))

    def _select_facts(self, probabilities: Tensor, threshold: Tensor) -> Tensor:
        """With a tuned threshold, an answer always rests on at least its likeliest sentence."""
        if not self.tunes_threshold:
            return probabilities > threshold
        is_best = (probabilities == probabilities.amax(-1, keepdim=True)) & (probabilities > 0)
        return (probabilities > threshold) | is_best

    def explain(self, batch: MultiHopBatch) -> Supported:
        """A balanced loss inflates the probabilities, so shift the logits to put the threshold at one half."""
        found = self.infer(batch)
        return found._replace(probabilities=(found.probabilities.logit() - self.threshold.logit(1e-6)).sigmoid())

    def calibrate(self, batches: Iterable[Batch[MultiHopBatch]]) -> None:
        """Choose the threshold with the best mean F1. Ties go to the one nearest the current threshold."""
        if not self.tunes_threshold:
            return
        thresholds = torch.arange(1, _THRESHOLDS + 1, device=self.device) / (_THRESHOLDS + 1)
        totals = torch.zeros_like(thresholds)
        for inputs in (batch.to(self.device).inputs for batch in batches):
            chosen = self._select_facts(self.infer(inputs).probabilities, thresholds[:, None, None])
            totals += ((chosen & inputs.supporting).sum(2) / (chosen.sum(2) + inputs.gold_facts).clamp(min=1)).sum(1)
        if totals.any():
            self.threshold.copy_(thresholds[(totals - 1e-3 * (thresholds - self.threshold).abs()).argmax()])


class MultiHopReader(FactReader):
    """Adds the heads for the answer's start, end and type, each on a BiGRU over M and the states before it."""

    task_type = MultiHopTask

    def __init__(self, embedder: Embedder, **sizes: Any) -> None:
        super().__init__(embedder, **sizes)
        hidden = self.hidden
        self.end_encoder, self.type_encoder = (Encoder(3 * hidden, hidden, self.dropout) for _ in range(2))
        self.start, self.end = (Linear(2 * hidden, 1, bias=False) for _ in range(2))
        self.kind = Linear(2 * hidden, len(MultiHopTask.others) + 1)

    def answer_log_probabilities(
        self, batch: MultiHopBatch, m: Float[Tensor, "B T H"], g1: Float[Tensor, "B T 2H"]
    ) -> Tensor:
        """Give `Scores.answers` from G¹, the states that score starts."""
        passage = batch.span.passage
        g2 = self.end_encoder(passage, m, g1)
        chunks = span_logits(self.start(g1).squeeze(2), self.end(g2).squeeze(2), self.task.max_length)
        g3 = masked(self.type_encoder(passage, m, g2), passage.mask[..., None])
        types = self.kind(g3.max(1).values.clamp(min=-1))
        first_allowed = 0 if self.task.abstains else 1  # Type 0 is "no answer", and the last is a span.
        allowed = torch.arange(types.shape[1], device=types.device) >= first_allowed
        types = masked(types.float(), allowed).log_softmax(1)
        spans = masked(chunks, batch.span.candidates).flatten(1).log_softmax(1)
        return torch.cat([types[:, :-1], types[:, -1:] + spans], 1)
