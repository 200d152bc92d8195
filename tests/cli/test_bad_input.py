"""Empty, truncated, wrong-format and enormous input, to every command that reads a file."""

import gzip
import json
import random
import shutil
from pathlib import Path

import pytest
import torch

import qa_zoo
from qa_zoo.config.compose import choices, compose
from qa_zoo.data.cache.table import Table
from qa_zoo.data.corpus import Corpus
from qa_zoo.data.example import SPLITS, Example, Passage
from qa_zoo.runs.model import build_task
from tests.helpers import ROOT, snapshot, tiny, train, write, write_rows

ROW = {"passage": "Mary went to the garden.", "question": "Where is Mary?", "answer": "garden"}
BAD = {
    "empty.jsonl": b"",
    "truncated.jsonl": (json.dumps(ROW) + "\n" + json.dumps(ROW)[:30]).encode(),
    "truncated.jsonl.gz": gzip.compress(json.dumps(ROW).encode() * 50)[:40],
    "binary.csv": random.Random(0).randbytes(2000),
    "binary.parquet": random.Random(0).randbytes(2000),
    "page.json": b"<html><body>404</body></html>",
    "nested.json": b"[" * 100_000,
}
COMMANDS = {
    "train": "data=files data.train=FILE",
    "inspect": "inspect --data files --path FILE",
    "evaluate": "evaluate RUN --data files --path FILE",
    "predict": "predict RUN --input FILE",
    "score": "score FILE --data stories",
    "paths": "paths --question tea --passage cup --conceptnet FILE",
    "vectors": "embedding=glove embedding.path=FILE data.train_size=20",
}
PUBLISHED = [
    name
    for name in choices("data")
    if "revision" in (data := compose([f"data={name}"])["data"]) or ".sources.news" in data["_target_"]
]


def assert_refused(outcome, *causes):
    assert outcome.status == 1
    (message,) = (line for line in outcome.err.splitlines() if line.startswith("error: "))
    assert len(message) < 700
    assert any(cause in message for cause in causes), message


@pytest.mark.parametrize("name", BAD)
@pytest.mark.parametrize("command", COMMANDS.values(), ids=COMMANDS)
def test_a_bad_file_is_named(cli, trained, command, name):
    Path(name).write_bytes(BAD[name])
    assert_refused(cli(*command.replace("FILE", name).replace("RUN", str(trained.path)).split()), name)
    assert not Path("runs").exists() or not any(Path("runs").iterdir())


@pytest.mark.slow
@pytest.mark.parametrize("name", ["truncated.jsonl", "truncated.jsonl.gz", "binary.csv", "binary.parquet"])
@pytest.mark.parametrize("data", sorted(set(PUBLISHED) - {"files"}))
def test_a_bad_file_is_no_benchmark(data, name):
    Path(name).write_bytes(BAD[name])
    config = compose([f"data={data}", f"data.path={name}"])
    corpus = Corpus.from_config(config["data"])
    with pytest.raises(qa_zoo.InputError):
        corpus.table(corpus.source.file_split, build_task(config))


@pytest.mark.parametrize(
    "command",
    [
        "evaluate",
        "compare",
        "report",
        "predict --passage a --question b",
        "ensemble RUN --output out",
        "ask --documents . --question a",
        "pipeline --output out",
    ],
)
@pytest.mark.parametrize("damage", ["missing", "empty", "truncated"])
def test_a_bad_run_is_named(cli, trained, command, damage):
    if damage == "empty":
        Path("broken").mkdir()
    if damage == "truncated":
        for path in filter(Path.is_file, Path(shutil.copytree(trained.path, "broken")).rglob("*")):
            path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    name, *rest = command.replace("RUN", str(trained.path)).split()
    assert_refused(cli(name, "broken", *rest), "broken")


def edited(change):
    def damage(path):
        change(content := json.loads(path.read_text().splitlines()[0] if path.suffix == ".jsonl" else path.read_text()))
        path.write_text(json.dumps(content))

    return damage


def grown(path):
    with path.open("ab") as stream:
        stream.truncate(1 << 36)  # A sparse file, which takes no room.


