import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import qa_zoo
from qa_zoo.runs.folder import Run
from qa_zoo.runs.model import load_reader
from tests.helpers import snapshot, stories, tiny, train, write, write_rows

STORY = "Mary went to the Garden. John ran to the cellar."


def test_training_prints_scores_and_fills_the_run_folder(cli, recwarn):
    outcome = cli(*tiny("trainer.max_steps=7"))
    (run,) = Run.find([Path("runs")])
    assert {str(path.relative_to(run.path)) for path in snapshot(run.path)} == {
        "config.yaml", "metrics.json", "status.json", "curves.csv", "checkpoints/last.ckpt",
        "model/model.json", "model/vocabulary.json", "model/weights.safetensors", "model/trained_on.safetensors",
        "predictions/validation.jsonl", "predictions/test.jsonl",
    }  # fmt: skip
    metrics = run.metrics()
    assert metrics["train"].keys() == {"steps", "seconds", "examples_per_second"}
    assert f"{metrics['test']['accuracy']:.2f}" in outcome.out
    scores = [json.loads(line)["score"] for line in run.predictions("test").read_text().splitlines()]
    assert (len(scores), sum(scores) / 41) == (41, pytest.approx(metrics["test"]["accuracy"]))
    assert [line.split()[0] for line in outcome.err.splitlines()] == ["Training", "epoch", "epoch"]
    assert [str(warning.message) for warning in recwarn] == []
    assert [path.name for path in Path().iterdir()] == ["runs"]


def test_seed_zero_is_a_seed():
    tables = [
        load_reader(train(name, f"seed={seed}").model).embedder.table for name, seed in (("a", 0), ("b", 0), ("c", 1))
    ]
    assert tables[0].equal(tables[1])
    assert not tables[0].equal(tables[2])


@pytest.mark.parametrize(
    "name", ["2026_01", "données", "my run (1)", "Tom's book, maybe", "epoch=1-step=100", "1e3", "[a]"]
)
def test_paths_are_taken_as_typed(cli, name):
    assert cli(*tiny(f"run_dir={name}", "trainer.max_steps=1")).status == 0
    assert cli(f"resume={name}", "trainer.max_steps=2").status == 0
    assert Run(Path(name)).metrics()["train"]["steps"] == 2


@pytest.mark.parametrize(
    "command", [["run_dir=taken"], ["-m", "seed=0,1", "hydra.sweep.dir=taken"], ["-m", "seed=0,1", "run_dir=taken"]]
)
def test_nothing_is_overwritten(cli, command):
    write("taken/multirun.yaml", "precious")
    outcome = cli(*command)
    assert (outcome.status, "already exists" in outcome.err) == (1, True)
    assert snapshot("taken") == {Path("taken/multirun.yaml"): b"precious"}


