"""Counts and intervals, and the adversarial protocol."""

import json
import random
from collections import Counter

import numpy as np
import pytest
from scipy import stats

from qa_zoo.data.example import Prediction
from qa_zoo.data.sources.squad import AdversarialSquad
from qa_zoo.metrics.accuracy import Accuracy
from qa_zoo.metrics.adversarial import Adversarial
from qa_zoo.metrics.captions import Captions
from qa_zoo.reports.scores import SplitScores, score_cells
from tests.data.sources.releases import squad_release
from tests.helpers import example, write


def test_an_accuracys_interval_is_the_binomials_and_a_subset_has_its_own_count():
    examples = [example("a b", "?", "a", id=str(n)) for n in range(400)]
    for one in examples[:10]:
        one.tags["kind"] = "rare"
    predictions = [Prediction(str(n), "a" if n % 4 else "b", 1.0) for n in range(400)]
    found = Accuracy().uncertainty(predictions, examples)
    assert found["accuracy"] == pytest.approx((400, *np.array(stats.binom.interval(0.95, 400, 0.75)) / 4), abs=0.6)
    assert found["accuracy/kind_rare"].examples == 10


def test_a_corpus_scores_interval_is_that_of_scoring_resamples_whole():
    chance = random.Random(0)
    texts = [[" ".join(chance.choices("abc", k=chance.randint(4, 8))) for _ in range(2)] for _ in range(40)]
    pairs = [(Prediction("", given, 1.0), example("p", "?", gold)) for given, gold in texts]
    resampled = [Captions().score(*zip(*chance.choices(pairs, k=40), strict=True))["bleu_1"] for _ in range(150)]
    _, *interval = Captions().uncertainty(*zip(*pairs, strict=True))["bleu_1"]
    assert interval == pytest.approx(np.percentile(resampled, [2.5, 97.5]), abs=2)


def test_a_small_subset_has_no_score_and_a_paper_stands_only_beside_its_own_split():
    scores, paper = {"f1": 50.0, "f1/rare": 100.0}, {"source": "A", "test": {"f1": 60}}
    own = SplitScores(scores, {"f1": (200, 43, 57), "f1/rare": (3, 100, 100)}, is_official=True)
    assert score_cells("", {"test": own}, paper) == [
        ["", "test", "95% CI", "n", "A (test)"],
        ["f1", "50.00", "[43.0, 57.0]", "200", "60.00"],
        ["f1/rare", "too few", "", "3", ""],
    ]
    assert "not comparable" in score_cells("", {"test": own._replace(is_official=False)}, paper)[0][-1]


def test_a_file_of_ones_own_under_a_benchmarks_name_is_not_comparable(cli, trained, monkeypatch):
    monkeypatch.setattr("qa_zoo.cli.printing.published", lambda _: {"source": "A", "validation": {"accuracy": 49}})
    path = write("dev.txt", "mary left . john stayed . it was mary\n")
    assert "not comparable" in cli("evaluate", trained.path, "--data", "lambada", "--path", path).out


def test_each_question_counts_once_by_its_worst_variant(cli):
    ids = ["a", "a-turk0", "a-turk1", "b"]
    write("sets/sample1k-HCVerifyAll.json", squad_release({"Al Li ran.": [(id, "Who?", "Al Li", 0) for id in ids]}))
    given = write("given.json", json.dumps(dict(zip(ids, ["Al Li", "Al Li", "Al", "ran"], strict=True))))
    scores = json.loads(cli("score", given, "--data", "squad_adversarial", "--path", "sets", "--json").out)
    assert scores == pytest.approx(dict(zip(Adversarial.names, [100 / 3, 0, 50, 50], strict=True)))
    assert [one.id for one in AdversarialSquad("sets").sample("validation", Counter(), 3)] in (ids[:3], ["b"])
