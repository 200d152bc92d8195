"""The LightningModule that every reader is."""

from abc import ABC, abstractmethod
from collections import Counter
from typing import Any, ClassVar, Generic

from pytorch_lightning import LightningModule
from torch import Tensor
from torch.utils._pytree import tree_map_only

from qa_zoo.data.batches import Batch, Inputs
from qa_zoo.data.evidence import Evidence
from qa_zoo.data.indexing import Indexing
from qa_zoo.layers.hardware import full_float32
from qa_zoo.tasks.base import Answered, Task


class Reader(LightningModule, ABC, Generic[Inputs]):
    """Answers batches. A reader with something to learn is a `TrainableReader`.

    Attributes:
        task_type: The kind of answer that it gives.
        task: An instance of it; replace it to set options.
        indexing: What it needs of the data layer.
        tally: Counts anything that it had to cut short or leave out.
    """

    task_type: ClassVar[type[Task[Any]]]

    def __init__(self) -> None:
        super().__init__()
        self.task: Task[Inputs] = self.task_type()
        self.indexing = Indexing()
        self.tally: Counter[str] = Counter()

    @abstractmethod
    def infer(self, batch: Inputs) -> Any:
        """Compute what the task decodes."""

    def explain(self, batch: Inputs) -> Any:
        """Compute what the task shows of the reader's work."""
        return {}

    @full_float32()
    def evidence(self, batch: Batch[Inputs]) -> list[list[Evidence]]:
        """Show how each row was answered."""
        explained = tree_map_only(Tensor, Tensor.cpu, self.explain(batch.to(self.device).inputs))
        return self.task.show(explained, batch.rows)

    @full_float32()
    def answer(self, batches: list[Batch[Inputs]]) -> list[Answered]:
        """Answer the rows of one step."""
        answered: list[Answered] = []
        for batch in batches:
            outputs = tree_map_only(Tensor, Tensor.cpu, self.infer(batch.to(self.device).inputs))
            predictions = self.task.decode(outputs, batch.rows)
            answered += map(Answered, batch.rows.indices.tolist(), predictions, batch.rows.examples)
        return answered
