"""Each family trains as it did when released. `tests/formats/record.py` made the curves."""

import json
import shutil
from pathlib import Path

import pytest

import qa_zoo
from tests.helpers import ROOT, logged

CURVES = json.loads(Path(__file__).with_name("loss_curves.json").read_text())


@pytest.mark.slow
@pytest.mark.parametrize("name", CURVES)
def test_the_losses_are_as_released(name):
    shutil.copytree(ROOT / "tests/formats/1/data", "data")
    overrides = CURVES[name]["overrides"].split()
    if name == "transformer_span":  # Its default is now AdamW.
        overrides.append("optimizer=adam")
    run = qa_zoo.train(*overrides, "run_dir=run")
    assert logged(run, "train/loss") == pytest.approx(CURVES[name]["losses"], rel=2e-4)