def test_a_refused_run_removes_only_its_own_files(cli, monkeypatch):
    write("downloads/data.partial", "precious")
    assert "already exists" in cli("run_dir=downloads").err

    def refuse(*_):
        write("run/notes.txt", "precious")
        raise qa_zoo.InputError("no")

    monkeypatch.setattr("qa_zoo.training.train.train", refuse)
    assert cli("run_dir=run").status == 1
    assert snapshot(".") == {Path("downloads/data.partial"): b"precious", Path("run/notes.txt"): b"precious"}


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        (["model=gated_atention"], "Did you mean gated_attention?"),
        (["data=lambda"], "Did you mean lambada?"),
        (["model.hiden=3"], "model.hiden"),
        (["+model.hiden=3"], "no option model.hiden"),
        (["+sed=3"], "no option sed"),
        (["model.hidden=0"], "model.hidden=0"),
        (["model.dropout=1"], "model.dropout=1"),
        (["model.gate=product2"], "'concatenation'"),
        (["seed=0,1"], "--multirun"),
        (["seed=-1"], "seed=-1"),
        ([f"seed={2**64}"], "less than"),
        (["trainer.devices=[]"], "trainer.devices"),
        (["backend=fast"], "'tuned' or 'stock'"),
        (["data.batch_size=many"], "data.batch_size=many"),
        (["optimizer.lr=-1"], "optimizer.lr=-1"),
        (["+optimizer.bettas=1"], "bettas"),
        (["trainer.max_time=3min"], "DD:HH:MM:SS"),
        (["trainer.max_steps=0"], "trainer.max_steps=0"),
        (["trainer=gpu", "trainer.devices=99"], "99 GPU"),
        (["data=lambada", "data.path=nowhere"], "nowhere does not exist"),
        (["data=lambada_openai"], "has no validation split"),
        (["data=files"], "data.train=FILE"),
        (["data.splits.train=validation"], "both training and validation"),
        (["embedding=glove", "embedding.path=nowhere.txt"], "nowhere.txt does not exist"),
        (["embedding=fixed_glove", "embedding.fixed_words=0"], "embedding.fixed_words=0"),
        (["embedding=transformer", "embedding.name=no/such-model"], "no/such-model"),
        (["data=babi", "data.task=6"], "model=seq2seq or model=stanford"),
        (["model=attention_sum", "data=mctest"], "model=stanford"),
        (["data=babi", "data.task=21"], "data.task=21"),
        (["init_from=nowhere"], "nowhere is not a run folder"),
        (["resume=run"], "not a run folder"),
        (["model=null"], "names each group's choices"),
        (["~model.hidden"], "missing a required argument: 'hidden'"),
        (["~seed"], "seed is missing"),
        (["+auxiliary=3"], "auxiliary should be a valid dictionary"),
        (["trainer.val_check_interval=inf"], "trainer.val_check_interval=inf"),
        ([f"trainer.accumulate_grad_batches={10**9}"], "less than"),
        (["data.path=caf\udce9"], "not UTF-8"),
        (["seed=0", "attention_sum"], "neither a command nor an override"),
    ],
)
def test_bad_options_get_a_short_message_and_leave_no_folder(cli, overrides, message):
    outcome = cli(*overrides, "run_dir=run")
    assert (outcome.status, outcome.out) == (1, "")
    assert message in outcome.err
    assert outcome.err.splitlines()[-1].startswith("error: ")
    assert len(outcome.err) < 600
    assert "Error executing" not in outcome.err
    assert not Path("run").exists()


@pytest.mark.parametrize(
    "arguments", [["--help"], ["list"], ["model=nope"], ["evalute"], ["evaluate", "nowhere"], ["--cfg", "job"]]
)
def test_quick_commands_do_not_import_pytorch(arguments):
    result = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "qa_zoo", *arguments], capture_output=True, text=True
    )
    assert "qa_zoo.cli" in result.stderr
    assert " torch" not in result.stderr
    assert "Traceback" not in result.stderr


def test_list(cli):
    assert "Gated Attention Reader" in json.loads(cli("list", "--json").out)["model"]["gated_attention"]
    assert "lambada" in cli("list").out


def test_evaluate_repeats_the_runs_scores_and_never_scores_training_data(cli, trained):
    for split in ("validation", "test"):
        assert json.loads(cli("evaluate", trained.path, "--split", split, "--json").out) == trained.metrics()[split]
    assert "trained on 3,000 of its 3,000 examples" in cli("evaluate", trained.path, "--split", "train").err
    assert cli("evaluate", trained.path, "data.evaluation_size=3", "--output", "three.jsonl").status == 0
    assert len(Path("three.jsonl").read_text().splitlines()) == 3
    assert "already exists" in cli("evaluate", trained.path, "--output", "three.jsonl").err


def test_a_remapped_split_that_was_trained_on_is_not_scored():
    run = train("run", "data.splits.train=test", "trainer.max_steps=1")
    assert "test" not in run.metrics()
    assert "test: not scored, since the model was trained on 41 of its 41 examples." in run.status()["notes"]


def test_evaluate_on_other_data_counts_every_example_and_says_what_differs(cli, trained):
    write(
        "two.txt", "mary went to the garden . mary is in the garden\nmary went to the garden . mary is in the attic\n"
    )
    outcome = cli("evaluate", trained.path, "--data", "lambada", "--path", "two.txt", "--split", "test", "--json")
    assert json.loads(outcome.out) == {
        "accuracy": 50,
        "accuracy/answer_in_passage": 100,
        "accuracy/answer_not_in_passage": 0,
    }
    assert "official split has 5,153" in outcome.err
    assert "49.00" in cli("evaluate", trained.path, "--data", "lambada", "--path", "two.txt", "--split", "test").out


