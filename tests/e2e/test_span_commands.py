"""Span readers as users meet them: abstaining, submissions, the pipeline, `ask`, and supporting sentences."""

import json
from pathlib import Path

import numpy as np
import pytest

import qa_zoo
from qa_zoo.data.corpus import Corpus
from qa_zoo.data.datamodule import QaDataModule
from qa_zoo.data.example import Example, Passage, Prediction, Span
from qa_zoo.data.sources.files import Files
from qa_zoo.data.sources.squad import Squad
from qa_zoo.inference.entailment import hypothesis, premise
from qa_zoo.inference.pipeline import StageOutputs, Weights
from qa_zoo.inference.predictor import average
from qa_zoo.tasks.base import Answered
from qa_zoo.tasks.span.chunks import SpanTask
from tests.data.sources.releases import squad_release
from tests.helpers import example, snapshot, write, write_rows
from tests.readers.families import multi_hop, ranking

SMALL = ["trainer=cpu", "model.hidden=16", "optimizer.lr=0.01", "trainer.max_steps=50", "trainer.val_check_interval=99"]


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    """A reader and a ranker for "Where is X?", and the SQuAD-shaped data that they learned from."""
    root, rows = tmp_path_factory.mktemp("spans"), list(ranking.rows(400))
    for name, own in (("train", enumerate(rows[:360])), ("dev", enumerate(rows[360:], 360))):
        paragraphs = {}
        for number, row in own:
            text = f"Day {number}. " + " ".join(row["passages"])
            paragraphs[text] = [(str(number), row["question"], row["answer"], text.index(row["answer"]))]
        write(root / "data" / f"{name}-v1.1.json", squad_release(paragraphs))
    for model, data in (("dynamic_chunk", "squad"), ("ap_cnn", "squad_passages")):
        qa_zoo.train(f"model={model}", f"data={data}", f"data.path={root / 'data'}", f"run_dir={root / model}", *SMALL)
    return root


def test_examples_held_out_for_tuning_are_never_trained_on(runs):
    data = QaDataModule(Corpus(Squad(path=str(runs / "data"))), SpanTask(), batch_size=64)
    tuned = {row for batch in data.calibration_batches() for row in batch.rows.indices.tolist()}
    trained = {row for step in data.train_dataloader() for batch in step for row in batch.rows.indices.tolist()}
    assert (len(tuned), len(trained), len(tuned | trained)) == (36, 324, 360)


@pytest.mark.parametrize(("model", "protocol"), [("dynamic_chunk", "squad"), ("ap_cnn", "trec")])
def test_a_submission_and_our_own_predictions_score_as_the_run_did(cli, runs, model, protocol):
    evaluated = cli("evaluate", runs / model, "--submission", "official", "--output", "ours.jsonl", "--json")
    data = [
        "--data",
        "squad" if protocol == "squad" else "squad_passages",
        "--path",
        runs / "data",
        "--protocol",
        protocol,
    ]
    assert (
        cli("score", "official", *data, "--json").out
        == cli("score", "ours.jsonl", *data, "--json").out
        == evaluated.out
    )
    assert "already exists" in cli("evaluate", runs / model, "--submission", "official").err


def test_a_reader_learns_to_give_no_answer_from_a_users_file():
    rows = [row | {"passages": " ".join(row["passages"])} for row in ranking.rows(400)]
    rows = [row | {"question": "Where is Zed?", "answer": []} if n % 3 == 0 else row for n, row in enumerate(rows)]
    run = qa_zoo.train("model=dynamic_chunk", "data=files", f"data.train={write_rows('own.jsonl', rows)}", *SMALL)
    model, passage = qa_zoo.load(run.path), "Al went to the shed. Bo went to the mill."
    assert [model.answer(passage=passage, question=f"Where is {who}?").answer for who in ("Bo", "Zed")] == ["mill", ""]


def test_the_pipeline_weighs_passages_by_gamma_and_external_scores_and_answers_by_entailment():
    def reading(**ranking):
        return Prediction.likeliest(
            "1", list(ranking), list(ranking.values()), places=dict.fromkeys(ranking, Span(0, 0, 2))
        )

    asked = Example("1", "Who?", (Passage("Al"), Passage("Bo")))
    output = StageOutputs(asked, [reading(Al=0.9, Bo=0.1), reading(bo=0.6, Cy=0.4)], [-0.5, 0.0], np.array([3.0, 1.0]))
    assert output.combine(Weights(0, 0, 0)).ranking == pytest.approx({"Al": 0.45, "bo": 0.35, "Cy": 0.2})
    sharp = output.combine(Weights(2, 0, 0))
    assert (sharp.relevance, sharp.answer, sharp.span.passage) == (pytest.approx((0.2, 0.8)), "bo", 1)
    assert output.combine(Weights(1, 1, 0)).relevance == pytest.approx((0.6, 0.4))
    output.entailed = {"Al": np.log(0.01), "Cy": np.log(0.81)}
    assert output.combine(Weights(0, 0, 0.5)).ranking == pytest.approx({"Cy": 0.52, "Al": 0.13})


