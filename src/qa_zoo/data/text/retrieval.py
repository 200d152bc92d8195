"""Finding passages by their words."""

from collections.abc import Sequence
from itertools import chain
from pathlib import Path

import numpy as np
import regex
from numpy.typing import NDArray

from qa_zoo.data.text.affixes import KOREAN_PARTICLES
from qa_zoo.data.text.token_features import STEM_LETTERS, split_words
from qa_zoo.data.text.tokenizer import is_stop_word, memoised

_HANGUL = regex.compile(r"\p{Hangul}")
_AROUND_APOSTROPHE = regex.compile(r"(?:[cdjlmnst]|qu|\w{1,3}ll|un)'(\w{3,}).*|(\w{2,4})'\w{1,6}")  # l'école, Van'da
_ARABIC_PREFIXES = "[وف]?[بكل]?(?:ال|(?<=ل)ل)?"
_HEBREW_PREFIXES = "ו?כ?[שמ]?[בכלמ]?ה?"  # noqa: RUF001
_PREFIXES = regex.compile(f"{_ARABIC_PREFIXES}|{_HEBREW_PREFIXES}", regex.POSIX)  # The longer match wins.
_SHORTEST_ROOT = 3


@memoised
def _terms(word: str) -> tuple[str, ...]:
    """Give a word's first letters, and those of whatever it may be without the particles that are written onto it."""
    if is_stop_word(word):
        return ()
    forms = [word]
    if _HANGUL.search(word):  # A noun may end after any syllable; after the first, only a known particle shows it.
        shortest = 1 if f"-{word[1:]}" in KOREAN_PARTICLES else 2
        forms += [word[:end] for end in range(shortest, STEM_LETTERS)]
    elif around := _AROUND_APOSTROPHE.fullmatch(word):
        forms.append(around[1] or around[2])
    else:  # Arabic and Hebrew attach "and", "in" and "the".
        attached = _PREFIXES.match(word).end()
        forms += [word[start:] for start in range(1, min(attached, len(word) - _SHORTEST_ROOT) + 1)]
    return tuple(dict.fromkeys(form[:STEM_LETTERS] for form in forms))


def index_terms(text: str) -> list[str]:
    """Give the terms by which a text is indexed or sought."""
    return list(chain.from_iterable(map(_terms, split_words(text))))


class BM25:
    """An index of some texts."""

    def __init__(self, texts: Sequence[str]) -> None:
        import bm25s

        self._index = bm25s.BM25()
        self._index.index([index_terms(text) or [" "] for text in texts], show_progress=False)

    def save(self, folder: Path) -> None:
        """Write some JSON files and arrays."""
        self._index.save(folder, show_progress=False)

    @classmethod
    def load(cls, folder: Path) -> "BM25":
        """Read what `save` wrote."""
        import bm25s

        loaded = cls.__new__(cls)
        loaded._index = bm25s.BM25.load(folder, show_progress=False)
        return loaded

    def scores(self, question: str) -> NDArray[np.float64]:
        """Score every text; 0 is for one that shares no term with the question."""
        known = [term for term in dict.fromkeys(index_terms(question)) if term in self._index.vocab_dict]
        return self._index.get_scores(known).astype(float) if known else np.zeros(self._index.scores["num_docs"])
