"""One tokeniser for raw and for pre-tokenised text, so that a reader trained on either can read the other.

A token's *word* is its normal form: lower case, and spelt as in the Penn Treebank, which is what LAMBADA and
GloVe use. Tokens cover every character but white space, so offsets into the original follow from their lengths.
"""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from itertools import chain, compress, count, pairwise
from typing import Literal, TypeVar

import numpy as np
import regex
from numpy.typing import NDArray

Result = TypeVar("Result")
FullStops = Literal["all", "ascii"]

BLANK = "___"

UNSPACED = r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]"  # Read a character at a time.
LETTER = rf"(?:[[\p{{L}}\p{{N}}]--{UNSPACED}]\p{{M}}*)"
_CLITIC = rf"(?:n['\u2019]t|['\u2019](?:s|m|d|re|ve|ll))(?!{LETTER})"
_RUN = rf"(?:(?!{_CLITIC}){LETTER})+"
TOKEN = regex.compile(
    rf"""
      -[lr][rsc]b- | @entity\d+ | _{{3,}} | `` | '' | \.{{2,}} | -{{2,}} | [!?]{{2,}}
    | {_CLITIC}
    | (?:mrs?|ms|dr|st|prof|jr|sr|vs|mt|(?:[a-z]\.)+[a-z])\.(?![.\w])
    | {_RUN}(?:(?:-|(?!{_CLITIC})['\u2019]|(?<=\d)[.,:](?=\d)){_RUN})*
    | \X
    """,
    regex.VERBOSE | regex.IGNORECASE | regex.V1,
)
_SIGN = re.compile(r"[-\u2212](?<![\w)%-].)(?=\d)")
_SYMBOLS = re.compile(r"(?:\+(?<=[^\W\d].)\+|#(?<=[^\W\d].))")
_TREEBANK = {
    "(": "-lrb-", ")": "-rrb-", "[": "-lsb-", "]": "-rsb-", "{": "-lcb-", "}": "-rcb-",
    "\u201c": "``", "\u201d": "''", '"': "''", "\u2018": "`", "\u2014": "--", "\u2013": "--", "\u3002": ".",
}  # fmt: skip
_OPENING = {'"': "``", "'": "`"}
_BRACKETS = {word for word in _TREEBANK.values() if word.endswith("b-")}
_PLAIN = {word: mark for mark, word in _TREEBANK.items() if word in _BRACKETS} | {"``": '"', "''": '"', "`": "'"}
_CLOSING_QUOTES = {"ascii": {"''", "'"}, "all": {"''", "'", "\u300d", "\u300f"}}
_OTHER_FULL_STOP = regex.compile(
    r"[\p{Sentence_Terminal}\u0f0d\u17d4--\p{ASCII}]", regex.V1
)  # with Tibetan's and Khmer's
_FUNCTION_WORDS = frozenset(
    """a an the this that these those some any each all both few more most other such no own same
    i me my myself we us our ours ourselves you your yours yourself yourselves he him his himself she her hers herself
    it its itself they them their theirs themselves what which who whom when where why how here there
    am is are was were be been being have has had having do does did doing will would shall should can could may might
    must ca wo 's 'm 'd 're 've 'll n't not and but if or nor because as until while so than then too very just only
    of at by for with about against between into through during before after above below to from up down in out on off
    over under again once now""".split()  # noqa: SIM905
)


class _Memo(dict[str, Result]):
    """A function's results. It is twice as fast as `lru_cache`, for forgetting everything at once when full."""

    def __init__(self, function: Callable[[str], Result]) -> None:
        self._function = function

    def __missing__(self, key: str) -> Result:
        if len(self) >= 1 << 19:
            self.clear()
        return self.setdefault(key, self._function(key))


def memoised(function: Callable[[str], Result]) -> Callable[[str], Result]:
    """Remember a function's results for the words that it has met."""
    return _Memo(function).__getitem__


def split_chunk(chunk: str) -> tuple[list[str], list[str]]:
    """Give the tokens of a stretch without white space, as written and as words. Most recur, so callers memoise."""
    if chunk.isascii() and chunk.isalnum():  # Most are, and need no pattern.
        return [chunk], [chunk.lower()]
    written = TOKEN.findall(chunk)
    found: list[str] = []
    for piece in written:
        word = unicodedata.normalize("NFKC", piece).lower().replace("\u2019", "'")
        if word in _OPENING and len(found) + 1 < len(written) and all(w in _BRACKETS or "`" in w for w in found):
            word = _OPENING[word]
        found.append(BLANK if word.startswith(BLANK) else _TREEBANK.get(word, word))
    return written, found


