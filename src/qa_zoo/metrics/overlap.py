"""BLEU, ROUGE-L and CIDEr as the COCO caption scorers (Chen et al. 2015) compute them, between 0 and 1 or 10."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

_ORDERS = (1, 2, 3, 4)
_TINY, _SMALL = 1e-15, 1e-9  # The scorer's smoothing of BLEU's ratios.
_BETA = 1.2
_LENGTH_DEVIATION = 6

Gram = tuple[str, ...]


class Segment(NamedTuple):
    """A system's tokens, and those of each reference."""

    hypothesis: list[str]
    references: list[list[str]]


def ngrams(tokens: Sequence[str], order: int) -> Iterator[Gram]:
    """Yield every run of `order` tokens."""
    return zip(*(tokens[start:] for start in range(order)), strict=False)


def bleu_counts(segment: Segment) -> list[int]:
    """Count the matched n-grams of each order, all n-grams of each order, and the closest reference's tokens."""
    hypothesis, references = segment
    matched, total = [0] * len(_ORDERS), [0] * len(_ORDERS)
    for place, order in enumerate(_ORDERS[: len(hypothesis)]):
        allowed = [list(ngrams(reference, order)) for reference in references]
        counts = Counter(ngrams(hypothesis, order))
        for gram in counts.keys() & chain(*allowed):
            matched[place] += min(counts[gram], max(grams.count(gram) for grams in allowed))
        total[place] = len(hypothesis) - place
    closest = min(((abs(len(tokens) - len(hypothesis)), len(tokens)) for tokens in references), default=(0, 0))
    return [*matched, *total, closest[1]]


def bleu_of_counts(counts: NDArray[np.float64]) -> NDArray[np.float64]:
    """Give BLEU-1 to BLEU-4 from a corpus's `bleu_counts`. Both are on the last axis."""
    matched, total, reference_length = np.split(counts, [len(_ORDERS), 2 * len(_ORDERS)], -1)
    brevity = np.exp(np.minimum(0, 1 - (reference_length + _SMALL) / (total[..., :1] + _TINY)))
    return brevity * ((matched + _TINY) / (total + _SMALL)).cumprod(-1) ** (1 / np.array(_ORDERS))


def bleu(segments: Sequence[Segment]) -> list[float]:
    """Give BLEU-1 to BLEU-4 of a corpus, with the brevity penalty from the closest reference lengths."""
    return bleu_of_counts(np.sum(list(map(bleu_counts, segments)), 0, np.float64)).tolist()


def rouge_l(segment: Segment) -> float:
    """Give the F-score of the longest common subsequence. Precision and recall each take their best reference."""
    common = [(length, tokens) for tokens in segment.references if (length := _lcs_length(segment.hypothesis, tokens))]
    if not common:
        return 0.0
    precision = max(length for length, _ in common) / len(segment.hypothesis)
    recall = max(length / len(tokens) for length, tokens in common)
    return (1 + _BETA**2) * precision * recall / (recall + _BETA**2 * precision)


def _lcs_length(left: Sequence[str], right: Sequence[str]) -> int:
    """Measure the longest common subsequence, with a row of its table in the bits of one integer (Hyyrö 2004)."""
    places: dict[str, int] = {}
    for place, token in enumerate(left):
        places[token] = places.get(token, 0) | 1 << place
    row = ones = (1 << len(left)) - 1
    for token in right:
        matches = row & places.get(token, 0)
        row = ((row + matches) | (row - matches)) & ones
    return len(left) - row.bit_count()


def cider(segments: Sequence[Segment]) -> NDArray[np.float64]:
    """Give each CIDEr-D: the clipped cosine of n-gram counts, weighted by their rarity among all the references."""
    totals = np.zeros(len(segments))
    for order in _ORDERS:
        counted = [[Counter(ngrams(tokens, order)) for tokens in segment.references] for segment in segments]
        frequency = Counter(chain.from_iterable(set().union(*counts) for counts in counted))
        for row, ((hypothesis, references), reference_counts) in enumerate(zip(segments, counted, strict=True)):
            counts = Counter(ngrams(hypothesis, order))
            for reference, allowed in zip(references, reference_counts, strict=True):
                if not counts.keys().isdisjoint(allowed):
                    gap = len(hypothesis) - len(reference)
                    cosine = _cosine(*(_tf_idf(side, frequency, len(segments)) for side in (counts, allowed)))
                    totals[row] += cosine * math.exp(-(gap**2) / (2 * _LENGTH_DEVIATION**2)) / len(references)
    return 10 * totals / len(_ORDERS)


def _tf_idf(counts: Counter[Gram], frequency: Counter[Gram], documents: int) -> dict[Gram, float]:
    return {gram: count * math.log(documents / frequency.get(gram, 1)) for gram, count in counts.items()}


def _cosine(hypothesis: dict[Gram, float], reference: dict[Gram, float]) -> float:
    product = sum(min(hypothesis[gram], weight) * weight for gram, weight in reference.items() if gram in hypothesis)
    return product and product / (math.hypot(*hypothesis.values()) * math.hypot(*reference.values()))
