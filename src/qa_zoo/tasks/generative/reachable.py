"""Which references a generator can write."""

import numpy as np
from numpy.typing import NDArray

from qa_zoo.data.cache.table import WORDS, Table
from qa_zoo.data.text.vocabulary import END, Vocabulary


def writable_rows(table: Table, vocabulary: Vocabulary) -> NDArray[np.int64]:
    """Find the examples that offer candidates, or have a whole reference of words that can be copied or generated."""
    is_generated, is_end = vocabulary.ids(table.lexicon) >= 0, np.array([word == END for word in table.lexicon])
    columns = table.columns

    def is_writable(row: int) -> bool:
        identities, ends = columns["answers"][row], columns["answers_sizes"][row].cumsum()
        words = columns[WORDS][row][identities]
        is_copied = identities <= columns["source"][row].max(initial=0)  # The source's words are numbered first.
        writable = np.split(is_copied | is_generated[words], ends[:-1])
        return any(tokens.all() and is_end[words[end - 1]] for tokens, end in zip(writable, ends, strict=True))

    rows = [row for row in table.trainable if len(columns["candidates"][row]) or is_writable(row)]
    return np.array(rows, np.int64)
