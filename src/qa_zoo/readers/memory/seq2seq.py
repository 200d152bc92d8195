"""The sequence-to-sequence baseline of Yu et al. 2015, "Empirical Study on Deep Learning Models for QA".

It translates passage and question, joined, into an answer of one token. The layers are our reconstruction, after
Bahdanau et al. 2015:

    h = BiGRU(embeddings)        s_0 = tanh(W (backward state of h_1))
    a = softmax_i(u . tanh(W_s s_0 + W_h h_i))        c = Σ_i a_i h_i
    s_1 = GRU([start; c], s_0)        P = softmax(W_o [s_1; c])
"""

import torch
from jaxtyping import Float
from pydantic import PositiveInt
from torch import Tensor, nn

from qa_zoo.layers.attention import masked
from qa_zoo.layers.dropout import Dropout
from qa_zoo.layers.embedding import Embedder
from qa_zoo.layers.linear import Linear
from qa_zoo.layers.recurrence import BiGRU
from qa_zoo.options import Probability
from qa_zoo.readers.memory.base import MemoryReader
from qa_zoo.tasks.memory.label import LabelBatch, LabelTask


class Seq2SeqReader(MemoryReader):
    """An attention encoder-decoder that takes a single decoding step.

    Args:
        embedder: For passage and question.
        task: Gives the answers to choose from.
        hidden: Units in the decoder, in the attention, and in each direction of the encoder.
        dropout: On the embeddings.
    """

    task_type = LabelTask

    def __init__(self, embedder: Embedder, task: LabelTask, hidden: PositiveInt, dropout: Probability) -> None:
        super().__init__(embedder)
        self.dropout = Dropout(dropout)
        self.encoder = BiGRU(embedder.width, hidden)
        self.bridge = Linear(hidden, hidden)
        self.query = Linear(hidden, hidden)
        self.key = Linear(2 * hidden, hidden, bias=False)
        self.energy = Linear(hidden, 1, bias=False)
        self.start = nn.Parameter(torch.zeros(embedder.width))  # The decoder's only input token.
        self.decoder = nn.GRUCell(embedder.width + 2 * hidden, hidden)
        self.output = Linear(3 * hidden, task.outputs)

    def _attend(self, batch: LabelBatch) -> tuple[Float[Tensor, "B T"], Float[Tensor, "B T 2H"], Float[Tensor, "B H"]]:
        states = self.encoder(self.dropout(self.embedder(batch.steps)), batch.steps.lengths).states
        _, backward = states[:, 0].chunk(2, 1)
        first = self.bridge(backward).tanh()
        energies = self.energy((self.query(first)[:, None] + self.key(states)).tanh()).squeeze(2)
        return masked(energies.float(), batch.steps.mask).softmax(1), states, first

    def forward(self, batch: LabelBatch) -> Float[Tensor, "B labels"]:
        """Score each answer."""
        attention, states, first = self._attend(batch)
        context = (attention[:, None] @ states).squeeze(1)
        state = self.decoder(torch.cat([self.start.expand(len(context), -1), context], 1), first.float())
        return self.output(torch.cat([state, context], 1))

    def explain(self, batch: LabelBatch) -> dict[str, Float[Tensor, "B T"]]:  # type: ignore[override]
        return {"Attention": self._attend(batch)[0]}
