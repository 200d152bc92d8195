"""The beam search of See et al. 2017, for a whole batch at once. With a beam of one it is greedy search."""

from typing import NamedTuple

import torch
from jaxtyping import Bool, Float, Int
from torch import Tensor

from qa_zoo.data.text.vocabulary import BEGIN_ID, END_ID
from qa_zoo.layers.decoding.session import DecoderSession, Phrases

_BLOCKED = -1e4  # Finite, so that a hypothesis whose every extension is blocked still goes on with a real word.


class Found(NamedTuple):
    """Each source's best hypothesis, its log-probability, and whether it ended before the length limit."""

    phrases: Phrases
    log_probability: Float[Tensor, " B"]
    finished: Bool[Tensor, " B"]


@torch.no_grad()
def beam_search(
    session: DecoderSession,
    beam: int,
    max_length: int,
    min_length: int | Int[Tensor, " B"] = 0,
    no_repeat_ngram_size: int = 0,
) -> Found:
    """Search each source until `beam` hypotheses have ended, and take the one with the best mean log-probability.

    Extensions are visited from the likeliest down until `beam` of them go on. An unfinished hypothesis is taken only
    if none ended within `max_length` steps.

    Args:
        session: The decoder and its encoded sources.
        beam: The number of hypotheses kept for each source.
        max_length: The most steps, the end token included.
        min_length: The fewest words before an end token, for all sources or for each.
        no_repeat_ngram_size: No n-gram of this size occurs twice in a hypothesis. See et al. have no such rule: 0.
    """
    size, device = len(session.memory.lengths), session.table.device
    best = torch.zeros(size, max_length, dtype=torch.long, device=device)
    best_total, best_mean = torch.full((2, size), -torch.inf, device=device)
    ended = torch.zeros_like(best[:, 0])
    min_lengths = torch.as_tensor(min_length, device=device).expand(size)

    rows, active, state = torch.arange(size, device=device), session, session.start  # Unfinished sources only.
    words, totals = torch.full_like(best[:, :1], BEGIN_ID), torch.zeros(size, 1, device=device)
    hypotheses = best.new_empty(size, 1, 0)
    for step in range(max_length):
        state, log_probs = active.step(state, words)
        # Discarding an early end is the same as never visiting it.
        log_probs[..., END_ID].masked_fill_(step < min_lengths[rows, None], -torch.inf)
        if 0 < no_repeat_ngram_size <= step:
            _block_repeated_ngrams(log_probs, hypotheses, no_repeat_ngram_size)

        # Each hypothesis's best extensions, likeliest first. One more than the beam will do, as only one of them ends.
        gains, labels = log_probs.topk(min(beam + 1, log_probs.shape[2]), 2)
        totals, order = (totals[..., None] + gains).flatten(1).sort(dim=1, descending=True, stable=True)
        labels, parents = labels.flatten(1).gather(1, order), order // labels.shape[2]
        each = torch.arange(len(rows), device=device)[:, None]
        hypotheses = torch.cat([hypotheses[each, parents], labels[..., None]], 2)

        # The ends that are visited, of which only the best so far is kept.
        ends = (labels == END_ID) & ((labels != END_ID).cumsum(1) < beam) & totals.isfinite()
        ended[rows] += ends.sum(1)
        total, place = totals.where(ends, -torch.inf).max(1)
        better = total / (step + 2) > best_mean[rows]  # As in their code, the length counts the begin token too.
        best[rows[better], : step + 1] = hypotheses[each[:, 0], place][better]
        best_total[rows[better]], best_mean[rows[better]] = total[better], total[better] / (step + 2)

        # The next beam, for the sources that are still unfinished.
        going = (labels == END_ID).byte().argsort(dim=1, stable=True)[:, :beam]
        if len(still := (ended[rows] < beam).nonzero()[:, 0]) < len(rows):
            rows, active, each, going = rows[still], active.select(still), each[still], going[still]
        totals, hypotheses, state = totals[each, going], hypotheses[each, going], state.at(each, parents[each, going])
        if not len(rows):
            break
        words = active.phrases(hypotheses[..., -1:]).words[..., 0]
    else:
        cut = ended[rows] == 0
        best[rows[cut]], best_total[rows[cut]] = hypotheses[cut, 0], totals[cut, 0]
    return Found(session.phrases(best[:, None]), best_total, ended > 0)


def _block_repeated_ngrams(log_probs: Float[Tensor, "B K labels"], hypotheses: Int[Tensor, "B K U"], n: int) -> None:
    """Rule out, in place, each label that would complete an n-gram which its hypothesis already has."""
    ngrams = hypotheses.unfold(2, n, 1)
    repeats = (ngrams[..., :-1] == ngrams[:, :, -1:, 1:]).all(3)
    log_probs.scatter_add_(2, ngrams[..., -1], torch.where(repeats, _BLOCKED, 0.0))
