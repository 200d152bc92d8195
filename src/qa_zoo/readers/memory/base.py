"""The loss of the memory readers."""

from jaxtyping import Float
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits, cross_entropy

from qa_zoo.readers.trainable import TrainableReader
from qa_zoo.tasks.label import LabelBatch
from qa_zoo.tasks.sequence import SequenceBatch


class MemoryReader(TrainableReader[SequenceBatch]):
    """Its `forward` gives logits: `[B, labels]` for a label, or `[B, T, bits]` for bit vectors."""

    def loss(self, batch: SequenceBatch) -> Float[Tensor, ""]:
        """For bit vectors, sum the cross-entropy over each sequence's answer."""
        if isinstance(batch, LabelBatch):
            return cross_entropy(self(batch), batch.label)
        each = binary_cross_entropy_with_logits(self(batch).float(), batch.targets, reduction="none")
        return (each.sum(2) * batch.answering).sum(1).mean()

    def infer(self, batch: SequenceBatch) -> Tensor:
        return self(batch)
