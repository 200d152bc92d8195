"""Which chunks of a passage may be its answer. A token's integer has bit k set if the k + 1 tokens from it on may."""

from collections.abc import Iterable
from functools import lru_cache
from typing import Any

import numpy as np

from qa_zoo.data.text import token_features
from qa_zoo.data.text.token_features import Numbers

_END = -1


def is_allowed(allowed: Numbers | None, first: int, last: int) -> bool:
    """Tell whether a chunk is allowed. `None` allows all."""
    return allowed is None or bool((allowed[first] >> (last - first)) & 1)


def tag_pattern(marks: Numbers) -> str:
    """Write down some tokens' parts of speech."""
    return " ".join(map(str, token_features.PART_OF_SPEECH.of(marks).tolist()))


@lru_cache(maxsize=1)
def _trie(patterns: tuple[str, ...]) -> dict[int, Any]:
    root: dict[int, Any] = {}
    for tags in patterns:
        node = root
        for tag in (*map(int, tags.split()), _END):
            node = node.setdefault(tag, {})
    return root


def trie_chunks(marks: Numbers, patterns: Iterable[str]) -> Numbers:
    """Allow the chunks whose parts of speech are those of some training answer (Yu et al. 2016); failing any, all."""
    root, tags = _trie(tuple(patterns)), token_features.PART_OF_SPEECH.of(marks).tolist()
    allowed = np.zeros(len(tags), np.int64)
    for start in range(len(tags)):
        node, length = root, 0
        while start + length < len(tags) and (node := node.get(tags[start + length], {})):
            if _END in node:
                allowed[start] |= 1 << length
            length += 1
    return allowed if allowed.any() else ~allowed


def phrase_chunks(marks: Numbers, longest: int) -> Numbers:
    """Allow each whole run of content words that are alike in having a capital and in being in the question."""
    kinds = np.where(
        token_features.STOP.of(marks),
        0,
        1 + token_features.CAPITAL.of(marks) + 2 * token_features.LEMMA_ASKED.of(marks),
    )
    starts = np.flatnonzero((np.diff(kinds, prepend=-1) != 0) | (token_features.OPENS_SENTENCE.of(marks) > 0))
    allowed = np.zeros(len(marks), np.int64)
    allowed[starts] = (kinds[starts] > 0) << np.diff(starts, append=len(marks)).clip(max=longest) - 1
    return allowed


def listed_chunks(places: Iterable[tuple[int, int]], tokens: int, longest: int) -> Numbers:
    """Allow some chunks, given by their first and last tokens."""
    allowed = np.zeros(tokens, np.int64)
    for first, last in places:
        if last - first < longest:
            allowed[first] |= 1 << (last - first)
    return allowed
