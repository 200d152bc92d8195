"""An LSTM controller with one or two memories: all four Neural Turing Machines."""

from collections.abc import Iterable, Iterator
from functools import partial
from typing import NamedTuple, cast

import torch
from jaxtyping import Bool, Float, Int
from torch import Tensor, nn
from torch.utils._pytree import tree_map

from qa_zoo.layers.backend import Tunable
from qa_zoo.layers.hardware import without_autocast
from qa_zoo.layers.memory.heads import Heads, Memory, ReadHeads, Weights, WriteHeads

EMPTY = 1e-6  # what a memory holds at the start


class State(NamedTuple):
    """A machine between two steps.

    Attributes:
        controller: Each layer's hidden and cell state.
        memories: The last is the one that is read.
        weights: Those of each memory's write heads, and then of the read heads.
        reads: The read vectors, concatenated.
    """

    controller: list[tuple[Tensor, Tensor]]
    memories: list[Memory]
    weights: list[Weights]
    reads: Float[Tensor, "B K*W"]


class Mixing(nn.Module):
    """The weights a and b in `second = a * second + b * first`. If learned, a is a sigmoid and b is 1 - a."""

    def __init__(self, a: float, b: float, learned: bool) -> None:
        super().__init__()
        self.logit = nn.Parameter(torch.tensor(a).logit()) if learned else None
        self.fixed = nn.Buffer(torch.tensor([a, b]), persistent=False)

    def forward(self) -> Float[Tensor, "2"]:
        return self.fixed if self.logit is None else torch.stack([self.logit, -self.logit]).sigmoid()


