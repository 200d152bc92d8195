"""Every reader on the stand-in: through the real Trainer, and then answering."""

from unittest.mock import Mock

import pytest
import torch

import qa_zoo
from qa_zoo import devices
from qa_zoo.kernels import rnn_cuda
from qa_zoo.runs.model import is_trainable
from tests.helpers import batch_of, logged, reader_for, tiny
from tests.pretend_cuda import device
from tests.pretend_cuda.graphs import PretendGraph
from tests.readers.brief import CONFIGS, RECURRENT, brief, shortest
from tests.readers.families import family_of

MODES = {"bfloat16": "bf16-mixed", "float32": "32-true", "no_kernels": "bf16-mixed"}


@pytest.fixture
def overrides(model, tiny_transformers):
    return family_of(model).completed([f"model={model}"], tiny_transformers)


def modes_of(model):
    """A reader without recurrent layers has no kernels to do without, and a Turing machine is always in float32."""
    if model.startswith("ntm") or not is_trainable(CONFIGS[model]):
        return ["bfloat16"]
    return list(MODES) if model in RECURRENT and model != "ap_cnn" else ["bfloat16", "float32"]


@pytest.mark.parametrize(("model", "mode"), [(model, mode) for model in CONFIGS for mode in modes_of(model)])
def test_it_trains_and_answers(model, mode, overrides, monkeypatch, capsys, caplog, pretend_cuda):
    if mode == "no_kernels":
        monkeypatch.setattr(rnn_cuda, "kernels", lambda *_: None)
    replays = PretendGraph.replays
    run = qa_zoo.train(*brief(model, overrides), "trainer=gpu", f"trainer.precision={MODES[mode]}", "run_dir=run")
    assert len(logged(run, "train/loss")) == (3 if is_trainable(CONFIGS[model]) else 0)
    said = capsys.readouterr().err + caplog.text
    if is_trainable(CONFIGS[model]):
        assert said.count("CUDA graphs are off") == (PretendGraph.replays == replays), said
    if model in RECURRENT and mode != "no_kernels":
        assert PretendGraph.replays > replays, said

    examples = shortest(model, overrides)
    on_gpu, on_cpu = qa_zoo.load("run", "cuda"), qa_zoo.load("run", "cpu")
    assert on_gpu.reader.device.type == "cuda"
    found = [explanation.prediction.probability for explanation in on_gpu.explanations(examples)]
    assert found == pytest.approx([prediction.probability for prediction in on_cpu.predict(examples)], abs=1e-3)


@pytest.mark.parametrize("dtype", ["bfloat16", "float32"])
@pytest.mark.parametrize("model", RECURRENT)
def test_no_loss_touches_the_host(model, dtype, overrides, pretend_cuda):
    examples = shortest(model, overrides)
    reader = reader_for(examples, *overrides).train().to("cuda")
    inputs = batch_of(reader, examples).to(device.CUDA).inputs
    device.host_contacts.clear()
    with torch.autocast("cuda", torch.bfloat16, enabled=dtype == "bfloat16"):
        loss = reader.loss(inputs)
    loss.backward()
    assert device.host_contacts == []
    assert loss.isfinite()


def test_graphs_can_be_turned_off_and_change_no_loss(pretend_cuda):
    def losses(*overrides):
        return logged(qa_zoo.train(*brief("dynamic_chunk", ["model=dynamic_chunk", *overrides])), "train/loss")

    before = PretendGraph.replays
    eager = losses("cuda_graphs=false")
    assert PretendGraph.replays == before
    assert losses() == pytest.approx(eager, rel=1e-3)
    assert PretendGraph.replays > before


def test_auto_takes_the_gpu_but_not_for_a_turing_machine(pretend_cuda, capsys):
    for model, expected in (("attention_sum", "cuda"), ("ntm", "cpu")):
        qa_zoo.train(*brief(model, [f"model={model}"]), f"run_dir={model}")
        assert qa_zoo.load(model).reader.device.type == expected
    assert capsys.readouterr().err.count("Using the CPU") == 1


def test_a_gpu_that_fails_the_probe_is_passed_over_by_auto_and_refused_by_name(pretend_cuda, monkeypatch, capsys):
    monkeypatch.setattr(devices, "gpu_fault", Mock(return_value="no kernel image is available"))
    qa_zoo.train(*tiny("trainer=auto", "trainer.max_steps=1", "run_dir=run"))
    assert qa_zoo.load("run").reader.device.type == "cpu"
    assert capsys.readouterr().err.count("no kernel image") == 1
    with pytest.raises(qa_zoo.InputError, match=r"no kernel image.*trainer=cpu"):
        qa_zoo.train(*tiny("trainer=gpu"))
