"""What `qa_zoo.load` returns."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial, reduce
from itertools import chain, islice
from operator import or_
from pathlib import Path
from typing import Any, cast

import numpy as np
import torch

from qa_zoo.data.answers import Vote, merge_votes
from qa_zoo.data.batches import Batches
from qa_zoo.data.cache.table import Table
from qa_zoo.data.evidence import Evidence
from qa_zoo.data.example import Example, Passage, Prediction
from qa_zoo.data.leakage import TrainFingerprints
from qa_zoo.data.sampler import evaluation_steps
from qa_zoo.devices import choose_device
from qa_zoo.errors import InputError
from qa_zoo.figures.explanation import Explanation
from qa_zoo.layers.backend import Backend, set_backend
from qa_zoo.options import Node
from qa_zoo.runs.folder import read_description
from qa_zoo.runs.model import load_reader
from qa_zoo.tasks.base import Answered, Task
from qa_zoo.terminal import console, track

Tabulate = Callable[[Task[Any]], Table]
Passages = str | Sequence[str] | Mapping[str, str]

_PORTION = 2048  # Examples that `predict` holds at once, and so can sort by length.


class Model(ABC):
    """Answers questions.

    Attributes:
        task: Judges its answers.
        fingerprints: What it was trained or selected on.
    """

    task: Task[Any]
    fingerprints: TrainFingerprints

    @abstractmethod
    def read(self, tabulate: Tabulate) -> list[Answered]:
        """Answer every row of a table, in order. `tabulate` makes the table for a task."""

    @abstractmethod
    def evidence(self, examples: Sequence[Example]) -> list[list[Evidence]]:
        """Show how each of some examples is answered."""

    def answer(self, *, passage: Passages, question: str = "", candidates: Sequence[str] = ()) -> Prediction:
        """Answer one question.

        Args:
            passage: The text to read, a list of several, or a dictionary from their titles to them.
            question: An ordinary question or a sentence with `___` for the blank. It may be left out if the blank
                is in the passage, or if the reader needs none.
            candidates: The answers to choose from, if the choice is closed.
        """
        return self.answer_batch([{"passage": passage, "question": question, "candidates": candidates}])[0]

    def answer_batch(self, questions: Iterable[Mapping[str, Any]]) -> list[Prediction]:
        """Answer many questions, much faster than one by one. Each holds the arguments of `answer`, and any `id`."""
        return list(
            self.predict(example_of(**{"id": str(number), **given}) for number, given in enumerate(questions, 1))
        )

    def explain(self, *, passage: Passages, question: str = "", candidates: Sequence[str] = ()) -> Explanation:
        """Answer one question as `answer` does, with pictures of how. The result shows itself in a notebook."""
        return self.explanations([example_of("1", passage, question, candidates)])[0]

    def explanations(self, examples: Iterable[Example], *, prepared: bool = False) -> list[Explanation]:
        """Answer some examples, with pictures of how."""
        ready = list(examples if prepared else map(self.task.prepare_example, examples))
        return list(map(Explanation, ready, self.predict(ready, prepared=True), self.evidence(ready)))

    def predict(self, examples: Iterable[Example], *, prepared: bool = False) -> Iterator[Prediction]:
        """Answer a stream of examples, in order and in bounded memory. If `prepared`, they are taken as they are."""
        stream = iter(examples) if prepared else map(self.task.prepare_example, examples)
        while portion := list(islice(stream, _PORTION)):
            yield from (item.prediction for item in self.read(partial(_table_of, portion)))


def _table_of(examples: Sequence[Example], task: Task[Any]) -> Table:
    table = Table.of(examples, task.featurize)
    _print_counts(table.tally, len(table))
    return table


def _print_counts(tally: Mapping[str, int], total: int) -> None:
    for label, count in tally.items():
        console.print(f"{count:,} of {total:,} {label}.")


def example_of(id: str, passage: Passages, question: str = "", candidates: Sequence[str] = ()) -> Example:
    """Check the arguments of `Model.answer`."""
    if isinstance(passage, Mapping):
        titles, texts = list(passage), list(passage.values())
    else:
        texts = list(passage) if isinstance(passage, list | tuple) else [cast(str, passage)]
        titles = [""] * len(texts)
    given = (question, *texts, *titles, *candidates)
    if isinstance(candidates, str) or not all(isinstance(text, str) for text in given):
        raise InputError(f"Question {id}: the passage and the question must be text, and candidates a list of texts.")
    return Example(str(id), question, tuple(map(Passage, texts, titles)), candidates=tuple(candidates))


class SingleModel(Model):
    """One reader.

    Attributes:
        description: The contents of `model.json`.
        reader: The LightningModule.
    """

    def __init__(self, folder: Path, device: str, backend: Backend, changes: Node | None = None) -> None:
        self.description = read_description(folder)
        self.reader = load_reader(folder, changes)
        self.reader.to(choose_device(device, prefers_cpu=self.reader.prefers_cpu))
        self.task, self.fingerprints = self.reader.task, self.reader.fingerprints
        set_backend(self.reader, backend)

    @torch.inference_mode()
    def read(self, tabulate: Tabulate) -> list[Answered]:
        table = tabulate(self.task)
        batches, steps = Batches(table, self.task, self.reader.indexing), evaluation_steps(table.lengths)
        shown = track(steps, "Answering") if len(table) > _PORTION else steps
        answered = sorted(chain.from_iterable(self.reader.answer(batches[step]) for step in shown))
        _print_counts(self.reader.tally, len(table))
        self.reader.tally.clear()
        return answered

    @torch.inference_mode()
    def evidence(self, examples: Sequence[Example]) -> list[list[Evidence]]:
        table = Table.of(examples, self.task.featurize)
        batches = Batches(table, self.task, self.reader.indexing)
        shown: dict[int, list[Evidence]] = {}
        for (batch,) in map(batches.__getitem__, evaluation_steps(table.lengths)):
            shown |= dict(zip(batch.rows.indices.tolist(), self.reader.evidence(batch), strict=True))
        return [shown[row] for row in range(len(table))]


class Ensemble(Model):
    """Several readers, whose probabilities are averaged (Kadlec et al. 2016).

    Attributes:
        members: The readers.
    """

    def __init__(self, members: Sequence[Model]) -> None:
        self.members = members
        self.task, self.fingerprints = members[0].task, reduce(or_, (member.fingerprints for member in members))

    def read(self, tabulate: Tabulate) -> list[Answered]:
        return average([member.read(tabulate) for member in self.members])

    def evidence(self, examples: Sequence[Example]) -> list[list[Evidence]]:
        """Show the first member's, which is the one that validated best."""
        shown = self.members[0].evidence(examples)
        return [[part._replace(title=f"{part.title} (best member)") for part in parts] for parts in shown]