class Machine(Tunable):
    """Reads a sequence a step at a time: control, write, mix, read. It always computes in float32.

    The CPU has a fused form. Elsewhere the plain form runs, which needs no host synchronisation.

    Args:
        inputs: The size of a step's input.
        hidden: Units in each layer of the controller.
        slots: In each memory; a multiple of 16.
        width: The size of a slot.
        heads: How many read, and how many write to each memory that is written.
        mixing: Adds a second memory, into which the first is mixed, and which is the one that is read.
        write_layers: For each memory that is written, the controller layer whose output its write heads get. The read
            heads get the top layer's.
        skip: Whether the second layer also gets what the first does: the input and the reads.

    Attributes:
        width: The size of a step's output: the top layer's output, and then the reads.
    """

    def __init__(
        self,
        inputs: int,
        hidden: int,
        slots: int,
        width: int,
        heads: int,
        mixing: Mixing | None = None,
        write_layers: tuple[int, ...] = (0,),
        skip: bool = False,
    ) -> None:
        super().__init__()
        self.hidden, self.memory_shape, self.write_layers, self.skip = hidden, (slots, width), write_layers, skip
        self.width = hidden + heads * width
        input_size = inputs + heads * width
        self.controller = nn.ModuleList([nn.LSTMCell(input_size, hidden)])
        if max(write_layers) > 0:
            self.controller.append(nn.LSTMCell(input_size + hidden if skip else hidden, hidden))
        self.writers = nn.ModuleList(WriteHeads(hidden, heads, slots, width) for _ in write_layers)
        self.reader = ReadHeads(hidden, heads, slots, width)
        self.first_reads = nn.Parameter(torch.zeros(heads * width))
        self.mixing = mixing

    def _all_heads(self) -> list[Heads]:
        return [*cast(Iterable[Heads], self.writers), self.reader]

    def prime(self) -> None:
        """Initialise the write heads to fill one slot after another, and the read heads to match content sharply."""
        *writers, reader = self._all_heads()
        for heads in writers:
            heads.prime(self.memory_shape[1], gate=-3, shift_right=3, sharpness=1)
        reader.prime(self.memory_shape[1], strength=12)

    def initial_state(self, batch: int) -> State:
        """Give the state before the first step."""
        zeros = self.first_reads.new_zeros(batch, self.hidden)
        empty = self.first_reads.new_full((), EMPTY).expand(batch, *self.memory_shape)
        return State(
            [(zeros, zeros)] * len(self.controller),
            [empty] * (1 if self.mixing is None else 2),
            [heads.start.softmax(1).expand(batch, -1, -1) for heads in self._all_heads()],
            self.first_reads.tanh().expand(batch, -1),
        )

    def step(self, inputs: Float[Tensor, "B D"], before: State) -> State:
        """Take one step."""
        controller_input = torch.cat([inputs, before.reads], 1)
        controller = [self.controller[0](controller_input, before.controller[0])]
        if len(self.controller) > 1:
            below = torch.cat([controller_input, controller[0][0]], 1) if self.skip else controller[0][0]
            controller.append(self.controller[1](below, before.controller[1]))

        memories, weights = list(before.memories), list(before.weights)
        for i, (write, layer) in enumerate(zip(self.writers, self.write_layers, strict=True)):
            memories[i], weights[i] = write(memories[i], controller[layer][0], weights[i])
        if self.mixing is not None:
            a, b = self.mixing()
            memories[1] = a * memories[1] + b * memories[0]
        reads, weights[-1] = self.reader(memories[-1], controller[-1][0], weights[-1])
        return State(controller, memories, weights, reads)

    def states(self, inputs: Float[Tensor, "B T D"], lengths: Int[Tensor, " B"]) -> Iterator[State]:
        """Yield the state after each step. A sequence's stays as it is once the sequence has ended."""
        state = self.initial_state(len(inputs))
        for t, step_inputs in enumerate(inputs.unbind(1)):
            state = tree_map(partial(_update_active, t < lengths), self.step(step_inputs, state), state)
            yield state

    def forward(self, inputs: Float[Tensor, "B T D"], lengths: Int[Tensor, " B"]) -> Float[Tensor, "B T width"]:
        """Give each step's output, or zero at padding."""
        with without_autocast(inputs.device):
            if self.tuned and inputs.is_cpu:
                return self._fused_forward(inputs.float(), lengths)
            return self._reference_forward(inputs.to(self.first_reads.dtype), lengths)

    def _reference_forward(self, inputs: Tensor, lengths: Tensor) -> Tensor:
        steps = [torch.cat([state.controller[-1][0], state.reads], 1) for state in self.states(inputs, lengths)]
        mask = torch.arange(inputs.shape[1], device=inputs.device) < lengths[:, None]
        return torch.stack(steps, 1) * mask[..., None]

    def _fused_forward(self, inputs: Tensor, lengths: Tensor) -> Tensor:
        from qa_zoo.kernels.ntm_cpu.scan import ControllerWeights, HeadWeights, scan

        cells = cast(Iterable[nn.LSTMCell], self.controller)
        controller = [ControllerWeights(cell.weight_ih, cell.weight_hh, cell.bias_ih + cell.bias_hh) for cell in cells]
        layers = (*self.write_layers, len(controller) - 1)
        heads = [
            HeadWeights(own.linear.weight, own.linear.bias, layer)
            for own, layer in zip(self._all_heads(), layers, strict=True)
        ]
        start = self.initial_state(1)
        return scan(
            inputs,
            lengths,
            controller,
            heads,
            skip=self.skip,
            mixing=torch.zeros(2) if self.mixing is None else self.mixing(),
            memories=torch.cat(start.memories),
            weights=torch.cat(start.weights, 1)[0],
            reads=start.reads[0],
        )

    def head_weights(self, inputs: Tensor, lengths: Tensor) -> dict[str, Float[Tensor, "B T N"]]:
        """Give each head's weights over time, under a name such as "Write head 2 on memory 1"."""
        groups = [*(("Write", number) for number in range(1, len(self.writers) + 1)), ("Read", 2)]
        over_time = zip(*(state.weights for state in self.states(inputs, lengths)), strict=True)
        named = {}
        for (kind, memory), steps in zip(groups, over_time, strict=True):
            by_head = torch.stack(steps, 2).unbind(1)
            for number, weights in enumerate(by_head, 1):
                name = f"{kind} head {number}" if len(by_head) > 1 else f"{kind} head"
                named[name if self.mixing is None else f"{name} on memory {memory}"] = weights
        return named


def _update_active(active: Bool[Tensor, " B"], new: Tensor, old: Tensor) -> Tensor:
    return torch.where(active.view(-1, *[1] * (new.ndim - 1)), new, old)
