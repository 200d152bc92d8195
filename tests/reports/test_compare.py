import csv
import io
import json
import shutil
from pathlib import Path
from unittest.mock import Mock

import numpy as np
import pytest
from scipy import stats

import qa_zoo
from qa_zoo.figures import charts
from qa_zoo.inference.ensemble import choose
from qa_zoo.runs.files import write_json_lines
from qa_zoo.runs.folder import Run
from tests.helpers import tiny, train


@pytest.fixture(autouse=True)
def a_published_score(monkeypatch):
    paper = {"source": "A paper", "test": {"accuracy": 49.0}}
    monkeypatch.setattr("qa_zoo.reports.compare.published", lambda config: paper)


def fake_run(path, skill, seed=0, *, model="a", lr=0.1, validation=None, digest="same", official=("test",)):
    """A finished run that answers each of 300 test examples rightly with probability `skill`."""
    scores = 100.0 * (np.random.default_rng([seed, int(100 * skill)]).random(300) < skill)
    config = {
        "seed": seed,
        "run_dir": path,
        "model": {"name": model, f"{model}_size": 3},
        "data": {"name": "d"},
        "optimizer": {"lr": lr},
    }
    run = Run.create(Path(path), config)
    effort = {"steps": 1, "seconds": 1, "examples_per_second": 1}
    run.write_metrics(
        {"train": effort, "validation": {"accuracy": validation or 100 * skill}, "test": {"accuracy": scores.mean()}}
    )
    write_json_lines(run.predictions("test"), ({"id": str(n), "score": score} for n, score in enumerate(scores)))
    run.record(
        state="finished",
        title="d",
        metric="accuracy",
        higher_is_better=True,
        notes=[],
        training_notes=[],
        official=official,
        uncertainty={},
        scored_on={"validation": digest, "test": f"{digest} test"},
    )
    return scores


def test_statistics_agree_with_scipy(cli):
    scores = {
        name: np.array([fake_run(f"sweep/{name}{seed}", skill, seed, model=name) for seed in range(3)])
        for name, skill in (("weak", 0.5), ("best", 0.6), ("near", 0.58))
    }
    best, near, weak = json.loads(cli("compare", "sweep", "sweep/best0", "--json").out)["groups"]
    assert [group["settings"] for group in (best, near, weak)] == [{"model": name} for name in ("best", "near", "weak")]
    means = scores["best"].mean(1)
    assert (best["runs"], best["test_mean"], best["test_std"]) == pytest.approx((3, means.mean(), means.std(ddof=1)))
    assert (best["test_ci_low"], best["test_ci_high"]) == pytest.approx(
        stats.ttest_1samp(means, 0).confidence_interval()
    )
    tests = {name: stats.ttest_rel(scores[name].mean(0), scores["best"].mean(0)) for name in ("weak", "near")}
    assert (weak["p_value"], near["p_value"]) == pytest.approx((2 * tests["weak"].pvalue, tests["near"].pvalue))
    assert (weak["difference_ci_low"], weak["difference_ci_high"]) == pytest.approx(tests["weak"].confidence_interval())
    welch = stats.ttest_ind(scores["weak"].mean(1), means, equal_var=False)
    assert weak["p_value_seeds"] == pytest.approx(2 * welch.pvalue)
    assert (best["p_value"], best["test_paper"]) == (None, 49.0)


def test_a_repeated_seed_counts_once(cli):
    for number in range(3):
        fake_run(f"s/{number}", 0.5)
    shown = cli("compare", "s").out
    assert "± 0.00" not in shown
    assert "s/2 repeats the settings and the seed of s/0" in shown
    second = fake_run("s/3", 0.5, seed=1)
    (group,) = json.loads(cli("compare", "s", "--json").out)["groups"]
    first = Run(Path("s/0")).metrics()["test"]["accuracy"]
    assert (group["paths"], group["test_mean"]) == (["s/0", "s/3"], pytest.approx((first + second.mean()) / 2))


@pytest.mark.parametrize("form", [[], ["--format", "markdown"], ["--format", "latex"], ["--format", "csv"], ["--json"]])
def test_a_test_on_single_runs_says_that_it_ignores_seeds(cli, form):
    fake_run("s/0", 0.9)
    fake_run("s/1", 0.5, model="b")
    shown = "".join(cli("compare", "s", *form)[1:])
    assert "ignores variation between seeds" in shown
    assert "A row with one run" in shown