@pytest.mark.parametrize(
    ("arguments", "answer"),
    [
        (["--passage", STORY, "--question", "Where is Mary?"], "Garden"),
        (["--passage", f"{STORY} John is in the ___."], "cellar"),
        (
            ["--passage", "Mary went to the office.", "John ran to the cellar.", "--question", "Where is John?"],
            "cellar",
        ),
        (["--passage", STORY, "--question", "Where is Mary?", "--candidate", "the cellar", "attic"], "the cellar"),
    ],
)
def test_predict(cli, trained, arguments, answer):
    assert json.loads(cli("predict", trained.path, *arguments, "--json").out)["answer"] == answer
    assert cli("predict", trained.path, *arguments).out.startswith(f"{answer}\t")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--passage", STORY], "give a question"),
        (["--passage", " ", "--question", "Who?"], "passage is empty"),
        (["--passage", STORY, "--question", "___ and ___"], "more than one"),
        (["--passage", STORY, "--question", "Who?", "--candidate", "Zed"], "mentions nothing"),
        (["--passage", "a " * 100_001, "--question", "Who?"], "the limit is"),
        (["--passage", STORY, "backend=stock"], "is an override"),
        (["--passage", STORY, "--question", "Where", "is", "Mary?"], "Put quotes around"),
        (["--input", "nowhere.csv"], "nowhere.csv does not exist"),
    ],
)
def test_predict_refuses(cli, trained, arguments, message):
    outcome = cli("predict", trained.path, *arguments)
    assert (outcome.status, outcome.out, message in outcome.err) == (1, "", True)


def test_predict_keeps_a_files_order_and_ids_and_agrees_with_python(cli, trained, monkeypatch):
    monkeypatch.setattr("qa_zoo.inference.predictor._PORTION", 16)
    examples = stories(40)[::-1]
    write_rows("asked.jsonl", [{"ID": e.id, "Body": e.context, "Query": e.question} for e in examples])
    outcome = cli("predict", trained.path, "--input", "asked.jsonl", "data.columns.passage=body", "--json")
    printed, model = [json.loads(line) for line in outcome.out.splitlines()], qa_zoo.load(trained.path)
    assert [row["id"] for row in printed] == [e.id for e in examples]
    batched = model.answer_batch({"passage": e.context, "question": e.question} for e in examples)
    alone = [model.answer(passage=e.context, question=e.question) for e in examples]
    assert [row["answer"] for row in printed] == [p.answer for p in batched] == [p.answer for p in alone]

    write("lines.txt", f"{STORY} Mary is in the ___.\n\n{STORY} John is in the ___.\n")
    assert [line.split("\t")[:2] for line in cli("predict", trained.path, "--input", "lines.txt").out.splitlines()] == [
        ["1", "Garden"],
        ["2", "cellar"],
    ]


def test_prediction_streams(trained, monkeypatch):
    monkeypatch.setattr("qa_zoo.inference.predictor._PORTION", 4)
    waiting = iter(stories(20))
    next(qa_zoo.load(trained.path).predict(waiting))
    assert len(list(waiting)) == 16


def test_inspect(cli):
    rows = [
        {"passage": "Al met Bo.", "question": "Who?", "answer": "Al"},
        {"passage": "Cy met Di.", "question": "Who?", "answer": "Ed"},
    ]
    write_rows("own/train.jsonl", rows[:1])
    write_rows("own/dev.jsonl", rows)
    found = json.loads(cli("inspect", "--data", "files", "data.path=own", "--json").out)
    assert list(found) == ["train", "validation"]
    expected = {"examples": 2, "reachable_percent": 50, "vocabulary_coverage_percent": 75, "passages_also_in_train": 1}
    assert expected.items() <= found["validation"].items()
    assert found["validation"]["passage_tokens"]["max"] == 4
    assert "Cy met Di." in cli("inspect", "--data", "files", "--path", "own/dev.jsonl").out
    assert list(json.loads(cli("inspect", "--data", "stories", "--split", "test", "--json").out)) == ["test"]


def test_glove_starts_the_table_and_widens_it():
    write("vectors.txt", "garden " + "0.5 " * 20 + "\n")
    reader = load_reader(train("run", "embedding=glove", "embedding.path=vectors.txt", "embedding.freeze=true").model)
    assert reader.embedder.table[reader.indexing.vocabulary.ids(["garden"])].tolist() == [[0.5] * 20]


