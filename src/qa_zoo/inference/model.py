"""What `qa_zoo.load` returns."""

from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import reduce
from itertools import chain, islice
from operator import or_
from pathlib import Path
from typing import Any

import torch

from qa_zoo.data.batches import Batches
from qa_zoo.data.example import Example, Passage, Prediction
from qa_zoo.data.sampler import evaluation_steps
from qa_zoo.data.seen import Seen
from qa_zoo.data.table import Table
from qa_zoo.data.tokens import words
from qa_zoo.errors import InputError
from qa_zoo.layers.backend import Backend, set_backend
from qa_zoo.layers.hardware import reuse_freed_memory
from qa_zoo.runs.folder import DESCRIPTION, find_model, read_mapping
from qa_zoo.runs.model import load_reader, load_seen
from qa_zoo.tasks.base import Answered, Task
from qa_zoo.terminal import console, track

Tabulate = Callable[[Task[Any]], Table]

_PORTION = 2048  # Examples that `predict` holds at once, and so can sort by length.


class Model(ABC):
    """Answers questions.

    Attributes:
        description: The contents of `model.json`.
        task: Judges its answers.
        seen: What it was trained on.
    """

    description: dict[str, Any]
    task: Task[Any]
    seen: Seen

    @abstractmethod
    def read(self, tabulate: Tabulate) -> list[Answered]:
        """Answer every row of a table, in order. `tabulate` makes the table for a task."""

    def answer(self, *, passage: str | Sequence[str], question: str = "", candidates: Sequence[str] = ()) -> Prediction:
        """Answer one question.

        Args:
            passage: The text to read, or several.
            question: An ordinary question or a sentence with `___` for the blank. It may be left out if the blank
                is in the passage.
            candidates: The answers to choose from, if the choice is closed.
        """
        return self.answer_batch([{"passage": passage, "question": question, "candidates": candidates}])[0]

    def answer_batch(self, questions: Iterable[Mapping[str, Any]]) -> list[Prediction]:
        """Answer many questions, much faster than one by one. Each holds the arguments of `answer`."""
        return list(self.predict(_example(str(number), **given) for number, given in enumerate(questions, 1)))

    def predict(self, examples: Iterable[Example]) -> Iterator[Prediction]:
        """Answer a stream of examples, in order and in bounded memory."""
        posed = map(self.task.pose, examples)
        while portion := list(islice(posed, _PORTION)):
            yield from (item.prediction for item in self.read(lambda task: Table.of(portion, task.featurize)))


def _example(id: str, passage: str | Sequence[str], question: str = "", candidates: Sequence[str] = ()) -> Example:
    texts = passage if isinstance(passage, list | tuple) else [passage]
    if isinstance(candidates, str) or not all(isinstance(text, str) for text in (question, *texts, *candidates)):
        raise InputError(f"Question {id}: the passage and the question must be text, and candidates a list of texts.")
    return Example(id, question, tuple(Passage(str(text)) for text in texts), candidates=tuple(candidates))


class SingleModel(Model):
    """One reader.

    Attributes:
        reader: The LightningModule.
    """

    def __init__(self, folder: Path, device: torch.device, backend: Backend) -> None:
        self.description = read_mapping(folder / DESCRIPTION)
        self.reader = load_reader(folder).to(device)
        self.task, self.seen = self.reader.task, load_seen(folder)
        set_backend(self.reader, backend)

    @torch.inference_mode()
    def read(self, tabulate: Tabulate) -> list[Answered]:
        table = tabulate(self.task)
        batches, steps = Batches(table, self.task, self.reader.indexing), evaluation_steps(table.lengths)
        shown = track(steps, "Answering") if len(table) > _PORTION else steps
        answered = sorted(chain.from_iterable(self.reader.answer(batches[step]) for step in shown))
        while self.reader.tally:
            what, count = self.reader.tally.popitem()
            console.print(f"{count:,} of {len(table):,} {what}.")
        return answered


class Ensemble(Model):
    """Several readers, whose probabilities are averaged (Kadlec et al. 2016).

    Attributes:
        members: The readers.
    """

    def __init__(self, folder: Path, device: torch.device, backend: Backend) -> None:
        self.description = read_mapping(folder / DESCRIPTION)
        self.members = [
            SingleModel(folder / str(number), device, backend) for number in range(self.description["members"])
        ]
        self.task, self.seen = self.members[0].task, reduce(or_, (member.seen for member in self.members))

    def read(self, tabulate: Tabulate) -> list[Answered]:
        return average([member.read(tabulate) for member in self.members])


def average(members: Sequence[Sequence[Answered]]) -> list[Answered]:
    """Average several readers' probabilities for the same rows."""
    merged = []
    for items in zip(*members, strict=True):
        spellings: dict[tuple[str, ...], str] = {}
        total: defaultdict[str, float] = defaultdict(float)
        for item in items:
            for answer, probability in item.prediction.ranking.items():
                known = answer if answer in total else spellings.setdefault(tuple(words(answer)), answer)
                total[known] += probability / len(items)
        merged.append(
            items[0]._replace(prediction=Prediction.likeliest(items[0].example.id, list(total), list(total.values())))
        )
    return merged


def load_model(path: Path, device: str = "auto", backend: Backend = "tuned") -> Model:
    """Open a run's model."""
    folder = find_model(path)
    place = torch.device(("cuda" if torch.cuda.is_available() else "cpu") if device == "auto" else device)
    reuse_freed_memory()
    return (Ensemble if "members" in read_mapping(folder / DESCRIPTION) else SingleModel)(folder, place, backend)
