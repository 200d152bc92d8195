"""What is reported as test was neither trained nor selected on, and has not changed since the run."""

import csv
import json
import shutil
from pathlib import Path

import pytest
import safetensors.numpy

import qa_zoo
from qa_zoo.data.corpus import Corpus
from qa_zoo.data.leakage import TrainFingerprints
from qa_zoo.data.sources.files import Files
from qa_zoo.tasks.cloze.pointer import ClozeTask
from tests.helpers import stories, tiny, write_rows

ROWS = [{"passage": e.context, "question": e.question, "answer": e.answers[0].text} for e in stories(140)]
TRAIN, VALIDATION, TEST, NEW = ROWS[:40], ROWS[40:60], ROWS[60:80], ROWS[80:]
QUICK = ["model=attention_sum", "data=files", "model.hidden=4", "embedding.width=4", "trainer.max_steps=1"]
THREE_FILES = ["data.train=train.jsonl", "data.validation=validation.jsonl", "data.test=test.jsonl"]


@pytest.fixture(autouse=True)
def three_files(in_tmp_path):
    for name, rows in (("train", TRAIN), ("validation", VALIDATION), ("test", TEST)):
        write_rows(f"{name}.jsonl", rows)


def write_csv(path, rows):
    with Path(path).open("w", newline="") as stream:
        writer = csv.DictWriter(stream, list(rows[0]))
        writer.writeheader()
        writer.writerows(rows)
    return path


@pytest.mark.parametrize(
    "test",
    [
        lambda: "data.test=validation.jsonl",
        lambda: "data.test=" + write_csv("copy.csv", VALIDATION[::-1]),
        lambda: "data.test=" + write_rows("longer.jsonl", VALIDATION + NEW[:5]),
        lambda: "data.splits.test=validation",
    ],
)
def test_validation_cannot_be_the_test_split_too(cli, test):
    outcome = cli(*QUICK, *THREE_FILES[:2], test(), "run_dir=run")
    assert (outcome.status, "test examples are also validation examples" in outcome.err) == (1, True)
    assert not Path("run").exists()


def test_a_test_split_that_serves_as_validation_is_reported_only_as_that(cli):
    run = qa_zoo.train(*QUICK, *THREE_FILES, "data.splits.validation=test", "run_dir=run")
    assert "test" not in run.metrics()
    assert "selected (validated) on 20 of its 20" in cli("evaluate", "run", "--split", "test").err


def test_a_small_overlap_with_validation_is_counted():
    write_rows("test.jsonl", TEST + VALIDATION[:2])
    run = qa_zoo.train(*QUICK, *THREE_FILES, "run_dir=run")
    assert "test: the model was selected (validated) on 2 of its 22 examples." in run.status()["notes"]


def test_a_model_knows_its_validation_examples_wherever_it_goes(cli):
    run = qa_zoo.train(*QUICK, *THREE_FILES, "run_dir=run")
    shutil.copytree(run.model, "alone")
    Path("validation.jsonl").unlink()
    write_csv("copy.csv", VALIDATION[::-1])
    outcome = cli("evaluate", "alone", "--path", "copy.csv", "--split", "test")
    assert (outcome.status, "selected (validated) on 20 of its 20" in outcome.err) == (1, True)
    assert cli("evaluate", "alone", "--path", "copy.csv", "--split", "validation").status == 0

    swapped = ["data.train=train.jsonl", "data.validation=test.jsonl", "data.test=copy.csv"]
    assert "test" not in qa_zoo.train(*QUICK, *swapped, "init_from=run", "run_dir=tuned").metrics()


def test_a_model_that_stores_only_its_training_examples_is_checked_against_its_runs_data(cli):
    run = qa_zoo.train(*QUICK, *THREE_FILES, "run_dir=run")
    trained_on = TrainFingerprints.of(
        Corpus(Files(train="train.jsonl", validation="test.jsonl")).table("train", ClozeTask())
    )
    safetensors.numpy.save_file({"hashes": trained_on.hashes}, run.model / "trained_on.safetensors")
    write_csv("copy.csv", VALIDATION[::-1])
    assert "selected (validated) on 20" in cli("evaluate", "run", "--path", "copy.csv", "--split", "test").err
    Path("validation.jsonl").rename("moved.jsonl")
    assert "selected (validated) on 20" in cli("evaluate", "run", "--path", "moved.jsonl", "--split", "test").err


