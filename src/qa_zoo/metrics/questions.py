"""Du et al. 2017's protocol for generated questions, which also serves for generated entailments."""

from collections import defaultdict
from collections.abc import Sequence

from qa_zoo.data.example import Example, Missing, Prediction
from qa_zoo.metrics import overlap
from qa_zoo.metrics.generated import CocoScorer, tokens
from qa_zoo.metrics.overlap import Segment

_Input = tuple[str, str]


class Questions(CocoScorer):
    """Each distinct sentence counts once: its last prediction, against all the questions that were asked about it."""

    protocol = "questions"
    names = ("bleu_4", "bleu_1", "rouge_l")

    def segments(self, predictions: Sequence[Prediction], examples: Sequence[Example]) -> list[Segment]:
        pairs = zip(predictions, examples, strict=True)
        last = {_input(e): tokens(given.answer, e) for given, e in pairs if not isinstance(given, Missing)}
        return [Segment(last.get(key, []), references) for key, references in _references(examples).items()]

    def each(self, predictions: Sequence[Prediction], examples: Sequence[Example]) -> list[float]:
        references, pairs = _references(examples), zip(predictions, examples, strict=True)
        alone = (Segment(tokens(given.answer, example), references[_input(example)]) for given, example in pairs)
        return [100 * overlap.bleu([segment])[-1] for segment in alone]


def _input(example: Example) -> _Input:
    return example.context, example.question


def _references(examples: Sequence[Example]) -> dict[_Input, list[list[str]]]:
    found: dict[_Input, list[list[str]]] = defaultdict(list)
    for example in examples:
        found[_input(example)] += [tokens(answer.text, example) for answer in example.answers]
    return found
