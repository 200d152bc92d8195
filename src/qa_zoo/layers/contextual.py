"""Contextual word embeddings from a frozen transformer encoder."""

from collections.abc import Callable, Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np
import torch
from jaxtyping import Bool, Float, Int
from torch import Tensor, nn

from qa_zoo.data.cache.table import Column
from qa_zoo.data.text.indexing import Ids
from qa_zoo.data.text.tokenizer import BLANK, plain
from qa_zoo.data.text.vocabulary import BEGIN, END, PADDING
from qa_zoo.layers.pretrained import Pretrained, encodable

_SUBWORDS_PER_PASS = 8192


class Windows(NamedTuple):
    """A batch of texts as overlapping windows of the encoder's subwords.

    Attributes:
        subwords: With the encoder's special tokens at both ends.
        mask: False at padding.
        tokens: The token, numbered through the whole batch, that each subword belongs to; -1 for none.
        counts: The number of subwords of each token.
    """

    subwords: Int[Tensor, "windows subwords"]
    mask: Bool[Tensor, "windows subwords"]
    tokens: Int[Tensor, "windows subwords"]
    counts: Int[Tensor, "B T"]


class ContextualVectors(nn.Module):
    """Gives each token the mean of its subwords' last-layer states.

    The encoder reads our lower-case words, with its mask token for the blank. A text that is too long for it is read
    in overlapping windows, and each subword takes its vector from one in which it has context on both sides.
    """

    def __init__(self, name: str) -> None:
        super().__init__()
        self.pretrained = Pretrained(name, "AutoModel")
        self.width: int = self.pretrained.model.config.hidden_size
        encoding = self.pretrained.tokenizer("a", return_special_tokens_mask=True)
        inner = np.flatnonzero(np.equal(encoding["special_tokens_mask"], 0))
        self._prefix, self._suffix = encoding["input_ids"][: inner[0]], encoding["input_ids"][inner[-1] + 1 :]
        self._window = self.pretrained.limit - len(self._prefix) - len(self._suffix)

    def view(self, lexicon: Sequence[str]) -> Callable[[Ids], Windows]:
        """Split each word of a lexicon into subwords, once."""
        tokenizer = self.pretrained.tokenizer
        split = tokenizer([f" {encodable(plain(word))}" for word in lexicon], add_special_tokens=False)["input_ids"]
        special: dict[str, list[int]] = {PADDING: [], BEGIN: [], END: []}
        special |= {} if tokenizer.mask_token_id is None else {BLANK: [tokenizer.mask_token_id]}
        split = [special.get(word, subwords) for word, subwords in zip(lexicon, split, strict=True)]
        column = Column(np.fromiter(chain(*split), np.int64), np.array(list(map(len, split)), np.int32))
        return lambda ids: self._windows(column, ids)

    def _windows(self, split: Column, ids: Ids) -> Windows:
        margin = self._window // 8
        rows = []
        for example, words in enumerate(ids):
            counts = split.sizes[words]
            tokens = np.repeat(np.arange(len(words)), counts)
            subwords = split.values[np.arange(len(tokens)) + (split.starts[words] - counts.cumsum() + counts)[tokens]]
            for start in range(0, max(1, len(subwords) - 2 * margin), self._window - 2 * margin):
                end = start + self._window
                token_indices = tokens[start:end] + example * len(words)
                token_indices[: margin if start else 0] = -1
                token_indices[len(token_indices) - (margin if end < len(subwords) else 0) :] = -1
                rows.append((np.r_[self._prefix, subwords[start:end], self._suffix], token_indices))

        block = np.zeros((3, len(rows), max(1, *(len(subwords) for subwords, _ in rows))), np.int64)
        block[2] = -1
        for row, (subwords, token_indices) in enumerate(rows):
            block[0, row, : len(subwords)], block[1, row, : len(subwords)] = subwords, 1
            block[2, row, len(self._prefix) : len(self._prefix) + len(token_indices)] = token_indices
        stacked = torch.from_numpy(block)
        return Windows(stacked[0], stacked[1].bool(), stacked[2], torch.from_numpy(split.sizes[ids]))

    @torch.no_grad()
    def forward(self, windows: Windows) -> Float[Tensor, "B T D"]:
        model = self.pretrained.model
        encoder = model.get_encoder() if model.config.is_encoder_decoder else model
        sums = torch.zeros(
            windows.counts.numel() + 1, self.width, device=windows.subwords.device
        )  # The last is for -1.
        size = max(1, _SUBWORDS_PER_PASS // windows.subwords.shape[1])
        for subwords, mask, tokens in zip(*(part.split(size) for part in windows[:3]), strict=True):
            states = encoder(input_ids=subwords, attention_mask=mask.long()).last_hidden_state
            sums.index_add_(0, tokens.flatten() % len(sums), states.flatten(0, 1).float())
        return sums[:-1].unflatten(0, windows.counts.shape) / windows.counts.clamp(min=1)[..., None]
