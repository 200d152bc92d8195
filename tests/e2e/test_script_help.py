import runpy
import sys

import pytest

from tests.helpers import ROOT

SCRIPTS = [path for path in sorted((ROOT / "experiments").glob("*.py")) if '"__main__"' in path.read_text()]


@pytest.mark.parametrize("script", SCRIPTS, ids=lambda path: path.stem)
def test_every_script_explains_itself(script, monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", [script.name, "--help"])
    with pytest.raises(SystemExit) as stop:
        runpy.run_path(str(script), run_name="__main__")
    assert (stop.value.code, capsys.readouterr().out.startswith("usage:")) == (0, True)
