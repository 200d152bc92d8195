"""The summarisation protocol of See et al. 2017: ROUGE F1 with stemming, and how much a summary repeats and invents."""

from collections.abc import Iterator, Sequence
from functools import cache, lru_cache
from itertools import pairwise
from statistics import fmean
from types import SimpleNamespace
from typing import Any

import regex

from qa_zoo.data.answers import answer_tokens
from qa_zoo.data.example import Example, Prediction
from qa_zoo.data.text.tokenizer import offsets, plain, sentence_starts, words
from qa_zoo.metrics.base import MeanScorer
from qa_zoo.metrics.generated import TextScorer
from qa_zoo.metrics.overlap import ngrams

_ALPHANUMERIC = regex.compile(r"[\p{L}\p{M}\p{N}]+")
_LONGEST_UNSTEMMED = 3
_ORDERS = {"rouge1": 1, "rouge2": 2, "rougeLsum": 1}  # The library's names, and the length of what each counts.
_REPEATED_ORDER, _NOVEL_ORDERS = 3, (1, 2, 3, 4)


class Rouge(TextScorer, MeanScorer):
    """ROUGE-L is the summary-level one. Several references are pooled, as ROUGE-1.5.5 pools them.

    `repetition` is the share of a summary's trigrams that repeat an earlier one, and `novel_2grams` the share of its
    bigrams that the source lacks.
    """

    protocol = "rouge"
    names = ("rouge_1", "rouge_2", "rouge_l", "repetition", *(f"novel_{order}grams" for order in _NOVEL_ORDERS))

    def judge(self, prediction: Prediction, example: Example) -> list[float]:
        given, source = (list(map(plain, words(text))) for text in (prediction.answer, example.context))
        novel = [_novelty(given, source, order) for order in _NOVEL_ORDERS]
        return [*self._f_scores(prediction, example, tuple(_ORDERS)), _repetition(given), *novel]

    def each(self, predictions: Sequence[Prediction], examples: Sequence[Example]) -> list[float]:
        return [100 * self._f_scores(*pair, ("rouge1",))[0] for pair in zip(predictions, examples, strict=True)]

    def _f_scores(self, prediction: Prediction, example: Example, kinds: tuple[str, ...]) -> list[float]:
        given, references = self._stemmed(prediction.answer), [self._stemmed(gold.text) for gold in example.answers]
        scores = [_library(kinds).score(reference, given) for reference in references]
        found = []
        for kind in kinds:
            predicted, *expected = (max(0, len(text.split()) + 1 - _ORDERS[kind]) for text in (given, *references))
            hits = sum(score[kind].precision * predicted for score in scores)
            found.append(hits and 2 * hits / (predicted * len(expected) + sum(expected)))
        return found

    def _stemmed(self, text: str) -> str:
        """Put each sentence's stems on a line, which is how the library takes them."""
        sentences = (sentence for line in text.splitlines() for sentence in self._sentences(line))
        return "\n".join(" ".join(map(_stem, sentence)) for sentence in sentences)

    def _sentences(self, line: str) -> Iterator[list[str]]:
        """Split as the library's tokeniser does, except that it would discard all letters but a to z."""
        tokens = words(line)
        for start, end in pairwise([*sentence_starts(tokens), len(tokens)]):
            yield _ALPHANUMERIC.findall(" ".join(map(plain, tokens[start:end])))


class UserRouge(Rouge):
    """The same scores on users' data, over `answer_tokens`: -5 is not 5, nor C++ C#."""

    def _sentences(self, line: str) -> Iterator[list[str]]:
        if tokens := words(line):
            for start, end in pairwise([*offsets(line)[sentence_starts(tokens), 0], len(line)]):
                yield answer_tokens(line[start:end])


@lru_cache(1 << 16)
def _stem(word: str) -> str:
    return _stemmer().stem(word) if len(word) > _LONGEST_UNSTEMMED else word


@cache
def _stemmer() -> Any:
    from nltk.stem.porter import PorterStemmer

    return PorterStemmer()


@cache
def _library(kinds: tuple[str, ...]) -> Any:
    from rouge_score.rouge_scorer import RougeScorer

    return RougeScorer(kinds, tokenizer=SimpleNamespace(tokenize=str.split))


def _repetition(given: list[str]) -> float:
    grams = list(ngrams(given, _REPEATED_ORDER))
    return 1 - len(set(grams)) / len(grams) if grams else 0.0


def _novelty(given: list[str], source: list[str], order: int) -> float:
    grams = list(ngrams(given, order))
    novel = set(grams).difference(ngrams(source, order))
    return fmean(gram in novel for gram in grams) if grams else 0.0
