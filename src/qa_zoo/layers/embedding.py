"""From tokens to vectors."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, Literal

import numpy as np
import torch
from jaxtyping import Float, Int
from pydantic import NonNegativeInt, PositiveFloat, PositiveInt
from torch import Tensor, nn
from torch.nn.functional import embedding

from qa_zoo.data.batches import Text
from qa_zoo.data.indexing import Ids, Indexing, looked_up
from qa_zoo.data.vectors import Vectors
from qa_zoo.data.vocabulary import Vocabulary
from qa_zoo.layers.characters import CharacterCNN, CharacterGRU, Suffixes
from qa_zoo.layers.contextual import ContextualVectors
from qa_zoo.options import Probability

_FIXED_SCALE = 1 / 3


class FixedVectors(nn.Module):
    """Pretrained vectors that training leaves alone, and zeros for the words that have none.

    A word that training never saw thus lies where it should among those that it did.
    """

    def __init__(self, words: Sequence[str], width: int) -> None:
        super().__init__()
        self.width, self._words = width, Vocabulary(words)
        self.table = nn.Parameter(torch.zeros(1 + len(words), width), requires_grad=False)

    def load(self, vectors: Vectors) -> None:
        """Take the words' vectors, at one scale whatever their source."""
        table = np.stack([vectors[word] for word in self._words.words])
        self.table[1:] = torch.from_numpy(table * _FIXED_SCALE / (table.std() or 1))

    def view(self, lexicon: Sequence[str]) -> Callable[[Ids], Int[Tensor, "B T"]]:
        """See words as rows of the table."""
        return partial(looked_up, 1 + self._words.ids(lexicon))

    def forward(self, rows: Int[Tensor, "B T"]) -> Float[Tensor, "B T D"]:
        return embedding(rows, self.table)


class Embedder(nn.Module):
    """A table of word vectors, to which other vectors for the same token may be appended.

    Args:
        vocabulary: The words.
        width: The size of a word vector.
        scale: The standard deviation of a word vector's initial elements.
        freeze: Whether to leave the table as it starts.
        word_dropout: The share of rarer words that a training step treats as unseen, as many will be in new text.
        characters: Whether to append a vector from the word's spelling: a GRU's of half the width, a `cnn`'s, or its
            `suffix`'s.
        fixed: The size of the vocabulary's fixed vectors, if they are to be appended.
        pretrained: A transformer encoder whose frozen vectors to append.
        entities: Whether training deals anonymised names' vectors out afresh at each step, or keeps them in order of
            appearance.

    Attributes:
        width: The size of a token's whole vector.
        indexing: What the data layer must provide.
    """

    def __init__(
        self,
        vocabulary: Vocabulary,
        width: PositiveInt = 128,
        scale: PositiveFloat = 0.1,
        freeze: bool = False,
        word_dropout: Probability = 0.0,
        characters: bool | Literal["cnn", "suffix"] = False,
        fixed: NonNegativeInt = 0,
        pretrained: str | None = None,
        entities: Literal["permuted", "ordered"] = "permuted",
    ) -> None:
        super().__init__()
        self.table = nn.Parameter(scale * torch.randn(len(vocabulary), width), requires_grad=not freeze)
        parts: dict[str, Any] = {}
        if characters is True:
            parts["characters"] = CharacterGRU(max(1, width // 2))
        elif characters:
            parts["characters"] = CharacterCNN() if characters == "cnn" else Suffixes()
        if fixed:
            parts["fixed"] = FixedVectors(vocabulary.fixed, fixed)
        if pretrained is not None:
            parts["contextual"] = ContextualVectors(pretrained)
        self.parts = nn.ModuleDict(parts)
        self.width: int = width + sum(part.width for part in parts.values())
        views = {name: part.view for name, part in parts.items()}
        self.indexing = Indexing(vocabulary, views, entities == "permuted", word_dropout)

    @torch.no_grad()
    def load_vectors(self, vectors: Vectors) -> None:
        """Start some words' leading dimensions from pretrained vectors."""
        known = torch.from_numpy(np.stack(list(vectors.values())))
        self.table[self.indexing.vocabulary.ids(list(vectors)), : known.shape[1]] = known

    def forward(self, text: Text) -> Float[Tensor, "B T D"]:
        vectors = embedding(text.words, self.table)
        appended = [part(text.views[name]) for name, part in self.parts.items()]
        return torch.cat([vectors, *appended], 2) if appended else vectors
