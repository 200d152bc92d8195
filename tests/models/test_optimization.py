from contextlib import contextmanager, nullcontext
from unittest.mock import Mock

import pytest
import torch
from torch import nn
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from qa_zoo.layers.recurrence import Encoded, Recurrence
from qa_zoo.optimization.recipe import Recipe
from qa_zoo.optimization.replay import Replay
from qa_zoo.optimization.update import Update
from qa_zoo.readers.trainable import TrainableReader
from tests.helpers import last_weights, train

EXACT = ["model.dropout=0", "trainer.precision=32", "trainer.max_steps=12"]


def test_an_update_clips_steps_averages_and_clears():
    weight = nn.Parameter(torch.zeros(2))
    update = Update([weight], Recipe(torch.optim.SGD, lr=1.0, clip=1.0, averaging=0.05))
    weight.grad = torch.tensor([30.0, 40.0])
    update.step()
    assert (update.gradient_norm, weight.grad) == (50, None)
    assert weight.tolist() == pytest.approx([-0.6, -0.8])
    update.swap_average()
    assert weight.tolist() == pytest.approx([-0.57, -0.76])
    update.swap_average()
    assert weight.tolist() == pytest.approx([-0.6, -0.8])


def test_the_schedule():
    assert [Recipe(lr=8, lr_decay=0.5, lr_decay_after=3).learning_rate(epoch) for epoch in range(5)] == [8, 8, 8, 4, 2]


@pytest.mark.parametrize("other", [["data.batch_size=4", "trainer.accumulate_grad_batches=2"], ["backend=stock"]])
def test_every_path_gives_the_same_clipped_update(other):
    settings = [*EXACT, "optimizer=sgd", "optimizer.lr=1"]
    clipped = last_weights(train("plain", *settings, "trainer.gradient_clip_val=0.05"))
    torch.testing.assert_close(
        last_weights(train("other", *settings, "trainer.gradient_clip_val=0.05", *other)), clipped
    )
    assert not torch.allclose(last_weights(train("free", *settings))[0], clipped[0], atol=1e-3)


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
    def recording(self, pool, stream):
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


def test_replayed_steps_train_as_eager_ones_do(monkeypatch):
    """Through validations, a changing rate and accumulation, on a stand-in for CUDA graphs."""

    def without_kernels(self, inputs, lengths):  # The stand-in cannot see into Numba.
        return Encoded((inputs @ self.layer.weight_ih_l0[: self.width].T).tanh().cumsum(1), lengths)

    monkeypatch.setattr(Recurrence, "forward", without_kernels)
    settings = [
        *EXACT,
        "optimizer.lr_decay_after=1",
        "trainer.accumulate_grad_batches=2",
        "trainer.gradient_clip_val=0.1",
    ]
    eager = train("eager", *settings)

    monkeypatch.setattr(TrainableReader, "_can_replay", lambda self: True)
    for name in ("Stream", "current_stream", "graph_pool_handle"):
        monkeypatch.setattr(torch.cuda, name, Mock())
    monkeypatch.setattr(torch.cuda, "stream", nullcontext)
    monkeypatch.setattr(torch.cuda, "CUDAGraph", PretendGraph)
    monkeypatch.setattr(torch.cuda, "graph", PretendGraph.recording)
    replayed = train("replayed", *settings)
    assert PretendGraph.replays > 20
    assert replayed.metrics()["train"]["steps"] == 12
    torch.testing.assert_close(last_weights(replayed), last_weights(eager))


def test_a_step_that_cannot_be_recorded_runs_eagerly_and_says_so_once(monkeypatch, caplog):
    for name in ("Stream", "current_stream", "graph_pool_handle", "CUDAGraph"):
        monkeypatch.setattr(torch.cuda, name, Mock())
    monkeypatch.setattr(torch.cuda, "stream", nullcontext)
    monkeypatch.setattr(torch.cuda, "graph", Mock(side_effect=RuntimeError("not permitted when capturing")))
    double = Replay(lambda tensor: 2 * tensor)
    assert [double(torch.tensor(n)).item() for n in range(4)] == [0, 2, 4, 6]
    assert len(caplog.records) == 1


@pytest.mark.gpu
@pytest.mark.parametrize("model", ["gated_attention", "attention_sum", "stanford"])
def test_kernels_and_graph_replay_on_a_gpu_train_as_the_cpu_does(model, monkeypatch):
    replays, replay = [], torch.cuda.CUDAGraph.replay
    monkeypatch.setattr(torch.cuda.CUDAGraph, "replay", lambda graph: replays.append(replay(graph)))
    settings = [f"model={model}", *EXACT, "optimizer.lr_decay_after=1"]
    on_gpu = [weight.cpu() for weight in last_weights(train("gpu", *settings, "trainer=gpu"))]
    assert len(replays) > 12
    torch.testing.assert_close(on_gpu, last_weights(train("cpu", *settings)), atol=2e-3, rtol=0)


@pytest.mark.gpu
def test_a_gpu_run_in_bfloat16_learns():
    run = train(
        "run", "trainer=gpu", "model.hidden=128", "embedding.width=128", "data.train_size=8000", "data.batch_size=64"
    )
    assert run.metrics()["test"]["accuracy"] > 90
