import json
import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
from packaging.requirements import Requirement

from tests.e2e.processes import run_command
from tests.helpers import ROOT, tiny

pytestmark = pytest.mark.slow


def test_the_wheel_runs_from_an_empty_folder(tmp_path):
    run_command("-m", "build", "--no-isolation", "--outdir", "dist", str(ROOT), command=[sys.executable])
    (wheel,) = Path("dist").glob("*.whl")
    run_command(
        "-m", "pip", "install", "--no-deps", "--no-index", "--target", "site", str(wheel), command=[sys.executable]
    )
    Path("empty").mkdir()
    installed = {"env": os.environ | {"PYTHONPATH": str(tmp_path / "site")}, "cwd": "empty"}

    where = run_command(
        "-c", "from qa_zoo.config.compose import CONF; print(CONF)", command=[sys.executable], **installed
    )
    assert where.stdout.strip() == str(tmp_path / "site/qa_zoo/conf")
    run_command(*tiny("trainer.max_steps=2", "run_dir=run"), **installed)
    script = [str(tmp_path / "site/bin/qa-zoo")]
    assert "accuracy" in json.loads(run_command("evaluate", "run", "--json", command=script, **installed).stdout)
    assert "stories" in run_command("--cfg", "job", command=script, **installed).stdout

    with zipfile.ZipFile(wheel) as contents:
        (metadata,) = (contents.read(name).decode() for name in contents.namelist() if name.endswith("METADATA"))
    assert "Requires-Python: <3.14,>=3.11" in metadata
    lightning = next(
        Requirement(line.partition(": ")[2]) for line in metadata.splitlines() if "Dist: pytorch-lightning" in line
    )
    assert not any(version in lightning.specifier for version in ("2.6.2", "2.6.3"))  # malicious releases


@pytest.mark.skipif(not shutil.which("make"), reason="needs make")
def test_make_refuses_an_unsupported_python_before_it_makes_anything():
    for name in ("Makefile", "pyproject.toml", "constraints.txt"):
        shutil.copy(ROOT / name, name)
    result = subprocess.run(["make", "run", "PYTHON=false"], capture_output=True, text=True)
    assert (result.returncode, "Python 3.11 to 3.13" in result.stdout, Path(".venv").exists()) == (2, True, False)
