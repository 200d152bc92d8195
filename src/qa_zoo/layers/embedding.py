"""From tokens to vectors."""

from collections.abc import Mapping

import numpy as np
import torch
from jaxtyping import Float
from numpy.typing import NDArray
from pydantic import PositiveFloat, PositiveInt
from torch import Tensor, nn
from torch.nn.functional import embedding

from qa_zoo.data.batches import Spellings, Text
from qa_zoo.data.vocabulary import ALPHABET, Vocabulary
from qa_zoo.layers.recurrence import BiGRU


class CharacterGRU(nn.Module):
    """A vector for each word from its spelling (Dhingra et al. 2017), computed once per distinct word."""

    def __init__(self, width: int, hidden: int = 25) -> None:
        super().__init__()
        self.characters = nn.Embedding(ALPHABET, hidden)
        self.encoder = BiGRU(hidden, hidden)
        self.output = nn.Linear(self.encoder.width, width)

    def forward(self, spellings: Spellings) -> Float[Tensor, "B T D"]:
        encoded = self.encoder(self.characters(spellings.characters), (spellings.characters > 0).sum(1))
        return embedding(spellings.index, self.output(encoded.final_states()))


class Embedder(nn.Module):
    """A table of word vectors, joined by character vectors of half the width if the vocabulary is `spelled`.

    Args:
        vocabulary: The words.
        width: The size of a word vector.
        scale: The standard deviation of a word vector's initial elements.
        freeze: Whether to leave the table as it starts.

    Attributes:
        width: The size of a token's whole vector.
    """

    def __init__(
        self, vocabulary: Vocabulary, width: PositiveInt = 128, scale: PositiveFloat = 0.1, freeze: bool = False
    ) -> None:
        super().__init__()
        self.vocabulary = vocabulary
        self.table = nn.Parameter(scale * torch.randn(len(vocabulary), width), requires_grad=not freeze)
        self.spelling = CharacterGRU(width // 2) if vocabulary.spelled else None
        self.width = width + width // 2 * vocabulary.spelled

    @torch.no_grad()
    def load_vectors(self, vectors: Mapping[str, NDArray[np.float32]]) -> None:
        """Start some words' leading dimensions from pretrained vectors."""
        known = torch.from_numpy(np.stack(list(vectors.values())))
        self.table[self.vocabulary.ids(list(vectors)), : known.shape[1]] = known

    def forward(self, text: Text) -> Float[Tensor, "B T D"]:
        vectors = embedding(text.words, self.table)
        if self.spelling is None:
            return vectors
        return torch.cat([vectors, self.spelling(text.spellings)], 2)
