"""Commands on the run of a user's own reader and data set, in a process that has not imported them."""

import json
import sys
from pathlib import Path

import pytest

from qa_zoo import options
from tests.helpers import tiny, write

MODULE = """
from pathlib import Path
from qa_zoo.data.sources.stories import Stories
from qa_zoo.readers.cloze.attention_sum import AttentionSumReader

Path("imported").touch()

class Mine(AttentionSumReader):
    pass

class Tales(Stories):
    pass
"""
ASKED = ["--passage", "Mary went to the garden.", "--question", "Where is Mary?"]


@pytest.fixture
def forget(cli, monkeypatch):
    """Train, and give a function that puts the process back to where it knew nothing of the user's package."""
    write("own_code/__init__.py", "")
    write("own_code/parts.py", MODULE)
    data = "{_target_: own_code.parts.Tales, name: tales, train_size: 9, evaluation_size: 9}"
    write("mine/data/tales.yaml", f"# @package _global_\n# My tales\ndata: {data}")
    path = [place for place in sys.path if place not in ("", ".")]

    def forget():
        monkeypatch.setattr(sys, "path", [*path])
        monkeypatch.setattr(options, "_named_by_user", set())
        for name in ("own_code", "own_code.parts", "parts"):
            sys.modules.pop(name, None)
        Path("imported").unlink(missing_ok=True)

    forget()
    options.import_user_module("own_code")
    settings = ["model=attention_sum", "model._target_=own_code.parts.Mine", "data=tales", "trainer.max_steps=1"]
    outcome = cli("--config-dir", "mine", *tiny(*settings, "run_dir=run"))
    assert outcome.status == 0, outcome.err
    forget()
    yield forget
    forget()


def test_a_run_imports_nothing_unless_the_user_names_it(cli, forget, monkeypatch):
    monkeypatch.syspath_prepend(Path.cwd())
    for command in (["predict", "run", *ASKED], ["evaluate", "run"], ["evaluate", "run", "--config-dir", "mine"]):
        outcome = cli(*command)
        assert (outcome.status, "--import own_code.parts" in outcome.err) == (1, True)
    assert cli("report", "run").status == 0
    assert not Path("imported").exists()


def test_named_modules_are_found_in_the_working_folder(cli, forget):
    for command in (["predict", "run", *ASKED], ["evaluate", "run", "data.evaluation_size=3"], ["report", "run"]):
        forget()
        assert cli(*command, "--import", "own_code").status == 0
    assert "no passages or pictures" not in Path("run/report.html").read_text()
    assert "Cannot import absent" in cli("evaluate", "run", "--import", "absent").err


def test_own_config_groups_are_listed_and_used(cli, forget):
    listed = json.loads(cli("list", "--config-dir", "mine", "--json").out)["data"]
    assert (listed["tales"], "squad" in listed) == ("My tales", True)
    assert json.loads(cli("inspect", "--data", "tales", "--config-dir", "mine", "--json").out)["test"]["examples"] == 9
    assert "nowhere is not a folder" in cli("list", "--config-dir", "nowhere").err
