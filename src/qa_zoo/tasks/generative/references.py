"""Limits for the beam search that fit the training references, so that summaries neither stop short nor loop."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from qa_zoo.data.cache.table import Table

_PROSE_LENGTH = 20  # Words in the median reference. From here on an answer is paraphrased, and rarely matched exactly.
_TERSE_LENGTH, _TERSE_SHARE = 5, 0.005  # With more references than that below this length, such as "none", allow them.
_SHORT_PROSE_SHARE, _REPEATING_PROSE_SHARE = 0.05, 0.2
_SMALLEST_NGRAM, _SAMPLE_SIZE = 3, 10_000


class SearchLimits(NamedTuple):
    """What `model.min_length=auto` and `model.no_repeat_ngram_size=auto` stand for. Zero is no limit."""

    min_length: int = 0
    no_repeat_ngram_size: int = 0


def reference_lengths(train: Table) -> NDArray[np.int64]:
    """Count each reference's words, without its end token."""
    return train.columns["answers_sizes"].values.astype(np.int64) - 1


def search_limits(train: Table, inherited: SearchLimits) -> SearchLimits:
    """Find the tightest limits that allow every short reference or, of prose, nearly every one.

    Limits that fine-tuning has `inherited` are tightened only for prose, so that short answers stay the parent's.
    """
    lengths = reference_lengths(train)
    if not len(lengths):
        return inherited
    is_prose = np.median(lengths) >= _PROSE_LENGTH
    if is_prose and np.mean(lengths < _TERSE_LENGTH) <= _TERSE_SHARE:
        min_length = np.quantile(lengths, _SHORT_PROSE_SHARE, method="lower")
    else:
        min_length = lengths.min()

    repeating = _sample_references(train)
    tolerated = _REPEATING_PROSE_SHARE * len(repeating) if is_prose else 0
    size = _SMALLEST_NGRAM
    while len(repeating := [reference for reference in repeating if _repeats_ngram(reference, size)]) > tolerated:
        size += 1
    if any(inherited) and not is_prose:
        return SearchLimits(min(int(min_length), inherited.min_length), max(size, inherited.no_repeat_ngram_size))
    return SearchLimits(int(min_length), size)


def _sample_references(train: Table) -> list[list[int]]:
    tokens, sizes = train.columns["answers"], train.columns["answers_sizes"]
    return [
        reference.tolist()
        for row in train.drawn(_SAMPLE_SIZE)
        for reference in np.split(tokens[row], sizes[row].cumsum())[:-1]
    ]


def _repeats_ngram(tokens: list[int], size: int) -> bool:
    ngrams = list(zip(*(tokens[start:] for start in range(size)), strict=False))
    return len(set(ngrams)) < len(ngrams)
