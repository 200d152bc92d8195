"""An example's tokens for the readers that cut answers out: where each stands, and one integer of facts about it."""

import re
import struct
import zlib
from collections.abc import Sequence
from functools import cached_property, lru_cache
from itertools import accumulate, chain, compress, count, pairwise
from operator import itemgetter
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from qa_zoo.data.cache.table import check_size
from qa_zoo.data.example import Example, Fact, Passage, Span, passage_starts
from qa_zoo.data.text import tagger, tokenizer
from qa_zoo.data.text.affixes import find_phrases, split_affixes, substring_spans
from qa_zoo.data.text.tokenizer import FullStops

Numbers = NDArray[np.int64]

_INNER_HYPHEN = re.compile(r"(?<=[^\W_])-(?=[^\W_])")
_LONE_HYPHEN = "\u2010"  # The tokeniser keeps no word together across this one.
_LONGEST_QUESTION = 1000
STEM_LETTERS = 5  # Without a tagger, this many of a word's first letters stand for its lemma.
_RECORD = struct.Struct("3I")  # A token's length, its shape and the hash of its lemma.


class Field(NamedTuple):
    """Some bits of a token's mark."""

    shift: int
    size: int = 2

    def of(self, marks: np.ndarray) -> np.ndarray:
        """Read the field, from an array or a tensor."""
        return (marks >> self.shift) % self.size


CAPITAL, UPPER, DIGIT, STOP, LEMMA_ASKED, OPENS_SENTENCE, OPENS_PASSAGE, BEST_SENTENCE = map(Field, range(8))
OVERLAP, PART_OF_SPEECH, ENTITY = Field(8, 16), Field(12, tagger.TAGS), Field(18, tagger.ENTITIES)


class _Tokens(NamedTuple):
    words: list[str]
    lengths: Numbers
    marks: Numbers
    lemmas: Numbers


class _Layout(NamedTuple):
    tokens: _Tokens
    sizes: list[int]
    offsets: Numbers
    sentence_starts: Numbers
    facts: list[Fact]


def _hashed(lemma: str) -> int:
    return zlib.crc32(lemma.encode(errors="replace"))


def _parted(text: str) -> str:
    """Have compounds split at their hyphens: an answer is often one half of one."""
    return _INNER_HYPHEN.sub(_LONE_HYPHEN, text) if "-" in text else text


@tokenizer.memoised
def _chunk(chunk: str) -> tuple[tuple[str, ...], bytes]:
    """Give the words of a stretch without white space, and a `_RECORD` of each. Its first letters are its lemma."""
    pieces, found = tokenizer.split_chunk(_parted(chunk))
    words, records = tuple(["-" if word == _LONE_HYPHEN else word for word in found]), []
    for piece, word in zip(pieces, words, strict=True):
        shape = piece[0].isupper() << CAPITAL.shift | (len(piece) > 1 and piece.isupper()) << UPPER.shift
        shape |= (not piece.isalpha() and any(map(str.isdigit, piece))) << DIGIT.shift
        records.append(
            _RECORD.pack(len(piece), shape | tokenizer.is_stop_word(word) << STOP.shift, _hashed(word[:STEM_LETTERS]))
        )
    return words, b"".join(records)


def split_words(text: str) -> list[str]:
    """Give the usual words, but with compounds split at their hyphens."""
    return [word for chunk in text.split() for word in _chunk(chunk)[0]]


@lru_cache(maxsize=1 << 17)  # The trie has a split prepared twice, and tagging is by far its slowest part.
def _tagged(text: str, pipeline: str) -> NDArray[np.uint32]:
    """Give the tokens' further marks, and below them the hashes of their true lemmas."""
    tags = tagger.tag([piece.replace(_LONE_HYPHEN, "-") for piece in tokenizer.pieces(_parted(text))], pipeline)
    parts, entities, lemmas = np.array([*tags[:2], list(map(_hashed, tags.lemmas))], np.uint32)
    return np.stack([parts << PART_OF_SPEECH.shift | entities << ENTITY.shift, lemmas])


