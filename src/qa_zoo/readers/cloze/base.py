"""The attention-sum loss, which pointer readers share."""

from abc import abstractmethod

from jaxtyping import Float
from torch import Tensor

from qa_zoo.layers.attention import masked
from qa_zoo.readers.trainable import TrainableReader
from qa_zoo.tasks.cloze.pointer import ClozeBatch, ClozeTask


class ClozeReader(TrainableReader[ClozeBatch]):
    """A candidate's probability is the sum of the attention on its mentions."""

    task_type = ClozeTask

    @abstractmethod
    def forward(self, batch: ClozeBatch) -> Float[Tensor, "B T"]:
        """Give each passage position's logit, `masked` where it may not be attended to."""

    def loss(self, batch: ClozeBatch) -> Float[Tensor, ""]:
        log_attention = self(batch).log_softmax(1)
        return -masked(log_attention, batch.mentions == batch.answer[:, None]).logsumexp(1).mean()

    def infer(self, batch: ClozeBatch) -> Float[Tensor, "B T"]:
        return self(batch).softmax(1)

    def explain(self, batch: ClozeBatch) -> dict[str, Float[Tensor, "B T"]]:
        return {"Attention": self.infer(batch)}
