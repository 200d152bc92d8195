"""Additive attention on the CPU: each tanh lives and dies in a register, and padding is never touched."""

import numba
import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import pad

from qa_zoo.layers.decoding.attention import AdditiveAttention
from qa_zoo.layers.recurrence.cpu.layout import launch
from qa_zoo.layers.recurrence.cpu.simd import BFLOAT16, LANES, load, store, tanh, total, zeros

Array = np.ndarray


@numba.njit(error_model="numpy")
def _attend(b: int, length: int, arrays: tuple[Array, ...]) -> None:
    keys, values, v, cover, query, coverage, scores, weights, context = arrays
    zero = zeros()
    for k in range(query.shape[1]):
        for i in range(length):
            score, covered = zero, coverage[b, k, i]
            for a in range(0, len(v), LANES):
                inner = load(keys, (b, i, a)) + load(query, (b, k, a)) + load(cover, (a,)) * covered
                score = score + load(v, (a,)) * tanh(inner)
            scores[b, k, i] = total(score)
        shares = np.exp(scores[b, k, :length] - scores[b, k, :length].max())
        whole = shares.sum()
        for i in range(length):
            weights[b, k, i] = weight = shares[i] / whole
            for m in range(0, values.shape[2], LANES):
                store(context, (b, k, m), load(context, (b, k, m)) + load(values, (b, i, m)) * weight)


@numba.njit(error_model="numpy")
def _differentiate(b: int, length: int, arrays: tuple[Array, ...]) -> None:
    keys, values, v, cover, query, coverage, weights, d_scores, d_weights, d_context = arrays[:10]
    d_keys, d_v, d_cover, d_query, d_coverage = arrays[10:]
    zero, d_weight = zeros(), np.empty(length, np.float32)
    for k in range(query.shape[1]):
        mean = np.float32(0)
        for i in range(length):
            product = zero
            for m in range(0, values.shape[2], LANES):
                product = product + load(values, (b, i, m)) * load(d_context, (b, k, m))
            d_weight[i] = d_weights[b, k, i] + total(product)
            mean += weights[b, k, i] * d_weight[i]
        for i in range(length):
            d_score = d_scores[b, k, i] + weights[b, k, i] * (d_weight[i] - mean)
            d_covered, covered = zero, coverage[b, k, i]
            for a in range(0, len(v), LANES):
                active = tanh(load(keys, (b, i, a)) + load(query, (b, k, a)) + load(cover, (a,)) * covered)
                d_inner = load(v, (a,)) * d_score * (1 - active * active)
                d_covered = d_covered + d_inner * load(cover, (a,))
                store(d_keys, (b, i, a), load(d_keys, (b, i, a)) + d_inner)
                store(d_query, (b, k, a), load(d_query, (b, k, a)) + d_inner)
                store(d_cover, (b, a), load(d_cover, (b, a)) + d_inner * covered)
                store(d_v, (b, a), load(d_v, (b, a)) + active * d_score)
            d_coverage[b, k, i] = total(d_covered)


@numba.njit
def _source(tiles: Array, job: int) -> tuple[int, int]:
    """Give a job's source and its length. Going across the tiles deals long and short ones to every thread."""
    place, tile = divmod(np.int64(job), len(tiles))
    return tiles[tile, place, 0], tiles[tile, place, 2]


@numba.njit(parallel=True, cache=True)
def _forward(tiles: Array, arrays: tuple[Array, ...]) -> None:
    for job in numba.prange(len(tiles) * tiles.shape[1]):
        b, length = _source(tiles, job)
        if length:
            _attend(b, length, arrays)


@numba.njit(parallel=True, cache=True)
def _backward(tiles: Array, arrays: tuple[Array, ...]) -> None:
    for job in numba.prange(len(tiles) * tiles.shape[1]):
        b, length = _source(tiles, job)
        if length:
            _differentiate(b, length, arrays)


def _in_lanes(tensor: Tensor) -> Tensor:
    """Widen the last axis to whole vectors. Units that are all zero add nothing to a score or a gradient."""
    return pad(tensor, (0, spare)) if (spare := -tensor.shape[-1] % LANES) else tensor


class FusedAttention(AdditiveAttention):
    """The same functions, each as one kernel. A source whose length is given as 0 costs nothing."""

    def __init__(self, keys: Tensor, values: Tensor, vector: Tensor, cover: Tensor) -> None:
        super().__init__(*map(_in_lanes, (keys, values, vector, cover)))
        self._key_width, self._value_width = keys.shape[2], values.shape[2]
        self._sums: list[Tensor] = []

    @staticmethod
    def takes(states: Tensor) -> bool:
        """Tell whether the kernels can read keys or values of this type."""
        return states.dtype == torch.float32 or (states.dtype == torch.bfloat16 and BFLOAT16)

    def forward(self, query: Tensor, coverage: Tensor | None, lengths: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        scores, weights, context = (torch.zeros(*query.shape[:2], size) for size in self._sizes())
        launch(_forward, lengths, (), [*self._inputs(query, coverage), scores, weights, context])
        return scores, weights, context[..., : self._value_width]

    def clear_gradients(self) -> None:
        super().clear_gradients()
        self._sums, self.gradients = self.gradients, [sums[..., : self._key_width] for sums in self.gradients]

    def backward(
        self,
        query: Tensor,
        coverage: Tensor | None,
        lengths: Tensor,
        weights: Tensor,
        d_scores: Tensor,
        d_weights: Tensor,
        d_context: Tensor,
    ) -> tuple[Tensor, Tensor | None]:
        given = [tensor.contiguous() for tensor in (weights, d_scores, d_weights, _in_lanes(d_context))]
        d_query, d_coverage = torch.zeros(*query.shape[:2], len(self.vector)), torch.zeros(weights.shape)
        launch(_backward, lengths, (), [*self._inputs(query, coverage), *given, *self._sums, d_query, d_coverage])
        return d_query[..., : self._key_width], None if coverage is None else d_coverage

    def _sizes(self) -> tuple[int, int, int]:
        _, steps, width = self.values.shape
        return steps, steps, width

    def _inputs(self, query: Tensor, coverage: Tensor | None) -> list[Tensor]:
        coverage = torch.zeros(*query.shape[:2], self.keys.shape[1]) if coverage is None else coverage
        inputs = (self.keys, self.values, self.vector, self.cover, _in_lanes(query.float()), coverage)
        return [tensor.contiguous() for tensor in inputs]
