"""Cut an answer out with a model that has a tokeniser of its own, and so reads the text as it is."""

from collections.abc import Iterable
from typing import NamedTuple

from jaxtyping import Int
from torch import Tensor

from qa_zoo.data.batches import Rows
from qa_zoo.data.cache.table import Features
from qa_zoo.data.evidence import Evidence
from qa_zoo.data.example import Example, Prediction, Span
from qa_zoo.data.text.affixes import substring_spans
from qa_zoo.data.text.token_features import Marked, split_words
from qa_zoo.layers.chunks import Chunks
from qa_zoo.tasks.base import REACHABLE, is_right
from qa_zoo.tasks.span.chunks import ExtractiveTask, ranked_answers, whole_characters
from qa_zoo.tasks.span.nearest import nearest_spans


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
        answer = self._answer_characters(example)
        abstains = self.abstains and not example.answers
        reachable = abstains or (answer is not None and self._can_give(answer, example))
        arrays = {"answer": list(answer or (0, 0)), REACHABLE: [int(reachable)]}
        return Features({"passage": example.context.split()}, arrays, trainable=abstains or answer is not None)

    def _answer_characters(self, example: Example) -> tuple[int, int] | None:
        """Place the first answer that can be placed."""
        if given := [_in_context(answer.span, example) for answer in example.answers if answer.span]:
            return given[0]
        if self.free_form:
            marked = Marked(example)
            return next((_characters(marked, *span) for span in nearest_spans(marked, self.max_length)), None)
        return next(iter(_mentions(example, (answer.text for answer in example.answers))), None)

    def _can_give(self, characters: tuple[int, int], example: Example) -> bool:
        """The reader's pieces are not known here, so each word counts as one."""
        text = example.context[slice(*whole_characters(example.context, *characters))]
        is_allowed = not example.candidates or characters in _mentions(example, example.candidates)
        return is_allowed and len(split_words(text)) <= self.max_length and is_right(text, example)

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


def _in_context(span: Span, example: Example) -> tuple[int, int]:
    start = example.passage_starts[span.passage]
    return start + span.start, start + span.end


def _characters(marked: Marked, first: int, last: int) -> tuple[int, int]:
    return int(marked.offsets[first, 0]), int(marked.offsets[last, 1])


def _mentions(example: Example, texts: Iterable[str]) -> list[tuple[int, int]]:
    """Find some texts' characters in `Example.context`: as whole words or, failing that, inside longer ones."""
    marked, found = Marked(example), []
    for text in texts:
        whole = [_characters(marked, *span) for span in marked.occurrences(text)]
        found += whole or [_in_context(span, example) for span in substring_spans(example, [text])]
    return found
