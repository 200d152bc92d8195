"""Whatever goes wrong with a graph, training goes on eagerly or stops with a clear message."""

import gc
import weakref
from contextlib import nullcontext
from unittest.mock import Mock

import pytest
import torch

from qa_zoo.errors import QaZooError
from qa_zoo.kernels.cuda_graphs import GraphedFunction
from qa_zoo.readers.cloze.base import ClozeReader
from tests.helpers import train
from tests.pretend_cuda.graphs import PretendGraph, replay_on_the_cpu


@pytest.fixture(autouse=True)
def graphs(monkeypatch):
    replay_on_the_cpu(monkeypatch)
    monkeypatch.setattr("qa_zoo.kernels.cuda_graphs._probe", Mock())


def doubled(function, size=1):
    return [function(torch.full((size,), float(n))).sum().item() / size for n in range(1, 5)] == [2, 4, 6, 8]


@pytest.mark.parametrize("error", [RuntimeError("not permitted"), torch.OutOfMemoryError("CUDA out of memory. Tried")])
def test_a_failed_capture_drops_every_graph_restores_the_stream_and_says_why_once(error, monkeypatch, caplog):
    double = GraphedFunction(lambda tensor: 2 * tensor)
    assert doubled(double)
    monkeypatch.setattr(torch.cuda, "graph", Mock(side_effect=error))
    assert doubled(double, size=2)
    torch.cuda.set_stream.assert_called_once_with(torch.cuda.current_stream())
    replays = PretendGraph.replays
    assert doubled(double)
    assert PretendGraph.replays == replays
    assert [str(error).partition(".")[0] in record.getMessage() for record in caplog.records] == [True]


def test_an_error_that_lasts_is_not_announced_as_a_fallback(monkeypatch, caplog):
    monkeypatch.setattr(torch.cuda, "graph", Mock(side_effect=RuntimeError("an illegal memory access")))
    torch.cuda.synchronize.side_effect = RuntimeError("an illegal memory access")
    with pytest.raises(QaZooError, match=r"illegal memory access.*cuda_graphs=false"):
        doubled(GraphedFunction(lambda tensor: 2 * tensor))
    assert not caplog.records


def test_a_replay_that_does_nothing_is_caught_before_it_is_used(monkeypatch, caplog):
    monkeypatch.setattr(PretendGraph, "replay", lambda _: None)
    shared = torch.empty(1)
    assert doubled(GraphedFunction(lambda tensor: torch.mul(tensor, 2, out=shared), is_pure=True))
    assert "differs from the eager step" in caplog.text


def test_the_check_draws_no_random_numbers_from_training(caplog):
    def noisy(tensor):
        return tensor * torch.rand(100)

    def outputs(function):
        torch.manual_seed(0)
        return [function(torch.ones(100)).clone() for _ in range(4)]

    torch.testing.assert_close(outputs(GraphedFunction(noisy, is_pure=True)), outputs(noisy))
    assert not caplog.records


def test_nothing_is_collected_during_a_capture():
    enabled = []
    assert doubled(GraphedFunction(lambda tensor: enabled.append(gc.isenabled()) or 2 * tensor))
    assert (enabled, gc.isenabled()) == ([True, False], True)


@pytest.mark.parametrize("crashes", [False, True])
def test_graphs_end_with_their_run(crashes, monkeypatch):
    made = weakref.WeakSet()
    monkeypatch.setattr(torch.cuda, "CUDAGraph", lambda: made.add(graph := PretendGraph()) or graph)
    monkeypatch.setattr(ClozeReader, "loss", lambda reader, _: reader.embedder.table.square().sum())

    def validate(reader):
        assert made
        if crashes:
            raise QaZooError("crashed")

    monkeypatch.setattr(ClozeReader, "on_validation_start", validate)
    gc.disable()
    try:
        with pytest.raises(QaZooError, match="crashed") if crashes else nullcontext():
            train("run", "trainer.max_steps=3", "data.train_size=8", "trainer.val_check_interval=3")
        assert not made
    finally:
        gc.enable()
