import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from qa_zoo.data.example import Answer, Example, Fact, Missing, Passage, Prediction, Span
from qa_zoo.metrics.hotpotqa import HotpotQA
from qa_zoo.metrics.squad import Squad
from qa_zoo.metrics.tokens import Tokens
from qa_zoo.metrics.trec import Trec
from tests.data.sources.releases import HOTPOT, squad_release
from tests.helpers import example, write, write_rows

texts = st.text("ab THE.,'é \n", max_size=12)


def said(answer, **more):
    return Prediction("1", answer, 1.0, **more)


@pytest.mark.parametrize(
    ("prediction", "golds", "f1", "exact"),
    [
        (said("The U.S. army"), ["navy", "us army"], 100, 100),
        (said("old old map"), ["the old map"], 80, 0),
        (said(""), [], 100, 100),
        (said("map"), [], 0, 0),
        (said(""), ["map"], 0, 0),
        (Missing("1", "", 0.0), [], 0, 0),
    ],
)
def test_squad(prediction, golds, f1, exact):
    asked = Example("1", "?", (Passage(""),), tuple(map(Answer, golds)))
    assert Squad().score([prediction], [asked]) == pytest.approx({"f1": f1, "exact_match": exact})


@given(texts, texts.filter(lambda text: "b" in text))
def test_squad_f1_is_bounded_by_exact_match_and_ignores_case(given, gold):
    f1, exact = Squad().judge(said(given), example("", answer=gold))
    assert exact <= f1 <= 1
    assert Squad().judge(said(f" the {gold.upper()}!"), example("", answer=gold)) == (1, 1)


def test_squad_breaks_scores_down_by_question_and_answer_length():
    examples = [example("", "To whom?", "Al"), example("", "And how many?", "two or three")]
    assert Squad().breakdown([said("Al"), said("two")], examples) == {
        "f1/answer_words_01": 100,
        "f1/answer_words_03": 50,
        "f1/question_how_many": 50,
        "f1/question_who": 100,
    }


def test_hotpotqa_multiplies_precisions_and_recalls_and_gives_yes_no_partial_credit():
    asked = Example("1", "?", (), (Answer("old map"),), (), (Fact("A", 0), Fact("B", 902)))
    scores = HotpotQA().score([said("map", facts=(Fact("A", 0), Fact("A", 1), Fact("A", 2)))], [asked])
    expected = {"f1": 200 / 3, "sp_f1": 40, "joint_precision": 100 / 3, "joint_recall": 25, "joint_f1": 200 / 7}
    assert {name: scores[name] for name in expected} == pytest.approx(expected)
    assert HotpotQA().score([said("yes it is")], [example("", answer="yes")])["f1"] == 0


@given(st.lists(st.tuples(st.integers(0, 10**6), st.booleans()), min_size=1, max_size=9, unique_by=lambda p: p[0]))
def test_map_equals_scikit_learns_and_passes_over_questions_without_a_right_passage(passages):
    from sklearn.metrics import average_precision_score

    scores, right = zip(*passages, (-1, True), strict=True)
    answers = tuple(Answer("x", Span(place, 0, 1)) for place, holds in enumerate(right) if holds)
    examples = [Example("1", "?", (Passage("x"),) * len(right), own) for own in (answers, ())]
    found = Trec().score([said("", relevance=scores)] * 2, examples)
    assert found["map"] == pytest.approx(100 * average_precision_score(right, scores))


def test_score_reads_our_format_and_the_official_one_and_counts_what_is_missing(cli):
    data = ["--data", "squad", "--path", write("dev-v1.1.json", squad_release()), "--json"]
    answers = {"a": "Ann Reed", "b": "fine flour", "foreign": "x"}
    official = cli("score", write("official.json", json.dumps(answers)), *data)
    ours = cli("score", write_rows("ours.jsonl", [{"id": id, "answer": text} for id, text in answers.items()]), *data)
    assert official.out == ours.out
    assert json.loads(ours.out)["f1"] == pytest.approx(100 * (1 + 2 / 3) / 4)
    assert "2 examples have no prediction" in ours.err
    assert "1 predictions are for no example" in ours.err


@pytest.mark.parametrize(
    ("data", "name", "content", "message"),
    [
        ("squad", "p.json", "", "neither JSON"),
        ("squad", "p.json", '{"a": [1]}', "each id's answer as text"),
        ("squad", "p.json", '{"z": "x"}', "none of the validation examples"),
        ("squad", "p.txt", "one\ntwo\n", "has 2 lines, and the split 4"),
        ("squad", "p.jsonl", '{"id": "a", "answer": "x"}\n{"id": "a", "answer": "y"}', "two different predictions"),
        ("squad", "p.jsonl", '{"id": "a", "answer": "x", "facts": 3}', "line 1 is no prediction"),
        ("hotpotqa", "p.json", '{"h": "Kent"}', '"sp"'),
        ("squad", "p.jsonl", '{"id": "a", "answer": "x", "facts": [["T", 0.5]]}', "facts: Input should be"),
        ("wikiqa", "p.jsonl", '{"id": 1, "answer": "", "relevance": [1, 0]}', "each of its 1 passages. It has 2"),
        ("wikiqa", "p.rank", "1 0 0 0 nan x", "line 1: expected"),
        ("wikiqa", "p.rank", "1 0 0 0 0.3 x\n1 0 0 0 0.4 x", "line 2: passage 0 of 1 has another score"),
        ("wikiqa", "p.rank", "1 0 5 0 0.3 x", "line 1: expected"),
    ],
)
def test_score_refuses_bad_predictions(cli, data, name, content, message):
    gold = {"squad": squad_release(), "hotpotqa": json.dumps([HOTPOT]), "wikiqa": "why?\tThus.\t1\n"}[data]
    outcome = cli("score", write(name, content), "--data", data, "--path", write("gold.dat", gold))
    assert (outcome.status, outcome.out) == (1, "")
    assert message in outcome.err


@pytest.mark.parametrize(
    ("name", "data", "expected"),
    [
        ("squad_dev.json", "squad", {"exact_match": 40.14, "f1": 50.98}),
        ("wikiqa_test.rank", "wikiqa --split test", {"map": 66.75, "mrr": 68.18}),
        (
            "hotpotqa_dev.json",
            "hotpotqa",
            {
                "exact_match": 36.14,
                "f1": 50.49,
                "sp_exact_match": 12.84,
                "sp_f1": 49.76,
                "joint_exact_match": 4.96,
                "joint_f1": 24.82,
            },
        ),
    ],
)
def test_score_agrees_with_the_official_scorers(cli, real_data, name, data, expected):
    if not (path := real_data.parent / "scored" / name).exists():
        pytest.skip("needs predictions with known scores beside the data")
    scores = json.loads(cli("score", path, "--data", *data.split(), "--json").out)
    assert {name: scores[name] for name in expected} == pytest.approx(expected, abs=0.01)


def test_own_files_are_scored_by_character_where_a_script_has_no_spaces():
    assert [
        Tokens().judge(said(given), example("", answer="北京市"))[0] for given in ("北京", "北京市。")
    ] == pytest.approx([0.8, 1])