def test_fixed_vectors_serve_words_that_training_never_saw_and_stay_with_the_model():
    write("vectors.txt", "garden 3 -3\nZebra -3 3\nbeyond 9 9\n")
    fixed = ["embedding=fixed_glove", "embedding.path=vectors.txt", "embedding.fixed_words=2"]
    train("run", *fixed, "trainer.max_steps=2")
    Path("vectors.txt").unlink()
    qa_zoo.train("resume=run", "trainer.max_steps=3")
    for run in (Run(Path("run")), train("tuned", "init_from=run"), train("again", "init_from=run", *fixed)):
        part = load_reader(run.model).embedder.parts["fixed"]
        vectors = part(part.view(["zebra", "garden", "beyond"])(np.arange(3)))
        assert (3 * vectors).tolist() == [[-1, 1], [1, -1], [0, 0]]


def test_a_reader_with_nothing_to_train_goes_through_the_same_command(cli):
    write_rows(
        "o/lambada_test.jsonl", [{"text": "Ada met Bo. Ada left. Bye, Ada"}, {"text": "Cy, Cy and Di sang. Go, Di"}]
    )
    assert cli("model=heuristic", "data=lambada_openai", "data.path=o", "run_dir=run").status == 0
    metrics = Run(Path("run")).metrics()
    assert (metrics["train"]["steps"], metrics["test"]["accuracy"], "validation" in metrics) == (0, 50, False)
    assert json.loads(cli("evaluate", "run", "--json").out) == metrics["test"]
    assert "50.00" in cli("compare", "run").out


OWN = [
    "data=files",
    "data.train=own.jsonl",
    "model.hidden=16",
    "embedding.width=16",
    "optimizer.lr=0.01",
    "trainer.max_steps=80",
    "run_dir=run",
]


def test_answers_outside_the_passage_need_a_choosing_reader_which_then_keeps_them(cli):
    verdicts = {"open": "yes", "shut": "no"}
    write_rows(
        "own.jsonl",
        [
            {"passage": f"Door {n} is {s}.", "question": "Open?", "answer": a}
            for n in range(60)
            for s, a in verdicts.items()
        ],
    )
    assert "model=stanford" in cli(*OWN).err
    assert cli(*OWN, "model=stanford").status == 0
    model = qa_zoo.load("run")
    assert {
        state: model.answer(passage=f"Door 99 is {state}.", question="Open?").answer for state in verdicts
    } == verdicts


def test_a_script_without_spaces_and_answers_of_several_characters(cli):
    places = ["厨房", "花园", "办公室"]
    write_rows(
        "own.jsonl",
        [
            {"passage": f"{n}号离开{a}。他去了{b}。", "question": "他在哪里？", "answer": b}
            for n in range(30)
            for a in places
            for b in places
            if a != b
        ],
    )
    assert cli(*OWN).status == 0
    assert qa_zoo.load("run").answer(passage="77号离开花园。他去了办公室。", question="他在哪里？").answer == "办公室"


def test_training_examples_are_recognised_in_any_file_or_order(cli):
    rows = [{"body": e.context, "question": e.question, "answer": e.answers[0].text} for e in stories(70)]
    settings = ["data=files", "data.columns.passage=body", "model.hidden=4", "trainer.max_steps=1"]
    write_rows("own.jsonl", rows[:50])
    assert cli(*settings, "data.train=own.jsonl", "run_dir=run").status == 0
    assert "trained on 40 of its 50 examples" in cli("evaluate", "run", "--path", "own.jsonl").err
    assert cli("evaluate", "run", "data.seed=1").status == 1

    write_rows("reversed.jsonl", rows[49::-1])
    assert "validation: not scored" in cli(*settings, "data.train=own.jsonl", "data.validation=reversed.jsonl").err
    write_rows("mostly_new.jsonl", [{"passage": row.pop("body")} | row for row in rows[45:]])
    outcome = cli("evaluate", "run", "--path", "mostly_new.jsonl")
    assert (outcome.status, "of its 25 examples" in outcome.err) == (0, True)
    assert len(cli("predict", "run", "--input", "own.jsonl").out.splitlines()) == 50


def test_the_stock_back_end_uses_no_kernel_of_ours(cli, monkeypatch):
    monkeypatch.setattr("qa_zoo.layers.recurrence.scan", None)
    assert cli(*tiny("backend=stock", "trainer.max_steps=1", "run_dir=run")).status == 0
    assert cli("evaluate", "run", "--backend", "stock").status == 0


def test_an_encoder_is_no_language_model(cli, tiny_transformers):
    assert "not a causal" in cli("model=language_model", f"model.pretrained={tiny_transformers / 'encoder'}").err
