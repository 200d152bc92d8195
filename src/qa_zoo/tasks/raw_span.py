"""Cut an answer out with a model that has a tokeniser of its own, and so reads the text as it is."""

from typing import NamedTuple

from jaxtyping import Int
from torch import Tensor

from qa_zoo.data.batches import Rows
from qa_zoo.data.evidence import Evidence
from qa_zoo.data.example import Example, Prediction
from qa_zoo.data.marking import Marked
from qa_zoo.data.table import Features
from qa_zoo.layers.chunks import Chunks
from qa_zoo.tasks.span import ExtractiveTask, ranked_answers


class RawQuestion(NamedTuple):
    """A question, its passages end to end, where each of them starts, and the answer's characters if it has one."""

    question: str
    context: str
    passage_starts: list[int]
    answer: tuple[int, int] | None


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
        return [
            RawQuestion(
                example.question.strip(), example.context, example.passage_starts, (start, end) if end else None
            )
            for example, (start, end, *_) in zip(rows.examples, rows.array("answer").tolist(), strict=True)
        ]

    def decode(self, outputs: Pieces, rows: Rows) -> list[Prediction]:
        return [
            self.prediction(e, outputs.offsets[row].numpy(), outputs.chunks, row) for row, e in enumerate(rows.examples)
        ]

    def show(self, explained: Pieces, rows: Rows) -> list[list[Evidence]]:
        return list(map(ranked_answers, rows.examples, self.decode(explained, rows)))


def _characters(example: Example) -> list[int]:
    """Place the first answer that can be placed in `Example.context`."""
    for answer in example.answers:
        if answer.span:
            return [example.passage_starts[answer.span.passage] + offset for offset in answer.span[1:]]
        marked = Marked(example)
        for first, last in marked.occurrences(answer.text):
            return [int(marked.offsets[first, 0]), int(marked.offsets[last, 1])]
    return []
