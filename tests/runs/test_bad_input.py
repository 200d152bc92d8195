"""Empty, truncated, wrong-format and enormous input, to every command that reads a file."""

import gzip
import json
import random
import shutil
from pathlib import Path

import pytest

import qa_zoo
from qa_zoo.config.groups import choices, compose
from qa_zoo.data.corpus import Corpus
from qa_zoo.data.example import Example, Passage
from qa_zoo.data.table import Table
from qa_zoo.runs.model import build_task
from tests.helpers import write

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
