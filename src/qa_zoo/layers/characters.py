"""Character-level word embeddings."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
import torch
import xxhash
from jaxtyping import Float, Int
from torch import Tensor, nn
from torch.nn.functional import embedding

from qa_zoo.data.text.indexing import Ids, looked_up
from qa_zoo.layers.attention import masked
from qa_zoo.layers.linear import Linear
from qa_zoo.layers.recurrence import BiGRU
from qa_zoo.layers.segments import Convolution

_ALPHABET, _SUFFIXES = 512, 4096


class Spellings(NamedTuple):
    """The characters of each distinct word of a text, and which of those words each token is."""

    characters: Int[Tensor, "words characters"]
    words: Int[Tensor, "B T"]


def spellings(lexicon: Sequence[str], length: int) -> Callable[[Ids], Spellings]:
    """Map word ids to their first characters. Code points are hashed into a small alphabet, so any script works."""
    points = np.array(["", *lexicon[1:]], f"<U{length}").view(np.uint32).reshape(-1, length)
    table = np.where(points > 0, 1 + points % (_ALPHABET - 1), 0).astype(np.int16)

    def spell(ids: Ids) -> Spellings:
        distinct, words = np.unique(ids, return_inverse=True)
        distinct = np.pad(
            distinct, (0, (1 << (len(distinct) - 1).bit_length()) - len(distinct))
        )  # Limits the number of shapes.
        return Spellings(torch.from_numpy(table[distinct]).long(), torch.from_numpy(words))

    return spell


class CharacterGRU(nn.Module):
    """A word vector from a BiGRU over its characters (Dhingra et al. 2017), computed once per distinct word."""

    view = staticmethod(partial(spellings, length=10))

    def __init__(self, width: int, hidden: int = 25) -> None:
        super().__init__()
        self.width = width
        self.characters = nn.Embedding(_ALPHABET, hidden)
        self.encoder = BiGRU(hidden, hidden)
        self.output = Linear(self.encoder.width, width)

    def forward(self, spelling: Spellings) -> Float[Tensor, "B T D"]:
        encoded = self.encoder(self.characters(spelling.characters), (spelling.characters > 0).sum(1))
        return embedding(spelling.words, self.output(encoded.final_states()))


class CharacterCNN(nn.Module):
    """A word vector from a CNN over its characters (Yang et al. 2018), computed once per distinct word."""

    view = staticmethod(partial(spellings, length=16))
    width = 100

    def __init__(self) -> None:
        super().__init__()
        self.characters = nn.Embedding(_ALPHABET, 8)
        nn.init.normal_(self.characters.weight, std=0.01)
        self.convolution = Convolution(8, self.width, 5)

    def forward(self, spelling: Spellings) -> Float[Tensor, "B T D"]:
        mask = spelling.characters > 0
        filtered = masked(self.convolution(self.characters(spelling.characters), mask), mask[..., None])
        return embedding(spelling.words, filtered.amax(1) * mask[:, :1])


class Suffixes(nn.Embedding):
    """A vector for each word from its last two letters, which tell a name from a plural or a verb's form."""

    width = 16

    def __init__(self) -> None:
        super().__init__(_SUFFIXES, self.width)
        nn.init.normal_(self.weight, std=0.1)

    @staticmethod
    def view(lexicon: Sequence[str]) -> Callable[[Ids], Int[Tensor, "B T"]]:
        """Hash the suffixes, so that any script works."""
        hashes = [xxhash.xxh32_intdigest(word[-2:].encode(errors="replace")) % _SUFFIXES for word in lexicon]
        return partial(looked_up, np.array(hashes))
