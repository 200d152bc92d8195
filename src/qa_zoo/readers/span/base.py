"""The softmax over chunks, which span readers share."""

from abc import abstractmethod

import torch
from jaxtyping import Float
from torch import Tensor

from qa_zoo.layers.attention import masked
from qa_zoo.layers.chunks import Chunks, band
from qa_zoo.readers.trainable import TrainableReader
from qa_zoo.tasks.span import SpanBatch, SpanTask


class SpanReader(TrainableReader[SpanBatch]):
    """A chunk scores its first token's start score plus its last token's end score. "No answer" scores 0."""

    task_type = SpanTask
    task: SpanTask

    @abstractmethod
    def forward(self, batch: SpanBatch) -> tuple[Float[Tensor, "B T"], Float[Tensor, "B T"]]:
        """Score each token as a start and as an end."""

    def _outcomes(self, batch: SpanBatch) -> Float[Tensor, "B outcomes"]:
        start, end = self(batch)
        chunks = masked(band(start, end, self.task.max_length), batch.candidates).flatten(1)
        none = chunks.new_full((len(chunks), 1), 0.0 if self.task.abstains else -1e30)
        return torch.cat([none, chunks], 1).log_softmax(1)

    def loss(self, batch: SpanBatch) -> Float[Tensor, ""]:
        return -batch.gold.log_likelihood(self._outcomes(batch), self.task.max_length).mean()

    def infer(self, batch: SpanBatch) -> Chunks:
        probabilities = self._outcomes(batch).exp()
        return Chunks.best(probabilities[:, 1:].view_as(batch.candidates), probabilities[:, :1])

    def explain(self, batch: SpanBatch) -> tuple[Chunks, dict[str, Tensor]]:
        return self.infer(batch), {}
