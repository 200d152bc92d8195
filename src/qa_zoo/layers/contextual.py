"""Word vectors in context, from a frozen transformer encoder."""

from collections.abc import Callable, Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np
import torch
from jaxtyping import Bool, Float, Int
from torch import Tensor, nn

from qa_zoo.data.indexing import Ids
from qa_zoo.data.table import Column
from qa_zoo.data.tokens import BLANK, plain
from qa_zoo.data.vocabulary import BEGIN, END, PADDING
from qa_zoo.layers.pretrained import Pretrained, encodable

_PIECES_AT_ONCE = 8192


class Windows(NamedTuple):
    """A batch of texts as overlapping windows of the encoder's pieces.

    Attributes:
        pieces: With the encoder's own first and last marks.
        mask: True where there is a piece.
        tokens: The token, numbered through the whole batch, that each piece gives its vector to; -1 for none.
        counts: The number of pieces of each token.
    """

    pieces: Int[Tensor, "windows pieces"]
    mask: Bool[Tensor, "windows pieces"]
    tokens: Int[Tensor, "windows pieces"]
    counts: Int[Tensor, "B T"]


class ContextualVectors(nn.Module):
    """Gives each token the mean of its pieces' top-layer states.

    The encoder reads our lower-case words, with its mask token for the blank. A text that is too long for it is read
    in overlapping windows, and each piece takes its vector from one in which it has context on both sides.
    """

    def __init__(self, name: str) -> None:
        super().__init__()
        self.pretrained = Pretrained(name, "AutoModel")
        self.width: int = self.pretrained.model.config.hidden_size
        marked = self.pretrained.tokenizer("a", return_special_tokens_mask=True)
        inner = np.flatnonzero(np.equal(marked["special_tokens_mask"], 0))
        self._before, self._after = marked["input_ids"][: inner[0]], marked["input_ids"][inner[-1] + 1 :]
        self._window = self.pretrained.limit - len(self._before) - len(self._after)

    def view(self, lexicon: Sequence[str]) -> Callable[[Ids], Windows]:
        """Split each word of a lexicon into pieces, once."""
        tokenizer = self.pretrained.tokenizer
        split = tokenizer([f" {encodable(plain(word))}" for word in lexicon], add_special_tokens=False)["input_ids"]
        special: dict[str, list[int]] = {PADDING: [], BEGIN: [], END: []}
        special |= {} if tokenizer.mask_token_id is None else {BLANK: [tokenizer.mask_token_id]}
        split = [special.get(word, pieces) for word, pieces in zip(lexicon, split, strict=True)]
        column = Column(np.fromiter(chain(*split), np.int64), np.array(list(map(len, split)), np.int32))
        return lambda ids: self._windows(column, ids)

    def _windows(self, split: Column, ids: Ids) -> Windows:
        margin = self._window // 8
        rows = []
        for example, words in enumerate(ids):
            counts = split.sizes[words]
            tokens = np.repeat(np.arange(len(words)), counts)
            pieces = split.values[np.arange(len(tokens)) + (split.starts[words] - counts.cumsum() + counts)[tokens]]
            for start in range(0, max(1, len(pieces) - 2 * margin), self._window - 2 * margin):
                end = start + self._window
                owners = tokens[start:end] + example * len(words)
                owners[: margin if start else 0] = -1
                owners[len(owners) - (margin if end < len(pieces) else 0) :] = -1
                rows.append((np.r_[self._before, pieces[start:end], self._after], owners))

        block = np.zeros((3, len(rows), max(1, *(len(pieces) for pieces, _ in rows))), np.int64)
        block[2] = -1
        for row, (pieces, owners) in enumerate(rows):
            block[0, row, : len(pieces)], block[1, row, : len(pieces)] = pieces, 1
            block[2, row, len(self._before) : len(self._before) + len(owners)] = owners
        stacked = torch.from_numpy(block)
        return Windows(stacked[0], stacked[1].bool(), stacked[2], torch.from_numpy(split.sizes[ids]))

    @torch.no_grad()
    def forward(self, windows: Windows) -> Float[Tensor, "B T D"]:
        model = self.pretrained.model
        encoder = model.get_encoder() if model.config.is_encoder_decoder else model
        sums = torch.zeros(windows.counts.numel() + 1, self.width, device=windows.pieces.device)  # The last is for -1.
        size = max(1, _PIECES_AT_ONCE // windows.pieces.shape[1])
        for pieces, mask, tokens in zip(*(part.split(size) for part in windows[:3]), strict=True):
            states = encoder(input_ids=pieces, attention_mask=mask.long()).last_hidden_state
            sums.index_add_(0, tokens.flatten() % len(sums), states.flatten(0, 1).float())
        return sums[:-1].unflatten(0, windows.counts.shape) / windows.counts.clamp(min=1)[..., None]
