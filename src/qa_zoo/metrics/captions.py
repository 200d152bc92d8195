"""NarrativeQA's protocol, as Bauer et al. 2018 apply it."""

from collections.abc import Sequence

from qa_zoo.data.example import Example, Prediction
from qa_zoo.metrics import overlap
from qa_zoo.metrics.generated import CocoScorer, tokens
from qa_zoo.metrics.overlap import Segment

_STOPS = (".", "!", "?")


class Captions(CocoScorer):
    """References lose all their full stops, exclamation marks and question marks; a prediction only a final one."""

    protocol = "captions"
    names = ("rouge_l", "bleu_1", "bleu_4", "cider")

    def segments(self, predictions: Sequence[Prediction], examples: Sequence[Example]) -> list[Segment]:
        return [_segment(*pair) for pair in zip(predictions, examples, strict=True)]

    def each(self, predictions: Sequence[Prediction], examples: Sequence[Example]) -> list[float]:
        return [100 * overlap.rouge_l(segment) for segment in self.segments(predictions, examples)]


def _segment(prediction: Prediction, example: Example) -> Segment:
    hypothesis = tokens(prediction.answer, example)
    references = [[word for word in tokens(answer.text, example) if word not in _STOPS] for answer in example.answers]
    return Segment(hypothesis[:-1] if hypothesis and hypothesis[-1] in _STOPS else hypothesis, references)
