"""An example's tokens for the readers that cut answers out: where each stands, and one integer of facts about it."""

import re
import zlib
from functools import cached_property, lru_cache
from itertools import chain
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from qa_zoo.data import tagging, tokens
from qa_zoo.data.example import Example, Fact, Passage, Span
from qa_zoo.data.table import check_size

Numbers = NDArray[np.int64]

_INNER_HYPHEN = re.compile(r"(?<=[^\W_])-(?=[^\W_])")
_LONE_HYPHEN = "\u2010"  # The tokeniser keeps no word together across this one.
_STEM, _LONGEST_QUESTION = 5, 1000


class Field(NamedTuple):
    """Some bits of a token's mark."""

    shift: int
    size: int = 2

    def of(self, marks: np.ndarray) -> np.ndarray:
        """Read the field, from an array or a tensor."""
        return (marks >> self.shift) % self.size


CAPITAL, UPPER, DIGIT, STOP, LEMMA_ASKED, OPENS_SENTENCE, OPENS_PASSAGE, BEST_SENTENCE = map(Field, range(8))
OVERLAP, PART_OF_SPEECH, ENTITY = Field(8, 16), Field(12, tagging.TAGS), Field(18, tagging.ENTITIES)


class _Analysis(NamedTuple):
    words: list[str]
    offsets: NDArray[np.int32]
    marks: NDArray[np.int32]
    lemmas: NDArray[np.uint32]
    sentences: NDArray[np.int32]


def split_words(text: str) -> list[str]:
    """Give the usual words, but with compounds split at their hyphens: an answer is often one half of one."""
    return ["-" if word == _LONE_HYPHEN else word for word in tokens.words(_INNER_HYPHEN.sub(_LONE_HYPHEN, text))]


def stems(text: str) -> list[str]:
    """Give the first letters of each word that is no stop word."""
    return [word[:_STEM] for word in split_words(text) if not tokens.is_stop_word(word)]


@tokens.memoised
def _shape(piece: str) -> int:
    holds = (piece[0].isupper(), len(piece) > 1 and piece.isupper(), any(map(str.isdigit, piece)))
    return sum(bit << shift for shift, bit in enumerate((*holds, tokens.is_stop_word(tokens.words(piece)[0]))))


@tokens.memoised
def _hashed(lemma: str) -> int:
    return zlib.crc32(lemma.encode(errors="replace"))


@lru_cache(maxsize=1 << 17)  # The trie has a split prepared twice, and tagging is by far its slowest part.
def _tagged(text: str, tagger: str) -> tuple[NDArray[np.int32], NDArray[np.uint32]]:
    tags = tagging.tag([piece.replace(_LONE_HYPHEN, "-") for piece in tokens.pieces(text)], tagger)
    parts, entities = np.array(tags[:2], np.int32)
    return parts << PART_OF_SPEECH.shift | entities << ENTITY.shift, np.fromiter(map(_hashed, tags.lemmas), np.uint32)


@lru_cache(maxsize=2048)  # Questions on one passage come together.
def _analysed(passage: Passage, tagger: str | None) -> _Analysis:
    """Without a tagger, a word's first letters stand for its lemma."""
    words, text = split_words(passage.text), _INNER_HYPHEN.sub(_LONE_HYPHEN, passage.text)
    offsets, marks = tokens.offsets(text).astype(np.int32), np.fromiter(map(_shape, tokens.pieces(text)), np.int32)
    if tagger and words:
        tags, lemmas = _tagged(text, tagger)
        marks |= tags
    else:
        lemmas = np.fromiter((_hashed(word[:_STEM]) for word in words), np.uint32)
    if passage.sentences:
        sentences = np.searchsorted(passage.sentences, offsets[:, 0], "right") - 1
    else:
        sentences = np.searchsorted(tokens.sentence_starts(words), np.arange(len(words)), "right") - 1
    marks |= (np.diff(sentences, prepend=-1) > 0) << OPENS_SENTENCE.shift
    marks[:1] |= 1 << OPENS_PASSAGE.shift
    return _Analysis(words, offsets, marks, lemmas, sentences.astype(np.int32))


def content_lemmas(text: str, tagger: str | None = None) -> NDArray[np.uint32]:
    """Give the hashes of a text's distinct lemmas, but for stop words."""
    analysis = _analysed(Passage(text), tagger)
    return np.unique(analysis.lemmas[STOP.of(analysis.marks) == 0])


