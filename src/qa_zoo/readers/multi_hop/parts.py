"""The HotpotQA readers' building blocks. Variational dropout precedes each recurrent layer and attention."""

import torch
from jaxtyping import Bool, Float
from torch import Tensor, nn

from qa_zoo.data.batches import Text
from qa_zoo.layers.bi_attention import Similarity, bi_attend
from qa_zoo.layers.dropout import Dropout, SequenceDropout
from qa_zoo.layers.linear import Linear
from qa_zoo.layers.recurrence import BiGRU
from qa_zoo.layers.segments import Convolution, Segments

_WINDOWS, _FILTERS, _CHANNELS = (3, 4, 5), 100, 8


class Encoder(nn.Module):
    """A BiGRU over its concatenated inputs."""

    def __init__(self, width: int, hidden: int, dropout: float) -> None:
        super().__init__()
        self.dropout, self.recurrence = SequenceDropout(dropout), BiGRU(width, hidden)

    def forward(self, text: Text, *inputs: Float[Tensor, "B T D"]) -> Float[Tensor, "B T 2H"]:
        return self.recurrence(
            self.dropout(torch.cat(inputs, 2) if len(inputs) > 1 else inputs[0]), text.lengths
        ).states


class BiAttention(nn.Module):
    """ReLU(Linear([x; a; x ⊙ a; b ⊙ a])), where a attends from each x to y, and b is a weighted mean of x."""

    def __init__(self, hidden: int, dropout: float) -> None:
        super().__init__()
        self.dropout, self.similarity = SequenceDropout(dropout), Similarity(2 * hidden)
        self.output = Linear(8 * hidden, hidden)

    def forward(
        self,
        x: Float[Tensor, "B T 2H"],
        y: Float[Tensor, "B Q 2H"],
        x_mask: Bool[Tensor, "B T"],
        y_mask: Bool[Tensor, "B Q"],
    ) -> Float[Tensor, "B T H"]:
        x, y = self.dropout(x), self.dropout(y)
        a, b = bi_attend(self.similarity, x, y, x_mask, y_mask)
        return self.output(torch.cat([x, a, x * a, b * a], 2)).relu()


class SelfAttention(nn.Module):
    """M = U + BiAttention(R, R), where R = BiGRU(U)."""

    def __init__(self, hidden: int, dropout: float) -> None:
        super().__init__()
        self.encoder, self.attention = Encoder(hidden, hidden, dropout), BiAttention(hidden, dropout)

    def forward(self, text: Text, u: Float[Tensor, "B T H"]) -> Float[Tensor, "B T H"]:
        r = self.encoder(text, u)
        return u + self.attention(r, r, text.mask, text.mask)


class SentenceCNN(nn.Module):
    """Convolutions of three widths within each sentence, max-pooled over time."""

    width = len(_WINDOWS) * _FILTERS

    def __init__(self, hidden: int) -> None:
        super().__init__()
        self.convolutions = nn.ModuleList(Convolution(hidden, _FILTERS, window) for window in _WINDOWS)
        self.dropout = Dropout(0.5)

    def forward(self, tokens: Float[Tensor, "B T H"], sentences: Segments) -> Float[Tensor, "B S F"]:
        pooled = [sentences.max(convolve(tokens, sentences.ids)) for convolve in self.convolutions]
        return self.dropout(torch.cat(pooled, 2).relu())


class ImageCNN(nn.Module):
    """Treats its inputs as an image of tokens by units: 3 x 3 filters, ReLU, and a projection of each token's row."""

    def __init__(self, width: int, hidden: int, dropout: float) -> None:
        super().__init__()
        self.dropout = SequenceDropout(dropout)
        self.convolution = nn.Conv2d(1, _CHANNELS, 3, padding=1).to(memory_format=torch.channels_last)  # type: ignore[call-overload]
        self.output = Linear(_CHANNELS * width, 2 * hidden)

    def forward(self, text: Text, *inputs: Float[Tensor, "B T D"]) -> Float[Tensor, "B T 2H"]:
        image = self.dropout(torch.cat(inputs, 2)) * text.mask[..., None]  # Padding looks like the image's border.
        filtered = self.convolution(image[..., None].permute(0, 3, 1, 2)).relu_()
        return self.output(filtered.permute(0, 2, 3, 1).flatten(2))
