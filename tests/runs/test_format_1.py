"""What release 0.2.0 stored still opens whole, answers the same and trains on. `tests/formats/record.py` made it."""

import json
import shutil
from pathlib import Path

import pytest

import qa_zoo
from tests.helpers import ROOT, logged

STORED = ROOT / "tests/formats/1"
EXPECTED = json.loads((STORED / "expected.json").read_text())
RESUMABLE = [name for name in EXPECTED if "resumed" in EXPECTED[name]]


@pytest.fixture
def run(name):
    """A copy of the run, beside the data that it names by relative paths."""
    shutil.copytree(STORED / "data", "data")
    return shutil.copytree(STORED / name, Path(name))


def assert_answers(folder, questions, expected, tolerance):
    for found, released in zip(qa_zoo.load(folder).answer_batch(questions), expected, strict=True):
        assert found.answer == released["answer"]
        assert found.probability == pytest.approx(released["probability"], rel=tolerance)
        assert found.ranking == pytest.approx(released["ranking"], rel=tolerance)
        assert list(found.relevance or ()) == pytest.approx(released["relevance"] or [], abs=tolerance)
        assert [list(fact) for fact in found.facts or ()] == (released["facts"] or [])


@pytest.mark.parametrize("name", EXPECTED)
def test_it_gives_the_same_answers_from_its_model_folder_alone(name):
    shutil.copytree(STORED / name / "model", "model")
    assert_answers("model", EXPECTED[name]["questions"], EXPECTED[name]["answers"], tolerance=1e-4)


@pytest.mark.parametrize("name", EXPECTED)
def test_it_evaluates_to_its_stored_scores(run, cli):
    stored = json.loads((run / "metrics.json").read_text())["test"]
    scores = json.loads(cli("evaluate", run, "--split", "test", "--json").out)
    shared = stored.keys() & scores.keys()  # Only `pipeline` itself scores a pipeline's stages apart.
    assert shared >= {metric for metric in stored if "/" not in metric}
    assert {metric: scores[metric] for metric in shared} == pytest.approx({metric: stored[metric] for metric in shared})


@pytest.mark.slow
@pytest.mark.parametrize("name", EXPECTED)
def test_it_can_be_compared_and_reported(run, cli):
    assert cli("compare", run).status == 0
    assert cli("report", run).status == 0


@pytest.mark.slow
@pytest.mark.parametrize("name", RESUMABLE)
def test_it_resumes_to_the_same_losses_and_keeps_the_same_averaged_weights(name, run):
    expected = EXPECTED[name]["resumed"]
    resumed = qa_zoo.train(f"resume={run}", f"trainer.max_steps={len(expected['losses'])}")
    assert logged(resumed, "train/loss") == pytest.approx(expected["losses"], rel=2e-4)
    assert_answers(run, EXPECTED[name]["questions"], expected["answers"], tolerance=2e-3)


@pytest.mark.slow
@pytest.mark.parametrize("name", RESUMABLE)
def test_it_is_fine_tuned_from_its_own_weights(name, run):
    """At a negligible learning rate, the new run must answer as the old one does."""
    overrides = [*EXPECTED[name]["data"], "optimizer.lr=1e-9", "trainer.max_steps=3", "trainer=cpu"]
    tuned = qa_zoo.train(f"init_from={run}", *overrides, "run_dir=tuned")
    assert tuned.metrics()["train"]["steps"] == 3
    assert_answers(tuned.path, EXPECTED[name]["questions"], EXPECTED[name]["answers"], tolerance=1e-3)


@pytest.mark.parametrize("name", ["span", "ranking", "multi_hop"])
def test_its_sentences_still_end_only_where_they_did_in_training(name):
    assert qa_zoo.load(ROOT / "tests/formats/1" / name).task.full_stops == "ascii"
