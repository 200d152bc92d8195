"""What all scoring protocols have in common."""

import importlib
import json
from abc import abstractmethod
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any, ClassVar, Literal

import numpy as np
import torch
from torch import Tensor
from torchmetrics import Metric

from qa_zoo.data.example import Example, Missing, Prediction
from qa_zoo.data.io.archives import Member
from qa_zoo.data.io.records import json_document, parse_json
from qa_zoo.errors import InputError
from qa_zoo.metrics.bootstrap import Floats, Uncertainty, bootstrap


def json_object(member: Member) -> dict[str, Any] | None:
    """Read a file if it is one JSON object, whatever its name."""
    if not "".join(member.opening(1)).lstrip().startswith("{"):
        return None
    with member.text() as text:
        content = text.read()
    try:
        return parse_json(content)
    except (ValueError, RecursionError):
        return None


Verdict = Literal["right", "partly right", "wrong", "not scored"]


def verdict_by_score(score: float, higher_is_better: bool) -> Verdict:
    """Sum up one example's percentage, or its count of errors."""
    if not higher_is_better:
        return "wrong" if score else "right"
    if score > 99.9:
        return "right"
    return "partly right" if score > 0 else "wrong"


class Scorer(Metric):
    """Scores predictions against examples, as percentages.

    Attributes:
        protocol: What data sets call it in `Source.protocols`, which is also its module's name. A scorer without one
            judges any data set.
        names: The scores that `compute` gives. Checkpoints are chosen by the first.
        writes_lines: Whether its official file has an answer on each line, and no ids.
    """

    protocol: ClassVar[str] = ""
    names: ClassVar[tuple[str, ...]]
    writes_lines: ClassVar[bool] = False
    higher_is_better = True
    full_state_update = False

    def __init__(self) -> None:
        super().__init__(sync_on_compute=False)  # Ranks pool their predictions, which also have to be saved.

    @staticmethod
    def named(protocol: str) -> "type[Scorer]":
        """Find one of our protocols."""
        defined = vars(importlib.import_module(f"{__package__}.{protocol}")).values()
        return next(found for found in defined if isinstance(found, type) and vars(found).get("protocol") == protocol)

    @abstractmethod
    def update(self, predictions: Sequence[Prediction], examples: Sequence[Example]) -> None:
        """Add predictions, each beside its example."""

    @abstractmethod
    def each(self, predictions: Sequence[Prediction], examples: Sequence[Example]) -> list[float]:
        """Give the first score of each prediction by itself, for paired tests."""

    def score(self, predictions: Sequence[Prediction], examples: Sequence[Example]) -> dict[str, float]:
        """Score a whole set at once."""
        self.reset()
        self.update(predictions, examples)
        return {name: float(value) for name, value in self.compute().items()}

    def statistics(self, predictions: Sequence[Prediction], examples: Sequence[Example]) -> Floats:
        """Give a row of numbers for each unit that the protocol counts, from whose mean the scores follow."""
        return np.array(self.each(predictions, examples))[:, None]

    def from_means(self, means: Floats) -> dict[str, Floats]:
        """Compute scores from the mean of `statistics`, which is on the last axis. By default they are that mean."""
        return dict(zip(self.names, np.moveaxis(means, -1, 0), strict=False))

    def is_counted(self, example: Example) -> bool:
        """Tell whether an example has a part in the scores."""
        return True

    def verdict(self, prediction: Prediction, example: Example, score: float) -> Verdict:
        """Sum up one prediction, given its score from `each`."""
        return verdict_by_score(score, bool(self.higher_is_better))

    def slow_scores(self, predictions: Sequence[Prediction], examples: Sequence[Example]) -> dict[str, float]:
        """Give the scores that are computed only for saved predictions, never during training."""
        return {}

    def tags(self, example: Example) -> dict[str, str]:
        """Name the subsets that an example belongs to."""
        return example.tags

    def subsets(self, example: Example) -> list[str]:
        """Name the same as scores do, such as `answer_in_passage`."""
        return [f"{tag}_{value}" for tag, value in self.tags(example).items()]

    def _by_subset(self, predictions: Sequence[Prediction], examples: Sequence[Example]) -> dict[str, Any]:
        groups = defaultdict(list)
        for prediction, example in zip(predictions, examples, strict=True):
            for subset in self.subsets(example):
                groups[f"{self.names[0]}/{subset}"].append((prediction, example))
        return {name: tuple(zip(*groups[name], strict=True)) for name in sorted(groups)}

    def breakdown(self, predictions: Sequence[Prediction], examples: Sequence[Example]) -> dict[str, float]:
        """Give the first score for each subset alone, under names like `accuracy/answer_in_passage`."""
        return {name: self.score(*own)[self.names[0]] for name, own in self._by_subset(predictions, examples).items()}

    def uncertainty(self, predictions: Sequence[Prediction], examples: Sequence[Example]) -> dict[str, Uncertainty]:
        """Give the count and the bootstrap interval of each score, and of each of `breakdown`."""
        found = bootstrap(self.statistics(predictions, examples), self.from_means)
        for name, own in self._by_subset(predictions, examples).items():
            found[name] = bootstrap(self.statistics(*own), self.from_means)[self.names[0]]
        return found

    def write_official(self, predictions: Sequence[Prediction], examples: Sequence[Example]) -> str:
        """Give the file that the benchmark's own scorer reads: by default, one JSON object from ids to answers."""
        if self.writes_lines:
            return "".join(" ".join(prediction.answer.split()) + "\n" for prediction in predictions)
        return json.dumps({prediction.id: prediction.answer for prediction in predictions}) + "\n"

    def read_official(self, member: Member, examples: Sequence[Example]) -> Iterable[Prediction]:
        """Undo `write_official`. A `.txt` file may instead have each example's answer on a line, in order."""
        given = json_object(member)
        if given is None and (self.writes_lines or member.suffix == "txt"):
            with member.text() as text:
                answers = [line.strip() for line in text]
            while len(answers) > len(examples) and not answers[-1]:
                answers.pop()
            if len(answers) != len(examples):
                raise InputError(
                    f"{member.label} has {len(answers):,} lines, and the split {len(examples):,} examples."
                )
            return [Prediction(example.id, answer, 1.0) for example, answer in zip(examples, answers, strict=True)]
        if given is None:
            given = json_document(member)  # This says what is wrong with it.
        if not isinstance(given, dict) or not all(isinstance(answer, str | int | float) for answer in given.values()):
            raise InputError(f"{member.label}: expected one JSON object that gives each id's answer as text.")
        return [Prediction(id, str(answer), 1.0) for id, answer in given.items()]


