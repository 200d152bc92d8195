"""A decoder's additive attention on the CPU, fused: the tanh activations are never stored, and padding is skipped.

Shapes follow `qa_zoo.layers.decoding`.
"""

from collections.abc import Sequence

import numba
import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import pad

from qa_zoo.kernels.cpu.launch import Kernel, launch
from qa_zoo.kernels.cpu.simd import BFLOAT16, LANES, load, reduce_sum, store, tanh, zeros

Array = np.ndarray


@numba.njit(error_model="numpy")
def _attend_one(b: int, length: int, arrays: tuple[Array, ...]) -> None:
    keys, values, v, cover, query, coverage, scores, weights, context = arrays
    zero = zeros()
    for k in range(query.shape[1]):
        for i in range(length):
            score, covered = zero, coverage[b, k, i]
            for a in range(0, len(v), LANES):
                inner = load(keys, (b, i, a)) + load(query, (b, k, a)) + load(cover, (a,)) * covered
                score = score + load(v, (a,)) * tanh(inner)
            scores[b, k, i] = reduce_sum(score)
        exponentials = np.exp(scores[b, k, :length] - scores[b, k, :length].max())
        normaliser = exponentials.sum()
        for i in range(length):
            weights[b, k, i] = weight = exponentials[i] / normaliser
            for m in range(0, values.shape[2], LANES):
                store(context, (b, k, m), load(context, (b, k, m)) + load(values, (b, i, m)) * weight)


@numba.njit(error_model="numpy")
def _attend_one_backward(b: int, length: int, arrays: tuple[Array, ...]) -> None:
    keys, values, v, cover, query, coverage, weights, d_scores, d_weights, d_context = arrays[:10]
    d_keys, d_v, d_cover, d_query, d_coverage = arrays[10:]
    zero, d_weight = zeros(), np.empty(length, np.float32)
    for k in range(query.shape[1]):
        mean = np.float32(0)
        for i in range(length):
            product = zero
            for m in range(0, values.shape[2], LANES):
                product = product + load(values, (b, i, m)) * load(d_context, (b, k, m))
            d_weight[i] = d_weights[b, k, i] + reduce_sum(product)
            mean += weights[b, k, i] * d_weight[i]
        for i in range(length):
            d_score = d_scores[b, k, i] + weights[b, k, i] * (d_weight[i] - mean)
            d_covered, covered = zero, coverage[b, k, i]
            for a in range(0, len(v), LANES):
                activation = tanh(load(keys, (b, i, a)) + load(query, (b, k, a)) + load(cover, (a,)) * covered)
                d_inner = load(v, (a,)) * d_score * (1 - activation * activation)
                d_covered = d_covered + d_inner * load(cover, (a,))
                store(d_keys, (b, i, a), load(d_keys, (b, i, a)) + d_inner)
                store(d_query, (b, k, a), load(d_query, (b, k, a)) + d_inner)
                store(d_cover, (b, a), load(d_cover, (b, a)) + d_inner * covered)
                store(d_v, (b, a), load(d_v, (b, a)) + activation * d_score)
            d_coverage[b, k, i] = reduce_sum(d_covered)


@numba.njit
def _source(tiles: Array, job: int) -> tuple[int, int]:
    """Give a job's source and its length. Striding across the tiles gives every thread long and short ones."""
    place, tile = divmod(np.int64(job), len(tiles))
    return tiles[tile, place, 0], tiles[tile, place, 2]


@Kernel
def _forward(tiles: Array, arrays: tuple[Array, ...]) -> None:
    for job in numba.prange(len(tiles) * tiles.shape[1]):
        b, length = _source(tiles, job)
        if length:
            _attend_one(b, length, arrays)


@Kernel
def _backward(tiles: Array, arrays: tuple[Array, ...]) -> None:
    for job in numba.prange(len(tiles) * tiles.shape[1]):
        b, length = _source(tiles, job)
        if length:
            _attend_one_backward(b, length, arrays)


def supports(dtype: torch.dtype) -> bool:
    """Tell whether the kernels can read keys or values of this type."""
    return dtype == torch.float32 or (dtype == torch.bfloat16 and BFLOAT16)


def pad_to_lanes(tensor: Tensor) -> Tensor:
    """Pad the last axis to whole SIMD vectors. Units that are all zero add nothing to a score or a gradient."""
    padding = -tensor.shape[-1] % LANES
    return pad(tensor, (0, padding)) if padding else tensor


def attend(
    memory: Sequence[Tensor], query: Tensor, coverage: Tensor | None, lengths: Tensor
) -> tuple[Tensor, Tensor, Tensor]:
    """Give the scores, their softmax and the context. A source whose length is given as 0 costs nothing.

    Args:
        memory: The keys, the values, the scoring vector and the coverage's weight, each after `pad_to_lanes`.
        query: `[B, K, A]`.
        coverage: `[B, K, T]`, if the attention reads it.
        lengths: The sources' lengths.
    """
    _, steps, width = memory[1].shape
    scores, weights, context = (torch.zeros(*query.shape[:2], size) for size in (steps, steps, width))
    launch(_forward, lengths, (), [*_inputs(memory, query, coverage), scores, weights, context])
    return scores, weights, context


def attend_backward(
    memory: Sequence[Tensor],
    query: Tensor,
    coverage: Tensor | None,
    lengths: Tensor,
    weights: Tensor,
    d_outputs: Sequence[Tensor],
    accumulators: Sequence[Tensor],
) -> tuple[Tensor, Tensor]:
    """Turn the gradients of `attend`'s three outputs into those of its query and coverage.

    Each source's gradients of the keys, the scoring vector and the coverage's weight are added to `accumulators`.
    """
    d_scores, d_weights, d_context = d_outputs
    given = [tensor.contiguous() for tensor in (weights, d_scores, d_weights, pad_to_lanes(d_context))]
    d_query, d_coverage = torch.zeros(*query.shape[:2], memory[0].shape[2]), torch.zeros(weights.shape)
    launch(_backward, lengths, (), [*_inputs(memory, query, coverage), *given, *accumulators, d_query, d_coverage])
    return d_query, d_coverage


def _inputs(memory: Sequence[Tensor], query: Tensor, coverage: Tensor | None) -> list[Tensor]:
    if coverage is None:
        coverage = torch.zeros(*query.shape[:2], memory[0].shape[1])
    return [tensor.contiguous() for tensor in (*memory, pad_to_lanes(query.float()), coverage)]
