"""Two-sided t-tests. `scipy.stats` has them too, but importing it would take longer than all the rest of `compare`."""

from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray
from scipy.special import stdtr

Sample = tuple[float, float | None, int]  # a mean, a standard deviation and a count


def paired_test(differences: NDArray[np.float64]) -> float:
    """Give the p-value of the paired t-test or, where all differences are equal, of the sign test."""
    count, mean = len(differences), float(differences.mean())
    if not np.ptp(differences):
        return 0.5 ** (count - 1) if mean else 1.0
    return _two_sided(mean / (float(differences.std(ddof=1)) / count**0.5), count - 1)


def welch_test(one: Sample, other: Sample) -> float | None:
    """Give the p-value of Welch's t-test, unless a sample has a single value or neither varies."""
    (mean, deviation, count), (other_mean, other_deviation, other_count) = one, other
    if deviation is None or other_deviation is None or not (deviation or other_deviation):
        return None
    variance, other_variance = deviation**2 / count, other_deviation**2 / other_count  # of the two means
    freedom = (variance + other_variance) ** 2 / (variance**2 / (count - 1) + other_variance**2 / (other_count - 1))
    return _two_sided((mean - other_mean) / (variance + other_variance) ** 0.5, freedom)


def holm(p_values: Mapping[int, float]) -> dict[int, float]:
    """Correct some p-values for their number, by Holm's step-down method."""
    corrected, floor = {}, 0.0
    for place, key in enumerate(sorted(p_values, key=p_values.__getitem__)):
        corrected[key] = floor = max(floor, min(1.0, p_values[key] * (len(p_values) - place)))
    return corrected


def _two_sided(statistic: float, freedom: float) -> float:
    return 2 * float(stdtr(freedom, -abs(statistic)))
