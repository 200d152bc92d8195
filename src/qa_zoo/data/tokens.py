"""One tokeniser for raw and for pre-tokenised text, so that a reader trained on either can read the other.

A token's *word* is its normal form: lower case, and spelt as in the Penn Treebank, which is what LAMBADA and
GloVe use. Tokens cover every character but white space, so offsets into the original follow from their lengths.
"""

import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable
from itertools import chain, compress, count, pairwise
from typing import TypeVar

import numpy as np
import regex
from numpy.typing import NDArray

Result = TypeVar("Result")

BLANK = "___"

_UNSPACED = r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]"  # Read a character at a time.
_LETTER = rf"(?:[[\p{{L}}\p{{N}}]--{_UNSPACED}]\p{{M}}*)"
_CLITIC = rf"(?:n['\u2019]t|['\u2019](?:s|m|d|re|ve|ll))(?!{_LETTER})"
_RUN = rf"(?:(?!{_CLITIC}){_LETTER})+"
TOKEN = regex.compile(
    rf"""
      -[lr][rsc]b- | _{{3,}} | `` | '' | \.{{2,}} | -{{2,}} | [!?]{{2,}}
    | {_CLITIC}
    | (?:mrs?|ms|dr|st|prof|jr|sr|vs|mt|(?:[a-z]\.)+[a-z])\.(?![.\w])
    | {_RUN}(?:(?:-|(?!{_CLITIC})['\u2019]|(?<=\d)[.,:](?=\d)){_RUN})*
    | \X
    """,
    regex.VERBOSE | regex.IGNORECASE | regex.V1,
)
_TREEBANK = {
    "(": "-lrb-", ")": "-rrb-", "[": "-lsb-", "]": "-rsb-", "{": "-lcb-", "}": "-rcb-",
    "\u201c": "``", "\u201d": "''", '"': "''", "\u2018": "`", "\u2014": "--", "\u2013": "--", "\u3002": ".",
}  # fmt: skip
_OPENING = {'"': "``", "'": "`"}
_BRACKETS = {word for word in _TREEBANK.values() if word.endswith("b-")}
_CLOSING_QUOTES = {"''", "'"}


class _Memo(dict[str, Result]):
    """A function's results. It is twice as fast as `lru_cache`, for forgetting everything at once when full."""

    def __init__(self, function: Callable[[str], Result]) -> None:
        self._function = function

    def __missing__(self, key: str) -> Result:
        if len(self) >= 1 << 18:
            self.clear()
        return self.setdefault(key, self._function(key))


def _memoised(function: Callable[[str], Result]) -> Callable[[str], Result]:
    return _Memo(function).__getitem__


@_memoised
def _chunk_words(chunk: str) -> tuple[str, ...]:
    """Tokenise a stretch without white space. Most recur, which is what makes tokenising fast."""
    pieces = TOKEN.findall(chunk)
    found: list[str] = []
    for piece in pieces:
        word = unicodedata.normalize("NFKC", piece).lower().replace("\u2019", "'")
        if word in _OPENING and len(found) + 1 < len(pieces) and all(w in _BRACKETS or "`" in w for w in found):
            word = _OPENING[word]
        found.append(BLANK if word.startswith(BLANK) else _TREEBANK.get(word, word))
    return tuple(found)


@_memoised
def _chunk_lengths(chunk: str) -> tuple[int, ...]:
    return tuple(map(len, TOKEN.findall(chunk)))


def words(text: str) -> list[str]:
    """Give each token's normal form."""
    return list(chain.from_iterable(map(_chunk_words, text.split())))


def count_words(texts: Iterable[str]) -> Counter[str]:
    """Count the words of many texts."""
    counts: Counter[str] = Counter()
    for chunk, times in Counter(chain.from_iterable(map(str.split, texts))).items():
        for word in _chunk_words(chunk):
            counts[word] += times
    return counts


def offsets(text: str) -> NDArray[np.int64]:
    """Give each token's start and end in `text`, as `[tokens, 2]`."""
    lengths = np.fromiter(chain.from_iterable(map(_chunk_lengths, text.split())), np.int64)
    characters = np.frombuffer(text.encode("utf-32-le", "surrogatepass"), "<U1")
    starts = np.flatnonzero(~np.strings.isspace(characters))[lengths.cumsum() - lengths]
    return np.stack([starts, starts + lengths], 1)


@_memoised
def is_punctuation(word: str) -> bool:
    """Tell whether a word has neither letter nor digit."""
    return word in _BRACKETS or not any(map(str.isalnum, word))


@_memoised
def _is_stop(word: str) -> bool:
    return word == "." or not word.strip("!?")


def sentence_starts(tokens: list[str]) -> list[int]:
    """Find each sentence's first token. A sentence ends with `.`, `!` or `?` and any closing quotes."""
    starts = [0]
    for stop, next_stop in pairwise([*compress(count(), map(_is_stop, tokens)), len(tokens)]):
        start = stop + 1
        while start < next_stop and tokens[start] in _CLOSING_QUOTES:
            start += 1
        if start < next_stop:
            starts.append(start)
    return starts
