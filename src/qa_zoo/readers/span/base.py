"""The softmax over chunks, which span readers share."""

from abc import abstractmethod

import torch
from jaxtyping import Float
from torch import Tensor

from qa_zoo.layers.attention import masked
from qa_zoo.layers.chunks import Chunks, span_logits
from qa_zoo.readers.trainable import TrainableReader
from qa_zoo.tasks.span.chunks import SpanBatch, SpanTask


class SpanReader(TrainableReader[SpanBatch]):
    """A chunk's logit is its first token's start logit plus its last token's end logit. That of "no answer" is 0."""

    task_type = SpanTask
    task: SpanTask

    @abstractmethod
    def forward(self, batch: SpanBatch) -> tuple[Float[Tensor, "B T"], Float[Tensor, "B T"]]:
        """Give the start logits and the end logits."""

    def _log_probabilities(self, batch: SpanBatch) -> Float[Tensor, "B outcomes"]:
        """Give those of "no answer", and then of every chunk."""
        start, end = self(batch)
        chunks = masked(span_logits(start, end, self.task.max_length), batch.candidates).flatten(1)
        null_logit = chunks.new_full((len(chunks), 1), 0.0 if self.task.abstains else -1e30)
        return torch.cat([null_logit, chunks], 1).log_softmax(1)

    def loss(self, batch: SpanBatch) -> Float[Tensor, ""]:
        return -batch.gold.log_likelihood(self._log_probabilities(batch), self.task.max_length).mean()

    def infer(self, batch: SpanBatch) -> Chunks:
        probabilities = self._log_probabilities(batch).exp()
        return Chunks.best(probabilities[:, 1:].view_as(batch.candidates), probabilities[:, :1])

    def explain(self, batch: SpanBatch) -> tuple[Chunks, dict[str, Tensor]]:
        return self.infer(batch), {}
