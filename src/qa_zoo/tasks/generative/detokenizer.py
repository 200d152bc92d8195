"""From a generator's words, which are normalised, to text that is spelt and spaced as its source is."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import pairwise
from math import log

import numpy as np
import regex
from numpy.typing import NDArray

from qa_zoo.data.text.tokenizer import UNSPACED, is_punctuation, is_stop_word, offsets, plain, sentence_starts, words

_OPENERS = frozenset(("-lrb-", "-lsb-", "-lcb-", "``", "`", "$"))
_CLOSERS = frozenset(("-rrb-", "-rsb-", "-rcb-", "''", *".,;:!?%", "n't", "'s", "'m", "'d", "'re", "'ve", "'ll"))
_ALSO_NAMES = frozenset(("i", "may", "will"))  # Function words whose capital may be more than a sentence's start.
_UNSPACED_PAIR = regex.compile(rf"(?:{UNSPACED}|[\u3001-\u303f\uff01-\uff0f\uff1a-\uff1f]){{2}}", regex.V1)
_LEAST_ATTENTION, _ADJACENCY_BONUS = 1e-3, log(20)


class Detokenizer:
    """Spells each output word as at the source token that it was copied from.

    Args:
        source: The text from which words may be copied.
        tokenised: Whether the output is to stay split at white space, for a benchmark whose scorer needs that.

    Attributes:
        words: The source's tokens, normalised.
    """

    def __init__(self, source: str, *, tokenised: bool = False) -> None:
        self.words = words(source)
        self._source, self._spans, self._tokenised = source, offsets(source).tolist(), tokenised
        self._mentions: defaultdict[str, list[int]] = defaultdict(list)
        for position, word in enumerate(self.words):
            self._mentions[word].append(position)
        self._sentence_starts = set(sentence_starts(self.words))

    def tokens(
        self, output: list[str], attention: NDArray[np.float32], copied: Sequence[bool]
    ) -> list[tuple[str, str]]:
        """Give the white space before each word of `output`, and the word's spelling.

        Args:
            output: Normalised words.
            attention: `[words, source tokens]`, at the step that gave each word.
            copied: Whether each word is likelier to have been copied than generated.
        """
        positions, sentences = self._align(output, attention), set(sentence_starts(output))
        adjacent = [False, *(left is not None and left + 1 == right for left, right in pairwise(positions)), False]
        tokens: list[tuple[str, str]] = []
        for step, (word, position) in enumerate(zip(output, positions, strict=True)):
            spelling = word if self._tokenised else plain(word)
            if position is not None:
                from_source = copied[step] or adjacent[step] or adjacent[step + 1] or attention[step, position] > 0.5
                if from_source or word == "i" or not _is_function_word(word):  # A generated "us" is not "the US".
                    spelling = self._spelling(position, opens_sentence=step in sentences)
            if not tokens:
                space = ""
            elif position is not None and adjacent[step]:
                space = self._space_before(position)
            else:
                space = self._space_between(output[step - 1], word, tokens[-1][1], spelling)
            tokens.append((space, spelling))
        return tokens

    def _align(self, output: list[str], attention: NDArray[np.float32]) -> list[int | None]:
        """Find each word's position in the source, if it has one.

        The copy distribution sums over a word's mentions, so attention may be spread among them. This Viterbi search
        takes the most attended ones, with a bonus for going on from the previous word's.
        """
        paths: dict[int | None, tuple[float, list[int | None]]] = {None: (0.0, [])}  # By their last position.
        for word, weights in zip(output, attention, strict=False):
            best = max(paths.values(), key=lambda scored: scored[0])
            extended: dict[int | None, tuple[float, list[int | None]]] = {}
            for position in self._mentions[word]:
                score, path = best
                if (previous := paths.get(position - 1)) and previous[0] + _ADJACENCY_BONUS > score:
                    score, path = previous[0] + _ADJACENCY_BONUS, previous[1]
                extended[position] = score + log(weights[position] + _LEAST_ATTENTION), [*path, position]
            paths = extended or {None: (best[0], [*best[1], None])}
        return max(paths.values(), key=lambda scored: scored[0])[1]

    def _spelling(self, position: int, *, opens_sentence: bool) -> str:
        """Cut a token from the source. A "The" that opened its sentence there is "the" in the middle of one."""
        (start, end), word = self._spans[position], self.words[position]
        spelling = self._source[start:end]
        moved_inside = position in self._sentence_starts and not opens_sentence
        if moved_inside and spelling.istitle() and _is_function_word(word) and word not in _ALSO_NAMES:
            return spelling.lower()
        return spelling

    def _space_before(self, position: int) -> str:
        """Give the source's white space before a token. A line break or a tab is layout, and becomes a space."""
        space = self._source[self._spans[position - 1][1] : self._spans[position][0]]
        if space and (self._tokenised or not regex.fullmatch(r"\p{Zs}+", space)):
            return " "
        return space

    def _space_between(self, left: str, right: str, left_spelling: str, right_spelling: str) -> str:
        """Space two words that were not copied together: as anywhere in the source, or else by convention."""
        for position in self._mentions[right]:
            if position and self.words[position - 1] == left and not self._space_before(position):
                return ""
        if self._tokenised:
            return " "
        if left in _OPENERS or right in _CLOSERS or _UNSPACED_PAIR.fullmatch(left_spelling[-1] + right_spelling[0]):
            return ""
        return " "


def _is_function_word(word: str) -> bool:
    return is_stop_word(word) and not is_punctuation(word)
