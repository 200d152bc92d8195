import subprocess
import sys
from pathlib import Path

import pytest

from tests.helpers import train

KILLED = """
import os, signal, sys
from qa_zoo import cli
from qa_zoo.runs.folder import Run
Run.write_metrics = lambda *_: os.kill(os.getpid(), signal.SIGKILL)
cli.main(sys.argv[1:])
"""
COMMANDS = [["ensemble", "runs"], ["pipeline", "runs/0", "--data", "stories", "data.evaluation_size=5"]]


@pytest.fixture(autouse=True)
def runs(in_tmp_path):
    for seed in (0, 1):
        train(f"runs/{seed}", "model=dynamic_chunk", "data.evaluation_size=5", "trainer.max_steps=1", f"seed={seed}")


def names(folder):
    return sorted(path.name for path in Path(folder).iterdir())


@pytest.mark.slow
@pytest.mark.parametrize("command", COMMANDS)
def test_a_killed_command_can_be_repeated(cli, command):
    assert subprocess.run([sys.executable, "-c", KILLED, *command, "--output", "out/joined"]).returncode == -9
    assert not Path("out/joined").exists()
    assert cli(*command, "--output", "out/joined").status == cli("evaluate", "out/joined").status == 0
    assert names("out") == ["joined"]


def test_a_stopped_command_leaves_an_empty_folder_as_it_was(cli, monkeypatch):
    def stop(*_):
        raise KeyboardInterrupt

    Path("out/joined").mkdir(parents=True)
    with monkeypatch.context() as patch:
        patch.setattr("qa_zoo.runs.folder.Run.write_metrics", stop)
        assert cli(*COMMANDS[0], "--output", "out/joined").status == 130
    assert (names("out"), names("out/joined")) == (["joined"], [])
    assert cli(*COMMANDS[0], "--output", "out/joined").status == cli("evaluate", "out/joined").status == 0