@pytest.mark.parametrize(("skill", "end", "bound"), [(0.995, "test_ci_high", 100), (0.005, "test_ci_low", 0)])
def test_intervals_stay_in_range(cli, skill, end, bound):
    means = [fake_run(f"s/{seed}", skill, seed).mean() for seed in range(2)]
    low, high = stats.ttest_1samp(means, 0).confidence_interval()
    assert low < bound < high
    assert json.loads(cli("compare", "s", "--json").out)["groups"][0][end] == bound


def test_settings_without_effect_are_pointed_out(cli):
    for gate in ("product", "sum"):
        train(f"s/{gate}", "model.hops=1", f"model.gate={gate}", "trainer.max_steps=2")
    assert "Identical predictions on every test example: s/sum, s/product." in cli("compare", "s").out


def test_a_validation_score_is_not_shown_as_test(cli):
    fake_run("s/0", 0.5)
    Run(Path("s/0")).record(scored_on={"validation": "same", "test": "same"})
    write_json_lines(Path("s/0/predictions/validation.jsonl"), [{"id": "1", "score": 100.0}])
    result = json.loads(cli("compare", "s", "--json").out)
    assert ("test_mean" in result["groups"][0], result["tested_on"]) == (False, "validation")


def test_rows_are_ranked_on_validation_and_labelled_by_what_differs(cli):
    fake_run("s/0", 0.9, lr=0.1, validation=10)
    fake_run("s/1", 0.2, lr=0.2, validation=20)
    groups = json.loads(cli("compare", "s", "--json").out)["groups"]
    assert [group["settings"] for group in groups] == [{"model": "a", "optimizer.lr": lr} for lr in (0.2, 0.1)]
    fake_run("s/2", 0.2, model="b", lr=0.2)
    (first, _) = json.loads(cli("compare", "s/0", "s/2", "--json").out)["groups"]
    assert first["settings"] == {"model": "b"}  # The name tells them apart.


def test_runs_on_different_data_are_not_ranked(cli):
    fake_run("s/0", 0.5)
    fake_run("s/1", 0.9, model="b", digest="other")
    outcome = cli("compare", "s")
    assert (outcome.status, "different validation data" in outcome.err) == (1, True)
    assert [g["p_value"] for g in json.loads(cli("compare", "s", "--unranked", "--json").out)["groups"]] == [None, None]


def test_names_stay_text_in_every_format(cli):
    name = "=1+a_b|[red]&%"
    fake_run("s/0", 0.5, model=name)
    Run.create(Path("s/1"), {}).record(state="failed", error="out of memory")
    terminal = cli("compare", "s").out
    assert name in terminal
    assert "s/1 failed: out of memory" in terminal
    assert r"| =1+a_b\|[red]\&% | 1 |" in cli("compare", "s", "--format", "markdown").out
    assert r"=1+a\_b$|${[}red{]}\&\% & 1 &" in cli("compare", "s", "--format", "latex").out
    (row,) = csv.DictReader(io.StringIO(cli("compare", "s", "--format", "csv").out))
    assert (row["model"], row["validation_mean"]) == (f"'{name}", "50.0")


def three_rates():
    for lr, skill in ((0.001, 0.3), (0.01, 0.7), (0.1, 0.69)):
        for seed in range(3):
            fake_run(f"s/{lr}-{seed}", skill, seed, lr=lr)


def test_latex_has_the_best_in_bold_and_marks_against_the_chosen_baseline(cli):
    three_rates()
    lines = cli("compare", "s", "--format", "latex", "--baseline", "optimizer.lr=0.001").out.splitlines()
    assert lines[2] == r"Model & Learning rate & Seeds & Validation accuracy & Test accuracy & Paper \\"
    assert [r"\textbf{70.0}" in row for row in lines[4:7]] == [True, False, False]
    assert [r"$^{\dagger\ddagger}$" in row for row in lines[4:7]] == [True, True, False]
    groups = json.loads(cli("compare", "s", "--json", "--baseline", "s/0.001-2").out)["groups"]
    assert groups[0]["difference_mean"] == pytest.approx(groups[0]["test_mean"] - groups[2]["test_mean"])
    assert "fits 3 rows" in cli("compare", "s", "--baseline", "a").err


