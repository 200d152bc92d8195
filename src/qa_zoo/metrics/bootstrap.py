"""How far a score would vary on other examples like these: the percentile bootstrap."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]

_RESAMPLES, _AT_ONCE = 1000, 20


class Uncertainty(NamedTuple):
    """How many examples a score rests on, and its 95% interval if it has one."""

    examples: int
    low: float | None = None
    high: float | None = None


def bootstrap(statistics: Floats, scores: Callable[[Floats], Mapping[str, Floats]]) -> dict[str, Uncertainty]:
    """Resample the examples, with a fixed seed.

    Args:
        statistics: A row for each example.
        scores: Computes each named score from the rows' mean, for many resamples at once.
    """
    count, rng = len(statistics), np.random.default_rng(0)
    means = []
    for _ in range(_RESAMPLES // _AT_ONCE):
        drawn = rng.integers(count, size=(_AT_ONCE, count)) + count * np.arange(_AT_ONCE)[:, None]
        means.append(np.bincount(drawn.ravel(), minlength=drawn.size).reshape(drawn.shape) @ statistics / count)
    resampled = scores(np.concatenate(means))
    return {name: Uncertainty(count, *np.percentile(own, [2.5, 97.5]).tolist()) for name, own in resampled.items()}
