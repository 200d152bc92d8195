"""The memory readers and their data through the ordinary commands."""

import json
from pathlib import Path

import pytest

import qa_zoo
from experiments import convergence
from qa_zoo.runs.folder import Run
from tests.helpers import write

SMALL = ["trainer=cpu", "model.hidden=32", "model.slots=16", "model.slot_width=8", "data.evaluation_size=50"]
ONE_PAIR = ["data=associative_recall", "data.subset=characters", "data.pairs=1", "data.train_size=320"]


def test_characters_from_training_to_a_typed_question(cli):
    assert cli("model=ntm", *SMALL, *ONE_PAIR, "optimizer.lr=0.02", "trainer.max_steps=60", "run_dir=run").status == 0
    assert json.loads(cli("predict", "run", "--passage", "k8??k", "--json").out)["answer"] == "8"
    assert "as in c9k8j3f1??c" in cli("predict", "run", "--passage", "k8?k").err
    assert "reads characters" in cli("evaluate", "run", "--data", "copy").err
    assert 10 < convergence.at_length(Run(Path("run")), 4, 50) < 90  # It has never had to look a letter up.


def test_inspect_counts_the_machine_s_steps(cli):
    found = json.loads(cli("inspect", "--data", "copy", "--split", "test", "data.evaluation_size=200", "--json").out)
    assert (found["test"]["steps_tokens"]["max"], found["test"]["reachable_percent"]) == (41, 100)


@pytest.mark.parametrize("model", ["seq2seq", "attention_sum"])
def test_other_readers_are_refused_on_bits(cli, model):
    assert "Use model=ntm or" in cli(f"model={model}", "data=copy").err


def test_convergence_counts_a_seed_that_never_gets_there_as_slowest(tmp_path):
    runs = []
    for seed, scores in enumerate([(9, 0.1, 3), (9, 5, 0), (9, 7, 0.2)]):
        runs.append(run := Run(tmp_path / str(seed)))
        run.record(metric="bit_errors", higher_is_better=False)
        lines = (f"{10 * n},train/loss,0\n{10 * n},validation/bit_errors,{v}\n" for n, v in enumerate(scores, 1))
        write(run.curves, "step,name,value\n" + "".join(lines))
    found = convergence.summarise(runs, None, [], 0)
    assert (found["steps"], found["median_steps"], found["converged"]) == ([20, 30, None], 30, 2 / 3)
    assert found["median_curve"] == {10: 9, 20: 5, 30: 0.2}
    assert convergence.summarise(runs[1:], None, [], 0)["median_steps"] is None


@pytest.mark.slow
def test_babi_with_supporting_facts(real_data):
    run = qa_zoo.train("model=ntm", "data=babi", "data.supporting_only=true", "trainer.max_epochs=4", "run_dir=run")
    assert run.metrics()["validation"]["accuracy"] >= 95
