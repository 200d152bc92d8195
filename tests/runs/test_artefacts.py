"""What is stored opens anywhere, and opening it runs nothing."""

import json
import shutil
import sys
from pathlib import Path

import pytest
import torch
import yaml

import qa_zoo
from qa_zoo.runs.folder import Run
from tests.helpers import ROOT, train, write

QUESTION = ["--passage", "Mary went to the office.", "--question", "Where is Mary?"]


@pytest.fixture
def run(trained):
    return Path(shutil.copytree(trained.path, "run"))


def edit(path, change):
    content = yaml.safe_load(path.read_text())
    change(content)
    path.write_text(json.dumps(content))


def test_the_model_folder_is_enough_also_with_a_pretrained_encoder(tiny_transformers):
    shutil.copytree(tiny_transformers / "encoder", "encoder")
    run = train("run", "embedding=transformer", "embedding.name=encoder", "trainer.max_steps=2")
    asked = {"passage": "Mary went to the office.", "question": "Where is Mary?"}
    expected = qa_zoo.load("run").answer(**asked)
    shutil.move(run.model, "elsewhere")
    shutil.rmtree("run")
    shutil.rmtree("encoder")
    assert qa_zoo.load("elsewhere").answer(**asked) == expected
    assert train("again", "init_from=elsewhere", "trainer.max_steps=1").status()["state"] == "finished"


@pytest.mark.parametrize("target", ["os.system", "pathlib.Path", "planted.Reader", "qa_zoo.readers.gone.Reader"])
def test_only_installed_classes_of_the_right_kind_can_be_targets(run, cli, monkeypatch, target):
    write("planted.py", "open('ran', 'w')")
    monkeypatch.syspath_prepend(".")
    edit(run / "model/model.json", lambda stored: stored["data"].update(_target_=target))
    outcomes = [cli("evaluate", run)]
    edit(run / "model/model.json", lambda stored: stored["model"].update(_target_=target))
    edit(run / "config.yaml", lambda stored: stored["optimizer"].update(_target_=target))
    outcomes += [cli("predict", run, *QUESTION), cli("resume=run"), cli("init_from=run")]
    assert [outcome.status for outcome in outcomes] == [1] * 4
    assert all(target in outcome.err for outcome in outcomes[:3])
    assert not Path("ran").exists()
    assert "planted" not in sys.modules


def test_nested_targets_and_interpolations_stay_plain_values(run, cli, monkeypatch):
    monkeypatch.setenv("SECRET", "hunter2")
    monkeypatch.syspath_prepend(".")
    write("planted.py", "open('ran', 'w')")
    for value in ({"_target_": "os.mkdir", "path": "ran"}, {"_target_": "planted.Gate"}, "${oc.env:SECRET}"):
        edit(run / "model/model.json", lambda stored, value=value: stored["model"].update(gate=value))
        for outcome in (cli("predict", run, *QUESTION), cli("init_from=run")):
            assert (outcome.status, "model.gate" in outcome.err, "hunter2" in outcome.err) == (1, True, False)
    assert not Path("ran").exists()


class Payload:
    def __reduce__(self):
        return Path("ran").mkdir, ()


def test_a_checkpoint_is_never_unpickled_freely(run, cli):
    torch.save({"state_dict": Payload()}, run / "checkpoints/last.ckpt")
    assert "more than tensors" in cli("resume=run").err
    assert not Path("ran").exists()


@pytest.mark.parametrize(
    ("name", "command"),
    [
        ("model/model.json", ["predict", "run", *QUESTION]),
        ("status.json", ["compare", "run"]),
        ("status.json", ["resume=run"]),
    ],
)
def test_a_newer_format_is_refused(run, cli, name, command):
    edit(run / name, lambda stored: stored.update(format=99))
    outcome = cli(*command)
    assert (outcome.status, "format 99" in outcome.err, "Upgrade" in outcome.err) == (1, True, True)


@pytest.mark.parametrize("name", ["weights.safetensors", "vocabulary.json", "model.json"])
def test_a_damaged_model_is_named(run, cli, name):
    (run / "model" / name).write_bytes((run / "model" / name).read_bytes()[:50])
    outcome = cli("predict", run, *QUESTION)
    assert (outcome.status, "run/model" in outcome.err) == (1, True)


def test_a_run_from_before_some_options_existed_still_scores_resumes_and_compares(cli):
    shutil.copytree(ROOT / "tests/formats/1/cloze", "run")
    expected = json.loads(Path("run/metrics.json").read_text())
    assert json.loads(cli("evaluate", "run", "--split", "test", "--json").out) == pytest.approx(expected["test"])
    assert cli("compare", "run").status == 0
    assert cli("report", "run").status == 0
    tuned = qa_zoo.train("init_from=run", "data.train_size=8", "data.evaluation_size=4", "trainer.max_steps=1")
    assert all(tuned.config()[group] == Run(Path("run")).config()[group] for group in ("model", "task"))
    steps = expected["train"]["steps"] + 1
    assert qa_zoo.train("resume=run", f"trainer.max_steps={steps}").metrics()["train"]["steps"] == steps
