"""When two answers are the same: the one rule for scoring users' data and for adding up equal answers.

It ignores letter case, Unicode normal form, spacing, quotes, brackets, sentence punctuation, thousands separators and
English articles. It keeps signs, decimal points, single letters and symbols, all of which SQuAD's rule erases.
"""

import unicodedata
from collections import Counter
from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple

import regex

from qa_zoo.data.example import Span
from qa_zoo.data.text.tokenizer import UNSPACED, words

_ALNUM = rf"[[\p{{L}}\p{{M}}\p{{N}}]--{UNSPACED}]"
_LETTER = rf"[[\p{{L}}\p{{M}}]--{UNSPACED}]"
_REWRITES = [
    (regex.compile(pattern, regex.V1), replacement)
    for pattern, replacement in (
        (r"\p{Default_Ignorable_Code_Point}|(?<=i)\u0307", ""),  # Turkish İ folds to i with a second dot.
        (r"[\u2010-\u2013\u2212]", "-"),
        (r"[\u2018\u2019\u02bc]", "'"),
        (r"\u2044", "/"),
        (r"-[lr][rsc]b-", " "),
        (r"(?<=\p{L})\.(?=\p{L})", ""),  # U.S. is US.
        (r"(?<![\d.,])[1-9]\d{0,2}(,\d{3})+(?!,?\d)", lambda number: number[0].replace(",", "")),
    )
]
_TOKEN = regex.compile(
    rf"""
    (?P<kept>
        (?: (?<!{_ALNUM}|[-)%°]) -+ \p{{Sc}}? )?                     # a minus sign
        (?: (?<!{_ALNUM}|\.) \. )?                                   # .5
        (?: \d+ (?:[.,:]\d+)* (?:e[-+]?\d+)?                         # a number, apart from any unit
          | {_LETTER} {_ALNUM}* (?: (?:'|(?<=\d)\.(?=\d)) {_ALNUM}+ )*
            (?: (?:[+\#]+|-(?!-)) (?!{_ALNUM}) )? )                  # a word, or C++, C#, A-
      | !=
    )
    | [\s\p{{Terminal_Punctuation}}\p{{Quotation_Mark}}\p{{Ps}}\p{{Pe}}\p{{Pd}}`¿¡·・•]
    | (?P<kept>.)                                                    # a symbol, or a character of Chinese or Thai
    """,
    regex.VERBOSE | regex.V1,
)
_RAISED_AFTER_DIGIT = regex.compile(r"(?<=\d)(?=\p{No})")  # NFKC alone would make 102 of 10².
_PLAIN_WORDS = regex.compile(r"(?:[A-Za-z]+|[0-9]+)(?:,? (?:[A-Za-z]+|[0-9]+))*")
_LEADING_A = regex.compile(r"^(\W*)an?\s+(?=\W*(?:\w\w|\d))")


def _folded(text: str) -> str:
    text = unicodedata.normalize("NFKC", _RAISED_AFTER_DIGIT.sub(" ", text)).casefold()
    for pattern, replacement in _REWRITES:
        text = pattern.sub(replacement, text)
    return text


def _split(folded: str) -> list[str]:
    """A text of nothing but punctuation keeps it."""
    return list(filter(None, _TOKEN.findall(folded))) or folded.split()


def answer_tokens(text: str) -> list[str]:
    """Split a text into the normalised words, numbers and symbols that count when it is compared with another."""
    return _split(_folded(text))


@lru_cache(maxsize=1 << 16)
def _normalized(answer: str) -> str:
    """Drop "a" and "an" only before the first word: "vitamin A deficiency" needs its letter."""
    if _PLAIN_WORDS.fullmatch(answer):  # Most answers, which need none of the rewrites.
        tokens = _LEADING_A.sub(r"\1", answer.lower()).replace(",", "").split()
    else:
        tokens = _split(_LEADING_A.sub(r"\1", _folded(answer)))
    return " ".join([token for token in tokens if token != "the"] or tokens)


@lru_cache(maxsize=64)
def _ambiguous(candidates: tuple[str, ...]) -> set[str]:
    """Find the normal forms that several different candidates share."""
    distinct = {tuple(words(candidate)): _normalized(candidate) for candidate in candidates}
    return {form for form, count in Counter(distinct.values()).items() if count > 1}


def normalize_answer(answer: str, candidates: tuple[str, ...] = ()) -> str:
    """Give a form that is equal for two answers exactly if they are the same. Spaces separate its tokens.

    Args:
        answer: Any text. The empty one means "no answer".
        candidates: The question's, if it has any. Where "a dog" and "the dog" are both offered, they differ.
    """
    form = _normalized(answer)
    return " ".join(words(answer)) if candidates and form in _ambiguous(candidates) else form


class Vote(NamedTuple):
    """Some probability for an answer, and the place that the answer was cut from, if any."""

    answer: str
    probability: float
    place: Span | None = None


def merge_votes(votes: Iterable[Vote], candidates: tuple[str, ...] = ()) -> tuple[dict[str, float], dict[str, Span]]:
    """Add up the votes for the same answer, which is spelt and placed as its likeliest vote has it.

    Returns:
        The answers with their probabilities, likeliest first, and the places of those that have one.
    """
    groups: dict[str, list[Vote]] = {}
    for vote in votes:
        groups.setdefault(normalize_answer(vote.answer, candidates), []).append(vote)
    totals, places = {}, {}
    for group in groups.values():
        best = max(group, key=lambda vote: vote.probability)
        totals[best.answer] = sum(vote.probability for vote in group)
        if best.place:
            places[best.answer] = best.place
    return dict(sorted(totals.items(), key=lambda item: -item[1])), places
