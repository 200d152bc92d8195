"""How a table's words become one model's input ids, and its other inputs such as characters."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from qa_zoo.data.text.vocabulary import ENTITY, UNKNOWN_SLOTS, Vocabulary

_NEVER_DROPPED = 1000  # The commonest words, which word dropout leaves alone.

Ids = NDArray[np.int64]
View = Callable[[Sequence[str]], Callable[[Ids], Any]]
"""Given a table's lexicon, makes a function from its `[B, T]` numbers, 0 padding, to a tensor or a tuple of them."""


def looked_up(numbers: Ids, ids: Ids) -> torch.Tensor:
    """Map lexicon ids to a view's own `numbers`."""
    return torch.from_numpy(numbers[ids])


@dataclass
class Indexing:
    """What the data layer needs to know of a model.

    Attributes:
        vocabulary: The words that it knows.
        views: Its other ways of seeing a text, such as by characters. They end up in `Text.views`.
        permute_entities: Whether each training step permutes the anonymised names' ids.
        word_dropout: The share of words, beyond the thousand commonest, that each training step treats as OOV.
    """

    vocabulary: Vocabulary = field(default_factory=Vocabulary)
    views: Mapping[str, View] = field(default_factory=dict)
    permute_entities: bool = True
    word_dropout: float = 0.0


class Index:
    """An `Indexing`, applied to one lexicon."""

    def __init__(self, indexing: Indexing, lexicon: Sequence[str]) -> None:
        self.views = {name: view(lexicon) for name, view in indexing.views.items()}
        self.vocabulary, self._indexing = indexing.vocabulary, indexing
        self._ids = indexing.vocabulary.ids(lexicon)
        self._is_entity = np.array([word.startswith(ENTITY) for word in lexicon])

    def vocabulary_ids(self, distinct: Ids, seed: int | None) -> Ids:
        """Map each example's distinct words, in order of appearance, to the vocabulary.

        OOV words and anonymised names mean nothing outside their example, so they are numbered as they appear.
        `seed` is a training step's, and `None` in evaluation.
        """
        ids, names = self._ids[distinct], self.vocabulary.entities
        if seed is not None:
            rng = np.random.default_rng(seed)
            dropped = rng.random(_NEVER_DROPPED)[ids % _NEVER_DROPPED] < self._indexing.word_dropout
            ids = np.where(dropped & (ids >= _NEVER_DROPPED), -1, ids)
            names = rng.permutation(names) if self._indexing.permute_entities else names
        if len(names):
            is_entity = self._is_entity[distinct]
            ids = np.where(is_entity, names[(is_entity.cumsum(1) - 1) % len(names)], ids)
        return np.where(ids < 0, 1 + ((ids < 0).cumsum(1) - 1) % UNKNOWN_SLOTS, ids)
