"""Score each of a question's passages by how likely it is to hold the answer."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from jaxtyping import Bool, Float, Int
from torch import Tensor

from qa_zoo.data.batches import Rows, Text
from qa_zoo.data.cache.table import Features
from qa_zoo.data.evidence import Evidence, Ranking, Shading
from qa_zoo.data.example import Example, Prediction, Span
from qa_zoo.data.text.token_features import Marked, relevant_passages
from qa_zoo.data.text.tokenizer import FullStops
from qa_zoo.metrics.trec import Trec
from qa_zoo.tasks.base import Task
from qa_zoo.tasks.span.chunks import require_question


class RankingBatch(NamedTuple):
    """A ranker's inputs. P counts passages.

    Attributes:
        passage: All of an example's passages, end to end.
        question: As it was asked.
        marks: What `token_features` knows of each passage token.
        question_marks: Likewise.
        sizes: The number of tokens in each passage; 0 for padding.
        relevant: Which passages hold the answer.
    """

    passage: Text
    question: Text
    marks: Int[Tensor, "B T"]
    question_marks: Int[Tensor, "B Q"]
    sizes: Int[Tensor, "B P"]
    relevant: Bool[Tensor, "B P"]


def passage_arrays(marked: Marked) -> dict[str, list[int]]:
    """Give a `RankingBatch`'s `sizes` and `relevant`."""
    right = relevant_passages(marked.example)
    return {"sizes": marked.sizes, "relevant": [place in right for place in range(len(marked.sizes))]}


def passage_probabilities(cosines: Sequence[float] | Tensor, gamma: float) -> Tensor:
    """Make a distribution of a ranker's scores: each, moved into [0, 1], to the power γ."""
    return (gamma * ((1 + torch.as_tensor(cosines, dtype=torch.float64)) / 2).clamp(min=1e-6).log()).softmax(0)


class RankingTask(Task[RankingBatch]):
    """The ranker gives a cosine for each passage. The answer is the best passage, whole.

    Attributes:
        full_stops: Which marks end a sentence: those of `all` scripts, or only `ascii` ones.
    """

    scorer = Trec
    open_ended = False
    holds_out = True
    reach = "It learns from questions with several passages, of which some hold the answer and some do not"

    _GAMMA = 8  # for the probability that goes with an answer

    def __init__(self, full_stops: FullStops = "all") -> None:
        self.full_stops = full_stops

    def prepare_example(self, example: Example) -> Example:
        return require_question(example)

    def featurize(self, example: Example) -> Features:
        marked = Marked(example, full_stops=self.full_stops)
        arrays = {"marks": marked.marks.tolist(), "question_marks": marked.question[1], **passage_arrays(marked)}
        counts = {"questions have only one passage to rank": int(len(example.passages) == 1)}
        kinds = {right for right, size in zip(arrays["relevant"], marked.sizes, strict=True) if size}
        return Features({"passage": marked.words, "question": marked.question[0]}, arrays, len(kinds) == 2, counts)

    def collate(self, rows: Rows) -> RankingBatch:
        marks, question_marks, sizes, relevant = map(rows.array, ("marks", "question_marks", "sizes", "relevant"))
        return RankingBatch(rows.text("passage"), rows.text("question"), marks, question_marks, sizes, relevant.bool())

    def decode(self, outputs: Float[Tensor, "B P"], rows: Rows) -> list[Prediction]:
        predictions = []
        for example, cosines in zip(rows.examples, outputs, strict=True):
            cosines = cosines[: len(example.passages)]
            totals: dict[str, float] = {}
            places: dict[str, Span] = {}
            shares = passage_probabilities(cosines, self._GAMMA).tolist()
            for place, (passage, share) in enumerate(zip(example.passages, shares, strict=True)):
                if share > totals.get(passage.text, -1.0):
                    totals[passage.text], places[passage.text] = share, Span(place, 0, len(passage.text))
            more = {"places": places, "relevance": tuple(cosines.tolist())}
            predictions.append(Prediction.likeliest(example.id, list(totals), list(totals.values()), **more))
        return predictions

    def show(self, explained: tuple[Float[Tensor, "B P"], Float[Tensor, "B T"]], rows: Rows) -> list[list[Evidence]]:
        cosines, attention = explained
        return [
            [
                Shading.of("Attentive pooling", Marked(example).offsets, weights.tolist()),
                Ranking("Ranked passages", list(prediction.ranking.items())[:5]),
            ]
            for example, prediction, weights in zip(rows.examples, self.decode(cosines, rows), attention, strict=True)
        ]
