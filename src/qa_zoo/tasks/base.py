"""A task turns examples into a family of readers' batches, and their outputs into scored predictions."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, ClassVar, Generic, NamedTuple

import numpy as np
from numpy.typing import NDArray

from qa_zoo.data.answers import normalize_answer
from qa_zoo.data.batches import Inputs, Rows
from qa_zoo.data.cache.table import Features, Table
from qa_zoo.data.evidence import Evidence, Shading
from qa_zoo.data.example import Example, Prediction
from qa_zoo.data.sources.base import Source
from qa_zoo.data.text.tokenizer import offsets
from qa_zoo.data.text.vocabulary import Vocabulary
from qa_zoo.errors import InputError
from qa_zoo.metrics.base import Scorer
from qa_zoo.metrics.bootstrap import Uncertainty
from qa_zoo.metrics.protocols import for_source

REACHABLE = "reachable"  # An array of one number, which a task adds if a trainable example may yet be out of its reach.


def reachable_rows(table: Table) -> NDArray[np.int64]:
    """Find the examples that their task found reachable as it featurised them."""
    return np.flatnonzero(table.columns[REACHABLE].values) if REACHABLE in table.columns else table.trainable


def is_right(answer: str, example: Example) -> bool:
    """Tell whether an answer is the same as one of an example's own."""
    golds = [gold.text for gold in example.answers] or [""]
    return answer in golds or any(
        normalize_answer(answer, example.candidates) == normalize_answer(gold, example.candidates) for gold in golds
    )


class Answered(NamedTuple):
    """A prediction beside its example. These sort by row."""

    row: int
    prediction: Prediction
    example: Example


def distinct_ids(examples: Sequence[Example]) -> set[str]:
    """Refuse examples that a file of predictions could not tell apart."""
    ids = Counter(example.id for example in examples)
    if repeated := [id for id, count in ids.items() if count > 1]:
        raise InputError(f"Several examples have the id {repeated[0]}, so predictions cannot be matched to them.")
    return set(ids)


class Evaluation(NamedTuple):
    """A split's scores, the answers behind them, and the main score of each answer by itself.

    A pipeline's also has its `stages`, whose scores stand among its own as `<score>/<stage>`.
    """

    scores: dict[str, float]
    answered: Sequence[Answered]
    each: Sequence[float]
    scorer: Scorer
    stages: Mapping[str, "Evaluation"] | None = None

    @classmethod
    def of(cls, answered: Sequence[Answered], protocol: type[Scorer]) -> "Evaluation":
        """Score a split, as a whole and by tag."""
        _, predictions, examples = zip(*answered, strict=True)
        scorer = protocol()
        scores = scorer.score(predictions, examples) | scorer.breakdown(predictions, examples)
        return cls(scores, answered, scorer.each(predictions, examples), scorer)

    def with_slow_scores(self) -> "Evaluation":
        """Add the scores that are too slow to compute during training."""
        _, predictions, examples = zip(*self.answered, strict=True)
        return self._replace(scores=self.scores | self.scorer.slow_scores(predictions, examples))

    def uncertainty(self) -> dict[str, Uncertainty]:
        """Give each score's count and interval. METEOR, which another program computes, has no interval."""
        _, predictions, examples = zip(*self.answered, strict=True)
        found = self.scorer.uncertainty(predictions, examples)
        for stage, evaluation in (self.stages or {}).items():
            found |= {f"{name}/{stage}": own for name, own in evaluation.uncertainty().items()}
        return {name: found.get(name, Uncertainty(found[self.scorer.names[0]].examples)) for name in self.scores}

    @property
    def main(self) -> float:
        """The score by which models are chosen."""
        return next(iter(self.scores.values()))

    def records(self) -> Iterator[dict[str, Any]]:
        """Describe each answer in JSON's types."""
        for (_, prediction, example), score in zip(self.answered, self.each, strict=True):
            yield prediction.to_json() | {"gold": [answer.text for answer in example.answers], "score": score}


class Task(ABC, Generic[Inputs]):
    """Featurises, collates, decodes and scores. A task's attributes are its options, and part of the cache's key.

    Attributes:
        scorer: The protocol by which answers of this kind are judged, unless the data set names another.
        other_protocols: The others that can judge them.
        points: Whether an answer must stand in its passage.
        open_ended: Whether it answers questions in words.
        holds_out: Whether some training examples are held out, to tune its thresholds on.
        reach: For an error message: which answers it can give, and what to do about others.
    """

    scorer: ClassVar[type[Scorer]]
    other_protocols: ClassVar[tuple[str, ...]] = ()
    points: ClassVar[bool] = False
    open_ended: ClassVar[bool] = True
    holds_out: ClassVar[bool] = False
    reach: ClassVar[str] = "Check the answers"

    def scorer_for(self, source: Source) -> type[Scorer] | None:
        """Choose the first of a data set's protocols that can judge this task's answers."""
        if not source.protocols or not self.scorer.protocol:
            return for_source(self.scorer, source)
        for protocol in source.protocols:
            if protocol == self.scorer.protocol:
                return for_source(self.scorer, source)
            if protocol in self.other_protocols:
                return for_source(Scorer.named(protocol), source)
        return None

    def unsuited(self, source: Source) -> str | None:
        """Say, without reading it, why a data set's answers are beyond this task, if they are."""
        if self.scorer_for(source) is None:
            return f"gives another kind of answer than {source.title} asks for"
        if self.points and not source.extractive:
            return f"answers by pointing into the passage, and the answers of {source.title} are not there"
        return None

    def suits(self, source: Source) -> bool:
        """Tell whether a data set's answers are of a kind that this task can give."""
        return self.unsuited(source) is None

    def learn(self, train: Table) -> dict[str, Any]:
        """Derive options from the training split. It is then prepared again with them, and the model keeps them."""
        return {}

    def reachable(self, table: Table, vocabulary: Vocabulary) -> NDArray[np.int64]:
        """Find the rows on which a perfect reader would score 100, if it could generate the words of `vocabulary`."""
        return reachable_rows(table)

    def notes(self, validation: Table) -> list[str]:
        """Say what else a run's scores should be read with."""
        return []

    def prepare_example(self, example: Example) -> Example:
        """Complete a question as a user typed it, or refuse it with an `InputError`."""
        return example

    @abstractmethod
    def featurize(self, example: Example) -> Features:
        """Reduce an example, with or without answers, to words and integers."""

    @abstractmethod
    def collate(self, rows: Rows) -> Inputs:
        """Make a reader's inputs: a named tuple of tensors, which may nest."""

    @abstractmethod
    def decode(self, outputs: Any, rows: Rows) -> list[Prediction]:
        """Turn what the reader's `infer` gave, now on the CPU, into answers."""

    def show(self, explained: Any, rows: Rows) -> list[list[Evidence]]:
        """Turn what the reader's `explain` gave, now on the CPU, into each example's evidence.

        By default that is a dictionary from titles to `[B, T]` weights on the tokens of `Example.context`.
        """
        return [
            [Shading.of(title, self.offsets(example), weights[row].tolist()) for title, weights in explained.items()]
            for row, example in enumerate(rows.examples)
        ]

    def offsets(self, example: Example) -> NDArray[np.int64]:
        """Give the start and end in `Example.context` of each passage token that the reader sees, as `[tokens, 2]`."""
        return offsets(example.context)
