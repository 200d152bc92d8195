"""The GPU path on a stand-in for a GPU, in processes of its own."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import torch

from tests.helpers import ROOT

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(bool(torch.version.cuda), reason="needs a CPU-only build of PyTorch"),
    pytest.mark.skipif(sys.platform != "linux" or not shutil.which("g++"), reason="needs Linux and g++"),
]


@pytest.fixture(scope="module")
def guard(tmp_path_factory):
    library, home = tmp_path_factory.mktemp("guard") / "guard.so", Path(torch.__file__).parent
    source = ["-std=c++20", "-shared", "-fPIC", f"-I{home}/include", ROOT / "tests/pretend_cuda/guard.cpp"]
    linked = [f"-L{home}/lib", "-lc10", "-ltorch_cpu", f"-Wl,-rpath,{home}/lib"]
    subprocess.run(["g++", *source, *linked, "-o", library], check=True)
    return library


@pytest.mark.parametrize("selection", ["bfloat16", "float32", "not (bfloat16 or float32)"])
def test_every_reader_on_the_stand_in(guard, selection):
    checks = ["-p", "tests.pretend_cuda.plugin", "tests/pretend_cuda/checks.py", "-k", selection]
    environment = os.environ | {"PRETEND_CUDA_GUARD": str(guard), "OMP_NUM_THREADS": "1"}
    command = [sys.executable, "-m", "pytest", "-q", "--tb=short", *checks]
    result = subprocess.run(command, cwd=ROOT, env=environment, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout[-8000:] + result.stderr[-2000:]
