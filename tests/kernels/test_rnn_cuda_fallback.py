"""A GPU that cannot run the kernels gets the stock layer, and one line saying so."""

import contextlib
import subprocess
import sys

import pytest
import torch

from qa_zoo.kernels import rnn_cuda
from qa_zoo.kernels.rnn.cell import GRU, LSTM

DEVICE = torch.device("cpu")  # Where the emulated card keeps its memory.


def only_line(caplog):
    (record,) = caplog.records
    assert record.levelname == "WARNING"
    (line,) = record.getMessage().splitlines()
    return line


@pytest.mark.parametrize("mode", [contextlib.nullcontext, torch.inference_mode, torch.no_grad])
def test_self_test_passes_in_any_mode_and_leaves_no_trace(card, caplog, mode):
    random_state = torch.get_rng_state()
    with mode(), torch.autocast("cpu"):
        assert rnn_cuda.kernels(GRU, DEVICE, torch.float32, 25) is not None
    assert torch.equal(torch.get_rng_state(), random_state)
    assert not caplog.records


def test_self_test_runs_once(card):
    kernels = rnn_cuda.kernels(GRU, DEVICE, torch.bfloat16, 25)
    assert rnn_cuda.kernels(GRU, DEVICE, torch.bfloat16, 25) is kernels
    assert len(card.grids) == 2


def test_self_test_covers_both_tile_heights(card):
    from qa_zoo.kernels.rnn_cuda import wide

    assert rnn_cuda.kernels(GRU, DEVICE, torch.bfloat16, 140) is not None
    assert [wide._tile_height(GRU, DEVICE, batch, 140) for batch in wide.self_test_batches(GRU, DEVICE, 140)] == [
        16,
        32,
    ]


@pytest.mark.parametrize(
    ("cell", "dtype", "hidden"),
    [(GRU, torch.float32, 129), (LSTM, torch.float32, 65), (GRU, torch.float64, 25), (GRU, torch.bfloat16, 513)],
)
def test_layers_without_kernels_are_declined_quietly(card, caplog, cell, dtype, hidden):
    assert rnn_cuda.kernels(cell, DEVICE, dtype, hidden) is None
    assert not caplog.records


@pytest.mark.parametrize("factor", [0.5, float("nan")])
def test_wrong_gradients_are_caught(card, caplog, monkeypatch, factor):
    from qa_zoo.kernels.rnn_cuda import gru

    step_backward = gru.step_backward
    monkeypatch.setattr(gru, "step_backward", lambda d_h, *rest: step_backward(d_h * factor, *rest))
    assert rnn_cuda.kernels(GRU, DEVICE, torch.float32, 25) is None
    assert "gradient" in only_line(caplog)


def test_wrong_cell_states_are_caught(card, caplog, monkeypatch):
    from qa_zoo.kernels.rnn_cuda import narrow

    def spoil(cell, step, weight, tensors, *sizes, forward=narrow.forward):
        forward(cell, step, weight, tensors, *sizes)
        tensors[4].zero_()

    assert rnn_cuda.kernels(LSTM, DEVICE, torch.bfloat16, 25) is not None
    monkeypatch.setattr(narrow, "forward", spoil)
    assert rnn_cuda.kernels(LSTM, DEVICE, torch.float32, 25) is None
    assert "cell states" in only_line(caplog)


def test_compiler_errors_make_one_line_in_all(card, caplog, monkeypatch):
    from qa_zoo.kernels.rnn_cuda import narrow

    def refuse(*arguments):
        raise RuntimeError("quoted source\n" * 100 + "unsupported layout")

    monkeypatch.setattr(narrow, "forward", refuse)
    assert rnn_cuda.kernels(GRU, DEVICE, torch.float32, 25) is None
    assert rnn_cuda.kernels(GRU, DEVICE, torch.bfloat16, 80) is None
    assert "unsupported layout" in only_line(caplog)


def test_a_card_too_small_for_one_job_leaves_the_layer_to_cudnn(card, caplog):
    card.multi_processor_count = 4
    assert rnn_cuda.kernels(GRU, DEVICE, torch.bfloat16, 140) is None
    assert not caplog.records


def test_rocm(first_use, caplog, monkeypatch):
    monkeypatch.setattr(torch.version, "hip", "7.0")
    assert rnn_cuda.kernels(GRU, DEVICE, torch.float32, 25) is None
    assert "ROCm" in only_line(caplog)


@pytest.mark.slow
def test_missing_triton():
    script = (
        "import sys, torch; sys.modules['triton'] = None\n"
        "from qa_zoo.kernels import rnn_cuda\n"
        "from qa_zoo.kernels.rnn.cell import GRU\n"
        "assert rnn_cuda.kernels(GRU, torch.device('cuda'), torch.bfloat16, 128) is None"
    )
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True)
    (line,) = result.stderr.splitlines()
    assert "triton" in line
