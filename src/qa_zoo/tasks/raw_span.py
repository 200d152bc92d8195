"""Cut an answer out with a model that has a tokeniser of its own, and so reads the text as it is."""

from collections.abc import Iterable
from itertools import chain
from typing import NamedTuple

from jaxtyping import Int
from torch import Tensor

from qa_zoo.data.batches import Rows
from qa_zoo.data.evidence import Evidence
from qa_zoo.data.example import Example, Prediction
from qa_zoo.data.marking import Marked
from qa_zoo.data.table import Features
from qa_zoo.layers.chunks import Chunks
from qa_zoo.tasks.span import ExtractiveTask, ranked_answers, within_words


class RawQuestion(NamedTuple):
    """A question, its passages end to end, their starts, and the characters of its answer and candidates."""

    question: str
    context: str
    passage_starts: list[int]
    answer: tuple[int, int] | None
    mentions: list[tuple[int, int]] | None = None


class Pieces(NamedTuple):
    """The likeliest chunks, counted in the reader's pieces, and each piece's characters."""

    chunks: Chunks
    offsets: Int[Tensor, "B pieces 2"]


class RawSpanTask(ExtractiveTask[list[RawQuestion]]):
    """The span task for pretrained encoders. `max_length` counts their pieces."""

    def featurize(self, example: Example) -> Features:
        answer = _characters(example)
        trainable = bool(answer) or (self.abstains and not example.answers)
        return Features({"passage": example.context.split()}, {"answer": answer or [0, 0]}, trainable)

    def collate(self, rows: Rows) -> list[RawQuestion]:
        answers = ((start, end) if end else None for start, end, *_ in rows.array("answer").tolist())
        return [
            RawQuestion(
                e.question.strip(),
                e.context,
                e.passage_starts,
                answer,
                _mentions(e, e.candidates) if e.candidates else None,
            )
            for e, answer in zip(rows.examples, answers, strict=True)
        ]

    def decode(self, outputs: Pieces, rows: Rows) -> list[Prediction]:
        return [
            self.prediction(e, outputs.offsets[row].numpy(), outputs.chunks, row) for row, e in enumerate(rows.examples)
        ]

    def show(self, explained: Pieces, rows: Rows) -> list[list[Evidence]]:
        return list(map(ranked_answers, rows.examples, self.decode(explained, rows)))


def _mentions(example: Example, texts: Iterable[str]) -> list[tuple[int, int]]:
    marked = Marked(example)
    places = (place for text in texts for place in marked.occurrences(text))
    return [(int(marked.offsets[first, 0]), int(marked.offsets[last, 1])) for first, last in places]


def _characters(example: Example) -> list[int]:
    """Place the first answer that can be placed in `Example.context`."""
    spans = [answer.span for answer in example.answers if answer.span]
    if not spans and (mentions := _mentions(example, (answer.text for answer in example.answers))):
        return list(mentions[0])
    span = next(chain(spans, within_words(example)), None)
    return [example.passage_starts[span.passage] + offset for offset in span[1:]] if span else []
