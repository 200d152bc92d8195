"""Write the answer or, where there are candidates, choose the one that is likeliest to be written."""

from collections.abc import Sequence
from functools import lru_cache
from itertools import chain
from typing import Literal, NamedTuple

import numpy as np
import torch
from jaxtyping import Float, Int
from numpy.typing import NDArray
from pydantic import PositiveInt
from torch import Tensor

from qa_zoo.data.batches import Rows, Text, bucket
from qa_zoo.data.evidence import Evidence, Shading
from qa_zoo.data.example import Example, Prediction
from qa_zoo.data.table import WORDS, Features, Table
from qa_zoo.data.tokenised import is_tokenised
from qa_zoo.data.tokens import offsets, words
from qa_zoo.data.vocabulary import BEGIN, END, END_ID, Vocabulary
from qa_zoo.errors import InputError
from qa_zoo.layers.decoding import Found, Phrases
from qa_zoo.metrics.rouge import Rouge
from qa_zoo.tasks.base import Task
from qa_zoo.tasks.generation.reachable import writable_rows
from qa_zoo.tasks.generation.text import relevant, written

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


class Generated(NamedTuple):
    """The search's result, unless every example has candidates; and the candidates' log-probabilities, if any has."""

    found: Found | None
    candidates: Float[Tensor, "B C"] | None


class Explained(NamedTuple):
    """How an answer was written.

    Attributes:
        answer: Its words.
        copying: The probability that the gate gave to copying each.
        shadings: Weights on the source, by title.
        paths: The share of attention that each path drew.
    """

    answer: Phrases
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
    """

    scorer = Rouge
    other_protocols = ("captions", "questions", "squad", "accuracy")

    def __init__(
        self,
        max_passage: PositiveInt = 400,
        max_question: PositiveInt = 37,
        max_answer: PositiveInt = 100,
        keep: Literal["first", "relevant"] = "first",
    ) -> None:
        self.max_passage, self.max_question, self.max_answer = max_passage, max_question, max_answer
        self.keep = keep

    def pose(self, example: Example) -> Example:
        if not example.context.strip():
            raise InputError(f"Question {example.id}: the passage is empty.")
        return example

    def featurize(self, example: Example) -> Features:
        passage, question = _passage_words(example.context), words(example.question)
        references = [tokens for answer in example.answers if (tokens := words(answer.text))]
        read, asked = list(map(passage.__getitem__, self._kept(passage, question))), question[: self.max_question]
        phrases = self._clues(passage if self.keep == "first" else read, asked)
        phrases["candidates"] = [[*words(candidate), END] for candidate in _candidates(example)]
        phrases["answers"] = [[*reference, END][: self.max_answer] for reference in references]

        texts = {"source": self._source(read, asked), "question": [*asked, END]}
        texts |= {name: list(chain(*listed)) for name, listed in phrases.items()}
        cut = {
            "passages were cut to task.max_passage tokens": len(read) < len(passage),
            "questions were cut to task.max_question tokens": len(asked) < len(question),
        }
        arrays = {f"{name}_sizes": list(map(len, listed)) for name, listed in phrases.items()}
        arrays |= {what: [int(happened)] for what, happened in cut.items()}
        arrays["references are longer than task.max_answer allows"] = [
            sum(len(r) >= self.max_answer for r in references)
        ]
        return Features(texts, arrays, trainable=bool(references))

    def _kept(self, passage: list[str], question: list[str]) -> Sequence[int]:
        if self.keep == "relevant" and len(passage) > self.max_passage:
            return relevant(passage, question, self.max_passage)
        return range(min(len(passage), self.max_passage))

    def _source(self, passage: list[str], question: list[str]) -> list[str]:
        return passage

    def _clues(self, passage: list[str], question: list[str]) -> dict[str, list[list[str]]]:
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
            elif outputs.found is not None:
                tokens, source = spelt(outputs.found.phrases, rows, row), f"{example.context}\n{example.question}"
                answer = written(tokens, source, tokenised=is_tokenised(example))
                probability = float(outputs.found.log_probability[row].double().exp())
                predictions.append(Prediction(example.id, answer, probability, {answer: probability}))
        return predictions

    def show(self, explained: Explained, rows: Rows) -> list[list[Evidence]]:
        shown: list[list[Evidence]] = []
        for row, example in enumerate(rows.examples):
            spans = offsets(example.context)[list(self._kept(words(example.context), words(example.question)))]
            shadings = [
                Shading.of(title, spans, weights[row].tolist()) for title, weights in explained.shadings.items()
            ]
            copying = spelt(explained.answer, rows, row), explained.copying[row, 0].tolist()
            shown.append([Shading.of_words("Copy probability of each word", *copying), *shadings])
        return shown


class SummaryTask(GenerationTask):
    """One source for a reader with one encoder: the passage and then the question, if there is one."""

    def _source(self, passage: list[str], question: list[str]) -> list[str]:
        return [*passage, BEGIN, *question] if question else passage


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


def spelt(phrase: Phrases, rows: Rows, row: int, place: int = 0) -> list[str]:
    """Spell out one of a row's phrases, without its end."""
    table, known = rows.dataset.table, rows.dataset.index.vocabulary.words
    own = table.columns[WORDS][rows.indices[row]]
    pairs = zip(phrase.words[row, place].tolist(), phrase.identities[row, place].tolist(), strict=True)
    return [
        table.lexicon[own[identity]] if identity else known[word] for word, identity in pairs if word not in (0, END_ID)
    ]
