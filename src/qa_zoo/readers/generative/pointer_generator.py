"""The pointer-generator network of See et al. 2017, https://arxiv.org/abs/1704.04368.

A BiLSTM encodes the source into states h_i. At each step an LSTM decoder, in state s_t, attends to them, and mixes
generating a word from its vocabulary with copying one from the source. Coverage discourages attending twice:

    a_t = softmax_i(v . tanh(W_h h_i + W_s s_t + w_c coverage_ti + b))        coverage_t = sum of a_u for u < t
    P(w) = p_gen P_vocab(w) + (1 - p_gen) (sum of a_ti where source token i is w)
    loss_t = -log P(y_t) + λ Σ_i min(a_ti, coverage_ti)

With two layers it is the baseline of Guo et al. 2018.

Departures: PyTorch's initialisation, and the unknown token is never generated.

Our additions: dropout; a question, if there is one, is read as the end of the source; and the search can block repeated
n-grams and take its minimum length from the training references.
"""

from typing import Any, NamedTuple

import torch
from jaxtyping import Float
from pydantic import NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt
from torch import Tensor, nn

from qa_zoo.layers.decoding import CopyingDecoder, DecoderSession, Scored, State
from qa_zoo.layers.dropout import Dropout
from qa_zoo.layers.embedding import Embedder
from qa_zoo.layers.linear import Linear
from qa_zoo.layers.recurrence import BiLSTM
from qa_zoo.options import Probability
from qa_zoo.readers.generative.base import GenerativeReader
from qa_zoo.tasks.generative.base import GenerationBatch, SummaryTask


class Stage(NamedTuple):
    """What a training step does: whether with coverage and, of several tasks, which it trains and is tied to."""

    covering: bool
    skill: str = ""
    partner: str = ""


class PointerDecoder(CopyingDecoder):
    """With s and m for the top state and cell, and c for the context. See's one layer also queries with m."""

    def __init__(self, words: int, width: int, hidden: int, layers: int, dropout: float) -> None:
        super().__init__(words, width, 2 * hidden, hidden, 2 * hidden, dropout, layers, query_cell=layers == 1)
        self.merge = Linear(width + 2 * hidden, width)
        self.project = Linear(3 * hidden, hidden)
        self.gate = Linear(4 * hidden + width, 1)

    def feed(self, word: Tensor, hidden: Tensor, context: Tensor) -> Tensor:
        """x_t = W_x[e(y_t-1); c_t-1] + b."""
        return self.merge(torch.cat([word, context], -1))

    def emit(self, word: Tensor, before: State, after: State) -> tuple[Tensor, Tensor]:
        """P_vocab = softmax(V'(V[s_t; c_t] + b) + b'), and p_gen = sigmoid(w[c_t; m_t; s_t; x_t] + b)."""
        x = self.feed(word, before.hidden[..., 0, :], before.context)
        s, m, c = after.hidden[..., -1, :], after.cell[..., -1, :], after.context
        return self.dropout(self.project(torch.cat([s, c], -1))), self.gate(torch.cat([c, m, s, x], -1))


class PointerGenerator(GenerativeReader):
    """A forward and a backward stack of LSTMs, joined only at the top, whose final states start the decoder's.

    Args:
        embedder: Shared by encoder and decoder.
        hidden: Units in each LSTM.
        layers: Of the encoder, and of the decoder.
        dropout: On the inputs of each encoder layer, on the decoder's words and before its softmax.
        coverage_from: The number of steps after which training goes on with coverage, if it ever does.
        coverage_weight: The coverage loss's λ.
        coverage_lr: The learning rate from then on, if it leaves the optimiser's schedule.
        **search: See `GenerativeReader`.
    """

    task_type = SummaryTask
    has_unused_parameters = True
    stage: Stage

    def __init__(
        self,
        embedder: Embedder,
        hidden: PositiveInt,
        layers: PositiveInt = 1,
        dropout: Probability = 0.0,
        coverage_from: NonNegativeInt | None = None,
        coverage_weight: NonNegativeFloat = 1.0,
        coverage_lr: PositiveFloat | None = None,
        **search: Any,
    ) -> None:
        super().__init__(embedder, **search)
        self.dropout = Dropout(dropout)
        self.encoders = nn.ModuleList(
            BiLSTM(hidden, hidden, separate=True) if layer else BiLSTM(embedder.width, hidden)
            for layer in range(layers)
        )
        self.first_hidden, self.first_cell = Linear(2 * hidden, hidden), Linear(2 * hidden, hidden)
        self.decoder = PointerDecoder(self.output_size, embedder.table.shape[1], hidden, layers, dropout)
        self.coverage_from = coverage_from
        self.has_coverage = self.decoder.cover.requires_grad = coverage_from is not None
        self.coverage_weight, self.coverage_lr = coverage_weight, coverage_lr
        self.stage = PointerGenerator.stage_at(self, 0)

    def forward(self, batch: GenerationBatch) -> DecoderSession:
        states, hiddens, cells = self.embedder(batch.source), [], []
        for encoder in self.encoders:
            encoded = encoder(self.dropout(states), batch.source.lengths)
            states = encoded.states
            hiddens.append(encoded.final_states())
            cells.append(encoded.cells)
        initial = self.first_hidden(torch.stack(hiddens, 1)).relu(), self.first_cell(torch.stack(cells, 1)).relu()
        # Until its phase, the weight of the coverage is zero, so a saved model need not know which phase it is from.
        coverage = self.stage.covering if self.training else self.has_coverage
        return DecoderSession.of(self.decoder, self.embedder.table, batch.source, states, initial, coverage)

    def word_losses(self, scored: Scored) -> Float[Tensor, "B 1 U"]:
        """-log P(y_t) + λ Σ_i min(attention_ti, coverage_ti)."""
        if not self.stage.covering:
            return -scored.log_probability
        coverage = scored.attention.cumsum(2) - scored.attention
        return self.coverage_weight * torch.minimum(scored.attention, coverage).sum(3) - scored.log_probability

    def stage_at(self, step: int) -> Stage:
        """Say what an optimiser step does, by its number."""
        return Stage(self.coverage_from is not None and step >= self.coverage_from)

    def graph_key(self) -> Stage:
        return self.stage

    def on_train_batch_start(self, batches: Any, batch_idx: int) -> None:
        self.stage = self.stage_at(self.global_step)
        if self.stage.covering and self.coverage_lr:
            for group in self.trainer.optimizers[0].param_groups:
                group["lr"] = self.coverage_lr
