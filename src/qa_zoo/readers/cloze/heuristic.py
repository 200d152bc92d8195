"""The baselines of Chu et al. 2017, which pick a word of the passage without reading the question."""

from typing import Literal

import torch
from jaxtyping import Float
from torch import Tensor
from torch.nn.functional import one_hot, pad

from qa_zoo.readers.base import Reader
from qa_zoo.tasks.cloze import ClozeBatch, ClozeTask

_PRIME = 2**31 - 1


class HeuristicReader(Reader[ClozeBatch]):
    """Picks a random mention of a candidate, the first, the last, or the last of the most frequent candidate."""

    task_type = ClozeTask
    salt: Tensor

    def __init__(self, rule: Literal["random", "first", "last", "most_frequent"]) -> None:
        super().__init__()
        self.rule = rule
        self.register_buffer("salt", torch.randint(1, _PRIME, ()))

    def infer(self, batch: ClozeBatch) -> Float[Tensor, "B T"]:
        mentions, steps = batch.mentions, batch.mentions.shape[1]
        position = torch.arange(steps, device=mentions.device).expand_as(mentions)
        if self.rule == "most_frequent":
            starts = mentions != pad(mentions, (1, 0))[:, :-1]
            counts = mentions.new_zeros(len(mentions), int(mentions.max()) + 1).scatter_add(1, mentions, starts.long())
            preference = counts.gather(1, mentions) * steps + position
        elif self.rule == "random":  # A hash of the passage, so that an answer does not depend on its batch.
            preference = (batch.passage.identities * (position + 1)).sum(1, keepdim=True) + position
            for _ in range(3):
                preference = ((preference + self.salt) % _PRIME) ** 2 % _PRIME
        else:
            preference = steps - position if self.rule == "first" else position
        return one_hot(torch.where(mentions > 0, preference, -1).argmax(1), steps).float()