def _tokens(texts: Sequence[str], tagger: str | None) -> tuple[_Tokens, list[int]]:
    """Read some texts end to end, with one look-up for each chunk, and count the tokens of each."""
    words: list[str] = []
    records = []
    for text in texts:
        chunks = list(map(_chunk, text.split()))
        words += chain.from_iterable(map(itemgetter(0), chunks))
        records.append(b"".join(map(itemgetter(1), chunks)))
    lengths, marks, lemmas = np.frombuffer(b"".join(records), np.uint32).reshape(-1, 3).T.astype(np.int64, "C")
    if tagger and words:
        tags, lemmas = np.hstack([_tagged(text, tagger) for text in texts if text.strip()], dtype=np.int64)
        marks |= tags
    return _Tokens(words, lengths, marks, lemmas), [len(own) // _RECORD.size for own in records]


@lru_cache(maxsize=1024)  # Questions on one passage come together, and are decoded soon after they are featurised.
def _layout(
    passages: tuple[Passage, ...], tagger: str | None, affixes: tuple[str, ...], full_stops: FullStops
) -> _Layout:
    texts = [passage.text for passage in passages]
    found, sizes = _tokens([split_affixes(text, affixes) for text in texts], tagger)
    offsets, ends = tokenizer.spans("\n".join(texts), found.lengths), list(accumulate(sizes, initial=0))
    facts: dict[int, Fact] = {}  # By first token, so that a sentence without any gives way to the next.
    for passage, (first, end), start in zip(passages, pairwise(ends), passage_starts(passages), strict=False):
        if passage.sentences:
            sentence_starts = offsets[:, 0].searchsorted([start + at for at in passage.sentences]).tolist()
        else:
            sentence_starts = [first + at for at in tokenizer.sentence_starts(found.words[first:end], full_stops)]
        facts |= {opening: Fact(passage.title, number) for number, opening in enumerate(sentence_starts)}
        if first < end:
            found.marks[first] |= 1 << OPENS_PASSAGE.shift
    facts.pop(len(found.words), None)
    found.marks[sentence_starts := np.array(list(facts), np.int64)] |= 1 << OPENS_SENTENCE.shift
    return _Layout(found, sizes, offsets, sentence_starts, list(facts.values()))


def _content(found: _Tokens) -> list[int]:
    return sorted(set(found.lemmas[STOP.of(found.marks) == 0].tolist()))


class Marked:
    """An example's passages end to end, and its question. Sentences and passages without a token are passed over.

    Args:
        example: What to read.
        tagger: A spaCy pipeline, for parts of speech, entities and true lemmas.
        affixes: What to split off words, as `affixes.py` writes it.
        full_stops: Which marks end a sentence, where the source does not say.

    Attributes:
        words: The passages' words.
        sizes: The number of tokens in each of the example's passages.
        offsets: Each token's start and end in `Example.context`.
        sentence_starts: Each sentence's first token.
        facts: Each sentence as supporting facts name it.
    """

    def __init__(
        self, example: Example, tagger: str | None = None, affixes: tuple[str, ...] = (), full_stops: FullStops = "all"
    ) -> None:
        check_size(example, len(split_words(example.question)), "tokens in its question", _LONGEST_QUESTION)
        self.example, self._affixes = example, affixes
        self._options = tagger, affixes, full_stops
        self._tokens, self.sizes, self.offsets, self.sentence_starts, self.facts = _layout(
            example.passages, *self._options
        )
        self.words = self._tokens.words

    @cached_property
    def passages(self) -> Numbers:
        """Each token's passage."""
        return np.arange(len(self.sizes)).repeat(self.sizes)

    @cached_property
    def sentence_sizes(self) -> Numbers:
        """The number of tokens in each sentence."""
        return np.append(self.sentence_starts, len(self.words))[1:] - self.sentence_starts

    @cached_property
    def sentence_offsets(self) -> Numbers:
        """Each sentence's start and end in `Example.context`."""
        return np.stack(
            [self.offsets[self.sentence_starts, 0], self.offsets[self.sentence_starts + self.sentence_sizes - 1, 1]], 1
        )

    def content_lemmas(self, text: str) -> list[int]:
        """Give the hashes of another text's distinct lemmas, but for stop words."""
        return _content(_tokens([split_affixes(text, self._affixes)], None)[0])

    def sentences_holding(self, lemmas: Sequence[int]) -> NDArray[np.bool_]:
        """Tell which sentence holds which of some lemmas, as `[sentences, lemmas]`."""
        places = np.array(lemmas, np.int64)[:, None] == self._tokens.lemmas
        return np.logical_or.reduceat(places, self.sentence_starts, 1).T.copy()

    @cached_property
    def _question(self) -> _Tokens:
        return _layout((Passage(self.example.question),), *self._options).tokens

    @cached_property
    def question_lemmas(self) -> list[int]:
        """The hashes of the question's distinct content words."""
        return _content(self._question)

    @cached_property
    def question_matches(self) -> NDArray[np.bool_]:
        """Which sentence holds which of those."""
        return self.sentences_holding(self.question_lemmas)

    @cached_property
    def marks(self) -> Numbers:
        """Each passage token's mark."""
        overlap = weighted_overlap(self.question_matches)
        is_best = (overlap == overlap.max(initial=0)) & (overlap > 0)
        by_sentence = np.rint(overlap * (OVERLAP.size - 1)).astype(np.int64) << OVERLAP.shift
        by_sentence |= is_best << BEST_SENTENCE.shift
        is_asked = (self._question.lemmas[:, None] == self._tokens.lemmas).any(0)
        return self._tokens.marks | is_asked << LEMMA_ASKED.shift | by_sentence.repeat(self.sentence_sizes)

    @property
    def question(self) -> tuple[list[str], list[int]]:
        """The question's words and marks."""
        return self._question.words, (self._question.marks | 1 << LEMMA_ASKED.shift).tolist()

    def covering(self, span: Span) -> tuple[int, int]:
        """Find the first and the last token that a span touches."""
        start = self.example.passage_starts[span.passage]
        first = self.offsets[:, 1].searchsorted(start + span.start, "right")
        return int(first), int(self.offsets[:, 0].searchsorted(start + span.end)) - 1

    @cached_property
    def _context(self) -> str:
        return self.example.context

    def text(self, first: int, last: int) -> str:
        """Give some tokens as they stand in the passage."""
        return self._context[self.offsets[first, 0] : self.offsets[last, 1]]

    def occurrences(self, text: str) -> list[tuple[int, int]]:
        """Find the first and the last token of each place where some words stand within a passage.

        The 5 of -5 and the C of C++ count only if there is no other place.
        """
        if self._affixes:
            (found,) = find_phrases([text], self._context, self.offsets)
        else:
            sought = split_words(text)
            starts = compress(count(), map(sought[0].__eq__, self.words)) if sought else ()
            found = [(at, at + len(sought) - 1) for at in starts if self.words[at : at + len(sought)] == sought]
        found = [(first, last) for first, last in found if self.passages[first] == self.passages[last]]
        return [place for place in found if self._is_whole(*place)] or found

    def _is_whole(self, first: int, last: int) -> bool:
        start, end = self.offsets[first, 0], self.offsets[last, 1]
        return tokenizer.with_symbols(self._context, start, end) == (start, end)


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
    marked, answers = Marked(example), [answer.text for answer in example.answers]
    found = {int(marked.passages[first]) for answer in answers for first, _ in marked.occurrences(answer)}
    return found or {span.passage for span in substring_spans(example, answers)}
