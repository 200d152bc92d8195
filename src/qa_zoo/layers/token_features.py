"""Hand-made token features, unpacked from the bit fields in which they are cached."""

from collections.abc import Sequence
from typing import Literal

import torch
from jaxtyping import Float, Int
from torch import Tensor, nn

from qa_zoo.data.batches import Text
from qa_zoo.data.text import token_features
from qa_zoo.layers.features import in_question

UntaggedFeature = Literal["word", "lemma", "capital", "shape", "sentence"]
Feature = Literal[UntaggedFeature, "pos", "entity"]

_SCALARS = {
    "lemma": (token_features.LEMMA_ASKED,),
    "capital": (token_features.CAPITAL,),
    "shape": (token_features.UPPER, token_features.DIGIT, token_features.STOP, token_features.OPENS_SENTENCE),
    "sentence": (token_features.OVERLAP, token_features.BEST_SENTENCE),
}
_ONE_HOT = {"pos": token_features.PART_OF_SPEECH, "entity": token_features.ENTITY}


class TokenFeatures(nn.Module):
    """Appends features to word vectors.

    Args:
        names: `word` and `lemma`: it is in the question. `capital`: it starts with one. `shape`: it is all
            capitals, has a digit, is a stop word, opens a sentence. `sentence`: how much of the question its sentence
            holds, and whether none holds more. `pos` and `entity`: one-hot tags, which need the task's tagger.

    Attributes:
        width: The number of features.
    """

    shifts: Tensor
    sizes: Tensor

    def __init__(self, names: Sequence[Feature]) -> None:
        super().__init__()
        self.word = "word" in names
        self.tags = [field for name, field in _ONE_HOT.items() if name in names]
        scalars = [field for name, fields in _SCALARS.items() if name in names for field in fields]
        self.register_buffer("shifts", torch.tensor([field.shift for field in scalars]).long(), persistent=False)
        self.register_buffer("sizes", torch.tensor([field.size for field in scalars]).long(), persistent=False)
        self.width = int(self.word) + len(scalars) + sum(field.size for field in self.tags)

    def forward(
        self, vectors: Float[Tensor, "B T D"], marks: Int[Tensor, "B T"], text: Text, question: Text
    ) -> Float[Tensor, "B T wider"]:
        parts = [((marks[..., None] >> self.shifts) & (self.sizes - 1)) / (self.sizes - 1)]
        if self.word:
            parts.append((text.mask if text is question else in_question(text, question))[..., None])
        for shift, size in self.tags:
            parts.append((marks[..., None] >> shift) % size == torch.arange(size, device=marks.device))
        return torch.cat([vectors, *(part.to(vectors.dtype) for part in parts)], 2)