def test_premise_and_hypothesis():
    assert premise(example("Al ran. Bo met Cy there. The end."), Span(0, 15, 17)) == "Bo met Cy there."
    assert hypothesis("Bo met whom, and why?", r"C\1") == r"Bo met C\1, and why."
    assert hypothesis("Name the cook ?", "Al") == "Name the cook Al."


def test_a_stored_pipeline_needs_none_of_its_parts_and_scores_as_it_did(cli, runs, tiny_transformers):
    before, entailment = snapshot(runs), tiny_transformers / "entailment"
    parts = [runs / "dynamic_chunk", "--ranker", runs / "ap_cnn", "--entailment", entailment]
    built = cli("pipeline", *parts, "--output", "joined", f"data.path={runs / 'data'}", "--json")
    scores = json.loads(built.out)["validation"]
    assert {"f1/reader_alone", "f1/with_ranker", "f1/with_bm25", "f1/with_entailment"} <= scores.keys()
    assert json.loads(cli("evaluate", "joined", "--json").out)["f1"] == scores["f1"] == scores["f1/with_entailment"]
    assert str(runs) not in json.dumps(json.loads(Path("joined/model/model.json").read_text())["pipeline"])
    assert cli("report", "joined").status == 0
    assert "holds a pipeline" in cli("init_from=joined").err
    assert snapshot(runs) == before


def test_ask_names_the_file_and_the_line(cli, runs):
    write("notes/weather.txt", "It rained all week.\n\n" + "Nothing happened at all that day. " * 90)
    write("notes/deep/Diary.MD", "# Monday\r\n\r\nAl went to the shed.\r\nFlo went to the mill.\r\n")
    write("notes/photo.png", "Flo went to the pond.")
    asked = ["ask", runs / "dynamic_chunk", "--documents", "notes", "--ranker", runs / "ap_cnn", "--question"]
    found = json.loads(cli(*asked, "Where is Flo?", "--json").out)
    assert (found["answer"], found["source"], found["line"]) == ("mill", "notes/deep/Diary.MD", 4)
    assert cli(*asked, "Where is Flo?").out.splitlines()[1] == "notes/deep/Diary.MD:4"
    assert cli(*asked, "Zebras?").out == "No answer was found.\n"
    assert qa_zoo.library(runs / "dynamic_chunk", "notes").ask("Where is Al?").answer == "shed"


def test_external_scores_decide_between_passages(runs):
    pipeline = qa_zoo.pipeline(runs / "dynamic_chunk")
    asked = {"passage": ["Al went to the shed.", "Al went to the mill."], "question": "Where is Al?"}
    assert [pipeline.answer_with_scores(**asked, scores=s).answer for s in ([9, 1], [1, 9])] == ["shed", "mill"]
    with pytest.raises(qa_zoo.InputError, match="each of the 2 passages"):
        pipeline.answer_with_scores(**asked, scores=[1])


@pytest.mark.parametrize(
    ("reader", "options", "message"),
    [
        ("ap_cnn", ["--documents", "."], "span reader"),
        ("dynamic_chunk", ["--documents", ".", "--ranker", "dynamic_chunk"], "model=ap_cnn"),
        ("dynamic_chunk", ["--documents", "nowhere"], "does not exist"),
        ("dynamic_chunk", ["--documents", "dynamic_chunk/checkpoints"], "holds no text"),
    ],
)
def test_ask_refuses_what_it_cannot_use(cli, runs, monkeypatch, reader, options, message):
    monkeypatch.chdir(runs)
    outcome = cli("ask", reader, *options, "--question", "Where?")
    assert outcome.status == 1
    assert message in outcome.err


def test_a_pretrained_model_is_scored_as_it_is(cli, runs, tiny_transformers):
    model = ["model=transformer_span", f"model.pretrained={tiny_transformers / 'span'}", "model.overlap=8"]
    run = qa_zoo.train(*model, "data=squad", f"data.path={runs / 'data'}", "trainer.max_steps=0")
    assert run.metrics()["train"]["steps"] == 0
    assert json.loads(cli("evaluate", run.path, "--json").out) == run.metrics()["validation"]
    assert "use `evaluate`" in cli("trainer.max_steps=0").err


