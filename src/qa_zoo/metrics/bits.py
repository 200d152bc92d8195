"""The protocol of the algorithmic tasks."""

from collections.abc import Sequence
from itertools import zip_longest

import torch
from torch import Tensor

from qa_zoo.data.example import Answer, Example, Prediction
from qa_zoo.metrics.base import Scorer


class BitErrors(Scorer):
    """Wrong bits in a sequence: a count, not a percentage. A bit that is missing or left over is wrong."""

    protocol = "bits"
    names = ("bit_errors",)
    higher_is_better = False

    errors: Tensor
    count: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.add_state("errors", torch.tensor(0, dtype=torch.float64), dist_reduce_fx="sum")
        self.add_state("count", torch.tensor(0), dist_reduce_fx="sum")

    def each(self, predictions: Sequence[Prediction], examples: Sequence[Example]) -> list[float]:
        return [
            float(min(_differences(prediction.answer, answer.text) for answer in example.answers or [Answer("")]))
            for prediction, example in zip(predictions, examples, strict=True)
        ]

    def update(self, predictions: Sequence[Prediction], examples: Sequence[Example]) -> None:
        self.errors += sum(self.each(predictions, examples))
        self.count += len(predictions)

    def compute(self) -> dict[str, Tensor]:
        return {"bit_errors": self.errors / self.count}


def _differences(given: str, right: str) -> int:
    return 0 if given == right else sum(a != b for a, b in zip_longest("".join(given.split()), "".join(right.split())))
