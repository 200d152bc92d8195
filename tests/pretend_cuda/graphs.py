"""A stand-in for CUDA graphs. It serves on the CPU too."""

from contextlib import contextmanager, nullcontext
from unittest.mock import Mock

import torch
from torch.utils._python_dispatch import TorchDispatchMode

from qa_zoo.nested import tensors_in
from qa_zoo.readers.trainable import TrainableReader


class PretendGraph(TorchDispatchMode):
    """Behaves as a CUDA graph does: recording has no effect, and replaying repeats operations on the same memory."""

    replays = 0
    being_recorded = None

    def __init__(self):
        super().__init__()
        self.operations, self.overwritten = [], []

    def __torch_dispatch__(self, operation, types, args=(), kwargs=None):
        assert operation is not torch.ops.aten._local_scalar_dense.default, "a recording cannot read a value"
        if operation._schema.is_mutable:
            self.overwritten += [(tensor, tensor.clone()) for tensor in tensors_in(args[0])]
        result = operation(*args, **kwargs or {})
        if operation.namespace == "aten" and not operation.is_view and torch.Tag.inplace_view not in operation.tags:
            self.operations.append((operation, args, kwargs or {}, result))
        return result

    @classmethod
    def launch(cls, kernel, arguments):
        """Call a kernel that PyTorch's dispatcher does not see."""
        result = kernel(*arguments)
        if cls.being_recorded is not None:
            cls.being_recorded.operations.append((kernel, arguments, {}, result))
        return result

    @contextmanager
    def recording(self, **options):
        PretendGraph.being_recorded = self
        try:
            with self:
                yield
        finally:
            PretendGraph.being_recorded = None
        for tensor, before in reversed(self.overwritten):
            tensor.data.copy_(before)

    @torch.no_grad()
    def replay(self):
        PretendGraph.replays += 1
        with torch.autocast("cpu", enabled=False), torch.autocast("cuda", enabled=False):
            for operation, args, kwargs, result in self.operations:
                again = operation(*args, **kwargs)
                for old, new in zip(tensors_in(result), tensors_in(again), strict=True):
                    if old is not new:
                        old.data.copy_(new)


def pretend_graphs(monkeypatch):
    for name in ("Stream", "current_stream", "set_stream", "graph_pool_handle", "synchronize", "empty_cache"):
        monkeypatch.setattr(torch.cuda, name, Mock())
    monkeypatch.setattr(torch.cuda, "get_rng_state", lambda *_: torch.get_rng_state())
    monkeypatch.setattr(torch.cuda, "set_rng_state", lambda state, *_: torch.set_rng_state(state))
    monkeypatch.setattr(torch.cuda, "stream", nullcontext)
    monkeypatch.setattr(torch.cuda, "CUDAGraph", PretendGraph)
    monkeypatch.setattr(torch.cuda, "graph", PretendGraph.recording)


def replay_on_the_cpu(monkeypatch):
    pretend_graphs(monkeypatch)
    monkeypatch.setattr(TrainableReader, "_wants_graphs", lambda self: True)
