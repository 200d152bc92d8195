"""A pretrained encoder with a start and an end head (Devlin et al. 2019), as the modern baseline.

Long passages are read in overlapping windows. W counts windows, and P the pieces in one.
"""

from functools import partial
from typing import Any, NamedTuple

import numpy as np
import torch
from jaxtyping import Bool, Float, Int
from pydantic import PositiveInt
from torch import Tensor
from torch.nn.functional import cross_entropy, pad
from torch.nn.utils.rnn import pad_sequence
from torch.utils.checkpoint import checkpoint

from qa_zoo.errors import InputError
from qa_zoo.layers.attention import masked
from qa_zoo.layers.chunks import Chunks, at_span_ends, span_logits, within_passages
from qa_zoo.layers.pretrained import Pretrained, encodable
from qa_zoo.readers.trainable import TrainableReader
from qa_zoo.tasks.span.subwords import Pieces, RawQuestion, RawSpanTask

_PIECES_AT_ONCE = 4096
_MAX_PIECES_KEPT = 8192  # Beyond this, activations are recomputed in the backward pass.


class _Windows(NamedTuple):
    """Each window's example, each piece's characters and passage (0 outside any), and the two heads' scores."""

    owners: Int[Tensor, " W"]
    offsets: Int[Tensor, "W P 2"]
    passages: Int[Tensor, "W P"]
    start: Float[Tensor, "W P"]
    end: Float[Tensor, "W P"]


class TransformerSpanReader(TrainableReader[list[RawQuestion]]):
    """A window's first piece stands for "the answer is not here".

    Args:
        pretrained: An id on the hub, or a folder. Heads that it lacks start at random.
        window: The most pieces to read at once, the question's included.
        overlap: The pieces that neighbouring windows share.
    """

    task_type = RawSpanTask
    task: RawSpanTask
    embeds = False

    def __init__(self, pretrained: str, window: PositiveInt, overlap: PositiveInt) -> None:
        super().__init__(None)
        self.pretrained = Pretrained(pretrained, "AutoModelForQuestionAnswering", frozen=False)
        self.window, self.overlap = min(window, self.pretrained.limit), overlap
        if 2 * overlap > self.window:
            raise InputError(f"model.overlap={overlap} is more than half of a window of {self.window} pieces.")

    def _shortened(self, question: str) -> str:
        """Leave the passage at least three quarters of a window."""
        pieces = self.pretrained.tokenizer(question, add_special_tokens=False, return_offsets_mapping=True)
        if len(offsets := pieces["offset_mapping"]) <= self.window // 4:
            return question
        self.tally["questions were longer than a quarter of a window, and were cut short"] += 1
        return question[: offsets[self.window // 4 - 1][1]]

    def _read(self, batch: list[RawQuestion]) -> _Windows:
        tokenizer = self.pretrained.tokenizer
        encoded: Any = tokenizer(
            [self._shortened(encodable(asked.question)) for asked in batch],
            [encodable(asked.context) for asked in batch],
            max_length=self.window,
            stride=self.overlap,
            truncation="only_second",
            padding=True,
            padding_side="right",
            return_overflowing_tokens=True,
            return_offsets_mapping=True,
            return_tensors="np",
        )
        owners, offsets = encoded["overflow_to_sample_mapping"], encoded["offset_mapping"]
        is_passage = np.equal([encoded.sequence_ids(window) for window in range(len(owners))], 1)
        passages = [
            np.searchsorted(batch[e].passage_starts, at[:, 0], "right") for e, at in zip(owners, offsets, strict=True)
        ]

        start, end = self._logits({name: torch.from_numpy(encoded[name]) for name in tokenizer.model_input_names})
        placed = (torch.from_numpy(array).to(self.device) for array in (owners, offsets, passages * is_passage))
        return _Windows(*placed, start, end)  # type: ignore[call-arg]

    def _logits(self, inputs: dict[str, Tensor]) -> Float[Tensor, "2 W P"]:
        """Run the encoder on a few windows of like length at a time, so that little of its work goes on padding."""
        lengths, width = inputs["attention_mask"].sum(1), inputs["attention_mask"].shape[1]
        order, parts, encoder = lengths.argsort(), [], self.pretrained.model
        if torch.is_grad_enabled() and lengths.sum() > _MAX_PIECES_KEPT:
            encoder = partial(checkpoint, encoder, use_reentrant=False)
        for some in order.split(max(1, _PIECES_AT_ONCE // width)):
            longest = int(lengths[some].max())
            output = encoder(**{name: own[some, :longest].to(self.device) for name, own in inputs.items()})
            parts.append(pad(torch.stack([output["start_logits"], output["end_logits"]]).float(), (0, width - longest)))
        return torch.cat(parts, 1)[:, order.argsort()]

    def loss(self, batch: list[RawQuestion]) -> Float[Tensor, ""]:
        windows = self._read(batch)
        answers = torch.tensor([asked.answer or (-1, -1) for asked in batch], device=self.device)[windows.owners]
        starts, ends, real = *windows.offsets.unbind(2), windows.passages > 0
        touched = real & (ends > answers[:, :1]) & (starts < answers[:, 1:])
        is_whole = (real & (starts <= answers[:, :1])).any(1) & (real & (ends >= answers[:, 1:])).any(1)
        first = touched.int().argmax(1) * is_whole
        last = (first + touched.sum(1) - 1).clamp(min=0) * is_whole
        real[:, 0] = True
        losses = (
            cross_entropy(masked(s, real), gold, reduction="sum")
            for s, gold in ((windows.start, first), (windows.end, last))
        )
        return sum(losses, torch.zeros(())) / (2 * len(batch))

    def infer(self, batch: list[RawQuestion]) -> Pieces:
        """One softmax spans all of an example's windows. "No answer" scores as in the window that believes it least."""
        windows, longest = self._read(batch), self.task.max_length
        allowed = within_passages(windows.passages, longest)
        for window, owner in enumerate(windows.owners.tolist()):
            if (mentions := batch[owner].mentions) is not None:
                allowed[window] &= _covering(windows.offsets[window], mentions, longest)
        scores = masked(span_logits(windows.start, windows.end, longest), allowed)
        none = windows.start[:, 0] + windows.end[:, 0]
        counts = windows.owners.bincount(minlength=len(batch)).tolist()

        def joined(values: Tensor, fill: float) -> Tensor:
            return pad_sequence([own.flatten(0, 1) for own in values.split(counts)], True, fill)

        scores, none = joined(scores, -torch.inf), torch.stack([own.min() for own in none.split(counts)])
        outcomes = torch.cat([none[:, None] - (0 if self.task.abstains else 1e30), scores.flatten(1)], 1).softmax(1)
        outcomes[:, 1:] *= scores.flatten(1) > -1e30
        return Pieces(Chunks.best(outcomes[:, 1:].view_as(scores), outcomes[:, :1]), joined(windows.offsets, 0))

    def explain(self, batch: list[RawQuestion]) -> Pieces:
        return self.infer(batch)


def _covering(offsets: Int[Tensor, "P 2"], mentions: list[tuple[int, int]], longest: int) -> Bool[Tensor, "P L"]:
    """Mark the chunks whose first piece holds a mention's first character, and whose last piece holds its last."""
    (starts, ends), (first, last) = offsets.T[:, None], offsets.new_tensor(mentions).view(-1, 2).T[..., None]
    opens, closes = (starts <= first) & (first < ends), (starts < last) & (last <= ends)
    return (opens[..., None] & at_span_ends(closes, longest)).any(0)
