"""Structured memory (Zhang, Yu and Zhou 2015): the machine reads a second memory, into which the first is mixed.

https://arxiv.org/abs/1510.03931

These are our reconstructions, as we found no code by the authors and no published values of a and b.
"""

from typing import Annotated, Any

from pydantic import Field

from qa_zoo.errors import InputError
from qa_zoo.layers.embedding import Embedder
from qa_zoo.layers.memory import Mixing
from qa_zoo.readers.memory.ntm import NeuralTuringMachine
from qa_zoo.tasks.memory.sequence import SequenceTask

_ROUNDING = 1e-9


class StructuredMachine(NeuralTuringMachine):
    """What the three variants share.

    Args:
        embedder: As for the plain machine.
        task: Likewise.
        a: The share of the second memory that it keeps at each step.
        b: The share of the first that is added to it.
        learn_mixing: Whether to learn a, from the given value, with b = 1 - a.
        sizes: The plain machine's.
    """

    def __init__(
        self,
        embedder: Embedder,
        task: SequenceTask,
        a: Annotated[float, Field(ge=0, lt=1)],
        b: Annotated[float, Field(gt=0, le=1)],
        learn_mixing: bool,
        **sizes: Any,
    ) -> None:
        if a + b > 1 + _ROUNDING:
            raise InputError(
                f"model.a={a} and model.b={b} add up to more than 1, so the memory would grow without bound. Lower one."
            )
        if learn_mixing and (a == 0 or a + b < 1 - _ROUNDING):
            raise InputError(f"model.learn_mixing needs model.a above 0 and model.b = 1 - a, not {a} and {b}.")
        if a == 0 and len(self.write_layers) > 1:
            raise InputError("model.a=0 would discard all that the second write head writes. Use model=ntm_hidden.")
        super().__init__(embedder, task, Mixing(a, b, learn_mixing), **sizes)


class HiddenMemoryMachine(StructuredMachine):
    """NTM1: no head writes to the second memory, which is a running average of the first.

    M1 = Write(M1, c)        M2 = a M2 + b M1        r = Read(M2, c)
    """

    write_layers = (0,)


class DoubleControlledMachine(StructuredMachine):
    """NTM2: one controller writes to both memories.

    M1 = Write1(M1, c)        M2 = a Write2(M2, c) + b M1        r = Read(M2, c)
    """

    write_layers = (0, 0)


class TightlyCoupledMachine(StructuredMachine):
    """NTM3: each layer of a stacked controller writes to a memory of its own.

    M1 = Write1(M1, c1)        M2 = a Write2(M2, c2) + b M1        r = Read(M2, c2)
    """

    write_layers = (0, 1)
