"""CUDA graphs: a recurrent reader's step is hundreds of small kernels, and launching them takes longer than they do."""

import gc
import logging
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from qa_zoo.errors import QaZooError
from qa_zoo.nested import map_tensors, tensors_in

Gradients = dict[Tensor, Tensor]  # by parameter

_MAX_GRAPHS = 512  # The commonest shapes recur first, and so get them.
_TOLERANCE = 0.03  # A wrong replay is far off. Atomic additions in bfloat16 round differently from run to run.


class _Recording(NamedTuple):
    graph: torch.cuda.CUDAGraph
    inputs: list[Tensor]
    output: Any


class GraphedFunction:
    """Runs a function of tensors from one recorded graph for each combination of shapes.

    The first call with new shapes is eager, which compiles kernels. The second is captured, which executes nothing,
    and then replayed. So every call takes effect exactly once, and no warm-up has to be undone. If a capture or its
    check fails, all graphs are dropped, one line says why, and calls go on eagerly.

    The function must never wait for the device, and whatever else it reads or writes must stay at its address. If
    what it does depends on more than its arguments' shapes, `key` must say on what. The next call may overwrite
    its output.

    Args:
        function: Takes and gives tensors, which may nest.
        is_pure: Whether it has no effect but its output. Each graph's first replay is then checked against it.
    """

    def __init__(self, function: Callable[..., Any], *, is_pure: bool = False) -> None:
        self.function, self.is_pure = function, is_pure
        self._met: set[Hashable] = set()
        self._recordings: dict[Hashable, _Recording] = {}
        self._may_record = True
        self._stream = torch.cuda.Stream()
        self._pool = torch.cuda.graph_pool_handle()  # One graph runs at a time, so all can share their scratch memory.

    def __call__(self, *arguments: Any, key: Hashable = None) -> Any:
        tensors = tensors_in(arguments)
        signature = (key, *(tensor.shape for tensor in tensors))
        if signature in self._met and signature not in self._recordings and self._may_record:
            self._record(signature, arguments)
        if (recording := self._recordings.get(signature)) is None:
            self._met.add(signature)
            return self._run_eagerly(arguments)
        for static, tensor in zip(recording.inputs, tensors, strict=True):
            static.copy_(tensor)
        recording.graph.replay()
        return recording.output

    def release(self) -> None:
        """Free the graphs and their memory now, and not whenever the garbage collector finds them."""
        self._recordings.clear()
        self._may_record = False

    def _run_eagerly(self, arguments: tuple[Any, ...]) -> Any:
        self._stream.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(self._stream):
            output = self.function(*arguments)
        torch.cuda.current_stream().wait_stream(self._stream)
        return output

    def _record(self, signature: Hashable, arguments: tuple[Any, ...]) -> None:
        stream, random_state = torch.cuda.current_stream(), torch.cuda.get_rng_state()
        try:
            recording = self._capture(arguments)
            if self.is_pure:
                self._check(recording, arguments)
        except (RuntimeError, ArithmeticError) as error:
            torch.cuda.set_stream(stream)  # A capture that fails leaves its own stream current.
            self._give_up(error)
        else:
            self._recordings[signature] = recording
            self._may_record = len(self._recordings) < _MAX_GRAPHS
        torch.cuda.set_rng_state(random_state)

    def _capture(self, arguments: tuple[Any, ...]) -> _Recording:
        graph, static = torch.cuda.CUDAGraph(), map_tensors(Tensor.clone, arguments)
        # Under DDP, NCCL's watchdog thread goes on calling CUDA meanwhile, as does the loader's pinning thread.
        with (
            _without_garbage_collection(),
            torch.cuda.graph(graph, pool=self._pool, stream=self._stream, capture_error_mode="thread_local"),
        ):
            return _Recording(graph, tensors_in(static), self.function(*static))

    def _check(self, recording: _Recording, arguments: tuple[Any, ...]) -> None:
        """Compare a replay with an eager call, from the same state of the generator and so with the same dropout."""
        random_state = torch.cuda.get_rng_state()
        expected = []
        for output in tensors_in(self._run_eagerly(arguments)):
            expected.append(output.to(torch.float32, copy=True))
            output.detach().fill_(torch.nan)  # If the graph shares this memory, it must not pass by doing nothing.
        torch.cuda.set_rng_state(random_state)
        recording.graph.replay()
        pairs = zip(tensors_in(recording.output), expected, strict=True)
        errors, sizes = torch.stack([torch.stack([(got - want).norm(), want.norm()]) for got, want in pairs]).cpu().T
        if sizes.isfinite().all() and not (errors <= _TOLERANCE * (sizes + 1e-3 * sizes.max())).all():
            raise ArithmeticError("a replay differs from the eager step")

    def _give_up(self, error: Exception) -> None:
        """Drop the earlier graphs too: they may refer to a workspace that the failed capture freed."""
        self.release()
        reason = str(error).partition("\n")[0].partition(". ")[0]
        try:
            torch.cuda.synchronize()
            torch.cuda.empty_cache()
            _probe()
        except RuntimeError as lasting:
            raise QaZooError(
                f"The GPU cannot go on after a CUDA graph failed ({reason}). Run again with cuda_graphs=false."
            ) from lasting
        logging.getLogger(__name__).warning("CUDA graphs are off, and steps run eagerly (%s)", reason)


def _probe() -> None:
    """Draw a number: a failed capture can leave the generator believing that it is still under way."""
    torch.rand(1, device="cuda").item()


@contextmanager
def _without_garbage_collection() -> Iterator[None]:
    """Collecting another run's graph in the middle of a capture would void it."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


class GraphedLoss:
    """Replays the forward and the backward pass of `module.loss` as one graph.

    All graphs write their gradients to the same buffers, so their number does not multiply the memory.
    """

    def __init__(self, module: nn.Module) -> None:
        self._loss = _LossAsForward(module)
        self._parameters = dict(self._loss.named_parameters())
        self._graphed = GraphedFunction(self._both_passes, is_pure=True)
        self._buffers: Gradients = {}

    def __call__(self, inputs: Any, key: Hashable = None) -> tuple[Tensor, Gradients]:
        """Give the loss and its gradients, which last until the next call."""
        is_trained = tuple(parameter.requires_grad for parameter in self._parameters.values())
        return self._graphed(inputs, key=(key, is_trained))

    def release(self) -> None:
        """Free the graphs and the buffers."""
        self._graphed.release()
        self._buffers.clear()

    def _both_passes(self, inputs: Any) -> tuple[Tensor, Gradients]:
        # Fresh leaves on the same memory keep DDP's hooks, and nodes made on other streams, out of the capture.
        parameters = {name: parameter for name, parameter in self._parameters.items() if parameter.requires_grad}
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
