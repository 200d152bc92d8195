"""The cloze benchmarks' protocol."""

from qa_zoo.data.answers import normalize_answer
from qa_zoo.data.example import Example, Prediction
from qa_zoo.data.text.tokenizer import words
from qa_zoo.metrics.base import MeanScorer


class Accuracy(MeanScorer):
    """The share of all examples whose answer is given whole, in any letter case."""

    protocol = "accuracy"
    names = ("accuracy",)

    def normalize(self, answer: str, example: Example) -> str:
        """Give the form in which answers are compared."""
        return " ".join(words(answer))

    def judge(self, prediction: Prediction, example: Example) -> tuple[float]:
        golds = {self.normalize(answer.text, example) for answer in example.answers}
        return (float(self.normalize(prediction.answer, example) in golds),)


class UserAccuracy(Accuracy):
    """The same score on users' data, where `normalize_answer` says which answers are the same."""

    def normalize(self, answer: str, example: Example) -> str:
        return normalize_answer(answer, example.candidates)
