"""Base, tuned, a chosen group, an experiment, the command line."""

from pathlib import Path

import pytest
import yaml

import qa_zoo
from qa_zoo.config.compose import CONF, compose
from qa_zoo.config.resolve import flatten
from tests.helpers import tiny, train, write


def settings(line):
    return dict(flatten(compose(line.split(), Path("mine"))))


def own_file(name, text):
    write(f"mine/{name}.yaml", f"# @package _global_\n{text}")


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("model=transformer_span data=files", {"trainer.max_epochs": 2, "data.batch_size": 16}),
        ("model=transformer_span data=lambada", {"optimizer.lr": 3e-5, "optimizer._target_": "torch.optim.AdamW"}),
        (
            "model=transformer_span optimizer=adam scheduler=none",
            {"optimizer.weight_decay": 0, "scheduler.warmup_steps": 0},
        ),
        ("optimizer=sgd data=lambada", {"optimizer.lr": 0.1}),
        ("optimizer=rmsprop model=hotpot_baseline data=files", {"optimizer.lr": 0.0001, "optimizer.lr_decay": 1}),
        ("optimizer=adamw data=lambada", {"optimizer.lr": 0.002}),
        ("model=dynamic_chunk embedding=fixed_glove", {"embedding.vocabulary_size": 5000, "embedding.width": 78}),
        ("model=dynamic_chunk embedding=glove", {"embedding.vocabulary_size": 30000, "embedding.width": 64}),
        ("data=lambada embedding=fixed_glove", {"embedding.word_dropout": 0.45}),
        ("experiment=kadlec2016 optimizer=sgd", {"optimizer.lr": 0.001, "optimizer._target_": "torch.optim.SGD"}),
        ("experiment=kadlec2016 optimizer.lr=0.5", {"optimizer.lr": 0.5}),
    ],
)
def test_which_setting_wins(line, expected):
    assert expected.items() <= settings(line).items()


def test_a_users_own_model_or_data_file_beats_what_is_tuned():
    own_file("model/mine", "defaults: [attention_sum]\ntrainer: {max_epochs: 2}\noptimizer: {lr: 0.5}")
    own_file("data/mine", "defaults: [stories]\ndata: {batch_size: 3}")
    assert {"trainer.max_epochs": 2, "optimizer.lr": 0.5}.items() <= settings("model=mine data=lambada").items()
    assert settings("model=transformer_span data=mine")["data.batch_size"] == 3


def test_a_group_writes_only_its_own_keys():
    own = {"model": {"model", "task", "auxiliary", "warm_start"}, "data": {"data", "usual_model"}}
    for group, keys in own.items():
        for path in (CONF / group).rglob("*.yaml"):
            assert yaml.safe_load(path.read_text()).keys() <= keys | {"defaults"}, path
    for path in (CONF / "tuned").rglob("*.yaml"):
        group = "data" if path.parent.name == "data" else "model"
        assert (CONF / group / path.relative_to(CONF / "tuned").as_posix().partition("/")[2]).is_file(), path


@pytest.mark.parametrize(("limits", "steps"), [("{max_steps: 17}", 17), ("{max_steps: 17, max_epochs: 3}", 15)])
def test_max_steps_in_an_experiment_file_lifts_only_a_default_number_of_epochs(limits, steps):
    own_file("experiment/long", f"trainer: {limits}")
    assert qa_zoo.train(*tiny("experiment=long"), config_dir="mine").metrics()["train"]["steps"] == steps


def test_an_experiment_file_changes_a_model_that_is_fine_tuned_as_the_command_line_does():
    train("parent", "model.hops=2", "trainer.max_steps=1")
    own_file("experiment/tune", "init_from: parent\nmodel: {dropout: 0.125}")
    model = qa_zoo.build(*tiny("experiment=tune"), config_dir="mine")[0].hparams.model
    assert (model["hops"], model["dropout"]) == (2, 0.125)


@pytest.mark.parametrize("arguments", ["data=[squad,hotpotqa]", "-m model=[ntm,stanford] seed=0,1", "experiment=both"])
def test_a_list_of_data_sets_or_models_is_refused(cli, arguments):
    own_file("experiment/both", "defaults:\n  - override /data: [stories, babi]")
    outcome = cli("--config-dir", "mine", *arguments.split())
    assert (outcome.status, "not a list" in outcome.err) == (1, True), outcome.err
