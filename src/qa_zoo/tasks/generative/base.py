"""Write the answer or, where there are candidates, choose the one that is likeliest to be written."""

from collections.abc import Sequence
from functools import lru_cache
from itertools import chain
from typing import Any, Literal, NamedTuple, TypeVar

import numpy as np
import torch
from jaxtyping import Bool, Float, Int
from numpy.typing import NDArray
from pydantic import NonNegativeInt, PositiveInt
from torch import Tensor

from qa_zoo.data.batches import Rows, Text, bucket
from qa_zoo.data.cache.table import WORDS, Features, Table
from qa_zoo.data.evidence import Evidence, Shading
from qa_zoo.data.example import Example, Prediction
from qa_zoo.data.sources.pretokenized import is_tokenised
from qa_zoo.data.text.tokenizer import offsets, words
from qa_zoo.data.text.vocabulary import BEGIN, END, END_ID, Vocabulary
from qa_zoo.errors import InputError
from qa_zoo.layers.decoding import Found, Phrases
from qa_zoo.metrics.rouge import Rouge
from qa_zoo.tasks.base import Task
from qa_zoo.tasks.generative.detokenizer import Detokenizer
from qa_zoo.tasks.generative.reachable import writable_rows
from qa_zoo.tasks.generative.references import SearchLimits, search_limits
from qa_zoo.tasks.generative.text import relevant

Token = TypeVar("Token")

_passage_words = lru_cache(maxsize=1)(words)  # Questions on one passage come together.


class GenerationBatch(NamedTuple):
    """A generator's inputs.

    Attributes:
        source: What it may copy from.
        question: With an end token, so that it is never empty.
        answer: One reference, with an end token unless it was cut short.
        candidates: Each with an end token. None in training, or if no example has any.
        paths: Through a knowledge graph, if the task finds them.
    """

    source: Text
    question: Text
    answer: Phrases
    candidates: Phrases | None = None
    paths: Phrases | None = None


class Alignment(NamedTuple):
    """For each word of an answer, the attention on the source, and whether it was more copied than generated."""

    attention: Float[Tensor, "B U T"]
    copied: Bool[Tensor, "B U"]


class Generated(NamedTuple):
    """The search's result, unless every example has candidates; and the candidates' log-probabilities, if any has."""

    found: Found | None
    alignment: Alignment | None
    candidates: Float[Tensor, "B C"] | None


class Explained(NamedTuple):
    """How an answer was written.

    Attributes:
        answer: Its words.
        alignment: Where they came from.
        copying: The probability that the gate gave to copying each.
        shadings: Weights on the source, by title.
        paths: The share of attention that each path drew.
    """

    answer: Phrases
    alignment: Alignment
    copying: Float[Tensor, "B 1 U"]
    shadings: dict[str, Float[Tensor, "B T"]]
    paths: Float[Tensor, "B P"] | None = None


