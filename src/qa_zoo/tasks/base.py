"""What stands between examples and a family of readers."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from typing import Any, ClassVar, Generic, NamedTuple

from qa_zoo.data.batches import Inputs, Rows
from qa_zoo.data.example import Example, Prediction
from qa_zoo.data.sources.base import Source
from qa_zoo.data.table import Features, Table
from qa_zoo.metrics.base import Scorer


class Answered(NamedTuple):
    """A prediction beside its example. These sort by row."""

    row: int
    prediction: Prediction
    example: Example


class Evaluation(NamedTuple):
    """A split's scores, the answers behind them, and the main score of each answer by itself."""

    scores: dict[str, float]
    answered: Sequence[Answered]
    each: Sequence[float]

    @property
    def main(self) -> float:
        """The score by which models are chosen."""
        return next(iter(self.scores.values()))

    def records(self) -> Iterator[dict[str, Any]]:
        """Describe each answer in JSON's types."""
        for (_, prediction, example), score in zip(self.answered, self.each, strict=True):
            yield prediction.to_json() | {"gold": [answer.text for answer in example.answers], "score": score}


class Task(ABC, Generic[Inputs]):
    """Featurises, collates, decodes and scores. A task's attributes are its options, and part of the cache's key.

    Attributes:
        scorer: The protocol by which answers of this kind are judged.
        points: Whether an answer must stand in its passage.
    """

    scorer: ClassVar[type[Scorer]]
    points: ClassVar[bool] = False

    def suits(self, source: Source) -> bool:
        """Tell, without reading it, whether a data set's answers are of a kind that this task can give."""
        return source.extractive or not self.points

    def learn(self, train: Table) -> dict[str, Any]:
        """Derive options from the training split. It is then prepared again with them, and the model keeps them."""
        return {}

    def pose(self, example: Example) -> Example:
        """Complete a question as a user typed it, or refuse it with an `InputError`."""
        return example

    @abstractmethod
    def featurize(self, example: Example) -> Features:
        """Reduce an example, with or without answers, to words and integers."""

    @abstractmethod
    def collate(self, rows: Rows) -> Inputs:
        """Make a reader's inputs: a named tuple of tensors, which may nest."""

    @abstractmethod
    def decode(self, outputs: Any, rows: Rows) -> list[Prediction]:
        """Turn what the reader's `infer` gave, now on the CPU, into answers."""

    def evaluate(self, answered: Sequence[Answered]) -> Evaluation:
        """Score a split, as a whole and by tag."""
        _, predictions, examples = zip(*answered, strict=True)
        scorer = self.scorer()
        scores = scorer.score(predictions, examples) | scorer.breakdown(predictions, examples)
        return Evaluation(scores, answered, scorer.each(predictions, examples))
