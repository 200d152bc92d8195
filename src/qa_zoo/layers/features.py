"""Exact-match and frequency features of passage tokens."""

import torch
from jaxtyping import Bool, Float, Int
from torch import Tensor
from torch.nn.functional import pad

from qa_zoo.data.batches import Text

WORD_FEATURES = 4
_NEIGHBOURS = 3


def in_question(passage: Text, question: Text) -> Bool[Tensor, "B T"]:
    """Mark the passage tokens whose word the question holds."""
    size, steps = passage.identities.shape
    is_question_word = torch.zeros(size, steps + 2, dtype=torch.bool, device=passage.identities.device)
    is_question_word.scatter_(1, question.identities.clamp(max=steps + 1), True)
    return is_question_word.gather(1, passage.identities) & passage.mask


def word_features(passage: Text, question: Text, blank: Int[Tensor, " B"]) -> Float[Tensor, "B T 4"]:
    """Describe each passage token after Chu et al. 2017.

    The features are: whether it is in the question; its word's count and first position, both divided by the
    passage's length; and 0.5 for each of up to three consecutive words that precede both it and the blank.
    """
    identities, lengths = passage.identities, passage.lengths.clamp(min=1)[:, None]
    size, steps = identities.shape
    per_word = identities.new_zeros(size, steps + 1)
    positions = torch.arange(steps, device=identities.device).expand(size, steps)
    count = per_word.scatter_add(1, identities, torch.ones_like(identities)).gather(1, identities)
    first = per_word.scatter_reduce(1, identities, positions, "amin", include_self=False).gather(1, identities)

    matching, neighbours = passage.mask, torch.zeros_like(identities)
    for distance in range(1, _NEIGHBOURS + 1):
        before_blank = question.identities.gather(1, (blank[:, None] - distance).clamp(min=0))
        matching = matching & (pad(identities, (distance, 0))[:, :steps] == before_blank)
        neighbours = neighbours + matching
    return torch.stack([in_question(passage, question), count / lengths, first / lengths, neighbours / 2], 2)
