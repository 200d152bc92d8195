"""Answers that start or end inside a word: 부산 in 부산에서, Ankara in Ankara'da, القاهرة in بالقاهرة.

Training learns what is left of such words, and a task then reads those affixes as tokens of their own. A suffix is
written `-에서` and a prefix `l'-`.
"""

import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import accumulate, pairwise

import numpy as np
import regex
from numpy.typing import NDArray

from qa_zoo.data.answers import normalize_answer
from qa_zoo.data.example import Example, Span
from qa_zoo.data.text import tokenizer

_WORD = regex.compile(rf"{tokenizer.LETTER}+(?:['\u2019]{tokenizer.LETTER}+)*", regex.V1)
_AFFIX = regex.compile(r"-'?\p{L}.*|.*[\p{L}\p{M}]'?-")  # The 181 of 1817 is none.
_LONGEST_AFFIX, _MOST_AFFIXES, _SHORTEST_NAME = 12, 1000, 3
KOREAN_PARTICLES = frozenset(
    f"-{particle}"
    for particle in """이 가 은 는 을 를 의 에 와 과 도 만 로 으로 에서 에게 께서 한테 부터 까지 보다 처럼 에는 에도
    에서는 에서도 에게는 으로는 로부터 으로부터 이다 입니다 이었다 였다 이란 란""".split()  # noqa: SIM905
)


def _folded(text: str) -> str:
    return unicodedata.normalize("NFKC", text).lower().replace("\u2019", "'")


def substring_spans(example: Example, texts: Iterable[str]) -> Iterator[Span]:
    """Find some answers in the passages, inside words too. ASCII ones must look like names: "no" is not in "north"."""
    for text in texts:
        if not text.isascii() or (text.istitle() and len(text) >= _SHORTEST_NAME):
            forms = dict.fromkeys([text, *(unicodedata.normalize(form, text) for form in ("NFC", "NFD"))])
            pattern = regex.compile(rf"({'|'.join(map(regex.escape, forms))})(?!\p{{M}})")
            for number, passage in enumerate(example.passages):
                yield from (Span(number, *match.span()) for match in pattern.finditer(passage.text))


def answer_affixes(example: Example) -> set[str]:
    """Give what is left of the words in which an example's answers start or end."""
    given = [answer.span for answer in example.answers if answer.span]
    found = set()
    for passage, start, end in given or substring_spans(example, (answer.text for answer in example.answers)):
        text = example.passages[passage].text
        for word in _WORD.finditer(text, max(0, start - _LONGEST_AFFIX), end + _LONGEST_AFFIX):
            if word.start() < start < word.end():
                found.add(f"{_folded(text[word.start() : start])}-")
            if word.start() < end < word.end():
                found.add(f"-{_folded(text[end : word.end()])}")
    return set(filter(_AFFIX.fullmatch, found))


def commonest(affixes: Iterable[str]) -> set[str]:
    """Choose the affixes to split off, among those that answers left. One Korean particle brings the others."""
    chosen = {affix for affix, _ in Counter(sorted(affixes)).most_common(_MOST_AFFIXES)}
    return chosen | KOREAN_PARTICLES if chosen & KOREAN_PARTICLES else chosen


@lru_cache(maxsize=4)
def _word_splitter(affixes: tuple[str, ...]) -> Callable[[str], str]:
    known = set(affixes)

    def split(word: str) -> str:
        cuts = [
            cut
            for cut in accumulate(map(len, regex.findall(r"\X", word)[:-1]))
            if (cut <= _LONGEST_AFFIX and f"{_folded(word[:cut])}-" in known)
            or (len(word) - cut <= _LONGEST_AFFIX and f"-{_folded(word[cut:])}" in known)
        ]
        return " ".join(word[start:end] for start, end in pairwise([0, *cuts, len(word)]))

    return tokenizer.memoised(split)


def split_affixes(text: str, affixes: tuple[str, ...]) -> str:
    """Put a space between each word and any of the affixes that it starts or ends with."""
    if not affixes:
        return text
    split = _word_splitter(affixes)
    return _WORD.sub(lambda word: split(word[0]), text)


def token_offsets(text: str, affixes: tuple[str, ...]) -> NDArray[np.int64]:
    """Give each token's start and end in `text` itself, once the affixes are split off."""
    return tokenizer.spans(text, np.fromiter(map(len, tokenizer.pieces(split_affixes(text, affixes))), np.int64))


def find_phrases(phrases: Sequence[str], text: str, offsets: NDArray[np.int64]) -> list[list[tuple[int, int]]]:
    """Find the first and last token of each phrase's mentions, wherever affixes were split off inside them.

    Matching tokens would not do: 고양이 alone is read as 고양 and 이, but is one token before another particle.
    """
    folded = [_folded(text[start:end]) for start, end in offsets.tolist()]
    joined = "".join(folded)
    token_at = {position: token for token, position in enumerate(accumulate(map(len, folded), initial=0))}

    def mentions(phrase: str) -> Iterator[tuple[int, int]]:
        sought, form = "".join(_folded(phrase).split()), normalize_answer(phrase)
        position = joined.find(sought) if sought else -1
        while position >= 0:
            if position in token_at and position + len(sought) in token_at:
                first, last = token_at[position], token_at[position + len(sought)] - 1
                if normalize_answer(text[offsets[first, 0] : offsets[last, 1]]) == form:
                    yield first, last
            position = joined.find(sought, position + 1)

    return [list(mentions(phrase)) for phrase in phrases]
