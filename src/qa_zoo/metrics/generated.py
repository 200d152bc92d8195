"""What the protocols for generated text have in common."""

from abc import abstractmethod
from collections.abc import Sequence
from statistics import fmean

import torch
from torch import Tensor

from qa_zoo.data.example import Example, Prediction
from qa_zoo.data.sources import pretokenized
from qa_zoo.data.text.tokenizer import plain, words
from qa_zoo.metrics import meteor, overlap
from qa_zoo.metrics.base import Scorer
from qa_zoo.metrics.overlap import Segment


def tokens(text: str, example: Example) -> list[str]:
    """Split a reference or a prediction, however it spells brackets and quotes. A release's own tokens stay whole."""
    return list(map(plain, text.lower().split() if pretokenized.is_tokenised(example) else words(text)))


class TextScorer(Scorer):
    """A protocol for generated text, whose official scorer reads an answer from each line of a file."""

    writes_lines = True

    def tags(self, example: Example) -> dict[str, str]:
        return dict(example.tags.items() - pretokenized.TAGS.items())


class CocoScorer(TextScorer):
    """A protocol that hands tokens to the COCO caption scorers. A missing prediction is an empty one."""

    pairs: list[tuple[Prediction, Example]]

    def __init__(self) -> None:
        super().__init__()
        self.add_state("pairs", [], dist_reduce_fx="cat")

    @abstractmethod
    def segments(self, predictions: Sequence[Prediction], examples: Sequence[Example]) -> list[Segment]:
        """Say what is compared with what."""

    def update(self, predictions: Sequence[Prediction], examples: Sequence[Example]) -> None:
        self.pairs += zip(predictions, examples, strict=True)

    def compute(self) -> dict[str, Tensor]:
        segments = self.segments(*zip(*self.pairs, strict=True))
        scores = {f"bleu_{order}": score for order, score in enumerate(overlap.bleu(segments), 1)}
        scores["rouge_l"] = fmean(map(overlap.rouge_l, segments))
        if "cider" in self.names:
            scores["cider"] = overlap.cider(segments)
        return {name: torch.tensor(100 * scores[name], dtype=torch.float64) for name in self.names}

    def slow_scores(self, predictions: Sequence[Prediction], examples: Sequence[Example]) -> dict[str, float]:
        return meteor.score(self.segments(predictions, examples))