@pytest.mark.parametrize(("suffix", "opening"), [("pdf", b"%PDF"), ("PNG", b"\x89PNG"), ("svg", b"<?xml")])
def test_a_figure_shows_each_seeds_score_against_the_swept_setting(cli, monkeypatch, suffix, opening):
    three_rates()
    monkeypatch.setattr(charts, "sweep_figure", drawn := Mock(wraps=charts.sweep_figure))
    assert cli("compare", "s", "--plot", f"figure.{suffix}").status == 0
    assert Path(f"figure.{suffix}").read_bytes().startswith(opening)
    setting, label, lines, _ = drawn.call_args.args
    assert (setting, label) == ("optimizer.lr", "test accuracy")
    assert dict(lines["a"])[0.01] == [Run(Path(f"s/0.01-{seed}")).metrics()["test"]["accuracy"] for seed in range(3)]
    assert "already exists" in cli("compare", "s", "--plot", f"figure.{suffix}").err
    assert "pdf, svg, png" in cli("compare", "s", "--plot", "figure.html").err
    assert "optimizer.lr, step" in cli("compare", "s", "--plot", "new.pdf", "--x", "seed").err


def test_a_papers_figure_beside_another_split_is_marked(cli):
    fake_run("s/0", 0.5)
    assert "not comparable" not in cli("compare", "s").out
    fake_run("t/0", 0.5, official=())
    assert "49.0 (not comparable)" in cli("compare", "t").out


def test_a_search_gets_its_test_scores_once_the_choice_is_made(cli):
    cli("-m", *tiny("data.limit=8,null", "trainer.max_steps=2", "hydra.sweep.dir=s"))
    assert "test_mean" not in json.loads(cli("compare", "s", "--json").out)["groups"][0]
    assert "own validation or test" in cli("evaluate", "s", "--split", "test", "--save", "--limit", "3").err
    scores = json.loads(cli("evaluate", "s", "--split", "test", "--save", "--json").out)
    result = json.loads(cli("compare", "s", "--json", "--plot", "sizes.svg").out)
    assert {g["paths"][0]: g["test_mean"] for g in result["groups"]} == {p: s["accuracy"] for p, s in scores.items()}
    assert result["tested_on"] == "test"
    assert not any("not scored" in note for note in result["notes"])
    assert cli("compare", "s", "--plot", "curves.svg", "--x", "step").status == 0
    resumed = qa_zoo.train("resume=s/0", "trainer.max_steps=3")
    assert ("test" in resumed.metrics(), resumed.predictions("test").exists()) == (False, False)


def test_how_ensembles_choose():
    scores = {(0,): 50, (1,): 60, (2,): 55, (3,): 40, (4,): 30, (1, 2): 60, (1, 0): 62, (1, 0, 3): 63, (1, 0, 3, 4): 61}
    assert choose(5, lambda some: scores[tuple(some)], "greedy") == [1, 0, 3]
    assert choose(5, lambda some: scores[tuple(some)], "average") == [1, 2, 0]
    assert choose(2, lambda some: scores[tuple(some)], "average") == [1, 0]


def test_an_ensemble_averages_its_members_and_serves_wherever_a_run_does(cli):
    members = [
        train(f"members/{model}", f"model={model}", "trainer.max_steps=10") for model in ("attention_sum", "stanford")
    ]
    asked = {"passage": "Mary went to the garden. Zed ran off.", "question": "Where is Mary?"}
    first, second = (qa_zoo.load(run.path).answer(**asked).ranking for run in members)
    built = json.loads(cli("ensemble", "members", "--output", "both", "--json").out)
    assert "already exists" in cli("ensemble", "members", "--output", "both").err
    assert len(json.loads(cli("compare", "members", "both", "--json").out)["groups"]) == 3
    train("other", "data.seed=1", "trainer.max_steps=1")
    assert "different data" in cli("ensemble", "members", "other", "--output", "mixed").err
    shutil.rmtree("members")

    assert qa_zoo.load("both").answer(**asked).ranking == pytest.approx(
        {word: (first[word] + second[word]) / 2 for word in first}
    )
    for split in ("validation", "test"):
        assert json.loads(cli("evaluate", "both", "--split", split, "--json").out) == built[split]
    assert cli("predict", "both", "--passage", asked["passage"], "--question", asked["question"]).status == 0
    assert [
        cli(*command).status
        for command in (["resume=both"], ["init_from=both"], ["ensemble", "other", "--output", "x"])
    ] == [1] * 3
