"""The words that no path starts from or passes through."""

from collections.abc import Mapping
from typing import Protocol, runtime_checkable

import numpy as np

from qa_zoo.data.cache.table import WORDS, Table

_COMMONEST = 45
_PRONOUNS = {"he", "she", "him", "her", "his", "them", "their", "they"}


@runtime_checkable
class HasStopWords(Protocol):
    """A data set whose stop words are fixed."""

    stop_words: tuple[str, ...]


def stop_words(corpus: Table | Mapping[str, int], source: object = None) -> list[str]:
    """List a source's fixed stop words, or else the 45 commonest tokens, less the pronouns that stand for people.

    Args:
        corpus: Word counts, or a training table, whose first text is counted.
        source: Where the corpus comes from.
    """
    if isinstance(source, HasStopWords):
        return sorted(source.stop_words)
    counts = _counts(corpus) if isinstance(corpus, Table) else corpus
    return sorted(set(sorted(counts, key=lambda word: (-counts[word], word))[:_COMMONEST]) - _PRONOUNS)


def _counts(table: Table) -> dict[str, int]:
    text, distinct = table.columns[table.texts[0]], table.columns[WORDS]
    counts = np.zeros(len(table.lexicon), np.int64)
    for row in range(len(table)):
        counts[distinct[row]] += np.bincount(text[row], minlength=distinct.sizes[row])
    return {word: count for word, count in zip(table.lexicon, counts.tolist(), strict=True) if count}
