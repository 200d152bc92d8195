"""Rank several passages, read each by itself, and add up the answers (Zhang, Yu and Zhou 2016)."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import islice
from math import inf, log
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from qa_zoo.data.answers import Vote, merge_votes
from qa_zoo.data.evidence import Evidence, Ranking
from qa_zoo.data.example import Example, Prediction
from qa_zoo.data.text.retrieval import BM25
from qa_zoo.errors import InputError
from qa_zoo.inference.entailment import Entailment, hypothesis, premise
from qa_zoo.inference.predictor import Model, Tabulate, example_of
from qa_zoo.tasks.base import Answered
from qa_zoo.tasks.ranking.passages import RankingTask, passage_probabilities
from qa_zoo.tasks.span.chunks import ExtractiveTask, ranked_answers

_CHECKED = 5  # answers whose entailment is asked for


class Weights(NamedTuple):
    """How much each stage counts; 0 leaves it out.

    Attributes:
        ranker: γ, the power of the ranker's score.
        external: The power of the passages' external scores.
        entailment: λ, the power of the probability that an answer is entailed.
    """

    ranker: float
    external: float
    entailment: float


_USUAL = (Weights(0, 2, 0), Weights(2, 1, 0))  # as tuned on SQuAD's passages, without a ranker and with one


@dataclass
class StageOutputs:
    """All that the stages make of one example, before they are weighed."""

    example: Example
    readings: list[Prediction]
    cosines: Sequence[float] | None
    external: NDArray[np.float64]
    entailed: dict[str, float] = field(default_factory=dict)

    def combine(self, weights: Weights) -> Prediction:
        """P(a) = Σ_i P(p_i) P(a | p_i). "No answer" counts only as far as every passage agrees on it."""
        shares = (self.external / max(self.external.max(), 1e-9)).clip(min=1e-3) ** weights.external
        if self.cosines is not None:
            shares = shares * passage_probabilities(self.cosines, weights.ranker).numpy()
        shares = shares / shares.sum()
        votes = []
        for passage, (share, reading) in enumerate(zip(shares.tolist(), self.readings, strict=True)):
            moved = {answer: span._replace(passage=passage) for answer, span in reading.places.items()}
            votes += [Vote(answer, share * p, moved.get(answer)) for answer, p in reading.ranking.items() if answer]
        totals, places = merge_votes(votes, self.example.candidates)
        if none := min(reading.ranking.get("", 0.0) for reading in self.readings if reading.ranking or not votes):
            totals[""] = none * float(shares.max())
        if weights.entailment and self.entailed:
            checked = {a: totals[a] * np.exp(weights.entailment * value) for a, value in self.entailed.items()}
            scale = sum(totals[answer] for answer in checked) / max(sum(checked.values()), 1e-300)
            totals = {answer: float(total * scale) for answer, total in checked.items()}
        more = {"places": places, "relevance": tuple(shares.tolist())}
        return Prediction.likeliest(self.example.id, list(totals), list(totals.values()), **more)


class Pipeline(Model):
    """A span reader, and optionally a ranker and an entailment classifier.

    Attributes:
        reader: Answers from one passage.
        ranker: Scores the passages.
        entailment: Checks the five likeliest answers.
        weights: How the stages are weighed.
    """

    def __init__(
        self,
        reader: Model,
        ranker: Model | None = None,
        entailment: Entailment | None = None,
        weights: Weights | None = None,
    ) -> None:
        if isinstance(reader, Pipeline) or not (isinstance(reader.task, ExtractiveTask) and reader.task.open_ended):
            raise InputError("Several passages are read by a span reader, such as a run of model=dynamic_chunk.")
        if ranker is not None and not isinstance(ranker.task, RankingTask):
            raise InputError("The ranker must be a run of model=ap_cnn.")
        self.reader, self.ranker, self.entailment = reader, ranker, entailment
        self.weights, self.task = weights or _USUAL[bool(ranker)], reader.task
        self.fingerprints = reader.fingerprints | ranker.fingerprints if ranker else reader.fingerprints

    def run_stages(
        self, examples: Sequence[Example], scores: Sequence[Sequence[float]] | None = None
    ) -> list[StageOutputs]:
        """Run the reader and the ranker. Without external `scores`, BM25 among an example's passages stands in."""
        apart = [replace(e, passages=(passage,), answers=()) for e in examples for passage in e.passages]
        readings = self.reader.predict(apart, prepared=True)
        cosines = [ranked.relevance for ranked in self.ranker.predict(examples, prepared=True)] if self.ranker else None
        return [
            StageOutputs(
                example,
                list(islice(readings, len(example.passages))),
                cosines[row] if cosines else None,
                np.array(scores[row], float)
                if scores
                else BM25([p.text for p in example.passages]).scores(example.question),
            )
            for row, example in enumerate(examples)
        ]

    def check_entailment(self, outputs: Sequence[StageOutputs]) -> None:
        """Ask the classifier about the answers that are likeliest without it."""
        if self.entailment is None:
            return
        asked = []
        for output in outputs:
            found = output.combine(self.weights._replace(entailment=0))
            if found.span:  # Nothing entails "yes", "no" or no answer.
                asked += [(output, a, found.places[a]) for a in islice(found.ranking, _CHECKED) if a in found.places]
        pairs = [
            (premise(output.example, span), hypothesis(output.example.question, answer))
            for output, answer, span in asked
        ]
        for (output, answer, _), value in zip(asked, self.entailment.log_probabilities(pairs), strict=True):
            output.entailed[answer] = max(value, log(1e-9))

    def decide(self, examples: Sequence[Example], scores: Sequence[Sequence[float]] | None = None) -> list[Prediction]:
        """Answer some examples."""
        outputs = self.run_stages(examples, scores)
        if self.weights.entailment:
            self.check_entailment(outputs)
        return [output.combine(self.weights) for output in outputs]

    def answer_with_scores(self, *, passage: Sequence[str], question: str, scores: Sequence[float]) -> Prediction:
        """Answer one question, given a score of your own, 0 or more, for each passage."""
        example = self.task.prepare_example(example_of("1", passage, question))
        if len(scores) != len(example.passages) or not all(0 <= score < inf for score in scores):
            raise InputError(f"Give one score, 0 or more, for each of the {len(example.passages)} passages.")
        return self.decide([example], [scores])[0]

    def read(self, tabulate: Tabulate) -> list[Answered]:
        table = tabulate(self.task)
        examples = list(map(table.example, range(len(table))))
        return list(map(Answered, range(len(table)), self.decide(examples), examples))

    def evidence(self, examples: Sequence[Example]) -> list[list[Evidence]]:
        shown = []
        for example, found in zip(examples, self.decide(examples), strict=True):
            passages = sorted(
                zip((p.text for p in example.passages), found.relevance or (), strict=True), key=lambda p: -p[1]
            )
            shown.append([*ranked_answers(example, found), Ranking("Ranked passages", passages)])
        return shown
