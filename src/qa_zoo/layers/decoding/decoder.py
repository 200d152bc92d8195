"""The parameters and the recurrence of an LSTM decoder with attention and a copy gate."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from typing import NamedTuple, cast

import torch
from jaxtyping import Float, Int
from torch import Tensor, nn
from torch.nn.functional import linear
from torch.utils._pytree import tree_map_only

from qa_zoo.layers.backend import Tunable
from qa_zoo.layers.decoding.attention import AdditiveAttention, fastest_attention
from qa_zoo.layers.decoding.unrolled import Unrolled
from qa_zoo.layers.dropout import Dropout
from qa_zoo.layers.hardware import without_autocast
from qa_zoo.layers.linear import Linear


class Memory(NamedTuple):
    """The sources' states, their part of the attention's sum, and their lengths."""

    values: Float[Tensor, "B T M"]
    keys: Float[Tensor, "B T A"]
    lengths: Int[Tensor, " B"]


class State(NamedTuple):
    """A decoder's state after a step. `unroll` puts an axis for the steps in front.

    Attributes:
        hidden: Each layer's state, from the bottom up.
        cell: Each layer's cell.
        context: The source's states, averaged under this step's attention.
        coverage: The sum of all attention so far, if the attention is to read it.
    """

    hidden: Float[Tensor, "B K L H"]
    cell: Float[Tensor, "B K L H"]
    context: Float[Tensor, "B K M"]
    coverage: Float[Tensor, "B K T"] | None = None

    def map(self, function: Callable[[Tensor], Tensor]) -> "State":
        """Apply a function to each part."""
        return tree_map_only(Tensor, function, self)

    def at(self, *index: Tensor | slice) -> "State":
        """Index each part."""
        return self.map(lambda part: part[index])


class CopyingDecoder(Tunable, ABC):
    """What the papers' decoders share. A subclass says what goes into the LSTM, and what is made of its state.

    Args:
        words: How many of the vocabulary's first words it can generate.
        width: The size of what `feed` gives.
        memory: The size of a source token's state.
        hidden: Units in each layer, and the size of the features that `emit` gives.
        attention: The attention's inner size.
        dropout: On the words that it reads.
        layers: The height of the stack.
        query_cell: Whether the attention's query is the top cell and state, rather than the state alone.

    Attributes:
        cover: The weight of the coverage. It is zero, and learned only if a reader asks for its gradient.
    """

    def __init__(
        self,
        words: int,
        width: int,
        memory: int,
        hidden: int,
        attention: int,
        dropout: float,
        layers: int = 1,
        query_cell: bool = False,
    ) -> None:
        super().__init__()
        self.query_cell = query_cell
        self.dropout = Dropout(dropout)
        self.cells = nn.ModuleList(nn.LSTMCell(hidden if layer else width, hidden) for layer in range(layers))
        self.keys = Linear(memory, attention)
        self.query = Linear(2 * hidden if query_cell else hidden, attention, bias=False)
        self.energy = Linear(attention, 1, bias=False)
        self.cover = nn.Parameter(torch.zeros(attention), requires_grad=False)
        self.output = Linear(hidden, words)

    @abstractmethod
    def feed(self, word: Tensor, hidden: Tensor, context: Tensor) -> Tensor:
        """Make the LSTM's input from the last word's vector, first-layer state and context. It must be affine."""

    @abstractmethod
    def emit(self, word: Tensor, before: State, after: State) -> tuple[Tensor, Tensor]:
        """Give the features `[..., H]` that `output` reads, and the log-odds `[..., 1]` of generating to copying."""

    def remember(self, states: Float[Tensor, "B T M"], lengths: Int[Tensor, " B"]) -> Memory:
        """Compute the attention's keys, which are the same at every step."""
        keys = self.keys(states)
        return Memory(states.to(keys.dtype), keys, lengths)

    def step(self, memory: Memory, state: State, word: Float[Tensor, "B K D"]) -> tuple[State, Float[Tensor, "B K T"]]:
        """Read one word. Give the new state, and the attention."""
        below, hiddens, cells = self.feed(word, state.hidden[:, :, 0], state.context).flatten(0, 1), [], []
        for layer, lstm in enumerate(self.cells):
            below, cell = lstm(below, (state.hidden.flatten(0, 1)[:, layer], state.cell.flatten(0, 1)[:, layer]))
            hiddens.append(below)
            cells.append(cell)
        query = self.query(torch.cat([cell, below], 1) if self.query_cell else below).unflatten(0, word.shape[:2])
        form = (
            fastest_attention(memory.keys, memory.values)
            if self.tuned and not torch.is_grad_enabled()
            else AdditiveAttention
        )
        attention = form(memory.keys, memory.values, self.energy.weight[0], self.cover)
        _, weights, context = attention.forward(query, state.coverage, memory.lengths)
        hidden, cell = (torch.stack(layers, 1).unflatten(0, word.shape[:2]) for layers in (hiddens, cells))
        return State(hidden, cell, context, None if state.coverage is None else state.coverage + weights), weights

    def unroll(
        self, memory: Memory, start: State, words: Float[Tensor, "U B K D"], needed: Int[Tensor, " B"]
    ) -> tuple[State, Float[Tensor, "U B K T"]]:
        """Run `step` over `words` by teacher forcing, from a zero context and coverage.

        Returns:
            The U + 1 states, and the attention's scores. Past a source's `needed` steps they mean nothing.
        """
        units, width = start.hidden.shape[3], start.context.shape[2]
        bottom, *upper = cast(Iterable[nn.LSTMCell], self.cells)
        fed = self.feed(words, *(words.new_zeros(()).expand(*words.shape[:3], size) for size in (units, width)))
        own, context = (bottom.weight_ih @ self._feedback(words.shape[3], units, width)).split([units, width], 1)
        layers = [linear(fed, bottom.weight_ih, bottom.bias_ih + bottom.bias_hh)]
        layers.append(torch.cat([bottom.weight_hh + own, context], 1))
        for lstm in upper:
            layers.append((lstm.bias_ih + lstm.bias_hh).expand(layers[0].shape))
            layers.append(torch.cat([lstm.weight_hh, lstm.weight_ih], 1))

        lengths = memory.lengths * (torch.arange(len(words), device=words.device)[:, None] < needed)
        attention = (memory.keys, memory.values, self.energy.weight[0], self.cover, self.query.weight)
        with without_autocast(words.device):
            *states, scores = Unrolled.apply(
                lengths, start.coverage is not None, *attention, start.hidden.float(), start.cell.float(), *layers
            )
        return State(*states), scores

    def _feedback(self, word: int, units: int, width: int) -> Float[Tensor, "D H+M"]:
        """Find the matrix by which `feed` multiplies the state and the context, by feeding it unit vectors."""
        probes = torch.eye(units + width + 1, units + width, device=self.cover.device)  # The last is zero.
        with without_autocast(probes.device):
            fed = self.feed(probes.new_zeros(len(probes), word), *probes.split([units, width], 1))
        return (fed[:-1] - fed[-1]).T
