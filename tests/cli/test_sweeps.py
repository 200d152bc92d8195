import json
import os
import signal
import sqlite3
import struct
from contextlib import closing
from pathlib import Path
from unittest.mock import Mock

import pytest
import wandb
from wandb.proto.wandb_internal_pb2 import Record

import qa_zoo
from qa_zoo.readers.cloze.base import ClozeReader
from qa_zoo.reports.dashboard import workspace
from qa_zoo.runs.folder import Run
from tests.helpers import tiny, train


def runs(folder):
    return Run.find([Path(folder)])


def test_a_grid_ends_with_its_table(cli):
    outcome = cli(
        "-m",
        *tiny("model=attention_sum,gated_attention", "seed=0,1", "trainer.max_steps=2", "hydra.sweep.dir=my sweep"),
    )
    assert outcome.status == 0
    assert [(r.config()["model"]["name"][0], r.config()["seed"], "test" in r.metrics()) for r in runs("my sweep")] == [
        (model, seed, True) for model in "ag" for seed in (0, 1)
    ]
    assert outcome.out.count("±") == 5
    assert "paired t-test" in outcome.out


def test_a_failed_job_loses_no_other_and_a_grid_over_hyperparameters_never_sees_test(cli):
    outcome = cli("-m", *tiny("model.hidden=4,0,8", "trainer.max_steps=1", "run_dir=sweep"))
    assert [run.status()["state"] for run in runs("sweep")] == ["finished", "failed", "finished"]
    assert (outcome.status, "sweep/1 failed: model.hidden=0" in outcome.out) == (1, True)
    assert not list(Path("sweep").rglob("test.jsonl"))


def test_a_sweep_over_data_sets_is_listed_without_ranking(cli):
    outcome = cli("-m", *tiny("data.seed=0,1", "trainer.max_steps=1", "hydra.sweep.dir=by-${now:%Y}"))
    assert [path.name[:5] for path in Path().iterdir()] == ["by-20"]
    assert (outcome.status, "data.seed" in outcome.out, "t-test" in outcome.out) == (0, True, False)


def test_a_sweep_of_fine_tunings(cli):
    for name in "ab":
        train(name, "model=stanford", "trainer.max_steps=1")
    assert cli("-m", *tiny("init_from=a,b", "trainer.max_steps=1")).status == 0
    outcome = cli("-m", *tiny("init_from=a", "model=attention_sum,stanford", "trainer.max_steps=1", "run_dir=mixed"))
    assert [run.status()["state"] for run in runs("mixed")] == ["failed", "finished"]
    assert "holds a stanford" in outcome.out


def test_ctrl_c_ends_the_sweep_and_not_just_the_job(cli, monkeypatch):
    loss = ClozeReader.loss
    monkeypatch.setattr(
        ClozeReader, "loss", lambda self, batch: os.kill(os.getpid(), signal.SIGINT) or loss(self, batch)
    )
    assert cli("-m", *tiny("seed=0,1", "hydra.sweep.dir=sweep")).status == 130
    assert [run.status()["state"] for run in runs("sweep")] == ["stopped"]


def test_an_optuna_study_is_stored_continued_and_told_validation_scores_only(cli):
    search = tiny("sweep=optuna", "trainer.max_steps=2", "hydra.sweeper.n_trials=2")
    assert cli("-m", *search, "hydra.sweep.dir=first").status == 0
    stored = "hydra.sweeper.storage=sqlite:///first/study.db"
    assert cli("-m", *search, "hydra.sweep.dir=second", stored).status == 0
    with closing(sqlite3.connect("first/study.db")) as study:
        told = [value for (value,) in study.execute("select value from trial_values order by trial_id")]
    trials = runs("first") + runs("second")
    assert told == [run.metrics()["validation"]["accuracy"] for run in trials]
    assert len({run.config()["optimizer"]["lr"] for run in trials}) == 4
    assert not any("test" in run.metrics() for run in trials)


def test_an_optuna_search_outlives_a_failed_trial(cli):
    search = tiny("sweep=optuna", "trainer.max_steps=1", "hydra.sweeper.n_trials=5", "hydra.sweeper.sampler.seed=0")
    cli("-m", *search, "model.hops=choice(0,1)", "hydra.sweep.dir=search")
    states = [run.status()["state"] for run in runs("search")]
    assert (len(states), set(states)) == (5, {"failed", "finished"})
    assert "No run has finished" in cli("-m", *search, "model.hops=0").err


def wandb_records(path):
    """Read the client's offline log, which is LevelDB's: 32 KiB blocks of chunks with 7-byte headers."""
    data, at, pending = path.read_bytes(), 7, b""
    while at + 7 <= len(data):
        if (left := -at % 32768) < 7:
            at += left
        size, kind = struct.unpack_from("<HB", data, at + 4)
        pending += data[at + 7 : at + 7 + size]
        at += 7 + size
        if kind in (1, 4):
            yield Record.FromString(pending)
            pending = b""