DAMAGES = {
    "missing": Path.unlink,
    "empty": lambda path: path.write_bytes(b""),
    "truncated": lambda path: path.write_bytes(path.read_bytes()[: path.stat().st_size // 2]),
    "binary": lambda path: path.write_bytes(BAD["binary.csv"]),
    "bare": lambda path: path.write_text("{}\n{}\n" if path.suffix in (".csv", ".jsonl") else "{}"),
}
ON_A_RUN = {
    "evaluate": "evaluate run",
    "predict": "predict run --passage Mary --question Who",
    "compare": "compare run other",
    "report": "report run --output page.html",
    "ensemble": "ensemble run other --output both",
    "resume": "resume=run trainer.max_steps=4",
    "init_from": "init_from=run data.train_size=8 data.evaluation_size=4 trainer.max_steps=1 run_dir=new",
}
STORED = ROOT / "tests/formats/1/cloze"


@pytest.fixture
def stored():
    shutil.copytree(STORED, "other")
    return shutil.copytree(STORED, Path("run"))


@pytest.mark.parametrize(
    ("command", "name", "damage", "cause"),
    [
        ("evaluate", "model/model.json", DAMAGES["bare"], "data is missing"),
        ("predict", "model/model.json", grown, "the limit is"),
        ("predict", "model/model.json", edited(lambda stored: stored.update(members=0)), "members should be"),
        ("predict", "model/model.json", edited(lambda stored: stored.update(pipeline={})), "ranker is missing"),
        ("predict", "model/vocabulary.json", edited(lambda stored: stored["words"].append(1)), "valid string"),
        ("init_from", "model/model.json", edited(lambda stored: stored.pop("embedding")), "embedding is missing"),
        ("compare", "status.json", edited(lambda stored: stored.pop("metric")), "metric is missing"),
        ("compare", "metrics.json", edited(lambda stored: stored["test"].clear()), "accuracy on validation, test"),
        ("report", "metrics.json", DAMAGES["missing"], "No such file"),
        ("report", "predictions/validation.jsonl", edited(lambda stored: stored.update(score="x")), "score should"),
        ("ensemble", "config.yaml", DAMAGES["bare"], "data is missing"),
        ("resume", "config.yaml", DAMAGES["truncated"], "is damaged"),
        ("resume", "curves.csv", DAMAGES["bare"], "is damaged"),
        ("resume", "checkpoints/last.ckpt", lambda path: torch.save({"weight": 1}, path), "is missing"),
    ],
)
def test_a_stored_file_that_does_not_hold_what_it_should_is_named(cli, stored, command, name, damage, cause):
    damage(stored / name)
    outcome = cli(*ON_A_RUN[command].split())
    assert_refused(outcome, f"run/{name}")
    assert cause in outcome.err


@pytest.mark.slow
@pytest.mark.parametrize("damage", DAMAGES)
@pytest.mark.parametrize("name", sorted(str(path.relative_to(STORED)) for path in snapshot(STORED)))
def test_every_command_does_without_a_damaged_file_or_refuses_and_changes_nothing(cli, stored, name, damage):
    DAMAGES[damage](stored / name)
    for command in ON_A_RUN.values():
        before = snapshot(".")
        if (outcome := cli(*command.split())).status:
            assert_refused(outcome, "run")
            assert snapshot(".") == before, command


def test_another_readers_checkpoint_is_refused(cli, stored, trained):
    shutil.copy(trained.checkpoint, stored / "checkpoints")
    assert_refused(cli("resume=run"), "last.ckpt is damaged: its weights are not those of the reader")


def test_a_line_of_the_curves_that_a_crash_cut_short_is_dropped(cli, stored):
    whole = (stored / "curves.csv").read_text()
    (stored / "curves.csv").write_text(f"{whole}4,train/lo")
    assert cli(*ON_A_RUN["resume"].split()).status == 0
    assert (stored / "curves.csv").read_text().startswith(f"{whole}4,train/loss,")


def test_an_ensemble_that_cannot_be_scored_leaves_no_folder(cli):
    rows = [ROW | {"passage": f"{n}. {ROW['passage']}"} for n in range(12)]
    data = [f"data.{split}={write_rows(f'{split}.jsonl', rows[n::3])}" for n, split in enumerate(SPLITS)]
    run = qa_zoo.train("data=files", *data, "model.hidden=4", "trainer.max_steps=1", "run_dir=run")
    shutil.copytree(run.path, "other")
    Path("test.jsonl").write_bytes(BAD["truncated.jsonl"])
    assert_refused(cli(*ON_A_RUN["ensemble"].split()), "test.jsonl, line 2")
    assert not Path("both").exists()


def test_links_that_lead_in_circles_end_the_search_for_runs(cli):
    for name in "ab":
        Path(name).symlink_to(".")
    assert_refused(cli("compare", "."), "neither a run folder nor a sweep")


@pytest.mark.parametrize("facts", ["[[[], 1]]", '[["a", 1e999]]'])
def test_facts_that_name_no_sentence_are_refused(cli, facts):
    path = write("given.jsonl", f'{{"id": "validation-1", "answer": "a", "facts": {facts}}}')
    assert_refused(cli("score", path, "--data", "stories", "--protocol", "hotpotqa"), "given.jsonl, line 1")


def test_documents_may_hold_long_gaps_but_not_any_amount_of_text(cli, monkeypatch):
    train("run", "model=dynamic_chunk", "trainer.max_steps=1")
    write("notes/gap.txt", "Far" + " " * 1_000_000 + "away.\n\nMary went to the garden.")
    asked = ["ask", "run", "--documents", "notes", "--question", "Where is Mary, in this gap?"]
    assert "notes/gap.txt:" in cli(*asked).out
    shutil.copy("notes/gap.txt", "notes/again.txt")
    monkeypatch.setattr("qa_zoo.inference.documents.MAX_CHARACTERS", 1_500_000)
    assert_refused(cli(*asked), "notes holds more than 1,500,000 characters")


@pytest.mark.parametrize("width", [10**14, 2**62, 10**30])
def test_a_model_that_no_memory_could_hold_is_said_to_be_so(cli, width):
    assert_refused(cli(*tiny(f"embedding.width={width}")), "Out of memory")


def test_far_more_processes_than_cores_are_refused():
    with pytest.raises(qa_zoo.InputError, match="too many processes"):
        qa_zoo.train("trainer=cpu", "trainer.devices=100000")


def test_a_message_stays_short_and_plain_whatever_it_quotes(cli):
    outcome = cli("inspect", "--data", "files", "--path", write_rows("odd.jsonl", [{"\x1b[2J" * 9000: 1}]))
    assert (outcome.status, len(outcome.err) < 2000, "\x1b" in outcome.err) == (1, True, False)


def test_a_dashboard_that_has_no_name_or_is_not_taken_is_refused(cli, monkeypatch):
    def refuse(workspace):
        raise ValueError("No such project.")

    monkeypatch.setattr("wandb_workspaces.workspaces.Workspace.save", refuse)
    assert_refused(cli("dashboard", "--entity", " "), "need a name")
    assert_refused(cli("dashboard", "--entity", "someone"), "No such project.")


@pytest.mark.parametrize("given", [{"device": "abacus"}, {"device": "cuda:99"}, {"backend": "fast"}])
def test_load_refuses_what_is_no_device_or_back_end(trained, given):
    with pytest.raises(qa_zoo.InputError, match=next(iter(given.values()))):
        qa_zoo.load(trained.path, **given)


def test_an_enormous_passage_is_refused_before_it_is_tokenised(cli, trained):
    path = write("huge.jsonl", json.dumps(ROW | {"passage": "garden " * 500_000}))
    assert_refused(cli("predict", trained.path, "--input", path), "characters; the limit is 2,000,000")
    assert_refused(cli("evaluate", trained.path, "--data", "files", "--path", path), "characters; the limit")


@pytest.mark.parametrize(
    ("model", "passages", "question", "message"),
    [
        ("dynamic_chunk", ["a b"], "why " * 1001, "tokens in its question"),
        ("hotpot_baseline", ["a " * 16_001], "why", "tokens to attend among"),
        ("hotpot_sp_cnn", ["a"] * 501, "why", "501 passages"),
        ("joint_reader_ranker", ["a " * 2000, *"b" * 60], "why", "equally long"),
    ],
    ids=["question", "self-attention", "passages", "uneven"],
)
def test_what_would_take_quadratic_time_has_a_limit_of_its_own(model, passages, question, message):
    with pytest.raises(qa_zoo.InputError, match=message):
        Table.of(
            [Example("1", question, tuple(map(Passage, passages)))], build_task(compose([f"model={model}"])).featurize
        )
