"""The lead-3 baseline: a news article's first sentences are a summary that is hard to beat."""

from jaxtyping import Int
from pydantic import PositiveInt
from torch import Tensor

from qa_zoo.readers.base import Reader
from qa_zoo.tasks.generative.opening import OpeningBatch, OpeningTask


class Lead(Reader[OpeningBatch]):
    """Answers with the first few `sentences`."""

    task_type = OpeningTask

    def __init__(self, sentences: PositiveInt = 3) -> None:
        super().__init__()
        self.sentences = sentences

    def infer(self, batch: OpeningBatch) -> Int[Tensor, " B"]:
        return batch.ends[:, : self.sentences].amax(1)
