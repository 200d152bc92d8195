"""Scoring users' files: by one rule of sameness, and alike through `evaluate` and `score`."""

import json
import unicodedata
from pathlib import Path

import pytest

import qa_zoo
from tests.helpers import write, write_rows

WRONG = {"-5": "5", "1.5 mg": "15 mg", "C++": "C#", "A": ""}
LAYOUTS = {
    "questions": lambda text, answer: {"passages": [text, "It rained."], "question": "Which?", "answer": answer},
    "facts": lambda text, answer: {
        "context": [["One", [text]], ["Two", ["It rained."]]],
        "question": "Which?",
        "answer": answer,
        "supporting_facts": [["One", 0]],
    },
    "pairs": lambda text, answer: {"source": text, "summary": answer},
    "lines": lambda text, answer: {"source": f"{answer} came\nsaid {text}", "summary": f"said {answer} came"},
}


def scores(cli, layout, answers, *more):
    rows = [{"id": id} | LAYOUTS[layout](f"It is {gold}.", gold) for id, gold in enumerate(answers)]
    by_id = dict(enumerate(answers.values()))
    given = write("given.json", json.dumps({"answer": by_id} if layout == "facts" else by_id))
    return json.loads(
        cli("score", given, "--data", "files", "--path", write_rows("gold.jsonl", rows), "--json", *more).out
    )


@pytest.mark.parametrize(
    ("layout", "more", "name", "partial"),
    [
        ("questions", [], "exact_match", 0),
        ("questions", ["--protocol", "accuracy"], "accuracy", 0),
        ("facts", [], "exact_match", 0),
        ("pairs", [], "rouge_1", 12.5),  # Half of "1.5 mg" is right.
    ],
)
def test_every_protocol_tells_signs_apart_and_ignores_normal_form(cli, layout, more, name, partial):
    assert scores(cli, layout, WRONG, *more)[name] == partial
    decomposed = {text: unicodedata.normalize("NFD", text) for text in ("Phú Mỹ", "한강")}
    assert scores(cli, layout, decomposed, *more)[name] == 100


def test_the_official_rule_can_still_be_asked_for(cli):
    assert scores(cli, "questions", WRONG, "--protocol", "squad")["exact_match"] == 100


def slow(*values):
    return pytest.param(*values, marks=pytest.mark.slow)


@pytest.mark.parametrize(
    ("model", "layout"),
    [
        ("heuristic", "questions"),
        ("ap_cnn", "questions"),
        ("lead", "questions"),
        ("lead", "pairs"),
        ("lead", "lines"),
        slow("heuristic", "facts"),
        slow("ap_cnn", "facts"),
        slow("dynamic_chunk", "questions"),
        slow("dynamic_chunk", "facts"),
        slow("hotpot_baseline", "facts"),
        slow("hotpot_sp_cnn", "facts"),
        slow("pointer_generator", "questions"),
        slow("pointer_generator", "facts"),
        slow("pointer_generator", "pairs"),
    ],
)
def test_a_submission_scores_as_evaluate_did_whatever_its_name(cli, model, layout):
    for split in ("train", "validation"):
        texts = {f"{split} {number}": f"{split} saw Ann and the no{number}. Then Bo left" for number in range(12)}
        rows = [{"id": id} | LAYOUTS[layout](text, "Ann" if len(id) % 2 else "left") for id, text in texts.items()]
        write_rows(f"{split}.jsonl", rows)
    data = ["data.train=train.jsonl", "data.validation=validation.jsonl"]
    steps = [] if model in ("heuristic", "lead") else ["trainer.max_steps=1", "embedding.width=8"]
    qa_zoo.train(f"model={model}", "data=files", *data, *steps, "trainer=cpu", "run_dir=run")
    evaluated = json.loads(cli("evaluate", "run", "--submission", "given", "--json").out)
    for name in ("given.json", "given.txt", "given.run"):
        write(name, Path("given").read_text())
        assert json.loads(cli("score", name, "--data", "files", *data, "--json").out) == evaluated


def test_a_file_that_names_an_unknown_protocol_is_refused(cli):
    gold = write_rows("gold.jsonl", [LAYOUTS["questions"]("It is A.", "A")])
    outcome = cli("score", write("given.json", '{"#protocol": ["x"], "1": "A"}'), "--data", "files", "--path", gold)
    assert outcome.status == 1
    assert "#protocol must be one of" in outcome.err
