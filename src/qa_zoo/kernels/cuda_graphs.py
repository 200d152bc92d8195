"""CUDA graphs: a recurrent reader's step is hundreds of small kernels, and launching them takes longer than they do."""

import logging
from collections.abc import Callable, Hashable
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from torch.utils._pytree import tree_leaves, tree_map_only

Gradients = dict[Tensor, Tensor]  # by parameter

_MAX_GRAPHS = 512  # The commonest shapes recur first, and so get them.


class _Recording(NamedTuple):
    graph: torch.cuda.CUDAGraph
    inputs: list[Tensor]
    output: Any


class GraphedFunction:
    """Runs a function of tensors from one recorded graph for each combination of shapes.

    The first call with new shapes is eager, which compiles kernels. The second is captured, which executes nothing,
    and then replayed. So every call takes effect exactly once, and no warm-up has to be undone.

    The function must never wait for the device, and whatever else it reads or writes must stay at its address. If
    what it does depends on more than its arguments' shapes, `key` must say on what. The next call may overwrite
    its output.
    """

    def __init__(self, function: Callable[..., Any]) -> None:
        self.function = function
        self._recordings: dict[Hashable, _Recording | None] = {}
        self._graphs_left = _MAX_GRAPHS
        self._stream = torch.cuda.Stream()
        self._pool = torch.cuda.graph_pool_handle()  # One graph runs at a time, so all can share their scratch memory.

    def __call__(self, *arguments: Any, key: Hashable = None) -> Any:
        tensors = _tensors(arguments)
        signature = (key, *(tensor.shape for tensor in tensors))
        if signature not in self._recordings:
            self._recordings[signature] = None
            return self._run_eagerly(arguments)
        recording = self._recordings[signature] = self._recordings[signature] or self._capture(arguments)
        if recording is None:
            return self._run_eagerly(arguments)
        for static, tensor in zip(recording.inputs, tensors, strict=True):
            static.copy_(tensor)
        recording.graph.replay()
        return recording.output

    def _run_eagerly(self, arguments: tuple[Any, ...]) -> Any:
        self._stream.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(self._stream):
            output = self.function(*arguments)
        torch.cuda.current_stream().wait_stream(self._stream)
        return output

    def _capture(self, arguments: tuple[Any, ...]) -> _Recording | None:
        if not self._graphs_left:
            return None
        graph, static = torch.cuda.CUDAGraph(), tree_map_only(Tensor, Tensor.clone, arguments)
        try:  # Under DDP, NCCL's watchdog thread goes on calling CUDA meanwhile.
            with torch.cuda.graph(graph, pool=self._pool, stream=self._stream, capture_error_mode="thread_local"):
                output = self.function(*static)
        except RuntimeError as error:
            self._graphs_left = 0
            reason = str(error).partition("\n")[0]
            logging.getLogger(__name__).warning("Steps run eagerly, as they cannot be recorded as graphs (%s)", reason)
            return None
        self._graphs_left -= 1
        return _Recording(graph, _tensors(static), output)


def _tensors(nested: Any) -> list[Tensor]:
    return [leaf for leaf in tree_leaves(nested) if isinstance(leaf, Tensor)]


class GraphedLoss:
    """Replays the forward and the backward pass of `module.loss` as one graph.

    All graphs write their gradients to the same buffers, so their number does not multiply the memory.
    """

    def __init__(self, module: nn.Module) -> None:
        self._loss = _LossAsForward(module)
        self._graphed = GraphedFunction(self._both_passes)
        self._buffers: Gradients = {}

    def __call__(self, inputs: Any, key: Hashable = None) -> tuple[Tensor, Gradients]:
        """Give the loss and its gradients, which last until the next call."""
        is_trained = tuple(parameter.requires_grad for parameter in self._loss.parameters())
        return self._graphed(inputs, key=(key, is_trained))

    def _both_passes(self, inputs: Any) -> tuple[Tensor, Gradients]:
        # Fresh leaves on the same memory keep DDP's hooks, and nodes made on other streams, out of the capture.
        parameters = {name: parameter for name, parameter in self._loss.named_parameters() if parameter.requires_grad}
        leaves = {name: parameter.detach().requires_grad_() for name, parameter in parameters.items()}
        loss = torch.func.functional_call(self._loss, leaves, (inputs,))
        with torch.autocast(loss.device.type, enabled=False):
            found = torch.autograd.grad(loss, list(leaves.values()), allow_unused=True)
        gradients = {
            p: gradient for p, gradient in zip(parameters.values(), found, strict=True) if gradient is not None
        }
        for parameter in gradients.keys() - self._buffers.keys():
            self._buffers[parameter] = torch.empty_like(parameter)
        buffers: Gradients = {parameter: self._buffers[parameter] for parameter in gradients}
        torch._foreach_copy_(list(buffers.values()), list(gradients.values()))
        return loss.detach(), buffers


class _LossAsForward(nn.Module):
    def __init__(self, module: nn.Module) -> None:
        super().__init__()
        self.module: Any = module

    def forward(self, inputs: Any) -> Tensor:
        return self.module.loss(inputs)