def average(members: Sequence[Sequence[Answered]]) -> list[Answered]:
    """Average several readers' probabilities for the same rows."""
    return [
        items[0]._replace(prediction=_averaged([item.prediction for item in items], items[0].example))
        for items in zip(*members, strict=True)
    ]


def _averaged(predictions: Sequence[Prediction], example: Example) -> Prediction:
    """Passages' scores are averaged too, and a supporting fact needs half of the members."""
    votes = (
        Vote(answer, probability / len(predictions), prediction.places.get(answer))
        for prediction in predictions
        for answer, probability in (prediction.ranking or {prediction.answer: prediction.probability}).items()
    )
    totals, places = merge_votes(votes, example.candidates)
    more: dict[str, Any] = {"places": places}
    if all(prediction.facts is not None for prediction in predictions):
        counts = Counter(fact for prediction in predictions for fact in prediction.facts or ())
        texts = {fact: text for p in predictions for fact, text in zip(p.facts or (), p.sentences or (), strict=False)}
        more["facts"] = tuple(fact for fact, count in counts.items() if 2 * count >= len(predictions))
        more["sentences"] = tuple(texts.get(fact, "") for fact in more["facts"])
    if all(prediction.relevance is not None for prediction in predictions):
        more["relevance"] = tuple(np.mean([prediction.relevance or () for prediction in predictions], 0).tolist())
    weighed = {answer: probability for answer, probability in totals.items() if answer or probability}
    return Prediction.likeliest(predictions[0].id, list(weighed), list(weighed.values()), **more)
