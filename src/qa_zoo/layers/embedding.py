"""From tokens to vectors."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, Literal, Self

import numpy as np
import torch
from jaxtyping import Float, Int
from pydantic import NonNegativeInt, PositiveFloat, PositiveInt
from torch import Tensor, nn
from torch.nn.functional import embedding

from qa_zoo.data.batches import Text
from qa_zoo.data.text.indexing import Ids, Indexing, looked_up
from qa_zoo.data.text.vectors import Vectors
from qa_zoo.data.text.vocabulary import Vocabulary
from qa_zoo.errors import InputError
from qa_zoo.layers.characters import CharacterCNN, CharacterGRU, Suffixes
from qa_zoo.layers.contextual import ContextualVectors
from qa_zoo.layers.transfer import resized_word_table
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
        table = np.stack(list(vectors.values()))
        self.table[1 + self._words.ids(list(vectors))] = torch.from_numpy(table * _FIXED_SCALE / (table.std() or 1))

    def resized_weights(self, parent: Self) -> dict[str, Tensor]:
        """Keep the parent's vectors, and bring any further words' to the same scale."""
        if self.width != parent.width:
            return {}
        rows = torch.from_numpy(self._words.ids(parent._words.words)) + 1
        table, known = self.table.clone(), parent.table[1:]
        if table.any():  # A file was loaded. Whichever words it shares with the parent must have the same vectors.
            shared = table[rows].any(1)
            loaded, expected = table[rows[shared]], known[shared]
            scale = expected.norm() / loaded.norm()
            if not (shared.any() and torch.allclose(scale * loaded, expected, atol=1e-2)):
                raise InputError(
                    "embedding.path holds other vectors than the fixed ones that the starting model was trained with. "
                    "Give the same file, or leave embedding= out to keep the model's own."
                )
            table *= scale
        table[rows] = known
        return {"table": table}

    def view(self, lexicon: Sequence[str]) -> Callable[[Ids], Int[Tensor, "B T"]]:
        """Map words to rows of the table."""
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
        word_dropout: The share of rarer words that a training step treats as OOV, as many will be in new text.
        characters: Whether to append a vector from the word's spelling: a GRU's of half the width, a `cnn`'s, or its
            `suffix`'s.
        fixed: The size of the vocabulary's fixed vectors, if they are to be appended.
        pretrained: A transformer encoder whose frozen vectors to append.
        entities: Whether each training step permutes the anonymised names' vectors, or keeps their order.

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
        self._pretrained_rows = np.empty(0, np.int64)

    @torch.no_grad()
    def load_vectors(self, vectors: Vectors) -> None:
        """Start some words' leading dimensions from pretrained vectors."""
        known = torch.from_numpy(np.stack(list(vectors.values())))
        self._pretrained_rows = self.indexing.vocabulary.ids(list(vectors))
        self.table[self._pretrained_rows, : known.shape[1]] = known

    def resized_weights(self, parent: Self) -> dict[str, Tensor]:
        """Keep the parent's word vectors. A new word starts from its pretrained vector, or else near the OOV ones."""
        vocabulary, parent_vocabulary = self.indexing.vocabulary, parent.indexing.vocabulary
        table = resized_word_table(self.table, vocabulary, parent.table, parent_vocabulary)
        if table.shape == self.table.shape:
            rows = self._pretrained_rows[parent_vocabulary.ids(vocabulary.words)[self._pretrained_rows] < 0]
            table[rows] = self.table[rows]
        return {"table": table}

    def forward(self, text: Text) -> Float[Tensor, "B T D"]:
        vectors = embedding(text.words, self.table)
        appended = [part(text.views[name]) for name, part in self.parts.items()]
        return torch.cat([vectors, *appended], 2) if appended else vectors
