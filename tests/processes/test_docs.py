import re
import shlex
from pathlib import Path

import pytest

from tests.helpers import ROOT

pytestmark = pytest.mark.slow


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / "docs" / page).read_text(), re.DOTALL)


@pytest.mark.parametrize("page", ["commands.md", "runs.md", "experiments.md"])
def test_the_documented_commands_run_as_written(cli, page):
    lines = [line for block in blocks(page, "sh") for line in block.splitlines()]
    assert lines
    for line in lines:
        outcome = cli(*shlex.split(line.removeprefix("python -m qa_zoo")))
        assert outcome.status == 0, (line, outcome.err)


def test_the_python_example_runs_as_written():
    (example,) = blocks("commands.md", "python")
    exec(example, names := {})
    assert len(names["many"]) == 100
    assert Path(names["run"].path).is_dir()
