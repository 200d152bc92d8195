"""What a Lightning and Hydra user types on the command line."""

import json
import logging
import math
import sys
from pathlib import Path

import pytest
import torch
import yaml
from safetensors.torch import load_file

import qa_zoo
from qa_zoo.config.compose import choices
from qa_zoo.runs.folder import Run
from tests.helpers import logged, stories, tiny, train, write, write_rows

EACH_STEP = "trainer.log_every_n_steps=1"


@pytest.mark.parametrize(
    ("arguments", "steps"),
    [
        ("+trainer.fast_dev_run=true", 1),
        ("+trainer.fast_dev_run=4 trainer.accumulate_grad_batches=2", 2),
        ("+trainer.limit_train_batches=2", 6),
        ("+trainer.limit_train_batches=0.7 +trainer.num_sanity_val_steps=2", 9),
        ("+trainer.overfit_batches=1", 3),
        ("+trainer.check_val_every_n_epoch=2 +trainer.detect_anomaly=true", 15),
        ("+trainer.limit_val_batches=0 +trainer.gradient_clip_algorithm=value", 15),
        ("+trainer.barebones=true", 15),
        ("+trainer.enable_progress_bar=true +trainer.enable_model_summary=true +trainer.enable_checkpointing=true", 15),
        ("+trainer.reload_dataloaders_every_n_epochs=1 +trainer.inference_mode=false", 15),
        ("trainer.max_time=0:0:0:0 +trainer.min_steps=7", 7),
        ("trainer.val_check_interval=00:01:00:00", 15),
        ("trainer.precision=64-true backend=stock", 15),
    ],
)
def test_the_trainers_arguments_pass_through(arguments, steps):
    metrics = train("run", *arguments.split()).metrics()
    assert (metrics["train"]["steps"], list(metrics)) == (steps, ["train", "validation", "test"])
    assert qa_zoo.load("run").answer(passage="Mary went to the office.", question="Where is Mary?").answer


def test_a_score_on_some_batches_says_so_and_is_not_compared_with_a_whole_one(cli):
    whole = train("whole", "trainer.max_steps=1", "data.evaluation_size=256")
    limits = ["+trainer.limit_val_batches=1", "+trainer.limit_test_batches=1"]
    run = train("run", "trainer.max_steps=1", "data.evaluation_size=256", *limits)
    assert [note.partition(",")[0] for note in run.status()["notes"] if "only" in note] == [
        f"{split}: only 128 of 256 examples" for split in ("validation", "test")
    ]
    assert cli("compare", "run", "whole").status == 1
    assert json.loads(cli("evaluate", "run", "--json").out) == whole.metrics()["validation"]


@pytest.mark.parametrize(
    ("override", "message"),
    [
        ("+trainer.max_epoch=3", "max_epoch"),
        ("+trainer.limit_val_batches=1.5", "limit_val_batches"),
        ("trainer.precision=31", "31"),
        ("trainer.strategy=fsdp", "Use auto or ddp"),
        ("+callbacks.odd._target_=torch.nn.Linear", "not an installed Callback"),
        ("+callbacks.stop._target_=pytorch_lightning.callbacks.EarlyStopping", "callbacks.stop.*monitor"),
        ("scheduler.warmup_steps=-1", "scheduler.warmup_steps=-1"),
        ("scheduler=plateau scheduler.warmup_steps=5", "has no warm-up"),
        ("scheduler=cosine optimizer.lr_decay=0.8", "only with scheduler=epoch_decay"),
        ("scheduler=cosine +scheduler.turns=2", "scheduler.*turns"),
        ("+optimizer.beta=1", "optimizer.*beta"),
        ("callbacks=early_stopping callbacks.early_stopping.monitor=val_loss", "validation/accuracy"),
    ],
)
def test_a_wrong_option_is_named(override, message):
    with pytest.raises(qa_zoo.InputError, match=message):
        train("run", *override.split())


@pytest.mark.parametrize(
    ("settings", "shares"),
    [
        ("scheduler=none", [1] * 6),
        ("scheduler=linear scheduler.warmup_steps=2", [0.5, 1, 1, 0.75, 0.5, 0.25]),
        (
            "scheduler=cosine scheduler.warmup_steps=0.3",
            [0.5, 1, *((1 + math.cos(math.pi * n / 4)) / 2 for n in range(4))],
        ),
        ("scheduler.warmup_steps=2 optimizer.lr_decay_after=1", [0.5, 1, 1, 1, 1, 0.5]),
    ],
)
def test_the_schedules(settings, shares):
    run = train("run", *settings.split(), "optimizer=adamw", "optimizer.lr=0.01", "trainer.max_steps=6", EACH_STEP)
    assert logged(run, "train/learning_rate") == pytest.approx([0.01 * share for share in shares], rel=1e-5)
    assert (
        torch.load(run.checkpoint, weights_only=True)["optimizer_states"][0]["param_groups"][0]["weight_decay"] == 0.01
    )


def test_callbacks_and_several_loggers_at_once():
    loggers = [
        "logger=[tensorboard,wandb]",
        "logger.offline=true",
        "+logger.mine._target_=pytorch_lightning.loggers.CSVLogger",
    ]
    stopping = "callbacks.early_stopping={min_delta:100,patience:1}"
    run = train("run", f"callbacks=[{','.join(choices('callbacks'))}]", stopping, *loggers, EACH_STEP)
    assert run.metrics()["train"]["steps"] == len(logged(run, "lr-Adam")) == 10
    assert sorted(path.name for path in run.checkpoint.parent.iterdir()) == [
        "epoch=0-step=5.ckpt", "epoch=1-step=10.ckpt", "last.ckpt"
    ]  # fmt: skip
    (table,) = run.path.glob("lightning_logs/*/metrics.csv")
    assert {"train/loss", "validation/accuracy", "test/accuracy"} < set(table.read_text().splitlines()[0].split(","))
    assert list(run.path.glob("tensorboard/events.*"))
    assert list(run.path.glob("wandb/offline-run-*"))
    assert [path.name for path in Path().iterdir()] == ["run"]


