"""Cloze questions out of running text."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import replace
from itertools import pairwise
from typing import Literal

import numpy as np
import xxhash

from qa_zoo.data.example import Answer, Example, Passage
from qa_zoo.data.text.tokenizer import BLANK, Document, is_punctuation, offsets, sentence_starts, words
from qa_zoo.errors import InputError

Rule = Literal["clause_ends", "chu"]

_COMMON_WORDS, _RARE_FROM = 150, 2500
_CONTEXT_SENTENCES, _CONTEXT_TOKENS, _LONGEST = 4, 50, 144
_FIRST_TARGET = 6
_EARLY_SHARE, _MID_CLAUSE_SHARE, _GOES_ON = 0.5, 0.3, " …"
_CHU_SENTENCES, _CHU_TOKENS = 5, 10
_ENDING = 16


def split_at_blank(text: str) -> tuple[str, str]:
    """Separate the last sentence that holds a blank from the rest of `text`, as `(context, question)`."""
    tokens, spans = words(text), offsets(text)
    blank = len(tokens) - 1 - tokens[::-1].index(BLANK)
    start, end = next(pair for pair in pairwise([*sentence_starts(tokens), len(tokens)]) if blank < pair[1])
    left, right = spans[start, 0], spans[end - 1, 1]
    return (text[:left] + text[right:].lstrip()).strip(), text[left:right]


def with_question(example: Example, label: str) -> Example:
    """Check an example as a user wrote it. If it has no question, the sentence with its blank becomes one."""
    if not example.context.strip():
        raise InputError(f"{label}: the passage is empty.")
    if not example.question.strip():
        if words(example.context).count(BLANK) != 1:
            raise InputError(f"{label}: give a question, or mark the one missing word of the passage with {BLANK}.")
        context, question = split_at_blank(example.context)
        answers = tuple(answer._replace(span=None) for answer in example.answers)
        example = replace(example, question=question, passages=(Passage(context or question),), answers=answers)
    if words(example.question).count(BLANK) > 1:
        raise InputError(f"{label}: the question has more than one {BLANK}. Ask for one blank at a time.")
    return example


def _ranked(counts: Counter[str], most: int) -> list[str]:
    """List the `most` commonest words, but no more than one in twenty of a small text's."""
    return sorted(counts, key=lambda word: (-counts[word], word))[: min(most, len(counts) // 20)]


def commonest(counts: Counter[str]) -> set[str]:
    """Pick the words that are too common to ask for."""
    return set(_ranked(counts, _COMMON_WORDS))


def rarities(counts: Counter[str]) -> dict[str, float]:
    """Say how often to ask for each word that is not rare: the less often the commoner it is."""
    ranked = _ranked(counts, _RARE_FROM)
    shares = {word: (rank / len(ranked)) ** 1.5 for rank, word in enumerate(ranked)}
    return shares | dict.fromkeys(commonest(counts), 0.0)


class Endings:
    """Recognises evaluation passages by their last 16 tokens."""

    def __init__(self, passages: Iterable[str]) -> None:
        self._endings = {tuple(words(passage)[-_ENDING:]) for passage in passages}
        self._last = [{ending[place] for ending in self._endings if len(ending) >= -place} for place in (-2, -1)]
        self._pairs = {ending[-2:] for ending in self._endings}
        self._sizes = set(map(len, self._endings))

    def occur_in(self, document: Document) -> bool:
        """Tell whether a text holds any of them."""
        tokens, (second_last, last) = document.words, (document.where(some.__contains__) for some in self._last)
        ends = (np.flatnonzero(second_last[:-1] & last[1:]) + 2).tolist()
        likely = (end for end in ends if (tokens[end - 2], tokens[end - 1]) in self._pairs)
        return any(tuple(tokens[end - size : end]) in self._endings for end in likely for size in self._sizes)


def cut(document: Document, name: str, rule: Rule, common: Collection[str]) -> Iterator[Example]:
    """Make a question of each word that the rule picks and that the preceding sentences contain.

    Args:
        document: A whole novel, say.
        name: What the ids start with.
        rule: `clause_ends` picks any word from a sentence's seventh token on that punctuation follows and that is
            not `common`. `chu` (Chu et al. 2017) picks the last word of each sentence of over ten tokens.
        common: The corpus's commonest words.
    """
    tokens = document.words
    starts, punctuation = np.array(sentence_starts(tokens)), document.where(is_punctuation)

    targets = np.flatnonzero(~punctuation[:-1] & punctuation[1:])
    sentence = starts.searchsorted(targets, "right") - 1
    begin = starts[sentence]
    first = np.minimum(sentence - _CONTEXT_SENTENCES, starts.searchsorted(begin - _CONTEXT_TOKENS, "right") - 1)
    if rule == "chu":
        is_last = np.diff(sentence, append=len(starts)) > 0
        is_long = np.diff(starts, append=len(tokens))[sentence] > _CHU_TOKENS
        picked, common = is_last & is_long & (sentence - first <= _CHU_SENTENCES), ()
    else:
        picked = targets - begin >= _FIRST_TARGET
    picked &= first >= 0
    context = np.maximum(starts[first[picked]], begin[picked] - _LONGEST)

    for left, middle, target in zip(context.tolist(), begin[picked].tolist(), targets[picked].tolist(), strict=True):
        if tokens[target] not in common and tokens[target] in tokens[left:middle]:
            yield _question(document, name, left, middle, target)


def cut_rare(document: Document, name: str, rarity: Mapping[str, float]) -> Iterator[Example]:
    """Make questions like LAMBADA's own, which keeps only the passages that a language model cannot finish.

    Its answers are rare words that their own sentence does not give away. Words at other places than a long clause's
    end are drawn less often, as a hash of `name` decides, and a question says if its clause goes on.
    """
    tokens, punctuation = document.words, document.where(is_punctuation)
    starts, targets = np.array(sentence_starts(tokens)), np.flatnonzero(~punctuation[:-1])
    begin = starts[starts.searchsorted(targets, "right") - 1]
    first = starts.searchsorted(begin - _CONTEXT_TOKENS, "right") - 1

    ends_clause, is_late = punctuation[targets + 1], targets - begin >= _FIRST_TARGET
    shares = np.select([ends_clause & is_late, ends_clause, is_late], [1, _EARLY_SHARE, _MID_CLAUSE_SHARE])
    shares *= document.each(lambda word: rarity.get(word, 1))[targets]
    chance = np.random.default_rng(xxhash.xxh32_intdigest(name.encode()))
    picked = (chance.random(len(targets)) < shares) & (first >= 0)
    context = np.maximum(starts[first[picked]], begin[picked] - _LONGEST)

    for left, middle, target in zip(context.tolist(), begin[picked].tolist(), targets[picked].tolist(), strict=True):
        if tokens[target] in tokens[left:middle] and tokens[target] not in tokens[middle:target]:
            yield _question(document, name, left, middle, target, "" if punctuation[target + 1] else _GOES_ON)


def _question(document: Document, name: str, left: int, middle: int, target: int, after: str = "") -> Example:
    """Ask for the token at `target`, whose sentence begins at `middle` and whose context at `left`."""
    text, spans = document.text, document.spans
    start, end = spans[target]
    return Example(
        id=f"{name}-{target}",
        question=text[spans[max(middle, target - _LONGEST), 0] : start] + BLANK + after,
        passages=(Passage(text[spans[left, 0] : spans[middle - 1, 1]]),),
        answers=(Answer(text[start:end]),),
    )
