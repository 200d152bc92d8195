"""Finding passages by their words."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from qa_zoo.data.marking import stems


class BM25:
    """An index of some texts, by the first letters of their words."""

    def __init__(self, texts: Sequence[str]) -> None:
        import bm25s

        self._size, self._index = len(texts), bm25s.BM25()
        self._index.index([stems(text) or [" "] for text in texts], show_progress=False)

    def scores(self, question: str) -> NDArray[np.float64]:
        """Score every text; 0 is for one that shares no word with the question."""
        known = [stem for stem in dict.fromkeys(stems(question)) if stem in self._index.vocab_dict]
        return self._index.get_scores(known).astype(float) if known else np.zeros(self._size)
