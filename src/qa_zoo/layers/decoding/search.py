"""The beam search of See et al. 2017, for a whole batch at once. With a beam of one it is greedy search."""

from typing import NamedTuple

import torch
from jaxtyping import Bool, Float
from torch import Tensor

from qa_zoo.data.vocabulary import BEGIN_ID, END_ID
from qa_zoo.layers.decoding.writer import Phrases, Writer


class Found(NamedTuple):
    """Each source's best phrase, its log-probability, and whether it came to an end rather than to the limit."""

    phrases: Phrases
    log_probability: Float[Tensor, " B"]
    finished: Bool[Tensor, " B"]


@torch.no_grad()
def beam_search(writer: Writer, beam: int, longest: int, shortest: int = 0) -> Found:
    """Search each source until `beam` phrases have ended, and take the one with the best mean log-probability.

    Extensions are visited from the likeliest down until `beam` of them go on. One that ends is discarded if it has
    fewer than `shortest` words. An unfinished phrase is taken only if none ended within `longest` steps.
    """
    size, device = len(writer.memory.lengths), writer.table.device
    best = torch.zeros(size, longest, dtype=torch.long, device=device)
    best_total, best_mean = torch.full((2, size), -torch.inf, device=device)
    ended = torch.zeros_like(best[:, 0])

    rows, active, state = torch.arange(size, device=device), writer, writer.start  # These hold the open sources only.
    words, totals = torch.full_like(best[:, :1], BEGIN_ID), torch.zeros(size, 1, device=device)
    written = best.new_empty(size, 1, 0)
    for step in range(longest):
        state, choices = active.step(state, words)
        if step < shortest:  # Discarding an end is the same as never visiting it.
            choices[..., END_ID] = -torch.inf

        # Each phrase's best extensions, likeliest first. One more than the beam will do, as only one of them ends.
        gains, labels = choices.topk(min(beam + 1, choices.shape[2]), 2)
        totals, order = (totals[..., None] + gains).flatten(1).sort(dim=1, descending=True, stable=True)
        labels, parents = labels.flatten(1).gather(1, order), order // labels.shape[2]
        each = torch.arange(len(rows), device=device)[:, None]
        written = torch.cat([written[each, parents], labels[..., None]], 2)

        # The ends that are visited, of which only the best so far is kept.
        ends = (labels == END_ID) & ((labels != END_ID).cumsum(1) < beam) & totals.isfinite()
        ended[rows] += ends.sum(1)
        total, place = totals.where(ends, -torch.inf).max(1)
        better = total / (step + 2) > best_mean[rows]  # As in their code, the length counts the beginning too.
        best[rows[better], : step + 1] = written[each[:, 0], place][better]
        best_total[rows[better]], best_mean[rows[better]] = total[better], total[better] / (step + 2)

        # The next beam, for the sources that are still open.
        going = (labels == END_ID).byte().argsort(dim=1, stable=True)[:, :beam]
        if len(still := (ended[rows] < beam).nonzero()[:, 0]) < len(rows):
            rows, active, each, going = rows[still], active.select(still), each[still], going[still]
        totals, written, state = totals[each, going], written[each, going], state.at(each, parents[each, going])
        if not len(rows):
            break
        words = active.phrases(written[..., -1:]).words[..., 0]
    else:
        cut = ended[rows] == 0
        best[rows[cut]], best_total[rows[cut]] = written[cut, 0], totals[cut, 0]
    return Found(writer.phrases(best[:, None]), best_total, ended > 0)