class GenerationTask(Task[GenerationBatch]):
    """The passage is the source, and the question is read apart from it.

    Attributes:
        max_passage: The most tokens that are read of a passage.
        max_question: Likewise.
        max_answer: The most steps that are learned from or written, the end token included.
        keep: Which tokens of a longer passage are read: the `first`, or the sentences most `relevant` to the question.
        search_limits: The minimum length and blocked n-gram size that fit the references. Training fills them in.
    """

    __slots__ = ("search_limits",)  # Which keeps them out of `vars`, and so out of the cache's key.

    scorer = Rouge
    other_protocols = ("captions", "questions", "squad", "adversarial", "accuracy")

    def __init__(
        self,
        max_passage: PositiveInt = 400,
        max_question: PositiveInt = 37,
        max_answer: PositiveInt = 100,
        keep: Literal["first", "relevant"] = "first",
        search_limits: tuple[NonNegativeInt, NonNegativeInt] = (0, 0),
    ) -> None:
        self.max_passage, self.max_question, self.max_answer = max_passage, max_question, max_answer
        self.keep, self.search_limits = keep, SearchLimits(*search_limits)

    def learn(self, train: Table) -> dict[str, Any]:
        limits = search_limits(train, self.search_limits)
        return {} if limits == self.search_limits else {"search_limits": list(limits)}

    def prepare_example(self, example: Example) -> Example:
        if not example.context.strip():
            raise InputError(f"Question {example.id}: the passage is empty.")
        return example

    def featurize(self, example: Example) -> Features:
        passage, question = _passage_words(example.context), words(example.question)
        references = [tokens for answer in example.answers if (tokens := words(answer.text))]
        kept_passage = list(map(passage.__getitem__, self._kept(passage, question)))
        kept_question = question[: self.max_question]
        phrases = self._extra_phrases(passage if self.keep == "first" else kept_passage, kept_question)
        phrases["candidates"] = [[*words(candidate), END] for candidate in _candidates(example)]
        phrases["answers"] = [[*reference, END][: self.max_answer] for reference in references]

        texts = {"source": self._source(kept_passage, kept_question, BEGIN), "question": [*kept_question, END]}
        texts |= {name: list(chain(*listed)) for name, listed in phrases.items()}
        arrays = {f"{name}_sizes": list(map(len, listed)) for name, listed in phrases.items()}
        counts = {
            "passages were cut to task.max_passage tokens": int(len(kept_passage) < len(passage)),
            "questions were cut to task.max_question tokens": int(len(kept_question) < len(question)),
            "references are longer than task.max_answer allows": sum(len(r) >= self.max_answer for r in references),
        }
        return Features(texts, arrays, trainable=bool(references), counts=counts)

    def _kept(self, passage: list[str], question: list[str]) -> Sequence[int]:
        if self.keep == "relevant" and len(passage) > self.max_passage:
            return relevant(passage, question, self.max_passage)
        return range(min(len(passage), self.max_passage))

    def _source(self, passage: list[Token], question: list[Token], separator: Token) -> list[Token]:
        """Lay out what the decoder attends to, as words or as their positions."""
        return passage

    def _extra_phrases(self, passage: list[str], question: list[str]) -> dict[str, list[list[str]]]:
        """Find further phrases for the reader, by name."""
        return {}

    def reachable(self, table: Table, vocabulary: Vocabulary) -> NDArray[np.int64]:
        return writable_rows(table, vocabulary)

    def collate(self, rows: Rows) -> GenerationBatch:
        counts = (rows.array("answers_sizes") > 0).sum(1).clamp(min=1)
        turn = 0 if rows.seed is None else np.random.default_rng(rows.seed).integers(1 << 30) + rows.indices
        answer = phrases(rows, "answers", torch.as_tensor(turn) % counts)
        ranked = rows.seed is None and rows.array("candidates_sizes").any()
        candidates = phrases(rows, "candidates") if ranked else None
        return GenerationBatch(rows.text("source"), rows.text("question"), answer, candidates)

    def decode(self, outputs: Generated, rows: Rows) -> list[Prediction]:
        predictions = []
        for row, example in enumerate(rows.examples):
            if (candidates := _candidates(example)) and outputs.candidates is not None:
                shares = outputs.candidates[row, : len(candidates)].softmax(0)
                predictions.append(Prediction.likeliest(example.id, candidates, shares))
            elif outputs.found is not None and outputs.alignment is not None:
                answer = "".join(chain(*self._detokenize(outputs.found.phrases, outputs.alignment, rows, row)))
                probability = float(outputs.found.log_probability[row].double().exp())
                predictions.append(Prediction(example.id, answer, probability, {answer: probability}))
        return predictions

    def _detokenize(self, answers: Phrases, alignment: Alignment, rows: Rows, row: int) -> list[tuple[str, str]]:
        """Give the white space before each word of a row's answer, and the word as the source spells it."""
        example, output = rows.examples[row], phrase_words(answers, rows, row)
        detokenizer = Detokenizer(f"{example.context}\n{example.question}", tokenised=is_tokenised(example))
        passage, question, size = _passage_words(example.context), words(example.question), len(detokenizer.words)
        in_question = range(len(passage), size)[: self.max_question]
        positions = self._source(list(self._kept(passage, question)), list(in_question), size)
        attention = np.zeros((len(output), size + 1), np.float32)  # The last column is the separator's.
        attention[:, positions] = alignment.attention[row, : len(output), : len(positions)].numpy(force=True)
        return detokenizer.tokens(output, attention, alignment.copied[row].tolist())

    def show(self, explained: Explained, rows: Rows) -> list[list[Evidence]]:
        shown: list[list[Evidence]] = []
        for row, example in enumerate(rows.examples):
            spans = offsets(example.context)[list(self._kept(words(example.context), words(example.question)))]
            shadings = [
                Shading.of(title, spans, weights[row].tolist()) for title, weights in explained.shadings.items()
            ]
            answer = [word for _, word in self._detokenize(explained.answer, explained.alignment, rows, row)]
            copying = answer, explained.copying[row, 0].tolist()
            shown.append([Shading.of_words("Copy probability of each word", *copying), *shadings])
        return shown


class SummaryTask(GenerationTask):
    """One source for a reader with one encoder: the passage and then the question, if there is one."""

    def _source(self, passage: list[Token], question: list[Token], separator: Token) -> list[Token]:
        return [*passage, separator, *question] if question else passage


def phrases(rows: Rows, name: str, chosen: Int[Tensor, " B"] | None = None) -> Phrases:
    """Take apart a text that holds phrases end to end. If some are `chosen`, take just that one of each example."""
    text, sizes = rows.text(name), rows.array(f"{name}_sizes")
    starts = sizes.cumsum(1) - sizes
    if chosen is not None:
        starts, sizes = starts.gather(1, chosen[:, None]), sizes.gather(1, chosen[:, None])
    steps = torch.arange(bucket(int(sizes.max())))
    real = steps < sizes[..., None]
    places = ((starts[..., None] + steps) * real).flatten(1)
    return Phrases(*(ids.gather(1, places).view_as(real) * real for ids in (text.words, text.identities)))


def _candidates(example: Example) -> list[str]:
    return list(dict.fromkeys(example.candidates))


def phrase_words(phrase: Phrases, rows: Rows, row: int, place: int = 0) -> list[str]:
    """Give the normalised words of one of a row's phrases, without its end token."""
    table, known = rows.dataset.table, rows.dataset.index.vocabulary.words
    own = table.columns[WORDS][rows.indices[row]]
    pairs = zip(phrase.words[row, place].tolist(), phrase.identities[row, place].tolist(), strict=True)
    return [
        table.lexicon[own[identity]] if identity else known[word] for word, identity in pairs if word not in (0, END_ID)
    ]
