"""An LSTM controller with one or two memories: all four Neural Turing Machines."""

from collections.abc import Iterator
from functools import partial
from typing import Any, NamedTuple

import torch
from jaxtyping import Bool, Float, Int
from torch import Tensor, nn
from torch.utils._pytree import tree_map

from qa_zoo.layers.backend import Tunable
from qa_zoo.layers.hardware import without_autocast
from qa_zoo.layers.memory.heads import Memory, ReadHeads, Weights, WriteHeads

EMPTY = 1e-6  # what a memory holds at the start


class State(NamedTuple):
    """A machine between two steps.

    Attributes:
        controller: Each layer's output and cell.
        memories: The last is the one that is read.
        weights: Those of each memory's write heads, and then of the read heads.
        reads: What the read heads found, end to end.
    """

    controller: list[tuple[Tensor, Tensor]]
    memories: list[Memory]
    weights: list[Weights]
    reads: Float[Tensor, "B K*W"]


class Mixing(nn.Module):
    """The shares a and b in `second = a * second + b * first`. If learned, a is a sigmoid and b is 1 - a."""

    def __init__(self, a: float, b: float, learned: bool) -> None:
        super().__init__()
        self.logit = nn.Parameter(torch.tensor(a).logit()) if learned else None
        self.fixed = nn.Buffer(torch.tensor([a, b]), persistent=False)

    def forward(self) -> Float[Tensor, "2"]:
        return self.fixed if self.logit is None else torch.stack([self.logit, -self.logit]).sigmoid()


class Machine(Tunable):
    """Reads a sequence a step at a time: control, write, mix, read. It always computes in float32.

    The CPU has a fused form. Elsewhere the plain form runs, which never consults the host.

    Args:
        inputs: The size of a step's input.
        hidden: Units in each layer of the controller.
        slots: In each memory; a multiple of 16.
        width: The size of a slot.
        heads: How many read, and how many write to each memory that is written.
        mixing: Adds a second memory, into which the first is mixed, and which is the one that is read.
        drivers: For each memory that is written, the controller layer that drives its write heads. The top layer
            drives the read heads.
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
        drivers: tuple[int, ...] = (0,),
        skip: bool = False,
    ) -> None:
        super().__init__()
        self.hidden, self.memory_shape, self.drivers, self.skip = hidden, (slots, width), drivers, skip
        self.width = hidden + heads * width
        given = inputs + heads * width
        below = [given, skip * given + hidden][: max(drivers) + 1]
        self.controller = nn.ModuleList(nn.LSTMCell(size, hidden) for size in below)
        self.writers = nn.ModuleList(WriteHeads(hidden, heads, slots, width) for _ in drivers)
        self.reader = ReadHeads(hidden, heads, slots, width)
        self.first_reads = nn.Parameter(torch.zeros(heads * width))
        self.mixing = mixing

    def prime(self) -> None:
        """Start training from write heads that fill one slot after another, and read heads that match keenly."""
        writers: list[Any] = list(self.writers)
        for heads in writers:
            heads.prime(self.memory_shape[1], gate=-3, forth=3, sharpness=1)
        self.reader.prime(self.memory_shape[1], strength=12)

    def start(self, batch: int) -> State:
        """Give the state before the first step."""
        rest = self.first_reads.new_zeros(batch, self.hidden)
        empty = self.first_reads.new_full((), EMPTY).expand(batch, *self.memory_shape)
        groups: list[Any] = [*self.writers, self.reader]
        return State(
            [(rest, rest)] * len(self.controller),
            [empty] * (1 if self.mixing is None else 2),
            [heads.start.softmax(1).expand(batch, -1, -1) for heads in groups],
            self.first_reads.tanh().expand(batch, -1),
        )

    def step(self, inputs: Float[Tensor, "B D"], before: State) -> State:
        """Take one step."""
        given = torch.cat([inputs, before.reads], 1)
        controller = [self.controller[0](given, before.controller[0])]
        if len(self.controller) > 1:
            below = torch.cat([given, controller[0][0]], 1) if self.skip else controller[0][0]
            controller.append(self.controller[1](below, before.controller[1]))

        memories, weights = list(before.memories), list(before.weights)
        for i, (write, driver) in enumerate(zip(self.writers, self.drivers, strict=True)):
            memories[i], weights[i] = write(memories[i], controller[driver][0], weights[i])
        if self.mixing is not None:
            a, b = self.mixing()
            memories[1] = a * memories[1] + b * memories[0]
        reads, weights[-1] = self.reader(memories[-1], controller[-1][0], weights[-1])
        return State(controller, memories, weights, reads)

    def states(self, inputs: Float[Tensor, "B T D"], lengths: Int[Tensor, " B"]) -> Iterator[State]:
        """Yield the state after each step. A sequence's stays as it is once the sequence has ended."""
        state = self.start(len(inputs))
        for t, step_inputs in enumerate(inputs.unbind(1)):
            state = tree_map(partial(_where, t < lengths), self.step(step_inputs, state), state)
            yield state

    def forward(self, inputs: Float[Tensor, "B T D"], lengths: Int[Tensor, " B"]) -> Float[Tensor, "B T width"]:
        """Give each step's output, or zero at padding."""
        with without_autocast(inputs.device):
            if self.tuned and inputs.is_cpu:
                from qa_zoo.layers.memory import cpu

                return cpu.scan(self, inputs.float(), lengths)
            states = self.states(inputs.to(self.first_reads.dtype), lengths)
            outputs = torch.stack([torch.cat([state.controller[-1][0], state.reads], 1) for state in states], 1)
            return outputs * (torch.arange(inputs.shape[1], device=inputs.device) < lengths[:, None])[..., None]

    def head_weights(self, inputs: Tensor, lengths: Tensor) -> dict[str, Float[Tensor, "B T N"]]:
        """Give each head's weights over time, under its name."""
        places = [f" on memory {i + 1}" * (self.mixing is not None) for i in (*range(len(self.writers)), 1)]
        kinds = [*["Write"] * len(self.writers), "Read"]
        over_time = zip(*(state.weights for state in self.states(inputs, lengths)), strict=True)
        return {
            f"{kind} head{f' {head + 1}' * (len(self.reader.start) > 1)}{place}": weights
            for kind, place, steps in zip(kinds, places, over_time, strict=True)
            for head, weights in enumerate(torch.stack(steps, 2).unbind(1))
        }


def _where(live: Bool[Tensor, " B"], new: Tensor, old: Tensor) -> Tensor:
    return torch.where(live.view(-1, *[1] * (new.ndim - 1)), new, old)
