"""How each sentence is tied to the question: by its words, by its passage's title, and by titles that passages cite."""

from itertools import chain

import numpy as np
from numpy.typing import NDArray

from qa_zoo.data.marking import Marked, content_lemmas, weighted_overlap

LINKS, LEVELS = 14, 100


def links(marked: Marked) -> NDArray[np.int64]:
    """Describe each sentence by `LINKS` numbers from 0 to `LEVELS`, as `[sentences, LINKS]`."""
    if not len(marked.openings):
        return np.zeros((0, LINKS), np.int64)
    example, own = marked.example, marked.passages[marked.openings]
    member = own[:, None] == np.arange(len(example.passages))  # sentences × passages
    by_sentence, by_passage = weighted_overlap(marked.asked), weighted_overlap(member.T @ marked.asked)

    titles = [content_lemmas(passage.title.partition(" (")[0]) for passage in example.passages]
    lemmas, places = np.unique(np.array(list(chain(*titles)), np.int64), return_inverse=True)
    share = np.zeros((len(lemmas), len(titles)))
    sizes = np.array(list(map(len, titles)))
    share[places, np.arange(len(titles)).repeat(sizes)] = 1 / sizes.repeat(sizes)
    title_asked = (lemmas[:, None] == marked.question_lemmas).any(1) @ share
    cites = (marked.holds(lemmas.tolist()) @ share > 0.99) & ~member
    named = title_asked > 0.99

    first = np.diff(own, prepend=-1) > 0
    position = np.arange(len(own)) - np.maximum.accumulate(first * np.arange(len(own)))
    relative = by_passage / max(by_passage.max(), 1e-9)
    unique = marked.asked & ((member.T @ marked.asked).sum(0) == 1)
    unopened = marked.asked & ~marked.asked[np.flatnonzero(first)[first.cumsum() - 1]]
    columns = [
        by_sentence,
        by_sentence / max(by_sentence.max(), 1e-9),
        by_sentence == (by_sentence[:, None] * member).max(0)[own],
        weighted_overlap(unique),
        weighted_overlap(unopened),
        by_passage[own],
        relative[own],
        title_asked[own],
        named[own],
        (cites * named[own, None]).any(0)[own],  # A passage that the question names cites this one.
        (cites * (relative[own] * by_sentence / max(by_sentence.max(), 1e-9))[:, None]).max(0)[own],
        (cites & ~named).any(1),
        first,
        1 / (1 + position),
    ]
    return np.rint(np.stack(columns, 1) * LEVELS).astype(np.int64)
