"""Neural Turing Machine (Graves et al. 2014): an LSTM that writes to and reads from a memory by soft attention.

https://arxiv.org/abs/1410.5401

Details that the paper leaves open follow Collier and Beel 2018, except that a step writes before it reads.
`layers.memory` has the equations:

    c = LSTM([x; r])        M = Write(M, c)        r = Read(M, c)        y = Linear([c; r])

Our additions are the options `primed` and `skip`.
"""

from typing import Annotated

from jaxtyping import Float, Int
from pydantic import Field, PositiveInt
from torch import Tensor

from qa_zoo.kernels.ntm_cpu.constants import CLIP
from qa_zoo.layers.embedding import Embedder
from qa_zoo.layers.linear import Linear
from qa_zoo.layers.memory import Machine, Mixing
from qa_zoo.layers.segments import select_rows
from qa_zoo.readers.memory.base import MemoryReader
from qa_zoo.tasks.memory.sequence import BitBatch, SequenceBatch, SequenceTask


class NeuralTuringMachine(MemoryReader):
    """Gives bit vectors at the blank steps, or a label at the last step.

    Args:
        embedder: For words and characters. Bit vectors are read as they are.
        task: Says what goes in and what comes out.
        mixing: For a variant's second memory.
        hidden: Units in each layer of the controller.
        slots: In each memory.
        slot_width: The size of a slot.
        heads: How many read, and how many write to each memory that is written.
        primed: Whether the heads are initialised by `Machine.prime`, or at random.
        skip: Whether a stacked controller's second layer also gets the input and the read vectors.

    Attributes:
        write_layers: For each memory that is written, the controller layer whose output its write heads get.
    """

    task_type = SequenceTask
    prefers_cpu = True
    write_layers: tuple[int, ...] = (0,)

    def __init__(
        self,
        embedder: Embedder,
        task: SequenceTask,
        mixing: Mixing | None = None,
        *,
        hidden: PositiveInt,
        slots: Annotated[int, Field(gt=0, multiple_of=16)],
        slot_width: PositiveInt,
        heads: PositiveInt,
        primed: bool,
        skip: bool = False,
    ) -> None:
        super().__init__(embedder)
        if task.reads_bits:
            embedder.requires_grad_(False)
        inputs = task.outputs + 2 if task.reads_bits else embedder.width
        self.machine = Machine(inputs, hidden, slots, slot_width, heads, mixing, self.write_layers, skip)
        if primed:
            self.machine.prime()
        self.output = Linear(self.machine.width, task.outputs)

    def _inputs(self, batch: SequenceBatch) -> tuple[Float[Tensor, "B T D"], Int[Tensor, " B"]]:
        if isinstance(batch, BitBatch):
            return batch.steps, batch.lengths
        return self.embedder(batch.steps), batch.steps.lengths

    def forward(self, batch: SequenceBatch) -> Tensor:
        inputs, lengths = self._inputs(batch)
        states = self.machine(inputs, lengths)
        if not isinstance(batch, BitBatch):
            states = select_rows(states, (lengths[:, None] - 1).clamp(min=0)).squeeze(1)
        return self.output(states).clamp(-CLIP, CLIP)

    def explain(self, batch: SequenceBatch) -> dict[str, Float[Tensor, "B T N"]]:
        return self.machine.head_weights(*self._inputs(batch))
