"""What all scoring protocols have in common."""

from abc import abstractmethod
from collections import defaultdict
from collections.abc import Sequence
from typing import ClassVar

import torch
from torch import Tensor
from torchmetrics import Metric

from qa_zoo.data.example import Example, Prediction


class Scorer(Metric):
    """Scores predictions against examples, as percentages.

    Attributes:
        names: The scores that `compute` gives. Checkpoints are chosen by the first.
    """

    names: ClassVar[tuple[str, ...]]
    higher_is_better = True
    full_state_update = False

    def __init__(self) -> None:
        super().__init__(sync_on_compute=False)  # Ranks pool their predictions, which also have to be saved.

    @abstractmethod
    def update(self, predictions: Sequence[Prediction], examples: Sequence[Example]) -> None:
        """Add predictions, each beside its example."""

    @abstractmethod
    def each(self, predictions: Sequence[Prediction], examples: Sequence[Example]) -> list[float]:
        """Give the first score of each prediction by itself, for paired tests."""

    def score(self, predictions: Sequence[Prediction], examples: Sequence[Example]) -> dict[str, float]:
        """Score a whole set at once."""
        self.reset()
        self.update(predictions, examples)
        return {name: float(value) for name, value in self.compute().items()}

    def breakdown(self, predictions: Sequence[Prediction], examples: Sequence[Example]) -> dict[str, float]:
        """Give the first score for each tag's examples alone, under names like `accuracy/answer_in_passage`."""
        groups = defaultdict(list)
        for prediction, example in zip(predictions, examples, strict=True):
            for tag, value in example.tags.items():
                groups[f"{tag}_{value}"].append((prediction, example))
        main = self.names[0]
        return {f"{main}/{tag}": self.score(*zip(*groups[tag], strict=True))[main] for tag in sorted(groups)}


class MeanScorer(Scorer):
    """A protocol whose scores are means over examples."""

    totals: Tensor
    count: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.add_state("totals", torch.zeros(len(self.names), dtype=torch.float64), dist_reduce_fx="sum")
        self.add_state("count", torch.tensor(0), dist_reduce_fx="sum")

    @abstractmethod
    def judge(self, prediction: Prediction, example: Example) -> Sequence[float]:
        """Score one example between 0 and 1, once for each of `names`."""

    def update(self, predictions: Sequence[Prediction], examples: Sequence[Example]) -> None:
        scores = [self.judge(prediction, example) for prediction, example in zip(predictions, examples, strict=True)]
        self.totals += self.totals.new_tensor(scores).sum(0)
        self.count += len(scores)

    def each(self, predictions: Sequence[Prediction], examples: Sequence[Example]) -> list[float]:
        return [100 * scores[0] for scores in map(self.judge, predictions, examples)]

    def compute(self) -> dict[str, Tensor]:
        return dict(zip(self.names, 100 * self.totals / self.count, strict=True))
