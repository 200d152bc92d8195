"""The speed baseline: the word-level readers as a competent user writes them in stock PyTorch.

`packed` is what users and the papers' PyTorch ports run. `unmasked` is the bound: wrong on padded batches, since
the backward direction reads the padding, but no stock code is faster.
"""

from collections.abc import Callable
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pack_padded_sequence, pad_packed_sequence

from qa_zoo.tasks.cloze.pointer import ClozeBatch

Encode = Callable[[nn.GRU, Tensor, Tensor], Tensor]


class PlainBatch(NamedTuple):
    """Word ids, 0 padding."""

    passage: Tensor
    passage_lengths: Tensor
    question: Tensor
    question_lengths: Tensor
    is_answer: Tensor

    @classmethod
    def of(cls, batch: ClozeBatch, *, trim: bool) -> "PlainBatch":
        """Take one of our batches; `trim` removes the padding that we add to keep shapes few."""
        passage, question = batch.passage, batch.question
        steps, asked = (int(text.lengths.max()) if trim else None for text in (passage, question))
        is_answer = (batch.mentions == batch.answer[:, None])[:, :steps]
        return cls(passage.words[:, :steps], passage.lengths, question.words[:, :asked], question.lengths, is_answer)


def packed(gru: nn.GRU, inputs: Tensor, lengths: Tensor) -> Tensor:
    """Skip the padding."""
    states, _ = gru(pack_padded_sequence(inputs, lengths, batch_first=True, enforce_sorted=False))
    return pad_packed_sequence(states, batch_first=True, total_length=inputs.shape[1])[0]


def unmasked(gru: nn.GRU, inputs: Tensor, lengths: Tensor) -> Tensor:
    """Read the padding too."""
    return gru(inputs)[0]


class PlainReader(nn.Module):
    """The Gated Attention Reader. With one hop it costs what the Attention Sum Reader costs."""

    def __init__(self, words: int, width: int, hidden: int, hops: int, encode: Encode) -> None:
        super().__init__()
        self.encode, self.embed, self.drop = encode, nn.Embedding(words, width), nn.Dropout(0.2)
        widths = [width] + [2 * hidden] * (hops - 1)
        self.passages = nn.ModuleList(nn.GRU(w, hidden, batch_first=True, bidirectional=True) for w in widths)
        self.questions = nn.ModuleList(nn.GRU(width, hidden, batch_first=True, bidirectional=True) for _ in widths)

    def forward(self, batch: PlainBatch) -> Tensor:
        """Score each passage position."""
        tokens, asked = self.embed(batch.passage), self.embed(batch.question)
        for passage_gru, question_gru in zip(self.passages, self.questions, strict=True):
            passage = self.encode(passage_gru, tokens, batch.passage_lengths)
            question = self.encode(question_gru, asked, batch.question_lengths)
            if passage_gru is not self.passages[-1]:
                scores = (passage @ question.mT).masked_fill(batch.question[:, None] == 0, -torch.inf)
                tokens = self.drop(passage * (scores.softmax(-1).to(question.dtype) @ question))
        return (passage @ question[:, 0, :, None]).squeeze(-1).float().masked_fill(batch.passage == 0, -torch.inf)

    def loss(self, batch: PlainBatch) -> Tensor:
        """Take the attention-sum loss."""
        scores = self(batch)
        return (scores.logsumexp(-1) - scores.masked_fill(~batch.is_answer, -torch.inf).logsumexp(-1)).mean()
