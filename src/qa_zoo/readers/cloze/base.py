"""The attention-sum loss, which pointing readers share."""

from abc import abstractmethod

from jaxtyping import Float
from torch import Tensor

from qa_zoo.layers.attention import masked
from qa_zoo.readers.trainable import TrainableReader
from qa_zoo.tasks.cloze import ClozeBatch, ClozeTask


class ClozeReader(TrainableReader[ClozeBatch]):
    """A candidate's probability is the attention on all of its mentions together."""

    task_type = ClozeTask

    @abstractmethod
    def forward(self, batch: ClozeBatch) -> Float[Tensor, "B T"]:
        """Score each passage position, with those that may not be attended to `masked`."""

    def loss(self, batch: ClozeBatch) -> Float[Tensor, ""]:
        log_attention = self(batch).log_softmax(1)
        return -masked(log_attention, batch.mentions == batch.answer[:, None]).logsumexp(1).mean()

    def infer(self, batch: ClozeBatch) -> Float[Tensor, "B T"]:
        return self(batch).softmax(1)

    def explain(self, batch: ClozeBatch) -> dict[str, Float[Tensor, "B T"]]:
        return {"Attention": self.infer(batch)}
