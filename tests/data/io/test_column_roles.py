"""A file's reading is stated, is refused where it is in doubt, and never shows a reader the labels."""

import json
from collections import Counter

import pytest

from qa_zoo.data.example import Answer, Passage, Span
from qa_zoo.data.sources.files import Files
from qa_zoo.errors import InputError
from tests.helpers import read, write, write_rows

MILL = "Ada built the mill in Orwell. She sold it to Bram in 1820."
ASKED = {"passage": MILL, "question": "Who?"}
LONG = "The mill at Orwell opened again on Monday after a year of repairs. It will grind wheat twice a week."


def source(*rows, **options):
    return Files(test=write_rows("a.jsonl", rows), **options)


def only(row, **options):
    (example,) = read(source(row, **options), "test")
    return example


def texts(example):
    return [answer.text for answer in example.answers]


def test_the_reading_is_stated_once_also_for_cached_examples(cli):
    write_rows("a.jsonl", [{"text": f"{MILL} Day {n}.", "query": "Who?", "gold": "Ada", "url": "x"} for n in range(9)])
    for _ in range(2):
        outcome = cli("inspect", "--data", "files", "--path", "a.jsonl", "data.seed=1")
        assert outcome.err.count("passage = text; question = query; answer = gold. Not read: url.") == 1


@pytest.mark.parametrize(
    "cells",
    [
        {"answer": "Bram", "answer_1": "Bram", "answer_2": "to Bram"},
        {"Answer": "Bram", "Answer B": "to Bram", "Answer C": ""},
        {"answer": "Bram", "answer.1": "to Bram", "answer.2": None},
        {"answer": "", "answer1": "Bram", "answer2": "to Bram"},
        {"answer": "Bram", "answer_aliases": ["to Bram"]},
    ],
)
def test_numbered_answers_are_alternatives_and_never_candidates(cells):
    example = only(ASKED | cells)
    assert (texts(example), example.candidates) == (["Bram", "to Bram"], ())
    assert [(e.answers, e.candidates) for e in source(ASKED | cells).questions()] == [((), ())]


@pytest.mark.parametrize("more", [{}, {"label": 1}])
def test_numbered_answers_alone_must_be_explained(more):
    row = ASKED | {"answer0": "Ada", "answer1": "Bram"} | more
    for attempt in (lambda: only(row), lambda: list(source(row).questions())):
        with pytest.raises(InputError, match=r"data\.columns\.candidates=\[answer0,answer1\]"):
            attempt()
    assert texts(only(row, columns={"answer": ["answer0", "answer1"]})) == ["Ada", "Bram"]
    choice = only(row | {"label": 1}, columns={"candidates": ["answer0", "answer1"]}, first_number=0)
    assert (texts(choice), choice.candidates) == (["Bram"], ("Ada", "Bram"))


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ({"source": "https://news.example/1", "content": LONG, "summary": "Open"}, "links.*passage=content"),
        ({"document": "docs/mill 2.pdf", "question": "Who?", "answer": "Ada"}, "file names.*texts themselves"),
        ({"source": "The Orwell Post", "body": LONG, "summary": "Open"}, "body holds much longer text"),
        ({"context": "history", "text": LONG, "question": "When?", "answer": "Monday"}, "text holds much longer"),
        (ASKED | {"label": 1}, "label holds classes"),
        (ASKED | {"label": [22, 28]}, "label holds classes"),
        (ASKED | {"opa": "Ada", "opb": "Bram", "answer": "B"}, "answer holds classes, letters"),
        (ASKED | {"answer_a": "Ada", "answer_b": "Bram", "answer": "B"}, "right answers, or options"),
        (ASKED | {"answer_1": "Ada", "answer_2": "Bram", "answer": "Bram"}, "right answers, or options"),
        (ASKED | {"answers": ["Ada", "Bram"], "label": 1}, "answers and label could each be"),
        (ASKED | {"answer": "Bram", "correct_answer": "Ada"}, "answer and correct_answer could each be"),
        (ASKED | {"label": [[0, 3, "PERSON"], [22, 28, "PLACE"]]}, "tagged PERSON, PLACE"),
        (ASKED | {"label": [[22, 27, "ANSWER"]]}, "not whole words"),
        (ASKED | {"label": [[220, 228, "ANSWER"]]}, "not whole words"),
        (ASKED | {"answers": [], "is_impossible": False}, "marked as answerable"),
        (ASKED | {"answer": "Ada", "is_impossible": "perhaps"}, "expected true or false"),
        (ASKED | {"answer": "200", "options": "100,200,300"}, "candidates or thousands"),
    ],
)
def test_a_reading_that_the_rows_contradict_is_refused(row, message):
    with pytest.raises(InputError, match=f"a.jsonl.*{message}"):
        only(row)