def test_a_callback_of_ones_own_is_imported_only_if_the_command_names_it(cli, monkeypatch):
    code = "import pytorch_lightning as pl\nopen('imported', 'w')\nclass Count(pl.Callback):\n"
    write("counting.py", code + "    def on_train_batch_end(self, *_): open('steps', 'a').write('x')\n")
    monkeypatch.setattr(sys, "path", list(sys.path))
    monkeypatch.setattr("qa_zoo.options._named_by_user", named := set())
    outcome = cli(*tiny("+callbacks.count._target_=counting.Count", "trainer.max_steps=2", "run_dir=run"))
    assert (Path("steps").read_text(), "may not be exact" in outcome.err) == ("xx", True)

    del sys.modules["counting"]
    named.clear()
    Path("imported").unlink()
    assert "--import counting" in cli("resume=run", "trainer.max_steps=3").err
    assert not Path("imported").exists()
    assert cli("resume=run", "trainer.max_steps=3", "--import", "counting").status == 0
    assert Path("steps").read_text() == "xxx"
    del sys.modules["counting"]


@pytest.mark.parametrize(
    "place", ["callbacks.x", "scheduler", "logger.x", "trainer.profiler", "trainer.plugins", "trainer.callbacks"]
)
@pytest.mark.parametrize("target", ["os.mkdir", "planted.Thing"])
def test_a_strangers_config_executes_nothing(cli, monkeypatch, place, target):
    config = (run := train("run", "trainer.max_steps=1")).config()
    write("planted.py", "open('ran', 'w')")
    monkeypatch.syspath_prepend(".")
    group, _, name = place.partition(".")
    node = {"_target_": target, "path": "ran"}
    config[group] |= {name: node} if name else node
    run.write_config(config)
    outcome = cli("resume=run", "trainer.max_steps=2")
    assert (outcome.status, target in outcome.err, Path("ran").exists()) == (1, True, False)


def test_the_debug_presets(caplog):
    sizes = ["trainer=cpu", "model.hidden=16", "data.batch_size=4"]
    fast = qa_zoo.train("debug=fast", *sizes)
    assert (fast.metrics()["train"]["steps"], len(fast.predictions("test").read_text().splitlines())) == (3, 64)
    losses = logged(qa_zoo.train("debug=overfit", "optimizer.lr=0.02", "trainer.max_steps=40", *sizes), "train/loss")
    assert losses[-1] < losses[0] / 10
    logging.getLogger("pytorch_lightning.profilers").addHandler(caplog.handler)
    qa_zoo.train("debug=profile", "trainer.max_steps=2", *sizes)
    assert "training_step" in caplog.text


def test_a_fine_tuned_transformer_is_stored_once_where_transformers_finds_it(tiny_transformers):
    from transformers import AutoModelForQuestionAnswering

    rows = [{"passage": e.context, "question": e.question, "answer": e.answers[0].text} for e in stories(60)]
    model = ["model=transformer_span", f"model.pretrained={tiny_transformers / 'span'}", "model.overlap=8"]
    settings = ["optimizer.lr=0.01", "trainer.max_steps=20", "trainer.val_check_interval=20", "trainer=cpu"]
    run = qa_zoo.train(*model, "data=files", f"data.train={write_rows('own.jsonl', rows)}", *settings)
    stored = AutoModelForQuestionAnswering.from_pretrained(run.model / "pretrained").state_dict()
    tuned = torch.load(run.checkpoint, weights_only=True)["state_dict"]
    torch.testing.assert_close({f"pretrained.trained.{name}": weight for name, weight in stored.items()}, tuned)
    assert load_file(run.model / "weights.safetensors") == {}


def test_the_config_of_a_sweep_is_shown_and_nothing_is_made(cli):
    outcome = cli("-m", "model=stanford,attention_sum", "seed=range(3,5)", "--cfg", "job")
    shown = yaml.safe_load(outcome.out)
    assert (shown["model"]["name"], shown["seed"], list(Path().iterdir())) == ("stanford", 3, [])


@pytest.mark.parametrize(
    ("line", "offered"),
    [
        ("qa-zoo ev", "evaluate"),
        ("qa-zoo model=gated", "model=gated_attention"),
        ("qa-zoo trainer.max_s", "trainer.max_steps="),
    ],
)
def test_tab_completion(cli, monkeypatch, line, offered):
    monkeypatch.setenv("COMP_LINE", line)
    monkeypatch.setattr(sys, "argv", ["qa-zoo"])
    assert cli("-sc", "query=bash").out.split() == [offered]
    assert cli("-sc", "install=bash").out.split()[-1] == "qa-zoo"


def test_a_search_that_an_experiment_file_declares_does_not_see_test(cli):
    sweep = "{sweeper: {params: {optimizer.lr: '0.1,0.2'}}}"
    write("mine/experiment/grid.yaml", f"# @package _global_\nhydra: {sweep}")
    assert (
        cli("-m", "--config-dir", "mine", *tiny("experiment=grid", "trainer.max_steps=1", "run_dir=grid")).status == 0
    )
    assert ["test" in run.metrics() for run in Run.find([Path("grid")])] == [False, False]
