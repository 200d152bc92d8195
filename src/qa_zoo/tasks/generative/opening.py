"""Answer with the opening of the passage, up to the end of one of its sentences."""

from typing import NamedTuple

from jaxtyping import Int
from torch import Tensor

from qa_zoo.data.batches import Rows
from qa_zoo.data.cache.table import Features
from qa_zoo.data.example import Example, Prediction
from qa_zoo.data.text.tokenizer import offsets, sentence_starts, words
from qa_zoo.metrics.rouge import Rouge
from qa_zoo.tasks.base import REACHABLE, Task


class OpeningBatch(NamedTuple):
    """The character at which each of a passage's sentences ends, padded with zeros."""

    ends: Int[Tensor, "B sentences"]


class OpeningTask(Task[OpeningBatch]):
    """The reader gives the character at which the answer ends."""

    scorer = Rouge
    other_protocols = ("captions", "questions")
    open_ended = False

    def featurize(self, example: Example) -> Features:
        tokens, spans = words(example.context), offsets(example.context)
        ends = [int(spans[start - 1, 1]) for start in (*sentence_starts(tokens), len(tokens)) if start]
        return Features(
            {"passage": tokens}, {"ends": ends, REACHABLE: [_opens_with_answer(example, ends)]}, trainable=True
        )

    def collate(self, rows: Rows) -> OpeningBatch:
        return OpeningBatch(rows.array("ends"))

    def decode(self, outputs: Int[Tensor, " B"], rows: Rows) -> list[Prediction]:
        pairs = zip(rows.examples, outputs.tolist(), strict=True)
        return [Prediction.likeliest(example.id, [example.context[:end].strip()], [1.0]) for example, end in pairs]


def _opens_with_answer(example: Example, ends: list[int]) -> bool:
    context = example.context
    return any(context.startswith(answer.text) and len(answer.text) in ends for answer in example.answers)