def test_a_column_that_the_user_names_is_believed():
    assert texts(only(ASKED | {"label": 1}, columns={"answer": "label"})) == ["1"]
    assert only({"source": "Post", "body": LONG, "summary": "Open"}, columns={"passage": "source"}).context == "Post"


@pytest.mark.parametrize(
    ("row", "options", "message"),
    [
        (ASKED | {"answer": "Ada", "options": ["Ada"]}, {}, "shown the answers"),
        ({"text": "Q: Who? A: Ada", "question": "Who?", "answer": "Ada"}, {}, "ends with the answer"),
        (ASKED | {"gold": "Ada"}, {"columns": {"answer": "gold", "candidates": "gold"}}, "two roles"),
        ({"text": "Ada", "question": "Who?"}, {"usual_columns": {"answer": "text"}}, "no column named passage"),
    ],
)
def test_labels_never_become_input(row, options, message):
    for attempt in (lambda: only(row, **options), lambda: list(source(row, **options).questions())):
        with pytest.raises(InputError, match=message):
            attempt()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (json.dumps({"article": MILL, "questions": ["Who?", "When?"], "answers": ["A", "B"]}), "list of questions"),
        (f"{MILL}\tWho?\tAda\n" * 3, "no column named passage"),
        ("body,frage,antwort\n" + f"{MILL},Wer?,Ada\n" * 3, "no column named passage"),
        (f"<!DOCTYPE html><p>{MILL}</p>", "holds HTML"),
    ],
)
def test_a_text_file_that_is_no_prose_is_not_read_as_prose(text, message):
    files = Files(test=write("a.txt", text))
    for attempt in (lambda: read(files, "test"), lambda: list(files.questions())):
        with pytest.raises(InputError, match=message):
            attempt()


def test_json_in_a_text_file_is_json():
    (example,) = read(Files(test=write("a.txt", json.dumps([ASKED | {"answer": "Ada"}], indent=1))), "test")
    assert (example.context, texts(example)) == (MILL, ["Ada"])


@pytest.mark.parametrize(
    "cells",
    [
        {"is_impossible": True, "answers": [{"text": "Ada", "answer_start": 0}]},
        {"is_impossible": True, "answers": [{"text": "", "answer_start": -1}]},
        {"is_impossible": "TRUE", "answer": ""},
        {"is_impossible": 1},
        {"answerable": False, "answer": "Ada"},
        {"answers": {"text": [""], "answer_start": [-1]}},
        {"answers": [{"text": "CANNOTANSWER", "answer_start": 59}]},
        {"answers": ["CANNOTANSWER", "Ada"]},
    ],
)
def test_the_ways_to_say_that_there_is_no_answer(cells):
    assert only(ASKED | cells).answers == ()


def test_a_minority_that_finds_no_answer_is_outvoted():
    assert texts(only(ASKED | {"answers": ["Ada", "CANNOTANSWER", "She"], "is_impossible": False})) == ["Ada", "She"]


@pytest.mark.parametrize(
    ("passage", "written", "expected"),
    [
        ("3.1 came before 3.10.", "3.10", "3.10"),
        ("It scored 4.0.", "4.0", "4.0"),
        ("About a thousand.", "1e3", "1e3"),
        ("It was in 1820.", "1820.0", "1820"),
        ("It costs 2.50.", "[2.5]", "2.50"),
    ],
)
def test_numbers_are_spelt_as_written(passage, written, expected):
    text = f'{{"passage": "{passage}", "question": "?", "answer": {written}}}'
    assert texts(read(Files(test=write("a.json", text)), "test")[0]) == [expected]


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ("1,200, 3,400", ("1,200", "3,400")),
        ("1,5, 2,5", ("1,5", "2,5")),
        ("$1,200,none", ("$1,200", "none")),
        ("1,2,3", ("1", "2", "3")),
        ("[2.50, 3.10]", ("2.50", "3.10")),
    ],
)
def test_candidates_are_not_split_within_a_number(options, expected):
    assert [e.candidates for e in source(ASKED | {"options": options}).questions()] == [expected]