@memoised
def _chunk_pieces(chunk: str) -> tuple[str, ...]:
    return tuple(split_chunk(chunk)[0])


@memoised
def _chunk_words(chunk: str) -> tuple[str, ...]:
    return tuple(split_chunk(chunk)[1])


def pieces(text: str) -> list[str]:
    """Give each token as it is written."""
    return list(chain.from_iterable(map(_chunk_pieces, text.split())))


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
    return spans(text, np.fromiter(map(len, pieces(text)), np.int64))


def spans(text: str, lengths: NDArray[np.int64]) -> NDArray[np.int64]:
    """Work `offsets` out from the tokens' lengths."""
    characters = np.frombuffer(text.encode("utf-32-le", "surrogatepass"), "<U1")
    starts = np.flatnonzero(~np.strings.isspace(characters))[lengths.cumsum() - lengths]
    return np.stack([starts, starts + lengths], 1)


def has_symbols(text: str) -> bool:
    """Tell quickly whether `with_symbols` could widen anything in a text."""
    return bool(_SIGN.search(text) or "++" in text or "#" in text)


def with_symbols(text: str, start: int, end: int) -> tuple[int, int]:
    """Widen some tokens' characters to the symbols that belong to them: the sign of -5, or the end of C++ or C#."""
    if start and _SIGN.match(text, start - 1):
        start -= 1
    symbols = _SYMBOLS.match(text, end)
    return start, symbols.end() if symbols else end


class Document:
    """A long text, tokenised in one pass: whatever else is asked is worked out once for each distinct chunk.

    Attributes:
        text: As given.
        words: As `words` gives them.
        spans: As `offsets` gives them.
    """

    def __init__(self, text: str) -> None:
        distinct: defaultdict[str, int] = defaultdict(count().__next__)
        chunks = np.fromiter(map(distinct.__getitem__, text.split()), np.int64)
        sizes = np.fromiter(map(len, map(_chunk_words, distinct)), np.int64)
        ends = sizes[chunks].cumsum()
        self._kinds = np.repeat(sizes.cumsum()[chunks] - ends, sizes[chunks]) + np.arange(sizes[chunks].sum())
        self._distinct = words(once := " ".join(distinct))
        self.text = text
        self.words: list[str] = np.array(self._distinct, object)[self._kinds].tolist()
        self.spans = spans(text, np.fromiter(map(len, pieces(once)), np.int64)[self._kinds])

    def each(self, function: Callable[[str], float]) -> NDArray[np.float64]:
        """Apply a function to each token's word."""
        return np.fromiter(map(function, self._distinct), float)[self._kinds]

    def where(self, holds: Callable[[str], bool]) -> NDArray[np.bool_]:
        """Test each token's word."""
        return self.each(holds).astype(bool)


def plain(word: str) -> str:
    """Undo the Treebank's spelling of brackets and quotes."""
    return _PLAIN.get(word, word)


@memoised
def is_punctuation(word: str) -> bool:
    """Tell whether a word has neither letter nor digit."""
    return word in _BRACKETS or not any(map(str.isalnum, word))


def is_stop_word(word: str) -> bool:
    """Tell whether a word is punctuation or an English function word."""
    return word in _FUNCTION_WORDS or (not word.isalnum() and is_punctuation(word))


@memoised
def _is_ascii_full_stop(word: str) -> bool:
    return word == "." or not word.strip("!?")


@memoised
def _is_full_stop(word: str) -> bool:
    return _is_ascii_full_stop(word) or bool(_OTHER_FULL_STOP.fullmatch(word))


def sentence_starts(tokens: list[str], full_stops: FullStops = "all") -> list[int]:
    """Find each sentence's first token. A sentence ends with a full stop and any closing quotes.

    Args:
        tokens: Words, as `words` gives them.
        full_stops: Those of `all` scripts, such as Hindi's danda; or only the words `.`, `!` and `?`.
    """
    ends_sentence = _is_full_stop if full_stops == "all" else _is_ascii_full_stop
    starts = [0]
    for stop, next_stop in pairwise([*compress(count(), map(ends_sentence, tokens)), len(tokens)]):
        start = stop + 1
        while start < next_stop and tokens[start] in _CLOSING_QUOTES[full_stops]:
            start += 1
        if start < next_stop:
            starts.append(start)
    return starts
