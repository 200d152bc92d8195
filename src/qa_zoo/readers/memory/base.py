"""The loss and the output layer that the memory readers share."""

from typing import Self

import torch
from jaxtyping import Float
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits, cross_entropy

from qa_zoo.layers.embedding import Embedder
from qa_zoo.layers.transfer import init_new_classes, resized_classifier
from qa_zoo.readers.trainable import TrainableReader
from qa_zoo.tasks.memory.label import LabelBatch, LabelTask
from qa_zoo.tasks.memory.sequence import SequenceBatch


class MemoryReader(TrainableReader[SequenceBatch]):
    """Its `forward` gives logits: `[B, labels]` for a label, or `[B, T, bits]` for bit vectors.

    Attributes:
        new_outputs: Which labels the model that it started from lacked.
    """

    task: LabelTask
    output: nn.Linear

    def __init__(self, embedder: Embedder) -> None:
        super().__init__(embedder)
        self.new_outputs = torch.zeros(0, dtype=torch.bool)

    def loss(self, batch: SequenceBatch) -> Float[Tensor, ""]:
        """For bit vectors, sum the cross-entropy over each sequence's answer."""
        if isinstance(batch, LabelBatch):
            return cross_entropy(self(batch), batch.label)
        each = binary_cross_entropy_with_logits(self(batch).float(), batch.targets, reduction="none")
        return (each.sum(2) * batch.answering).sum(1).mean()

    def infer(self, batch: SequenceBatch) -> Tensor:
        return self(batch)

    def resized_weights(self, parent: Self) -> dict[str, Tensor]:
        """Give each label its row of the parent's output layer, and note the labels that have none."""
        if not self.task.labels:
            return {}
        rows = torch.tensor([parent.task.label_id(label) for label in self.task.labels])
        self.new_outputs = rows < 0
        return {f"output.{key}": tensor for key, tensor in resized_classifier(parent.output, rows).items()}

    def init_new_outputs(self, sample: LabelBatch) -> None:
        """Give the `new_outputs` weights from which they are soon learned."""
        init_new_classes(self.output, self.new_outputs, lambda: self(sample), sample.label)
