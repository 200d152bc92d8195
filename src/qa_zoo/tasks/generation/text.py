"""Which of a passage's words a generator reads, and how the words that it writes become text."""

from collections import Counter
from itertools import chain, pairwise
from math import log

from qa_zoo.data.tokens import is_stop_word, offsets, plain, sentence_starts, words

_OPENERS = frozenset(("-lrb-", "-lsb-", "-lcb-", "``", "`", "$"))
_CLOSERS = frozenset(("-rrb-", "-rsb-", "-rcb-", "''", *".,;:!?%", "n't", "'s", "'m", "'d", "'re", "'ve", "'ll"))


def relevant(passage: list[str], question: list[str], limit: int) -> list[int]:
    """Give the places of `limit` tokens, from the sentences that share the most and rarest words with the question."""
    spans = list(pairwise([*sentence_starts(passage), len(passage)]))
    asked = {word for word in question if not is_stop_word(word)}
    shared = [sorted(asked.intersection(passage[start:end])) for start, end in spans]
    spread = Counter(chain(*shared))
    scores = [sum(log(1 + len(spans) / spread[word]) for word in found) for found in shared]
    ranked = sorted(range(len(spans)), key=lambda sentence: -scores[sentence])
    return sorted([place for sentence in ranked for place in range(*spans[sentence])][:limit])


def written(tokens: list[str], source: str, *, tokenised: bool = False) -> str:
    """Join words, spelling and spacing them as the source does where it has them.

    Elsewhere punctuation goes against its word, unless the text is to stay `tokenised`.
    """
    known, spans = words(source), offsets(source).tolist()
    touching = {
        pair for pair, (left, right) in zip(pairwise(known), pairwise(spans), strict=True) if left[1] == right[0]
    }
    spellings: dict[str, str] = {}
    for word, (start, end) in zip(known, spans, strict=True):
        if not is_stop_word(word):  # A capital may be only the start of a sentence, so lower case wins.
            spellings[word] = max(spellings.get(word, ""), source[start:end])

    parts = []
    for before, word in pairwise(["", *tokens]):
        against = (before, word) in touching or (not tokenised and (before in _OPENERS or word in _CLOSERS))
        parts += [" " * (not against), spellings.get(word, word if tokenised else plain(word))]
    return "".join(parts).strip()
