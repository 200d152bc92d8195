"""`push`, and hub ids in the place of runs, through the real client and a local server."""

import json
import os
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest

import qa_zoo
from qa_zoo.config.hub import is_hub_id
from qa_zoo.reports.push import card
from tests.e2e.processes import COMMAND
from tests.helpers import assert_identical, stories, train, write, write_rows
from tests.hub_server import branch_folder, serving

ASKED = {"passage": "Mary went to the garden. John ran to the office.", "question": "Where is Mary?"}
TYPED = ["--passage", ASKED["passage"], "--question", ASKED["question"], "--json"]


@pytest.fixture
def on_hub(tmp_path):
    """Run a command against a hub that lies in `server/`."""
    environment = {key: value for key, value in os.environ.items() if not key.startswith("HF_")}
    environment |= {"HF_HOME": "hf", "HF_TOKEN": "x", "HF_HUB_DISABLE_TELEMETRY": "1", "HF_HUB_DISABLE_XET": "1"}
    with serving(tmp_path / "server") as address:

        def run(*arguments, **settings):
            variables = environment | {"HF_ENDPOINT": address} | settings
            return subprocess.run([*COMMAND, *arguments], capture_output=True, text=True, timeout=200, env=variables)

        yield run


def test_only_what_cannot_be_a_mistyped_run_is_sought_on_the_hub():
    Path("results").mkdir()
    names = ["deepset/tinyroberta-squad2", "runs/typo", "sweeps/a", "results/typo", "typo", "/a/b", "a/b/c", "../a"]
    assert [name for name in names if is_hub_id(Path(name))] == ["deepset/tinyroberta-squad2"]


def test_a_transformers_folder_serves_as_a_run_and_abstains_if_its_card_says_squad_v2(tiny_transformers, cli):
    shutil.copytree(tiny_transformers / "span", "bert")
    few = ["data=stories", "data.limit=8", "data.evaluation_limit=4"]
    stored = qa_zoo.train(
        "model=transformer_span", "model.pretrained=bert", "model.overlap=16", "trainer.max_steps=0", *few
    )
    assert qa_zoo.load("bert").answer(**ASKED).answer == qa_zoo.load(stored.path).answer(**ASKED).answer
    assert not qa_zoo.load("bert").task.abstains
    write("bert/README.md", "---\ndatasets:\n- rajpurkar/squad_v2\n---\n")
    assert qa_zoo.load("bert").task.abstains
    assert "f1" in json.loads(cli("evaluate", "bert", "--data", "files", "--path", rows(), "--json").out)

    before = Path("bert/model.safetensors").read_bytes()
    qa_zoo.train("init_from=bert", "trainer.max_steps=1", *few)
    assert Path("bert/model.safetensors").read_bytes() == before
    with pytest.raises(qa_zoo.InputError, match="not trained to answer questions"):
        qa_zoo.load(tiny_transformers / "encoder")


def rows():
    own = [{"passage": e.context, "question": e.question, "answer": e.answers[0].text} for e in stories(60)]
    return write_rows("secret-name.jsonl", own)


def test_the_card_s_command_trains_the_same_model():
    run = train("run", "model=dynamic_chunk", "model.features=[word]", "optimizer=adamw", "trainer.max_steps=3")
    text = card(run.path, "al/reader")
    assert f"| accuracy | {run.metrics()['validation']['accuracy']:.2f} |" in text
    command = shlex.split(text.split("```sh\n")[1].splitlines()[0])
    assert_identical(qa_zoo.train(*command[3:], "run_dir=again"), run)


@pytest.mark.slow
@pytest.mark.parametrize("model", ["dynamic_chunk", "transformer_span"])
def test_a_pushed_model_is_private_names_no_path_and_answers_from_the_hub(model, on_hub, tiny_transformers, tmp_path):
    settings = [f"model={model}", "data=files", f"data.train={rows()}", "trainer.max_steps=2", "run_dir=run"]
    if model == "dynamic_chunk":
        more = write_rows("secret-name-2.jsonl", [{"passage": "Al ran.", "question": "Who?", "answer": "Al"}])
        settings.append(f"data.mix={{{more}:1}}")
    else:
        settings += [f"model.pretrained={tiny_transformers / 'span'}", "model.overlap=16"]
    qa_zoo.train(*settings)
    pushed = on_hub("push", "run", "al/reader")
    assert pushed.stdout.strip().endswith("/al/reader"), pushed.stderr
    assert Path("server/al/reader/private").exists()
    sent = b"".join(path.read_bytes() for path in Path("server").rglob("*") if path.is_file())
    for private in (tmp_path.parent, "secret-name", stories(1)[0].context[:20]):
        assert str(private).encode() not in sent

    expected = qa_zoo.load("run").answer(**ASKED).ranking
    for offline in ("0", "1"):
        answered = on_hub("predict", "al/reader", *TYPED, HF_HUB_OFFLINE=offline)
        assert list(json.loads(answered.stdout)["ranking"]) == list(expected)[:5], answered.stderr


@pytest.mark.slow
def test_push_neither_publishes_unasked_nor_replaces_another_kind_of_model(on_hub, tmp_path):
    train("run", "trainer.max_steps=1")
    (folder := branch_folder(tmp_path / "server", "al/other", "main")).mkdir(parents=True)
    (folder / "config.json").write_text("{}")
    assert "is public" in on_hub("push", "run", "al/other").stderr
    assert "not a qa_zoo model" in on_hub("push", "run", "al/other", "--public").stderr
    assert [path.name for path in folder.iterdir()] == ["config.json"]
    assert "not trained to answer" in on_hub("predict", "al/other", *TYPED).stderr
    assert "neither a run folder nor" in on_hub("predict", "al/missing", *TYPED).stderr


def test_a_span_reader_from_scratch_on_a_small_file_is_told_the_better_start(cli):
    small = ["data=files", f"data.train={rows()}", "trainer.max_steps=1"]
    assert "model=transformer_span" in cli("model=dynamic_chunk", "model.hidden=8", *small, "run_dir=first").err
    assert "from scratch" not in cli("init_from=first", *small).err
