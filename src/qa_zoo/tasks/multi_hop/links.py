"""How each sentence is tied to the question: by its words, by its passage's title, and by titles that passages cite."""

from itertools import chain
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from qa_zoo.data.text.token_features import Marked, weighted_overlap


class Links(NamedTuple):
    """Features between 0 and 1, each with a value for every sentence.

    An *overlap* is the IDF-weighted share of the question's content words that a text holds. A sentence *cites* another
    passage if it holds all the content words of its title.

    Attributes:
        overlap: The sentence's.
        relative_overlap: That, over the best sentence's.
        is_best_in_passage: Whether no sentence of its passage has more.
        exclusive_overlap: Its overlap in the words that no other passage holds.
        new_overlap: Its overlap in the words that its passage's first sentence lacks.
        passage_overlap: Its passage's.
        relative_passage_overlap: That, over the best passage's.
        title_overlap: The share of its passage's title that the question holds.
        title_in_question: Whether that is all of it.
        cited_by_named_passage: Whether a passage whose title is in the question cites its passage.
        best_citation: The best product of the two relative overlaps among the sentences that cite its passage.
        cites_unnamed_passage: Whether it cites a passage whose title is not in the question.
        is_first: Whether it opens its passage.
        inverse_position: 1 over its position there, counting from 1.
    """

    overlap: NDArray[Any]
    relative_overlap: NDArray[Any]
    is_best_in_passage: NDArray[Any]
    exclusive_overlap: NDArray[Any]
    new_overlap: NDArray[Any]
    passage_overlap: NDArray[Any]
    relative_passage_overlap: NDArray[Any]
    title_overlap: NDArray[Any]
    title_in_question: NDArray[Any]
    cited_by_named_passage: NDArray[Any]
    best_citation: NDArray[Any]
    cites_unnamed_passage: NDArray[Any]
    is_first: NDArray[Any]
    inverse_position: NDArray[Any]


LINKS, LEVELS = len(Links._fields), 100


def links(marked: Marked) -> NDArray[np.int64]:
    """Give the sentences' `Links` as whole numbers from 0 to `LEVELS`, in the shape `[sentences, LINKS]`."""
    if not len(marked.sentence_starts):
        return np.zeros((0, LINKS), np.int64)
    passage_of, matches = marked.passages[marked.sentence_starts], marked.question_matches
    in_passage = passage_of[:, None] == np.arange(len(marked.sizes))  # sentences × passages
    passage_matches = in_passage.T @ matches
    overlap, passage_overlap = weighted_overlap(matches), weighted_overlap(passage_matches)
    best_overlap = max(overlap.max(), 1e-9)
    relative_passage_overlap = (passage_overlap / max(passage_overlap.max(), 1e-9))[passage_of]

    title_overlap, holds_title = _title_matches(marked)
    is_named, cites = title_overlap > 0.99, holds_title & ~in_passage

    is_first = np.diff(passage_of, prepend=-1) > 0
    first_sentence = np.flatnonzero(is_first)[is_first.cumsum() - 1]
    features = Links(
        overlap=overlap,
        relative_overlap=overlap / best_overlap,
        is_best_in_passage=overlap == (overlap[:, None] * in_passage).max(0)[passage_of],
        exclusive_overlap=weighted_overlap(matches & (passage_matches.sum(0) == 1)),
        new_overlap=weighted_overlap(matches & ~matches[first_sentence]),
        passage_overlap=passage_overlap[passage_of],
        relative_passage_overlap=relative_passage_overlap,
        title_overlap=title_overlap[passage_of],
        title_in_question=is_named[passage_of],
        cited_by_named_passage=(cites & is_named[passage_of, None]).any(0)[passage_of],
        best_citation=(cites * (relative_passage_overlap * overlap / best_overlap)[:, None]).max(0)[passage_of],
        cites_unnamed_passage=(cites & ~is_named).any(1),
        is_first=is_first,
        inverse_position=1 / (1 + np.arange(len(passage_of)) - first_sentence),
    )
    return np.rint(np.stack(features, 1) * LEVELS).astype(np.int64)


def _title_matches(marked: Marked) -> tuple[NDArray[np.float64], NDArray[np.bool_]]:
    """Give the share of each title that the question holds, and which sentence holds all of which title."""
    titles = [marked.content_lemmas(passage.title.partition(" (")[0]) for passage in marked.example.passages]
    lemmas, lemma_ids = np.unique(np.array(list(chain(*titles)), np.int64), return_inverse=True)
    sizes = np.array(list(map(len, titles)))
    shares = np.zeros((len(lemmas), len(titles)))
    shares[lemma_ids, np.arange(len(titles)).repeat(sizes)] = 1 / sizes.repeat(sizes)
    in_question = (lemmas[:, None] == marked.question_lemmas).any(1)
    return in_question @ shares, marked.sentences_holding(lemmas.tolist()) @ shares > 0.99