def logged(run):
    """Give each sitting's records, by type."""
    sittings = []
    for path in sorted(run.path.glob("wandb/offline-run-*/*.wandb"), key=lambda path: path.stat().st_mtime):
        sittings.append({})
        for record in wandb_records(path):
            sittings[-1].setdefault(kind := record.WhichOneof("record_type"), []).append(getattr(record, kind))
    return sittings


def values(items):
    return {item.key or ".".join(item.nested_key): json.loads(item.value_json) for item in items}


def test_wandb_gets_config_curves_scores_predictions_and_the_model(cli):
    run = train("run", "logger=wandb", "trainer.max_steps=7")
    (log,) = logged(run)
    assert values(item for record in log["config"] for item in record.update)["model"]["hidden"] == 8
    history = [values(record.item) for record in log["history"]]
    for name in ("train/loss", "train/examples_per_second", "validation/accuracy"):
        assert [row["trainer/global_step"] for row in history if name in row] == [5, 7]
    assert [row["predictions.nrows"] for row in history if "predictions.nrows" in row] == [41]
    summary = values(item for record in log["summary"] for item in record.update)
    assert summary["final/test/accuracy"] == run.metrics()["test"]["accuracy"]
    assert [metric.summary.max for metric in log["metric"] if metric.name == "validation/accuracy"] == [True]
    (model,) = (artifact for artifact in log["artifact"] if artifact.type == "model")
    assert "weights.safetensors" in [entry.path for entry in model.manifest.contents]
    assert log["exit"][0].exit_code == 0

    assert cli("resume=run", "trainer.max_steps=8").status == 0
    assert {sitting["run"][0].run_id for sitting in logged(run)} == {run.status()["wandb_id"]}


def test_a_missing_wandb_login_is_met_before_any_data_and_its_advice_works_on_a_resume(cli, monkeypatch):
    train("run", "logger=wandb", "trainer.max_steps=1")
    with monkeypatch.context() as online:
        online.setattr("wandb.setup", lambda: Mock(settings=Mock(mode="online")))
        online.setattr("wandb.login", Mock(side_effect=wandb.errors.UsageError("No API key.")))
        online.setattr("wandb.init", Mock(side_effect=AssertionError))
        online.setattr("qa_zoo.training.train.build", Mock(side_effect=AssertionError))
        assert "logger.offline=true" in cli("resume=run", "trainer.max_steps=2").err
    monkeypatch.setattr("wandb.init", init := Mock(wraps=wandb.init))
    assert cli("resume=run", "trainer.max_steps=2", "logger.offline=true").status == 0
    assert init.call_args.kwargs["resume"] == "allow"
    assert qa_zoo.train("resume=run", "trainer.max_steps=3", "logger=csv").config()["logger"] == {}


def test_each_job_is_a_wandb_run_of_the_sweeps_group_and_a_crash_is_marked(cli, monkeypatch):
    loss = ClozeReader.loss
    monkeypatch.setattr(
        ClozeReader, "loss", lambda self, batch: loss(self, batch) * (1 // (self.trainer.datamodule.seed != 1))
    )
    cli("-m", *tiny("logger=wandb", "seed=0,1,2", "trainer.max_steps=1", "hydra.sweep.dir=grid"))
    logs = [log for run in runs("grid") for log in logged(run)]
    assert [(log["run"][0].run_group, log["exit"][0].exit_code) for log in logs] == [
        ("grid", 0),
        ("grid", 1),
        ("grid", 0),
    ]
    assert len({log["run"][0].run_id for log in logs}) == 3


def test_the_dashboard_shows_only_what_is_logged():
    run = train("run", "trainer.max_steps=1")
    known = {line.split(",")[1] for line in run.curves.read_text().splitlines()} | {
        f"final/{split}/accuracy" for split in run.metrics()
    }
    layout = workspace("someone", "qa_zoo", "accuracy")
    shown = {panel.title for section in layout.sections for panel in section.panels}
    assert "validation/accuracy" in shown
    assert shown <= known
    assert "final/validation/accuracy" in layout._to_model().spec.model_dump_json()


def test_tensorboard():
    from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

    run = train("run", "logger=tensorboard", "trainer.max_steps=7")
    events = EventAccumulator("run/tensorboard").Reload()
    assert [event.step for event in events.Scalars("validation/accuracy")] == [5, 7]
    assert events.Scalars("final/test/accuracy")[0].value == pytest.approx(run.metrics()["test"]["accuracy"])
