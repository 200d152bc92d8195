"""Does a reader really read, and does it know when it is right?"""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from qa_zoo.data.corpus import Corpus
from qa_zoo.data.example import Example, Prediction
from qa_zoo.data.io import archives
from qa_zoo.inference.evaluate import evaluate
from qa_zoo.inference.perturbations import Perturbations
from qa_zoo.inference.predictor import Model
from qa_zoo.metrics.base import Scorer
from qa_zoo.metrics.bootstrap import Floats, bootstrap
from qa_zoo.metrics.generated import TextScorer
from qa_zoo.runs.folder import WEIGHTS, find_model

_BINS, _COVERAGE_POINTS = 10, 20


def weights_digest(run: Path) -> str:
    """Hash a model's weights, so that what was found of them is not shown for later ones."""
    return archives.digest(sorted(find_model(run).glob(f"**/{WEIGHTS}")))


def probe(model: Model, corpus: Corpus, split: str) -> dict[str, Any]:
    """Score a split again under each perturbation that applies, and measure calibration. See `schemas.Probes`."""
    evaluation = evaluate(model, corpus, split)
    scorer = evaluation.scorer
    counted = [item for item in evaluation.answered if scorer.is_counted(item.example)]
    probes, not_applicable = [], []
    for name, perturb in Perturbations([item.example for item in counted]).by_name().items():
        changed = [(item, perturb(item.example)) for item in counted] if scorer.protocol != "bits" else []
        kept = [(item, example) for item, example in changed if example is not None and scorer.is_counted(example)]
        if not kept:
            not_applicable.append(name)
            continue
        examples = [example for _, example in kept]
        before = scorer.statistics([item.prediction for item, _ in kept], [item.example for item, _ in kept])
        after = scorer.statistics(list(model.predict(examples, prepared=True)), examples)
        probes.append({"name": name, "examples": len(kept)} | _change(scorer, before, after))

    calibrated = None
    if not isinstance(scorer, TextScorer):  # A written text is almost never exactly right, nor likely.
        scores = [evaluation.each[item.row] for item in counted]
        calibrated = calibration(
            scorer, [item.prediction for item in counted], [item.example for item in counted], scores
        )
    found = {"probes": probes, "not_applicable": not_applicable, "calibration": calibrated}
    return {"split": split, "metric": scorer.names[0]} | found


def _change(scorer: Scorer, before: Floats, after: Floats) -> dict[str, float]:
    """Give the main score before and after, and the interval of their difference."""

    def main(means: Floats) -> Floats:
        return scorer.from_means(means)[scorer.names[0]]

    width = before.shape[1]
    if len(before) == len(after):
        both = np.hstack([before, after])
        _, low, high = bootstrap(both, lambda means: {"": main(means[:, width:]) - main(means[:, :width])})[""]
    else:  # The protocol pools examples with equal inputs, and the change has made others equal.
        old, new = (bootstrap(rows, lambda means: {"": main(means)})[""] for rows in (before, after))
        low, high = new.low - old.high, new.high - old.low  # type: ignore[operator]
    scores = {"before": main(before.mean(0)), "after": main(after.mean(0)), "low": low, "high": high}
    return {key: float(value) for key, value in scores.items()}  # type: ignore[arg-type]


def calibration(
    scorer: Scorer, predictions: Sequence[Prediction], examples: Sequence[Example], scores: Sequence[float]
) -> dict[str, Any]:
    """Compare the answers' probabilities with how often they are wholly right, in percent.

    Returns:
        The expected calibration `error` over ten `bins` of equal width, and the `accuracy` of the most confident
        answers at each `coverage`.
    """
    confidence = np.array([prediction.probability for prediction in predictions])
    is_right = np.array([scorer.verdict(*one) == "right" for one in zip(predictions, examples, scores, strict=True)])
    places = np.minimum((confidence * _BINS).astype(int), _BINS - 1)
    bins = [
        {"confidence": 100 * confidence[own].mean(), "accuracy": 100 * is_right[own].mean(), "examples": int(own.sum())}
        for own in (places == place for place in np.unique(places))
    ]
    error = sum(abs(own["confidence"] - own["accuracy"]) * own["examples"] for own in bins) / len(is_right)
    answered = np.unique(np.ceil(np.linspace(0, len(is_right), _COVERAGE_POINTS + 1)[1:]).astype(int))
    right_so_far = is_right[np.argsort(-confidence, kind="stable")].cumsum()[answered - 1]
    coverage, accuracy = 100 * answered / len(is_right), 100 * right_so_far / answered
    return {"error": error, "bins": bins, "coverage": coverage.tolist(), "accuracy": accuracy.tolist()}
