"""The words that a model has vectors for."""

from collections.abc import Sequence
from typing import Self

import numpy as np
from numpy.typing import NDArray

from qa_zoo.data.tokens import BLANK

PADDING, BEGIN, END = "<padding>", "<begin>", "<end>"  # The tokeniser can produce none of these.
UNKNOWN_SLOTS = 32
_RESERVED = (PADDING, *(f"<unknown {slot}>" for slot in range(UNKNOWN_SLOTS)), BEGIN, END, BLANK)

ALPHABET, SPELLING_LENGTH = 512, 10


class Vocabulary:
    """Numbers words. Id 0 pads; the next `UNKNOWN_SLOTS` ids stand for an example's first, second, ... unseen word.

    Attributes:
        words: The word of each id.
        spelled: Whether the model also reads characters.
    """

    def __init__(self, words: Sequence[str] = _RESERVED, *, spelled: bool = False) -> None:
        self.words = list(words)
        self.spelled = spelled
        self._ids = {word: id for id, word in enumerate(self.words)}

    def __len__(self) -> int:
        return len(self.words)

    def extended(self, ranked: Sequence[str], size: int) -> Self:
        """Add whichever of the first `size` words are new. Existing words keep their ids."""
        new = [word for word in ranked[:size] if word not in self._ids]
        return type(self)([*self.words, *new], spelled=self.spelled)

    def ids(self, words: Sequence[str]) -> NDArray[np.int64]:
        """Look words up, giving -1 for the unseen."""
        return np.array([self._ids.get(word, -1) for word in words], np.int64)


def spell(words: Sequence[str]) -> NDArray[np.int16]:
    """Number the first characters of each word, 0 padding. Code points are folded, so any script will do."""
    points = np.array(words, f"<U{SPELLING_LENGTH}").view(np.uint32).reshape(-1, SPELLING_LENGTH)
    return np.where(points > 0, 1 + points % (ALPHABET - 1), 0).astype(np.int16)