@pytest.mark.parametrize(
    ("passage", "cells", "start"),
    [
        ("Ada met Ada.", {"answers": {"text": [" Ada"], "answer_start": [7]}}, 8),
        ("Ada met Ada.", {"answer": [{"start": 8, "end": 11, "text": "Ada", "labels": ["Answer"]}]}, 8),
        ("Ada met Ada.", {"label": [[8, 11, "ANSWER"]]}, 8),
        ("Ada met Ada.", {"label": "[[8, 11, 'ANSWER']]"}, 8),
        ("Ada met Ada.", {"answers": [{"start_offset": 8, "end_offset": 11}]}, 8),
        ("Ada met Ada.", {"answer": "Ada", "answer_start": 8.0}, 8),
        ("Ada met Ada.", {"answer": ["Ada"], "answer_start": "8.0"}, 8),
        ("🎉" * 12 + " Ada won. Not Ada Lee.", {"answer": "Ada", "answer_start": 25}, 13),
        ("Ж" * 12 + " Ada won. Not Ada Lee.", {"answer": "Ada", "answer_start": 25}, 13),
        ("x\n" * 6 + "Ada or Ada", {"answer": "Ada", "answer_start": 18}, 12),
    ],
)
def test_a_right_offset_is_kept_however_it_was_counted(passage, cells, start):
    tally = Counter()
    (example,) = source({"passage": passage, "question": "Who?"} | cells).examples("test", tally)
    assert example.answers == (Answer("Ada", Span(0, start, start + 3)),)
    assert not any("wrong" in note for note in tally)


def test_an_offset_that_is_no_number_is_counted():
    tally = Counter()
    rows = [ASKED | {"answer": "Orwell", "answer_start": start} for start in ("2.2E+01", "#REF!", "")]
    assert [e.answers[0].span for e in source(*rows).examples("test", tally)] == [Span(0, 22, 28), None, None]
    assert list(tally.values()) == [1]


def test_an_answers_text_is_not_proposed_as_the_passage():
    with pytest.raises(InputError, match=r"Set data\.columns\.passage to its name"):
        only({"question": "Who?", "answers": [{"text": "Ada Lee", "answer_start": 0}]})


def test_several_columns_are_named_on_the_command_line(cli):
    write_rows("a.jsonl", [ASKED | {"answer0": "Ada", "answer1": "Bram", "label": 1}])
    options = ["data.columns.candidates=[answer0,answer1]", "data.first_number=0"]
    found = json.loads(cli("inspect", "--data", "files", "--path", "a.jsonl", "--json", *options).out)
    (sample,) = found["validation"]["samples"]
    assert (sample["answers"], sample["candidates"]) == (["Bram"], ["Ada", "Bram"])


def followed(row):
    """Read a row with the columns that its refusal proposes."""
    with pytest.raises(InputError) as refusal:
        only(row)
    proposed = (word.rstrip(".") for word in str(refusal.value).split() if word.startswith("data.columns."))
    return only(row, columns=dict(word.removeprefix("data.columns.").split("=") for word in proposed))


def test_the_message_proposes_dotted_names_that_work():
    value = {"start": 22, "end": 28, "text": "Orwell", "labels": ["Answer"]}
    task = followed({"annotations": [{"result": [{"value": value}]}], "data": {"text": MILL, "question": "Where?"}})
    assert (task.context, task.question, task.answers) == (MILL, "Where?", (Answer("Orwell", Span(0, 22, 28)),))
    paragraphs = [{"title": "Mill", "paragraph_text": MILL, "is_supporting": True}]
    hops = followed({"paragraphs": paragraphs, "question": "Who?", "answer": "Ada", "answerable": True})
    assert hops.passages == (Passage(MILL, "Mill"),)


def test_a_dotted_name_may_pick_an_item_and_must_exist():
    row = {"doc": {"parts": [LONG, MILL]}, "question": "Who?", "answer": "Ada"}
    assert only(row, columns={"passage": "doc.parts.1"}).context == MILL
    with pytest.raises(InputError, match=r"no field doc\.part, among: doc, doc\.parts"):
        only(row, columns={"passage": "doc.part"})


def test_mrqa_and_record_are_read():
    asked = {"qid": "q1", "question": "Who?", "answers": ["Bram", "Mr Bram"]}
    asked["detected_answers"] = [{"text": "Bram", "char_spans": [[45, 48]]}]
    (mrqa,) = read(source({"header": {"split": "dev"}}, {"id": "", "context": MILL, "qas": [asked]}), "test")
    assert (mrqa.id, mrqa.answers) == ("q1", (Answer("Bram", Span(0, 45, 49)), Answer("Mr Bram")))
    cloze = {"id": "r", "query": "@placeholder built it.", "answers": [{"start": 0, "end": 2, "text": "Ada"}]}
    for columns in ({}, {"passage": "passage.text"}):
        record = only({"data": [{"passage": {"text": MILL, "entities": []}, "qas": [cloze]}]}, columns=columns)
        assert (record.context, record.question, texts(record)) == (MILL, "___ built it.", ["Ada"])
