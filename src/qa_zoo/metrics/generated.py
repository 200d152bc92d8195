"""What the protocols for generated text have in common."""

from abc import abstractmethod
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from qa_zoo.data.example import Example, Prediction
from qa_zoo.data.sources import pretokenized
from qa_zoo.data.text.tokenizer import plain, words
from qa_zoo.metrics import meteor, overlap
from qa_zoo.metrics.base import Scorer
from qa_zoo.metrics.bootstrap import Floats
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

    def statistics(self, predictions: Sequence[Prediction], examples: Sequence[Example]) -> Floats:
        """For each segment: ROUGE-L, CIDEr, and BLEU's counts, scaled so that their mean is the corpus's total."""
        segments = self.segments(predictions, examples)
        cider = overlap.cider(segments) if "cider" in self.names else np.zeros(len(segments))
        counts = len(segments) * np.array(list(map(overlap.bleu_counts, segments)))
        return np.column_stack([list(map(overlap.rouge_l, segments)), cider, counts])

    def from_means(self, means: Floats) -> dict[str, Floats]:
        bleu = np.moveaxis(overlap.bleu_of_counts(means[..., 2:]), -1, 0)
        scores = {"rouge_l": means[..., 0], "cider": means[..., 1]} | {
            f"bleu_{n}": own for n, own in enumerate(bleu, 1)
        }
        return {name: 100 * scores[name] for name in self.names}

    def compute(self) -> dict[str, Tensor]:
        scores = self.from_means(self.statistics(*zip(*self.pairs, strict=True)).mean(0))
        return {name: torch.tensor(score, dtype=torch.float64) for name, score in scores.items()}

    def slow_scores(self, predictions: Sequence[Prediction], examples: Sequence[Example]) -> dict[str, float]:
        return meteor.score(self.segments(predictions, examples))
