import json
import shutil
from dataclasses import replace
from pathlib import Path

import pytest
import torch

import qa_zoo
from qa_zoo.config.compose import compose
from qa_zoo.data.corpus import Corpus
from qa_zoo.data.evidence import Ranking
from qa_zoo.data.example import Answer
from qa_zoo.errors import InputError
from qa_zoo.runs.model import build_task, load_reader
from qa_zoo.tasks.generative.base import phrase_words
from tests.helpers import batch_of, example, reader_for, write, write_rows
from tests.readers.generative.helpers import lively

STORY = "Ann rode to town. The miller sold flour. Rain fell all day. Bo bought the flour in town."


@torch.no_grad()
def test_an_unknown_word_is_copied():
    reader = lively("model=pointer_generator", "task.max_answer=2")
    reader.decoder.gate.bias[0] = -50
    (answered,) = reader.answer([batch_of(reader, [example("Quokka")])])
    assert answered.prediction.answer == "Quokka Quokka"
    assert reader.tally == {"answers were cut off at task.max_answer words": 1}


def test_training_draws_one_of_the_references_and_a_cut_one_has_no_end():
    reader, both = lively("model=mhpgm", "task.max_answer=3"), (Answer("a hen"), Answer("the fox in the shed"))
    batches = [batch_of(reader, [replace(example(STORY), answers=both)], seed) for seed in range(12)]
    drawn = {(" ".join(phrase_words(b.inputs.answer, b.rows, 0)), int(b.inputs.answer.mask.sum())) for b in batches}
    assert drawn == {("a hen", 3), ("the fox in", 3)}


@pytest.mark.parametrize(
    ("keep", "read"),
    [
        ("first", "Ann rode to town . The miller sold flour . Rain fell"),
        ("relevant", "The miller sold flour . Bo bought the flour in town ."),
    ],
)
@torch.no_grad()
def test_evidence_lies_on_the_words_that_were_read(keep, read):
    reader = lively("model=mhpgm", "task.max_passage=12", f"task.keep={keep}")
    ((_, coverage),) = reader.evidence(batch := batch_of(reader, [example(STORY, "Who bought flour?")]))
    assert " ".join(STORY[start:end] for start, end, _ in coverage.stretches) == read
    assert batch.rows.dataset.table.tally == {"passages were cut to task.max_passage tokens": 1}


def test_lead_gives_the_first_sentences():
    examples = [example(STORY), example("One line"), example("")]
    reader = reader_for(examples, "model=lead")
    answers = [item.prediction.answer for item in reader.answer([batch_of(reader, examples)])]
    assert answers == ["Ann rode to town. The miller sold flour. Rain fell all day.", "One line", ""]


def test_a_saved_commonsense_model_needs_no_dump(cli, monkeypatch):
    graph = write("dump.tsv", "UsedFor\tbaking\tflour\nHasPrerequisite\tfloods\train\n")
    rows = [{"passage": f"{STORY} Day {n}.", "question": "What is for baking?", "answer": "flour"} for n in range(10)]
    data = [
        "data=files",
        f"data.train={write_rows('qa.jsonl', rows)}",
        f"data.conceptnet={graph}",
        "task.max_passage=20",
    ]
    small = ["model.hidden=8", "task.stop_words=[the]", "trainer=cpu", "trainer.max_steps=2"]
    run = qa_zoo.train("model=commonsense", *data, *small, "run_dir=run")
    notes = run.status()["notes"]
    assert {"graph: 2 edges between 4 concepts.", "train: 8 passages were cut to task.max_passage tokens."} < {*notes}

    Path(graph).unlink()
    monkeypatch.setenv("QA_ZOO_CACHE", "empty")
    assert qa_zoo.train("resume=run", "trainer.max_steps=3").metrics()["train"]["steps"] == 3
    shutil.copytree(run.model, "moved")
    shutil.rmtree(run.path)
    Path("qa.jsonl").unlink()
    assert "answer" in json.loads(cli("predict", "moved", "--passage", STORY, "--question", "Floods?", "--json").out)
    reader = load_reader(Path("moved"))
    with torch.no_grad():
        (shown,) = reader.evidence(batch_of(reader, [example(STORY, "Why floods?")]))
    assert shown[-1] == Ranking(shown[-1].title, [("floods <hasprerequisite> rain", pytest.approx(1))])
    assert [evidence.title for evidence in shown[2:4]] == ["NOIC gate 1 - z, hop 1", "NOIC gate 1 - z, hop 2"]

    assert load_reader(Path("moved"), {"model.beam": 3}).beam == 3
    with pytest.raises(InputError, match=r"model\.hidden cannot be changed.*model\.beam"):
        load_reader(Path("moved"), {"model.hidden": 3})


@pytest.mark.slow
def test_only_the_graph_answers_the_graph_stories():
    settings = ["data=graph_stories", "trainer=cpu", "trainer.max_epochs=1"]
    scores = {m: qa_zoo.train(f"model={m}", *settings).metrics()["test"]["accuracy"] for m in ("commonsense", "mhpgm")}
    assert scores["commonsense"] >= 90
    assert scores["mhpgm"] <= 25


@pytest.mark.parametrize(("data", "protocol"), [("squad", "squad"), ("stories", "accuracy"), ("wikihop", "accuracy")])
def test_generators_are_scored_as_the_data_set_asks(data, protocol):
    config = compose(["model=pointer_generator", f"data={data}"])
    assert build_task(config).scorer_for(Corpus.from_config(config["data"]).source).protocol == protocol
