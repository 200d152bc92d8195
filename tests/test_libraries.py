"""What we rely on in other libraries, where a change of theirs would otherwise go unnoticed."""

import json
import os
import shutil
import signal
from pathlib import Path

import pytest
import torch

import qa_zoo
from qa_zoo.layers.pretrained import Pretrained
from qa_zoo.readers.cloze.base import ClozeReader
from qa_zoo.runs.folder import Run
from tests.helpers import ROOT, tiny, train, write_rows


def test_lightning_does_not_turn_a_second_ctrl_c_into_a_failure(cli, monkeypatch):
    def interrupt(*_):
        for _ in range(2):
            os.kill(os.getpid(), signal.SIGINT)

    handler = signal.getsignal(signal.SIGINT)
    monkeypatch.setattr(ClozeReader, "loss", interrupt)
    assert cli(*tiny("run_dir=run")).status == 130
    assert (Run(Path("run")).status()["state"], signal.getsignal(signal.SIGINT)) == ("stopped", handler)


def test_lightning_finds_the_clock_in_an_old_checkpoint_by_its_callbacks_name():
    before = Run(shutil.copytree(ROOT / "tests/formats/1/cloze", Path("run"))).metrics()["train"]
    assert qa_zoo.train("resume=run").metrics()["train"] == before


def test_onednns_private_linear_operator_agrees_with_pytorchs(tiny_transformers):
    model = Pretrained(str(tiny_transformers / "encoder"), "AutoModel").model
    layer = next(module for module in model.modules() if isinstance(module, torch.nn.Linear))
    torch.nn.init.normal_(layer.bias)
    given = torch.randn(400, 64, layer.in_features).transpose(0, 1)
    with torch.inference_mode(), torch.profiler.profile() as profile:
        torch.testing.assert_close(layer(given), torch.nn.functional.linear(given, layer.weight, layer.bias))
    used = {event.name for event in profile.events()}
    assert ("mkldnn::_linear_pointwise" in used) == torch.backends.mkldnn.is_available()


def test_transformers_fetches_no_native_kernels(tiny_transformers, monkeypatch):
    asked = []
    monkeypatch.setattr("transformers.PreTrainedModel.set_use_kernels", lambda _, wanted, *rest: asked.append(wanted))
    Pretrained(str(tiny_transformers / "encoder"), "AutoModel")
    assert asked == [False]


def test_pytorch_moves_a_frozen_model_that_is_no_submodule(tiny_transformers):
    holder = torch.nn.Sequential(Pretrained(str(tiny_transformers / "encoder"), "AutoModel")).to("meta")
    assert not holder.state_dict()
    assert {weight.device.type for weight in holder[0].model.parameters()} == {"meta"}


def test_the_empty_tokeniser_that_transformers_makes_of_no_files_is_refused(tiny_transformers):
    shutil.copytree(tiny_transformers / "encoder", "bare", ignore=shutil.ignore_patterns("tokenizer*"))
    with pytest.raises(qa_zoo.InputError, match="bare has no tokeniser"):
        Pretrained("bare", "AutoModel")


@pytest.mark.parametrize(("folder", "notes"), [("span", 0), ("entailment", 1)])
def test_weights_that_transformers_makes_up_are_reported(tiny_transformers, folder, notes):
    model = ["model=transformer_span", f"model.pretrained={tiny_transformers / folder}", "model.overlap=8"]
    run = qa_zoo.train(*model, "data.evaluation_size=2", "trainer.max_steps=0")
    assert sum("such as qa_outputs.bias, began at random" in note for note in run.status()["notes"]) == notes


@pytest.mark.parametrize("kind", ["causal", "encoder"])
def test_tokenisers_get_no_lone_surrogate_and_a_language_model_no_empty_text(cli, tiny_transformers, kind):
    if kind == "causal":
        qa_zoo.train(
            "model=language_model",
            f"model.pretrained={tiny_transformers / kind}",
            "data.evaluation_size=1",
            "run_dir=run",
        )
    else:
        train("run", "embedding=transformer", f"embedding.name={tiny_transformers / kind}", "trainer.max_steps=1")
    rows = [{"passage": "Al \ud800 met Bo. Hi, ___", "candidates": ["Al", "\ud800"]}, {"passage": "___ met Bo."}]
    outcome = cli("predict", "run", "--input", write_rows("asked.jsonl", rows), "--json")
    assert [json.loads(line)["id"] for line in outcome.out.splitlines()] == ["1", "2"]
