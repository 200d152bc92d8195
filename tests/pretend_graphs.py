"""A stand-in for CUDA graphs on the CPU."""

from contextlib import contextmanager, nullcontext
from unittest.mock import Mock

import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from qa_zoo.readers.trainable import TrainableReader


class PretendGraph(TorchDispatchMode):
    """Behaves as a CUDA graph does: recording has no effect, and replaying repeats operations on the same memory."""

    replays = 0

    def __init__(self):
        super().__init__()
        self.operations, self.overwritten = [], []

    def __torch_dispatch__(self, operation, types, args=(), kwargs=None):
        assert operation is not torch.ops.aten._local_scalar_dense.default, "a recording cannot read a value"
        if operation._schema.is_mutable:
            self.overwritten += [(t, t.clone()) for t in tree_leaves(args) if isinstance(t, torch.Tensor)]
        result = operation(*args, **kwargs or {})
        if operation.namespace == "aten" and not operation.is_view:
            self.operations.append((operation, args, kwargs or {}, result))
        return result

    @contextmanager
    def recording(self, **options):
        with self:
            yield
        for tensor, before in reversed(self.overwritten):
            if not tensor.equal(before):
                tensor.data.copy_(before)

    @torch.no_grad()
    def replay(self):
        PretendGraph.replays += 1
        for operation, args, kwargs, result in self.operations:
            again = operation(*args, **kwargs)
            for old, new in zip(tree_leaves(result), tree_leaves(again), strict=True):
                if isinstance(old, torch.Tensor) and old.data_ptr() != new.data_ptr():
                    old.data.copy_(new)


def replay_on_the_cpu(monkeypatch):
    monkeypatch.setattr(TrainableReader, "_can_replay", lambda self: True)
    for name in ("Stream", "current_stream", "graph_pool_handle"):
        monkeypatch.setattr(torch.cuda, name, Mock())
    monkeypatch.setattr(torch.cuda, "stream", nullcontext)
    monkeypatch.setattr(torch.cuda, "CUDAGraph", PretendGraph)
    monkeypatch.setattr(torch.cuda, "graph", PretendGraph.recording)
