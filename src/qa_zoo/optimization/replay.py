"""CUDA graphs: a recurrent reader's step is hundreds of small kernels, and launching them takes longer than they do."""

import logging
from collections.abc import Callable, Hashable
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.utils._pytree import tree_flatten, tree_map_only

_MOST_GRAPHS = 512  # The commonest shapes recur first, and so get them.


class _Recording(NamedTuple):
    graph: torch.cuda.CUDAGraph
    inputs: list[Tensor]
    output: Tensor


class Replay:
    """Runs a function of tensors from one recorded graph for each combination of shapes.

    The first call with new shapes is eager, which compiles kernels and creates gradients and optimiser state. The
    second is recorded, which executes nothing, and then replayed. So every call takes effect exactly once, and no
    warm-up has to be undone.

    The function must never wait for the device, and whatever else it reads or writes must stay at its address. If
    what it does depends on more than its arguments' shapes, `variant` must say on what.
    """

    def __init__(self, function: Callable[..., Tensor], variant: Callable[[], Hashable] = lambda: None) -> None:
        self.function, self.variant = function, variant
        self._recordings: dict[Hashable, _Recording | None] = {}
        self._room = _MOST_GRAPHS
        self._stream = torch.cuda.Stream()
        self._pool = torch.cuda.graph_pool_handle()  # One graph runs at a time, so all can share their scratch memory.

    def __call__(self, *arguments: Any) -> Tensor:
        tensors = _tensors(arguments)
        shapes = (self.variant(), *(tensor.shape for tensor in tensors))
        if shapes not in self._recordings:
            self._recordings[shapes] = None
            return self._rehearse(arguments)
        recording = self._recordings[shapes] = self._recordings[shapes] or self._record(arguments)
        if recording is None:
            return self._rehearse(arguments)
        for fixed, tensor in zip(recording.inputs, tensors, strict=True):
            fixed.copy_(tensor)
        recording.graph.replay()
        return recording.output.clone()

    def _rehearse(self, arguments: tuple[Any, ...]) -> Tensor:
        self._stream.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(self._stream):
            output = self.function(*arguments)
        torch.cuda.current_stream().wait_stream(self._stream)
        return output.clone()

    def _record(self, arguments: tuple[Any, ...]) -> _Recording | None:
        if not self._room:
            return None
        graph, fixed = torch.cuda.CUDAGraph(), tree_map_only(Tensor, Tensor.clone, arguments)
        try:
            with torch.cuda.graph(graph, pool=self._pool, stream=self._stream):
                output = self.function(*fixed)
        except RuntimeError as error:
            self._room = 0
            reason = str(error).partition("\n")[0]
            logging.getLogger(__name__).warning("Steps run eagerly, as they cannot be recorded as graphs (%s)", reason)
            return None
        self._room -= 1
        return _Recording(graph, _tensors(fixed), output)


def _tensors(nested: Any) -> list[Tensor]:
    return [leaf for leaf in tree_flatten(nested)[0] if isinstance(leaf, Tensor)]
