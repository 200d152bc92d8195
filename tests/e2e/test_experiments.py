"""The benchmarks and recipes still run. Nothing here judges a time."""

import pytest

from experiments import answering, commands, decoding, families, host_time, reproduce, speed
from qa_zoo.config import compose, overrides

pytestmark = pytest.mark.slow


def test_the_training_benchmark_times_every_contender(monkeypatch):
    monkeypatch.setattr(speed, "WARM_UP", 2)
    monkeypatch.setattr(speed, "TIMED", 1)
    row = speed.measure("tiny", speed.Shape(2, 12, 8, 2, 4))
    assert all(row[name] > 0 for name in ("ours", "stock", "bound"))


@pytest.mark.parametrize("case", ["dynamic_chunk, batch 1", "ntm"])
def test_the_benchmark_of_the_families_times_every_contender(monkeypatch, case):
    monkeypatch.setattr(families, "SECONDS", 0)
    monkeypatch.setattr(families, "ROUNDS", 2)
    row = families.measure(case, families.CASES[case])
    assert all(row[name] > 0 for name in ("loading", "ours", "stock", "stock_answering"))
    assert ("bound" in row) == (case != "ntm")


def test_the_benchmark_of_the_main_thread(monkeypatch):
    monkeypatch.setattr(host_time, "WARM_UP", 2)
    monkeypatch.setattr(host_time, "TIMED", 3)
    assert host_time.measure("data=stories data.train_size=64", workers=1) > 0


def test_the_answering_benchmark(trained, capsys):
    answering.main(str(trained.path))
    assert "one question" in capsys.readouterr().out


def test_every_recipe_composes_and_a_finished_row_is_not_run_again(trained):
    for recipe in reproduce.RECIPES.values():
        assert all(compose.compose(overrides.prepare(row.split())) for row in recipe.values() if "RUNS" not in row)
    assert reproduce.carry_out("model=nonsense", trained.path)["test"] == trained.metrics()["test"]


def test_the_benchmark_of_the_search(capsys):
    decoding.main("model.hidden=4", "embedding.vocabulary_size=50", "data.batch_size=2", "task.max_passage=9")
    assert "one at a time" in capsys.readouterr().out


def test_the_benchmark_of_the_commands_runs_each(monkeypatch):
    monkeypatch.setattr(commands, "TRAINING", 4)
    monkeypatch.setattr(commands, "ASKED", 2)
    costs = commands.measure("pointer_generator", 1)
    assert len(costs) == 5
    assert all(cost.seconds > 0 and cost.gigabytes > 0 for cost in costs.values())
