"""What a Neural Turing Machine is given a step at a time: bit vectors, or else words or characters to classify."""

from itertools import chain
from typing import Any, Literal, NamedTuple

import torch
from jaxtyping import Bool, Float, Int
from torch import Tensor

from qa_zoo.data.batches import Rows
from qa_zoo.data.cache.table import Features
from qa_zoo.data.evidence import Evidence, Grid
from qa_zoo.data.example import Example, Prediction
from qa_zoo.data.sources.base import Source
from qa_zoo.data.text.bits import ITEM, MOST_BITS, QUERY, Width
from qa_zoo.errors import InputError
from qa_zoo.tasks.memory.label import LabelBatch, LabelTask

ANSWER = "_"  # A blank step, at which the reader gives a vector.
_BIT_FORMS = ("copy", "recall")
_CODES = {QUERY: 1, ITEM: 2, ANSWER: 1 << 30}  # A vector lies above the delimiters' channels. A blank sets no channel.


class BitBatch(NamedTuple):
    """Bit vectors in, and bit vectors out.

    Attributes:
        steps: The vector's bits, and then the item and the query delimiter's.
        lengths: The number of real steps.
        answering: True at the blank steps.
        targets: What to give at those.
    """

    steps: Float[Tensor, "B T bits+2"]
    lengths: Int[Tensor, " B"]
    answering: Bool[Tensor, "B T"]
    targets: Float[Tensor, "B T bits"]


SequenceBatch = BitBatch | LabelBatch


class SequenceTask(LabelTask):
    """Adds two forms, in which the answer is given a vector at a time, at blank steps.

    `copy` shows `011 101` as `011 101 ? _ _`. `recall` shows the items `011 | 101` and the query `011` as
    `| 011 | 101 ? 011 ? _`. The query is the question, or follows a `?` in the passage.

    Attributes:
        bits: In each vector. Training fills this in too.
    """

    other_protocols = ("bits",)

    def __init__(
        self,
        form: Literal["words", "characters", "copy", "recall"] | None = None,
        labels: list[str] | None = None,
        bits: Width | None = None,
    ) -> None:
        super().__init__(labels=labels)
        self.form, self.bits = form, bits

    @property
    def reads_bits(self) -> bool:
        """Whether its batches are `BitBatch`es."""
        return self.form in _BIT_FORMS

    @property
    def outputs(self) -> int:
        return self.bits or 1 if self.reads_bits else super().outputs

    def unsuited(self, source: Source) -> str | None:
        if self.form and source.protocols and self.reads_bits != ("bits" in source.protocols):
            return f"reads {'bit vectors' if self.reads_bits else self.form}, which {source.title} does not hold"
        return super().unsuited(source)

    def form_of(self, example: Example) -> str:
        return (self.form is None and _bit_form(example)) or super().form_of(example)

    def _sizes(self, form: str, examples: list[Example]) -> dict[str, Any]:
        return {"bits": len(_parse(examples[0])[0][0][0])} if form in _BIT_FORMS else super()._sizes(form, examples)

    def prepare_example(self, example: Example) -> Example:
        if self.reads_bits and example.candidates:
            raise InputError(f"Question {example.id}: this model writes bit vectors, and takes no candidates.")
        return super().prepare_example(example)

    def steps(self, example: Example) -> list[str]:
        if (form := self.form_of(example)) not in _BIT_FORMS:
            return super().steps(example)
        items, query = _parse(example)
        if not items:
            raise InputError(f"Question {example.id}: the passage has no bit vectors.")
        self._check(list(chain(*items, query)), example)
        if form == "copy":
            if query or len(items) > 1:
                raise InputError(f"Question {example.id}: this model copies vectors, and takes no question or items.")
            return [*items[0], QUERY, *[ANSWER] * len(items[0])]
        if not query:
            raise InputError(f"Question {example.id}: give one of the items as the question, or after a {QUERY}.")
        return [*(step for item in items for step in (ITEM, *item)), QUERY, *query, QUERY, *[ANSWER] * len(query)]

    def _check(self, vectors: list[str], example: Example) -> None:
        bits = self.bits or min(len(vectors[0]), MOST_BITS)
        if wrong := next((vector for vector in vectors if len(vector) != bits or vector.strip("01")), None):
            raise InputError(
                f"Question {example.id}: '{wrong[:80]}' is not a vector of {bits} bits, each 0 or 1. "
                "Put spaces between vectors."
            )

    def featurize(self, example: Example) -> Features:
        if self.form_of(example) not in _BIT_FORMS:
            features = super().featurize(example)
            return features._replace(arrays=features.arrays | {"codes": []})
        steps, answer = self.steps(example), example.answers[0].text.split() if example.answers else []
        trainable = len(answer) == steps.count(ANSWER)
        if trainable:
            self._check(answer, example)
        codes = [_CODES.get(step) or int(step, 2) << 2 for step in steps]
        target = [int(vector, 2) for vector in answer] if trainable else []
        return Features(
            {"steps": steps}, {"codes": codes, "target": [0] * (len(steps) - len(target)) + target}, trainable
        )

    def collate(self, rows: Rows) -> SequenceBatch:
        if not self.reads_bits:
            return super().collate(rows)
        codes, lengths = rows.array("codes"), torch.from_numpy(rows.dataset.table.lengths[rows.indices])
        answering = codes == _CODES[ANSWER]
        return BitBatch(
            _unpack(codes, self.outputs + 2), lengths, answering, _unpack(rows.array("target"), self.outputs)
        )

    def decode(self, outputs: Any, rows: Rows) -> list[Prediction]:
        if not self.reads_bits:
            return super().decode(outputs, rows)
        answering, predictions = rows.array("codes") == _CODES[ANSWER], []
        certainty = (torch.nn.functional.logsigmoid(outputs.abs()).sum(2) * answering).sum(1).exp().tolist()
        digits = (outputs > 0).numpy() + ord("0")
        for example, row, steps, probability in zip(rows.examples, digits, answering.numpy(), certainty, strict=True):
            answer = b" ".join(map(bytes, row[steps].astype("u1"))).decode()
            predictions.append(Prediction.likeliest(example.id, [answer], [probability]))
        return predictions

    def _drawn(self, title: str, weights: Float[Tensor, "T N"], example: Example) -> Evidence:
        steps = self.steps(example)
        return Grid(title, weights[: len(steps)].T.tolist(), "slot", "step", column_labels=steps)


def _parse(example: Example) -> tuple[list[list[str]], list[str]]:
    """Give each item's vectors, and the query's."""
    passage, _, query = f"{example.context} {QUERY} {example.question}".partition(QUERY)
    return list(filter(None, map(str.split, passage.split(ITEM)))), query.replace(QUERY, " ").split()


def _bit_form(example: Example) -> str | None:
    """Name the form of an example that is nothing but bit vectors of one size."""
    if example.context.strip(f"01{ITEM}{QUERY} \t\n"):
        return None
    items, query = _parse(example)
    vectors = list(chain(*items, query, *(answer.text.split() for answer in example.answers)))
    if not items or "".join(vectors).strip("01") or len(set(map(len, vectors))) > 1 or len(vectors[0]) > MOST_BITS:
        return None
    return "recall" if query else "copy" if len(items) == 1 else None


def _unpack(numbers: Int[Tensor, "B T"], bits: int) -> Float[Tensor, "B T bits"]:
    return (numbers[..., None] >> torch.arange(bits - 1, -1, -1) & 1).float()