def test_a_changed_split_is_not_scored_as_the_runs(cli):
    runs = [qa_zoo.train(*QUICK, *THREE_FILES, f"seed={seed}", f"run_dir=runs/{seed}") for seed in (0, 1)]
    write_rows("test.jsonl", TEST[:-1])
    for more in ([], ["--limit", "5"], ["data.batch_size=2"], ["data.test=test.jsonl"]):
        outcome = cli("evaluate", "runs/0", "--split", "test", *more)
        assert (outcome.status, "The test data has changed" in outcome.err) == (1, True)
    assert "has changed" in cli("evaluate", "runs/0/model", "--split", "test").err
    assert "The test data has changed" in cli("ensemble", "runs", "--output", "both").err
    assert json.loads(cli("evaluate", "runs/0", "--json").out) == runs[0].metrics()["validation"]
    assert cli("evaluate", "runs/0", "--split", "test", "--path", "test.jsonl").status == 0
    write_rows("test.jsonl", TEST)
    assert cli("evaluate", "runs/0", "--split", "test", "--limit", "5").status == 0


@pytest.mark.parametrize("score_test", ["true", "false"])
def test_rows_added_to_a_single_file_make_another_split(cli, score_test):
    qa_zoo.train(*QUICK, "data.train=train.jsonl", f"score_test={score_test}", "run_dir=run")
    assert cli("evaluate", "run", "--split", "test").status == 0
    write_rows("train.jsonl", ROWS)
    assert "has changed" in cli("evaluate", "run", "--split", "test").err


def test_an_ensemble_does_not_report_its_validation_as_test(cli):
    for seed in (0, 1):
        settings = [*THREE_FILES[:2], "data.test=validation.jsonl", "score_test=false", f"seed={seed}"]
        qa_zoo.train(*QUICK, *settings, f"run_dir=runs/{seed}")
    assert "test" not in json.loads(cli("ensemble", "runs", "--output", "both", "--json").out)
    assert cli("evaluate", "both", "--split", "test").status == 1


def test_a_pipeline_is_tested_on_nothing_that_it_or_its_reader_was_tuned_on(cli):
    qa_zoo.train("model=dynamic_chunk", *QUICK[1:], *THREE_FILES, "run_dir=reader")
    write_rows("new.jsonl", NEW[:10])

    def pipeline(validation, test):
        files = [f"data.validation={validation}.jsonl", f"data.test={test}.jsonl"]
        return cli("pipeline", "reader", "--data", "files", THREE_FILES[0], *files, "--output", "joined", "--json")

    assert "also validation examples" in pipeline("new", "new").err
    write_rows("test.jsonl", TEST[:-1])
    assert "The test data has changed" in pipeline("new", "test").err
    assert "test" not in json.loads(pipeline("new", "validation").out)
    assert "selected (validated) on 10" in cli("evaluate", "joined", "--path", "new.jsonl", "--split", "test").err


def test_limits_take_seeded_samples_and_say_so(cli):
    run = qa_zoo.train(*tiny("++data.limit=16", "++data.evaluation_limit=7", "trainer.max_steps=1", "run_dir=run"))
    assert {"train: a random sample of 16 of 37 examples.", "test: a random sample of 7 of 41 examples."} <= set(
        run.status()["notes"]
    )
    assert json.loads(cli("evaluate", "run", "--json").out) == run.metrics()["validation"]

    def ids(path):
        return [json.loads(line)["id"] for line in Path(path).read_text().splitlines()]

    assert "a random sample of 20 of 41" in cli("evaluate", "run", "--limit", "20", "--output", "20.jsonl").err
    assert "sample" not in cli("evaluate", "run", "--limit", "41", "--output", "41.jsonl").err
    assert set(ids(run.predictions("validation"))) < set(ids("20.jsonl")) < set(ids("41.jsonl"))
    assert ids("20.jsonl") != ids("41.jsonl")[:20]
    scored = cli("score", "20.jsonl", "--data", "stories", "data.evaluation_size=41", "++data.evaluation_limit=20")
    assert ("a random sample of 20 of 41" in scored.err, "no prediction" in scored.err) == (True, False)
    assert cli("evaluate", "run", "--limit", "0").status == 2