class Marked:
    """An example's passages end to end, and its question. Sentences and passages without a token are passed over.

    Args:
        example: What to read.
        tagger: A spaCy pipeline, for parts of speech, entities and true lemmas.
    """

    def __init__(self, example: Example, tagger: str | None = None) -> None:
        self.example, self._tagger = example, tagger
        self._parts = [_analysed(passage, tagger) for passage in example.passages]
        check_size(example, len(split_words(example.question)), "tokens in its question", _LONGEST_QUESTION)

    @cached_property
    def words(self) -> list[str]:
        """The passages' words."""
        return list(chain.from_iterable(part.words for part in self._parts))

    @cached_property
    def sizes(self) -> list[int]:
        """The number of tokens in each of the example's passages."""
        return [len(part.words) for part in self._parts]

    @cached_property
    def passages(self) -> Numbers:
        """Each token's passage."""
        return np.repeat(np.arange(len(self._parts)), self.sizes)

    @cached_property
    def offsets(self) -> Numbers:
        """Each token's start and end in `Example.context`."""
        return self._joined("offsets") + np.array(self.example.passage_starts)[self.passages, None]

    @cached_property
    def lemmas(self) -> NDArray[np.uint32]:
        """A hash of each token's lemma."""
        return self._joined("lemmas")

    @cached_property
    def openings(self) -> Numbers:
        """Each sentence's first token."""
        return np.flatnonzero(OPENS_SENTENCE.of(self._joined("marks")))

    @cached_property
    def sentence_sizes(self) -> Numbers:
        """The number of tokens in each sentence."""
        return np.diff(self.openings, append=len(self.words))

    @cached_property
    def facts(self) -> list[Fact]:
        """Each sentence as supporting facts name it."""
        places = zip(self.passages[self.openings].tolist(), self._joined("sentences")[self.openings], strict=True)
        return [Fact(self.example.passages[passage].title, int(sentence)) for passage, sentence in places]

    @cached_property
    def sentence_offsets(self) -> Numbers:
        """Each sentence's start and end in `Example.context`."""
        return np.stack([self.offsets[self.openings, 0], self.offsets[self.openings + self.sentence_sizes - 1, 1]], 1)

    def holds(self, lemmas: NDArray[np.uint32]) -> NDArray[np.bool_]:
        """Tell which sentence holds which of some lemmas, as `[sentences, lemmas]`."""
        if not len(self.openings):
            return np.zeros((0, len(lemmas)), bool)
        return np.logical_or.reduceat(self.lemmas[:, None] == lemmas, self.openings)

    @cached_property
    def asked(self) -> NDArray[np.bool_]:
        """Which sentence holds which of the question's content words."""
        return self.holds(content_lemmas(self.example.question, self._tagger))

    @cached_property
    def marks(self) -> Numbers:
        """Each passage token's mark."""
        question = _analysed(Passage(self.example.question), self._tagger)
        overlap = weighted_overlap(self.asked)
        is_best = (overlap == overlap.max(initial=0)) & (overlap > 0)
        by_sentence = np.rint(overlap * (OVERLAP.size - 1)).astype(np.int64) << OVERLAP.shift
        by_sentence |= is_best << BEST_SENTENCE.shift
        is_asked = (self.lemmas[:, None] == question.lemmas).any(1)
        return self._joined("marks") | is_asked << LEMMA_ASKED.shift | by_sentence.repeat(self.sentence_sizes)

    @cached_property
    def question(self) -> tuple[list[str], list[int]]:
        """The question's words and marks."""
        analysis = _analysed(Passage(self.example.question), self._tagger)
        return analysis.words, (analysis.marks | 1 << LEMMA_ASKED.shift).tolist()

    def covering(self, span: Span) -> tuple[int, int]:
        """Find the first and the last token that a span touches."""
        start = self.example.passage_starts[span.passage]
        first = self.offsets[:, 1].searchsorted(start + span.start, "right")
        return int(first), int(self.offsets[:, 0].searchsorted(start + span.end)) - 1

    def occurrences(self, text: str) -> list[tuple[int, int]]:
        """Find the first and the last token of each place where some words stand within a passage."""
        sought = split_words(text)
        starts = (start for start, word in enumerate(self.words) if word == sought[0]) if sought else ()
        found = ((at, at + len(sought) - 1) for at in starts if self.words[at : at + len(sought)] == sought)
        return [(first, last) for first, last in found if self.passages[first] == self.passages[last]]

    def _joined(self, name: str) -> np.ndarray:
        return np.concatenate([getattr(part, name) for part in self._parts])


def weighted_overlap(holds: NDArray[np.bool_]) -> NDArray[np.float64]:
    """Give the share of some words that each unit of text holds, a word counting for more the fewer units hold it."""
    counts = holds.sum(0)
    weights = np.log((len(holds) + 1) / (np.maximum(counts, 1) - 0.5))
    return holds @ weights / max(weights.sum(), 1e-9)


def relevant_passages(example: Example) -> set[int]:
    """Find the passages that answer a question: by its answers' places, else its facts, else its answers' words."""
    if placed := {answer.span.passage for answer in example.answers if answer.span}:
        return placed
    if titles := {fact.title for fact in example.supporting_facts} - {""}:
        return {place for place, passage in enumerate(example.passages) if passage.title in titles}
    marked = Marked(example)
    return {int(marked.passages[first]) for answer in example.answers for first, _ in marked.occurrences(answer.text)}
