"""The Multi-Hop Pointer-Generator Model (MHPGM) of Bauer et al. 2018, https://arxiv.org/abs/1809.06309.

Each hop re-encodes the passage c and the question, and joins them by bidirectional attention:

    u = BiLSTM(c)        v = BiLSTM(question)        S_ij = similarity(u_i, v_j)
    a_i = Σ_j softmax_j(S_ij) v_j        g = Σ_i softmax_i(max_j S_ij) u_i        c_i = [u_i; a_i; u_i * a_i; u_i * g]

A residual self-attention layer follows, and then a pointer-generator decoder.

Departures: PyTorch's initialisation; `embedding=transformer` stands in for ELMo; OOV words' temporary ids belong to one
example; the loss is a mean of each example's mean; and the unknown token is never generated.

Our additions: `question_match`, and the `plain` copy gate.
"""

from typing import Any, Literal

import torch
from jaxtyping import Float
from pydantic import PositiveInt
from torch import Tensor, nn

from qa_zoo.layers.bi_attention import Similarity, attend_by, bi_attend
from qa_zoo.layers.decoding import CopyingDecoder, DecoderSession, State
from qa_zoo.layers.dropout import Dropout
from qa_zoo.layers.embedding import Embedder
from qa_zoo.layers.features import in_question
from qa_zoo.layers.linear import Linear
from qa_zoo.layers.recurrence import BiLSTM
from qa_zoo.options import Probability
from qa_zoo.readers.generative.base import GenerativeReader
from qa_zoo.tasks.generative.base import GenerationBatch


class Hop(nn.Module):
    """A reasoning cell: encode passage and question afresh, and join them by bidirectional attention."""

    def __init__(self, passage: int, question: int, hidden: int, dropout: float) -> None:
        super().__init__()
        self.dropout = Dropout(dropout)
        self.passage, self.question = BiLSTM(passage, hidden), BiLSTM(question, hidden)
        self.similarity = Similarity(2 * hidden)

    def forward(
        self, c: Float[Tensor, "B T D"], question: Float[Tensor, "B Q D"], batch: GenerationBatch
    ) -> Float[Tensor, "B T 8H"]:
        u = self.passage(self.dropout(c), batch.source.lengths).states
        v = self.question(self.dropout(question), batch.question.lengths).states
        a, g = bi_attend(self.similarity, u, v, batch.source.mask, batch.question.mask)
        return torch.cat([u, a, u * a, u * g], 2)


class SelfAttention(nn.Module):
    """The residual layer that lets distant parts of the passage meet."""

    def __init__(self, hidden: int, dropout: float) -> None:
        super().__init__()
        self.dropout = Dropout(dropout)
        self.linear = Linear(8 * hidden, 8 * hidden)
        self.before, self.after = BiLSTM(8 * hidden, hidden), BiLSTM(6 * hidden, 4 * hidden)
        self.similarity = Similarity(2 * hidden, rows=False)

    def forward(self, c: Float[Tensor, "B T 8H"], batch: GenerationBatch) -> Float[Tensor, "B T 8H"]:
        r = self.before(self.dropout(self.linear(c).relu()), batch.source.lengths).states
        attended = attend_by(self.similarity, r, r, batch.source.mask)
        return c + self.after(self.dropout(torch.cat([r, attended, r * attended], 2)), batch.source.lengths).states


class AnswerDecoder(CopyingDecoder):
    """One layer with state h, which is fed its last output o = W[h; context]."""

    def __init__(self, words: int, width: int, hidden: int, dropout: float, squashed: bool) -> None:
        super().__init__(words, width + hidden, 8 * hidden, hidden, 2 * hidden, dropout)
        self.squashed = squashed
        self.combine = Linear(9 * hidden, hidden, bias=False)
        self.gate = Linear(3 * hidden + width, 2)

    def feed(self, word: Tensor, hidden: Tensor, context: Tensor) -> Tensor:
        """[e(y_t-1); o_t-1]."""
        return torch.cat([word, self.combine(torch.cat([hidden, context], -1))], -1)

    def emit(self, word: Tensor, before: State, after: State) -> tuple[Tensor, Tensor]:
        """P_vocab = softmax(W h_t + b), and (p_gen, p_copy) = softmax(sigmoid(W[o_t; cell_t-1; h_t-1; e] + b))."""
        h = after.hidden[..., 0, :]
        o = self.combine(torch.cat([h, after.context], -1))
        both = self.gate(torch.cat([o, before.cell[..., 0, :], before.hidden[..., 0, :], word], -1)).float()
        generating, copying = (both.sigmoid() if self.squashed else both).chunk(2, -1)
        return h, generating - copying


class Mhpgm(GenerativeReader):
    """Hops with separate weights, self-attention, and a decoder that starts from zero.

    Args:
        embedder: Shared by passage, question and decoder.
        hidden: Units in each direction of a hop's LSTMs. All other sizes follow from it.
        hops: The number of reasoning cells.
        dropout: On the inputs of the recurrent layers.
        self_attention: Whether to have that layer.
        gate: The authors' code has a `squashed` copy gate, which stays between 0.27 and 0.73. Ours is `plain`.
        question_match: Whether the first hop also reads "occurs in the question", which is our addition.
        **search: See `GenerativeReader`.
    """

    def __init__(
        self,
        embedder: Embedder,
        hidden: PositiveInt,
        hops: PositiveInt = 3,
        dropout: Probability = 0.2,
        self_attention: bool = True,
        gate: Literal["squashed", "plain"] = "squashed",
        question_match: bool = False,
        **search: Any,
    ) -> None:
        super().__init__(embedder, **search)
        self.question_match = question_match
        widths = [embedder.width + 1 if question_match else embedder.width] + [8 * hidden] * (hops - 1)
        self.hops = nn.ModuleList(Hop(width, embedder.width, hidden, dropout) for width in widths)
        self.self_attention = SelfAttention(hidden, dropout) if self_attention else None
        self.decoder = AnswerDecoder(self.output_size, embedder.table.shape[1], hidden, dropout, gate == "squashed")

    def embed(self, batch: GenerationBatch) -> tuple[Float[Tensor, "B T D"], Float[Tensor, "B Q D"]]:
        """Give the vectors of the passage and of the question."""
        c = self.embedder(batch.source)
        if self.question_match:
            c = torch.cat([c, in_question(batch.source, batch.question)[..., None].to(c.dtype)], 2)
        return c, self.embedder(batch.question)

    def reason(self, batch: GenerationBatch) -> Float[Tensor, "B T 8H"]:
        """Make all the hops."""
        c, question = self.embed(batch)
        for hop in self.hops:
            c = hop(c, question, batch)
        return c

    def forward(self, batch: GenerationBatch) -> DecoderSession:
        c = self.reason(batch)
        memory = c if self.self_attention is None else self.self_attention(c, batch)
        return DecoderSession.of(self.decoder, self.embedder.table, batch.source, memory)
