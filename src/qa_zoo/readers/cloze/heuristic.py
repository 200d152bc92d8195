"""The baselines of Chu et al. 2017, which pick a word of the passage without reading the question.

https://arxiv.org/abs/1610.08431
"""

from typing import Literal

import numpy as np
import torch
from jaxtyping import Float
from torch import Tensor
from torch.nn.functional import one_hot, pad

from qa_zoo.readers.base import Reader
from qa_zoo.tasks.cloze.pointer import ClozeBatch, ClozeTask


class HeuristicReader(Reader[ClozeBatch]):
    """Picks a random mention of a candidate, the first, the last, or the last of the most frequent candidate."""

    task_type = ClozeTask
    salt: Tensor

    def __init__(self, rule: Literal["random", "first", "last", "most_frequent"]) -> None:
        super().__init__()
        self.rule = rule
        self.register_buffer("salt", torch.randint(2**31, ()))

    def infer(self, batch: ClozeBatch) -> Float[Tensor, "B T"]:
        mentions, steps = batch.mentions, batch.mentions.shape[1]
        position = torch.arange(steps, device=mentions.device).expand_as(mentions)
        if self.rule == "most_frequent":
            starts = mentions != pad(mentions, (1, 0))[:, :-1]
            counts = mentions.new_zeros(len(mentions), int(mentions.max()) + 1).scatter_add(1, mentions, starts.long())
            preference = counts.gather(1, mentions) * steps + position
        elif self.rule == "random":  # Seeded by the passage, so that an answer does not depend on its batch.
            seeds = ([int(self.salt), *row[row > 0].tolist()] for row in batch.passage.identities.cpu())
            draws = np.stack([np.random.default_rng(seed).random(steps, np.float32) for seed in seeds])
            preference = torch.from_numpy(draws).to(mentions.device)
        else:
            preference = steps - position if self.rule == "first" else position
        return one_hot(torch.where(mentions > 0, preference, -1).argmax(1), steps).float()