def test_a_multi_hop_reader_starts_from_squad_names_its_sentences_and_answers_an_unlabelled_test_file(cli, runs):
    model = ["model=hotpot_baseline", "model.hidden=16", "trainer=cpu"]
    first = qa_zoo.train(*model, "data=squad", f"data.path={runs / 'data'}", "trainer.max_steps=2")
    run = qa_zoo.train(f"init_from={first.path}", "trainer=cpu", *multi_hop.lesson([])[0])

    texts = {
        "Rex": "Rex cooks. Rex owns Elm.",
        "Elm": "Elm is in Kent. It is old.",
        "Ash": "Ash is in Bath. It is old.",
    }
    asked = ["--passage", *texts.values(), "--title", *texts, "--question", "Where is what Rex owns?"]
    found = json.loads(cli("predict", run.path, *asked, "--json").out)
    assert (found["facts"], found["sentences"]) == ([["Rex", 1], ["Elm", 0]], ["Rex owns Elm.", "Elm is in Kent."])
    assert "[Elm #0] Elm is in Kent." in cli("predict", run.path, *asked).out
    assert qa_zoo.load(run.path).answer(passage=texts, question=asked[-1]).answer == found["answer"]

    unlabelled = [{key: record[key] for key in ("_id", "question", "context")} for record in multi_hop.records(3, 2)]
    unlabelled[0]["context"] = []
    write("hotpot/hotpot_test_fullwiki_v1.json", json.dumps(unlabelled))
    test = ["evaluate", run.path, "--split", "test", "data.subset=fullwiki"]
    assert "not published" in cli(*test).err
    assert cli(*test, "--submission", "submitted.json").status == 0
    assert {key: len(own) for key, own in json.loads(Path("submitted.json").read_text()).items()} == {
        "answer": 3,
        "sp": 3,
    }


def test_own_files_with_supporting_facts_are_scored_on_them_and_a_fact_reader_needs_them(cli):
    small = ["model.hidden=8", "trainer=cpu", "trainer.max_steps=1", "data=files"]
    own = write_rows("own.jsonl", list(multi_hop.records(20, 0)))
    assert "joint_f1" in qa_zoo.train("model=hotpot_baseline", *small, f"data.train={own}").metrics()["test"]
    plain = write_rows("plain.jsonl", list(ranking.rows(20)))
    assert "your data names none" in cli("model=hotpot_sp_cnn", *small, f"data.train={plain}").err


def test_a_ranker_reads_a_list_of_passages_from_a_csv_cell_and_refuses_data_with_nothing_to_find(cli, runs):
    table = """passages,question,answer\n"['Bo went to the mill.', 'Al went to the shed.']",Where is Al?,shed\n"""
    found = json.loads(cli("predict", runs / "ap_cnn", "--input", write("own.csv", table), "--json").out)
    assert found["ranking"].keys() == {"Bo went to the mill.", "Al went to the shed."}
    absent = write("absent.csv", table.replace(",shed", ",moon"))
    assert "no ranking to score" in cli("evaluate", runs / "ap_cnn", "--data", "files", "--path", absent).err


def test_what_predict_prints_can_be_scored_and_a_submission_never_loses_an_answer(cli, runs):
    rows = [
        {"id": n, "passage": "Al went to the shed.", "question": "Where is Al?", "answer": "shed"} for n in range(3)
    ]
    run, data = runs / "dynamic_chunk", ["--data", "files", "--path", write_rows("gold.jsonl", rows)]
    listed = json.dumps([{"id": n, "prediction_text": "shed"} for n in range(3)], indent=1)
    for path in (write("out.txt", cli("predict", run, "--input", "gold.jsonl").out), write("out.json", listed)):
        assert json.loads(cli("score", path, *data, "--json").out)["exact_match"] == 100
    assert "same file" in cli("evaluate", run, *data, "--output", "x", "--submission", "x").err
    write_rows("gold.jsonl", rows * 2)
    assert "have the id 0" in cli("evaluate", run, *data, "--submission", "x").err


def test_an_ensemble_pools_the_spellings_of_a_span():
    def member(spelling):
        places = dict.fromkeys((spelling, "Panthers"), Span(0, 0, 1))
        return [Answered(0, Prediction.likeliest("1", list(places), [0.6, 0.4], places=places), example(""))]

    assert average([member("the Broncos"), member("Broncos")])[0].prediction.answer == "the Broncos"


def test_notes_count_only_their_own_splits_rows():
    rows = [{"passage": f"Day {n}.", "question": "Who?", "answer": []} for n in range(30)]
    corpus = Corpus(Files(train=write_rows("own.jsonl", rows)))
    assert corpus.table("validation", SpanTask()).tally["questions have no answer"] == 3
