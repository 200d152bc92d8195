"""The logic of `make check-gpu`, on the CPU."""

import json
from pathlib import Path

import pytest
import torch

from experiments import against_stock, check_gpu, families
from experiments.check_gpu import Stage
from qa_zoo.layers.recurrence import Recurrence


def writes(content, then=""):
    return ["-c", f"import sys, time; open(sys.argv[1], 'w').write({content!r}); {then}", "RESULTS"]


def test_without_a_gpu_it_says_so_and_fails(monkeypatch):
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 0)
    assert not check_gpu.check(Path("report.json"))
    assert json.loads(Path("report.json").read_text())["gpu_fault"] == "PyTorch sees no GPU"


def test_a_failure_and_a_hang_are_recorded_with_what_they_left_and_the_rest_goes_on(monkeypatch):
    cases = '<testsuite><testcase name="a"/><testcase name="b"><failure/></testcase></testsuite>'
    stages = {
        "tests": Stage(writes(cases, "sys.exit('b is wrong')"), 60),
        "training": Stage(writes('{"ntm": {"agrees": true}}', "time.sleep(60)"), 2),
        "speed": Stage(writes('{"reader": {"ours": 2, "stock": 30, "bound": 3}}'), 60),
    }
    monkeypatch.setattr(check_gpu, "STAGES", stages)
    monkeypatch.setattr(check_gpu, "gpu_fault", lambda _: None)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)
    assert not check_gpu.check(Path("report.json"))
    tests, training, speed = json.loads(Path("report.json").read_text())["stages"].values()
    assert [stage["state"] for stage in (tests, training, speed)] == ["failed", "timed out", "passed"]
    assert (tests["results"]["passed"], tests["results"]["failure"], tests["output"]) == (["a"], ["b"], "b is wrong\n")
    assert training["results"] == {"ntm": {"agrees": True}}
    assert speed["results"]["reader"]["speed_up"] == {"stock": 15, "bound": 1.5}
    assert speed["results"]["reader"]["missed_goals"] == ["bound"]


def test_its_limits_add_up_to_under_eight_minutes_and_its_cases_exist():
    assert sum(stage.seconds for stage in check_gpu.STAGES.values()) <= 460
    assert all(any(case.startswith(start) for case in families.CASES) for start in check_gpu.TIMED)


@pytest.mark.slow
@pytest.mark.parametrize("model", against_stock.MODELS)
def test_every_family_agrees_with_stock(model, monkeypatch):
    monkeypatch.setattr(against_stock, "STEPS", 2)
    assert against_stock.compare(model)["agrees"]


@pytest.mark.slow
def test_a_wrong_fast_path_does_not_agree(monkeypatch):
    def wrong(self, inputs, lengths, forward=Recurrence.forward):
        encoded = forward(self, inputs, lengths)
        return encoded._replace(states=encoded.states * (30 if self.tuned else 1))

    monkeypatch.setattr(against_stock, "STEPS", 2)
    monkeypatch.setattr(Recurrence, "forward", wrong)
    assert not against_stock.compare("gated_attention")["agrees"]