class MeanScorer(Scorer):
    """A protocol whose scores are means over examples. A missing prediction scores 0."""

    totals: Tensor
    count: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.add_state("totals", torch.zeros(len(self.names), dtype=torch.float64), dist_reduce_fx="sum")
        self.add_state("count", torch.tensor(0), dist_reduce_fx="sum")

    @abstractmethod
    def judge(self, prediction: Prediction, example: Example) -> Sequence[float]:
        """Score one example between 0 and 1, once for each of `names`."""

    def _judged(self, predictions: Sequence[Prediction], examples: Sequence[Example]) -> list[Sequence[float]]:
        pairs = zip(predictions, examples, strict=True)
        return [[0.0] * len(self.names) if isinstance(given, Missing) else self.judge(given, e) for given, e in pairs]

    def update(self, predictions: Sequence[Prediction], examples: Sequence[Example]) -> None:
        rows = self.statistics(predictions, examples)
        self.totals += self.totals.new_tensor(rows.sum(0))
        self.count += len(rows)

    def statistics(self, predictions: Sequence[Prediction], examples: Sequence[Example]) -> Floats:
        rows = np.array(self._judged(predictions, examples), np.float64).reshape(-1, len(self.names))
        return 100 * rows[np.fromiter(map(self.is_counted, examples), bool)]

    def each(self, predictions: Sequence[Prediction], examples: Sequence[Example]) -> list[float]:
        return [100 * scores[0] for scores in self._judged(predictions, examples)]

    def compute(self) -> dict[str, Tensor]:
        return dict(zip(self.names, self.totals / self.count, strict=True))
