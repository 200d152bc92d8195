"""The words that a model has vectors for."""

from collections.abc import Sequence
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray

from qa_zoo.data.text.tokenizer import BLANK

PADDING, BEGIN, END = "<padding>", "<begin>", "<end>"  # The tokeniser can produce none of these.
ENTITY = "@entity"  # What CNN/Daily Mail's anonymised names start with.
UNKNOWN_SLOTS = 32
_RESERVED = (PADDING, *(f"<unknown {slot}>" for slot in range(UNKNOWN_SLOTS)), BEGIN, END, BLANK)
UNKNOWN_ID, BEGIN_ID, END_ID = 1, _RESERVED.index(BEGIN), _RESERVED.index(END)
RESERVED_WORDS = len(_RESERVED)


class Vocabulary:
    """Maps words to ids.

    Id 0 pads. The next `UNKNOWN_SLOTS` ids stand for an example's first, second, ... out-of-vocabulary (OOV) word.

    Attributes:
        words: The word of each id.
        fixed: The words that have pretrained vectors which training leaves alone, whether or not they have an id.
    """

    def __init__(self, words: Sequence[str] = _RESERVED, fixed: Sequence[str] = ()) -> None:
        self.words, self.fixed = list(words), list(fixed)
        self._ids = {word: id for id, word in enumerate(self.words)}

    def __len__(self) -> int:
        return len(self.words)

    def extended(self, ranked: Sequence[str], size: int | None = None) -> Self:
        """Add whichever of the words, or of the first `size` of them, are new. Existing words keep their ids."""
        return type(self)([*self.words, *(word for word in ranked[:size] if word not in self._ids)], self.fixed)

    def ids(self, words: Sequence[str]) -> NDArray[np.int64]:
        """Look words up, giving -1 for OOV words."""
        return np.array([self._ids.get(word, -1) for word in words], np.int64)

    @cached_property
    def entities(self) -> NDArray[np.int64]:
        """The ids of the anonymised names."""
        return np.flatnonzero([word.startswith(ENTITY) for word in self.words])
