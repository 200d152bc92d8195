"""Adversarial SQuAD's protocol (Jia and Liang 2017), in our reconstruction: each question's worst variant counts."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from qa_zoo.data.example import Example, Missing, Prediction
from qa_zoo.metrics.bootstrap import Floats
from qa_zoo.metrics.squad import Squad


class Adversarial(Squad):
    """A variant's id is its question's, a hyphen and a suffix. A question without variants stands for itself."""

    protocol = "adversarial"
    names = ("f1", "exact_match", "original_f1", "original_exact_match")

    def tags(self, example: Example) -> dict[str, str]:
        return {}

    def each(self, predictions: Sequence[Prediction], examples: Sequence[Example]) -> list[float]:
        return [100 * self._judge(*pair)[0] for pair in zip(predictions, examples, strict=True)]

    def statistics(self, predictions: Sequence[Prediction], examples: Sequence[Example]) -> Floats:
        originals, variants = {}, defaultdict(list)
        for prediction, example in zip(predictions, examples, strict=True):
            question, is_variant, _ = example.id.partition("-")
            if is_variant:
                variants[question].append(self._judge(prediction, example))
            else:
                originals[question] = self._judge(prediction, example)
        rows = []
        for question in {**originals, **variants}:
            worst = min(variants[question] or [originals[question]])
            rows.append((*worst, *originals.get(question, (0.0, 0.0))))
        return 100 * np.array(rows)

    def _judge(self, prediction: Prediction, example: Example) -> tuple[float, float]:
        return (0.0, 0.0) if isinstance(prediction, Missing) else self.judge(prediction, example)
