"""Ranking, as `trec_eval` scores it."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from math import inf, isnan
from urllib.parse import quote

from qa_zoo.data.example import Example, Prediction
from qa_zoo.data.io.archives import Member
from qa_zoo.data.text.token_features import relevant_passages
from qa_zoo.errors import InputError
from qa_zoo.metrics.base import MeanScorer, Verdict


class Trec(MeanScorer):
    """Mean average precision and mean reciprocal rank, over the questions that have a right passage."""

    protocol = "trec"
    names = ("map", "mrr")

    def is_counted(self, example: Example) -> bool:
        return bool(relevant_passages(example))

    def verdict(self, prediction: Prediction, example: Example, score: float) -> Verdict:
        """A ranking is wrong if its first passage is, however soon a right one follows."""
        if not self.is_counted(example):
            return "not scored"
        if self.judge(prediction, example)[1] < 1:
            return "wrong"
        return super().verdict(prediction, example, score)

    def score(self, predictions: Sequence[Prediction], examples: Sequence[Example]) -> dict[str, float]:
        if not any(map(relevant_passages, examples)):
            raise InputError("No question has a passage that holds its answer, so there is no ranking to score.")
        return super().score(predictions, examples)

    def tags(self, example: Example) -> dict[str, str]:
        return example.tags if relevant_passages(example) else {}

    def judge(self, prediction: Prediction, example: Example) -> tuple[float, float]:
        if len(relevance := prediction.relevance or ()) != len(example.passages):
            raise InputError(
                f"The prediction for {prediction.id} needs a relevance: a score for each of its "
                f"{len(example.passages)} passages. It has {len(relevance)}."
            )
        right = relevant_passages(example)
        scored = [(score, str(place)) for place, score in enumerate(relevance) if score > -inf]
        ranked = enumerate(sorted(scored, reverse=True), 1)  # Ties go by name, backwards, as `trec_eval` has them.
        ranks = [rank for rank, (_, place) in ranked if int(place) in right]
        if not ranks:
            return 0.0, 0.0
        return sum(found / rank for found, rank in enumerate(ranks, 1)) / len(right), 1 / ranks[0]

    def write_official(self, predictions: Sequence[Prediction], examples: Sequence[Example]) -> str:
        return "".join(
            f"{_without_spaces(prediction.id)} 0 {place} 0 {score!r} qa_zoo\n"
            for prediction in predictions
            for place, score in enumerate(prediction.relevance or ())
        )

    def read_official(self, member: Member, examples: Sequence[Example]) -> Iterable[Prediction]:
        sizes = {example.id: len(example.passages) for example in examples}
        ids = {_without_spaces(example.id): example.id for example in examples}
        scores: defaultdict[str, dict[int, float]] = defaultdict(dict)
        for number, line in member.lines():
            try:
                id, _, passage, _, score, _ = line.split()
                id, place, value = ids.get(id, id), int(passage), float(score)
                if isnan(value) or not 0 <= place < sizes.get(id, inf):
                    raise ValueError
            except ValueError as error:
                expected = "a question's id, 0, the number of one of its passages from 0, a rank, a score and a name"
                raise InputError(f"{member.label}, line {number}: expected {expected}.") from error
            if scores[id].setdefault(place, value) != value:
                raise InputError(f"{member.label}, line {number}: passage {place} of {id} has another score above.")
        for id, own in scores.items():
            yield Prediction(id, "", 1.0, relevance=tuple(own.get(place, -inf) for place in range(sizes.get(id, 0))))


def _without_spaces(id: str) -> str:
    """White space separates a run's fields, so in an id it is percent-encoded."""
    return re.sub(r"\s", lambda space: quote(space[0]), id)
