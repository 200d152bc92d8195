"""The cloze benchmarks' protocol."""

from qa_zoo.data.example import Example, Prediction
from qa_zoo.data.tokens import words
from qa_zoo.metrics.base import MeanScorer


class Accuracy(MeanScorer):
    """The share of all examples whose answer is given whole, in any letter case."""

    protocol = "accuracy"
    names = ("accuracy",)

    def judge(self, prediction: Prediction, example: Example) -> tuple[float]:
        given = words(prediction.answer)
        return (float(any(given == words(answer.text) for answer in example.answers)),)
