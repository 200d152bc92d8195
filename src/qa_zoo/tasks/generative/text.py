"""Which of a long passage's tokens a generator reads."""

from collections import Counter
from itertools import chain, pairwise
from math import log

from qa_zoo.data.text.tokenizer import is_stop_word, sentence_starts


def relevant(passage: list[str], question: list[str], limit: int) -> list[int]:
    """Give the positions of `limit` tokens, from the sentences that share most and rarest words with the question."""
    spans = list(pairwise([*sentence_starts(passage), len(passage)]))
    keywords = {word for word in question if not is_stop_word(word)}
    shared = [sorted(keywords.intersection(passage[start:end])) for start, end in spans]
    frequency = Counter(chain(*shared))
    scores = [sum(log(1 + len(spans) / frequency[word]) for word in found) for found in shared]
    ranked = sorted(range(len(spans)), key=lambda sentence: -scores[sentence])
    return sorted([position for sentence in ranked for position in range(*spans[sentence])][:limit])
