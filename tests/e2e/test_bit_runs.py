"""Runs on bit vectors, whose score is better the lower it is."""

import json
from pathlib import Path

import pytest

import qa_zoo
from experiments import convergence
from qa_zoo.runs.folder import Run
from tests.e2e.processes import run_command
from tests.helpers import assert_identical

SMALL = ["trainer=cpu", "model.hidden=32", "model.slots=16", "model.slot_width=8", "data.evaluation_size=50"]
COPY = [*SMALL, "data=copy", "data.max_length=1", "data.bits=3", "data.train_size=320", "optimizer.lr=0.02"]


def test_copy_from_training_to_longer_sequences_and_a_typed_one(cli, tmp_path):
    assert cli("model=ntm", *COPY, "trainer.max_steps=60", "trainer.val_check_interval=5", "run_dir=run").status == 0
    scores = convergence.curve(run := Run(tmp_path / "run"))
    assert run.metrics()["validation"]["bit_errors"] == min(scores.values()) < 0.1 < scores[5]
    assert cli("predict", "run", "--passage", "011").out.startswith("011\t")
    longer = json.loads(cli("evaluate", "run", "data.min_length=20", "data.max_length=20", "--json").out)
    assert 5 < longer["bit_errors"] < 40  # Twenty vectors do not fit in sixteen slots.
    assert "not a vector of 3 bits" in cli("evaluate", "run", "data.bits=4").err


@pytest.mark.slow
def test_a_resumed_run_on_recall_equals_an_unbroken_one():
    given = ["model=ntm_coupled", *SMALL, "data=associative_recall", "data.train_size=64"]
    whole = qa_zoo.train(*given, "trainer.max_steps=5", "run_dir=whole")
    qa_zoo.train(*given, "trainer.max_steps=3", "run_dir=parts")
    assert_identical(qa_zoo.train("resume=parts", "trainer.max_steps=5"), whole)


@pytest.mark.slow
def test_a_sweep_s_convergence(cli, capsys):
    """Chance is 1.5 wrong bits of 3, and converged is 0.1. Sixty steps get there; two cannot."""
    sweep = ["-m", "model=ntm_hidden", *COPY, "seed=0,1,2", "trainer.val_check_interval=10"]
    rows = {}
    for steps in (2, 60):
        assert cli(*sweep, f"trainer.max_steps={steps}", f"hydra.sweep.dir=sweep-{steps}").status == 0
        convergence.main([f"sweep-{steps}", "--lengths", "1"])
        rows[steps] = capsys.readouterr().out.splitlines()[1].split()
    assert rows[2][:5] == ["ntm_hidden", "0", "of", "3", "-"]
    assert rows[60][:4] == ["ntm_hidden", "3", "of", "3"]
    median_steps, bit_errors = map(float, rows[60][4:])
    assert 10 <= median_steps < 60
    assert bit_errors < 0.1


@pytest.mark.slow
def test_every_parameter_gets_a_gradient_under_ddp():
    given = [override for override in COPY if override != "trainer=cpu"]
    two = ["trainer=ddp", "trainer.accelerator=cpu", "trainer.devices=2", "trainer.max_steps=3", "run_dir=run"]
    run_command("model=ntm_coupled", "model.learn_mixing=true", *given, *two)
    assert Run(Path("run")).metrics()["train"]["steps"] == 3
