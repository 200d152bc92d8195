"""The perturbations keep an example answerable, and the probes tell a reader from a guesser."""

import json
import shutil
from dataclasses import replace

import pytest

import qa_zoo
from qa_zoo.data.example import Answer, Example, Fact, Passage, Prediction, Span
from qa_zoo.inference.perturbations import Perturbations
from qa_zoo.inference.probing import calibration
from qa_zoo.metrics.accuracy import Accuracy
from tests.helpers import ROOT, example

MILL = Passage.of_sentences(["The mill is old.", "Ada sold the mill to Bram.", "It burned."])._replace(title="Ada")
ASKED = Example("1", "Who did Ada sell to?", (MILL,), (Answer("Bram", Span(0, 38, 42)),), (), (Fact("Ada", 1),))
CHANGES = Perturbations([ASKED, example("Cleo met Dov.", "Who met Dov?", "Cleo", id="2")])


def gold_and_fact(changed):
    (passage,), (answer,), (fact,) = changed.passages, changed.answers, changed.supporting_facts
    assert (passage.text[answer.span.start : answer.span.end], fact.title) == (answer.text, passage.title)
    return answer.text, passage.text[passage.sentences[fact.sentence] :].partition(".")[0]


def test_shuffling_moves_every_sentence_and_the_gold_places_follow():
    changed = CHANGES.shuffled(ASKED)
    assert sorted(changed.context.split()) == sorted(ASKED.context.split())
    assert changed.supporting_facts != ASKED.supporting_facts
    assert gold_and_fact(changed) == ("Bram", "Ada sold the mill to Bram")


def test_names_are_swapped_throughout_and_other_capitals_are_left():
    changed = CHANGES.with_names_swapped(ASKED)
    assert (changed.question, changed.context[:12]) == ("Who did Bram sell to?", "The mill is ")
    assert gold_and_fact(changed) == ("Ada", "Bram sold the mill to Ada")


def test_a_distractor_resembles_the_question_but_asks_of_someone_else():
    changed = CHANGES.with_distractor(ASKED)
    assert changed.context == f"{ASKED.context} Cleo did Dov sell to."
    assert gold_and_fact(changed) == gold_and_fact(ASKED)


def test_what_does_not_apply_is_left_out():
    bare = example("it rained", "", "rain")
    assert [change(bare) for change in Perturbations([bare]).by_name().values()] == [None] * 4
    assert CHANGES.without_question(replace(ASKED, question="Ada met ___.")).question == "___"


def test_calibration():
    given = [(0.9, "a"), (0.9, "a"), (0.3, "b"), (0.3, "a")]
    predictions, examples = [Prediction("", text, p) for p, text in given], [example("a b", "?", "a")] * 4
    found = calibration(Accuracy(), predictions, examples, Accuracy().each(predictions, examples))
    assert found["error"] == pytest.approx((10 + 20) / 2)
    assert (found["coverage"], found["accuracy"]) == ([25, 50, 75, 100], pytest.approx([100, 100, 200 / 3, 75]))


def test_a_reader_needs_its_question_and_a_heuristic_does_not(cli, trained):
    def changes(run):
        found = json.loads(cli("probe", run, "--data", "stories", "--limit", "150", "--json").out)["probes"]
        return {own["name"]: (own["low"], own["high"]) for own in found}

    assert changes(trained.path)["question removed"][1] < -20
    assert changes(qa_zoo.train("model=heuristic", "data.evaluation_size=2").path)["question removed"] == (0, 0)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["span", "ranking", "multi_hop", "pointer_generator", "ntm", "pipeline", "ensemble"])
def test_every_family_can_be_probed(cli, name):
    shutil.copytree(ROOT / "tests/formats/1", ".", dirs_exist_ok=True)
    outcome = cli("probe", name, "--json")
    found = json.loads(outcome.out)
    assert found["probes"]
    assert len(found["probes"]) + len(found["not_applicable"]) == 4
    assert cli("report", name).status == 0
