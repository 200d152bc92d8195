import json
import shutil
from collections import Counter
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from qa_zoo.data.example import Span
from qa_zoo.data.sources.files import Files
from qa_zoo.errors import InputError, MissingSplitError
from tests.data.io.user_files import EXPECTED, ROWS, parsed, table
from tests.helpers import read, stories, write, write_rows


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.csv", table()),
        ("a.CSV", "\ufeff" + table(separator=";", end="\r\n")),
        ("a.csv", "sep=;\n" + table(separator=";")),
        ("a.csv", "Reading questions, with context and answers,,\n\n" + table() + ",,,\n\n"),
        ("a.csv", "Context\n" + table(header=[" ID", "Context ", "QUESTION", "Correct Answer"])),
        ("a.csv", table(ROWS[:1]) + table(ROWS[1:])),
        ("a.tsv", table(separator="\t")),
        ("a.txt", table(separator="\t")),
        ("a.json", json.dumps(ROWS)),
        ("a.json", json.dumps({"version": 1, "Data": ROWS}, indent=2)),
        ("a.json", "\n\n".join(map(json.dumps, ROWS))),
        ("a.jsonl", json.dumps(ROWS, indent=1)),
        ("a.jsonl", "\r\n".join(json.dumps({key.title(): value for key, value in row.items()}) for row in ROWS)),
    ],
)
def test_files_as_people_save_them_read_alike(name, text):
    assert parsed(name, text) == EXPECTED


def test_parquet_and_the_hub_read_alike():
    assert read(Files(validation=write_rows("odd [1].parquet", ROWS)), "validation") == EXPECTED
    write_rows("hub/data/validation-00000-of-00001.parquet", ROWS)
    assert read(Files(hub=str(Path("hub").absolute())), "validation") == read(Files("hub"), "validation") == EXPECTED


@given(
    st.text(st.characters(codec="utf-8", exclude_characters="\0\ufeff_"), min_size=1).filter(str.strip),
    st.sampled_from(",;\t"),
)
def test_any_text_survives_a_spreadsheet(tmp_path_factory, text, separator):
    path = tmp_path_factory.mktemp("any") / "a.csv"
    (only,) = parsed(path, table([{"passage": text, "question": "q", "answer": "a"}], separator, end="\r\n"))
    assert only.context == text.lstrip(" ") or only.context == text


def test_tab_separated_files_need_no_quoting():
    (only,) = parsed("a.tsv", 'passage\tquestion\tanswer\n"Go," said Bo.\tWho?\tBo\n')
    assert only.context == '"Go," said Bo.'


@pytest.mark.parametrize(
    "cells",
    [
        {"candidates": ["Oslo", "New York"], "answer": "new york"},
        {"options": "Oslo | New York", "answer": "B"},
        {"options": "Oslo, New York", "answer": "New York"},
        {"choices": "['Oslo', 'New York']", "answer": "['New York']"},
        {"choices": "['Oslo' 'New York']", "answer": "b"},
        {"choices": {"label": ["A", "B"], "text": ["Oslo", "New York"]}, "answerKey": "B"},
        {"options": {"B": "New York", "A": "Oslo"}, "answer": "B"},
        {"choices": {"label": ["B", "A"], "text": ["New York", "Oslo"]}, "answer": "B"},
        {"ending0": "Oslo", "ending1": "New York", "label": "B"},
        {"Option B": "New York", "Option A": "Oslo", "Option C": "", "answer": "B"},
    ],
)
def test_candidates_in_their_usual_forms(cells):
    (only,) = parsed("a.jsonl", json.dumps({"passage": "p", "question": "q"} | cells))
    assert (only.candidates, only.answers[0].text) == (("Oslo", "New York"), "New York")


def test_a_numbered_answer_is_never_guessed():
    text = json.dumps({"passage": "p", "question": "q", "options": ["x", "y"], "label": 1})
    with pytest.raises(InputError, match=r"data\.first_number"):
        parsed("a.jsonl", text)
    assert [parsed("a.jsonl", text, first_number=first)[0].answers[0].text for first in (0, 1)] == ["y", "x"]


def test_offsets_are_checked_and_repairs_counted():
    questions = [
        {"id": "right", "question": "q", "answers": [{"text": "Bo", "answer_start": 8}]},
        {"id": "off", "question": "q", "answers": {"text": ["Bo"], "answer_start": [7]}},
        {"id": "none", "question": "q", "answers": []},
    ]
    squad = {"data": [{"title": "t", "paragraphs": [{"context": "Bo sees Bo", "qas": questions}]}]}
    tally = Counter()
    examples = list(Files(validation=write("a.json", json.dumps(squad))).examples("validation", tally))
    assert [[answer.span for answer in e.answers] for e in examples] == [[Span(0, 8, 10)], [Span(0, 8, 10)], []]
    assert tally == {"answer offsets that were wrong": 1, "questions have no answer": 1}


def test_other_column_names_and_a_blank_in_the_passage():
    (only,) = parsed(
        "a.csv", "Body,text,Word\nBo left. Al called ___ back.,x,Bo\n", columns={"passage": "body", "answer": "Word"}
    )
    assert (only.context, only.question) == ("Bo left.", "Al called ___ back.")


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.csv", "", "holds no questions"),
        ("a.csv", "passage,question,answer\n", "holds no questions"),
        ("a.csv", "body,question,answer\nx,y,z\n", r"no column named passage.*data\.columns\.passage"),
        ("a.csv", "passage,frage,antwort\nx,y,z\n", r"no column named question.*data\.columns\.question"),
        ("a.csv", "passage,question\nx,y\n", "no column named answer"),
        ("a.csv", "passage,context,question,answer\nw,x,y,z\n", "passage and context could each be"),
        ("a.csv", "passage,question,answer,answer\nw,x,y,z\n", "'answer' twice"),
        ("a.csv", "passage,question,answer\nx,y,z\nBo, Al,y,z\n", "line 3: 4 cells"),
        ("a.csv", 'passage,question,answer\n"x,y,z\nx,y,z\n', "line 2: unexpected end"),
        ("a.csv", "passage,question,answer\nx,y\n", "line 2: the answer is empty"),
        ("a.csv", "passage,question,answer\n,y,z\n", "line 2: the passage is empty"),
        ("a.csv", "passage,question,answer,options\nx,y,pear,fig|plum\n", "'pear' is none of the candidates"),
        ("a.jsonl", json.dumps(ROWS[0]) + '\n{"passage": \n', "line 2: expected one JSON object"),
        ("a.json", json.dumps(ROWS)[:-9], "neither JSON nor JSON Lines"),
        ("a.json", "[1, 2]", "record 1: expected an object"),
        ("a.json", '[{"passage": {"a": 1}, "question": "q", "answer": "a"}]', "expected text"),
        ("a.csv", "text,solution\nBo ran. Al saw ___.,Bo\n", "no column named question"),
        ("a.txt", "Bo ran. Al saw ___.\n", "marks blanks with ___, but has no answers"),
        ("a.csv", "passage,question,answer\nx,___ or ___,z\n", "line 2: the question has more than one"),
        ("a.csv", "passage,question,answer,options\nx,y,A,the|a|an\n", "letter or its text"),
        ("a.xlsx", "PK", "Cannot read a.xlsx as a workbook"),
        ("a.docx", "PK", "Cannot tell the format"),
    ],
)
def test_each_refusal_names_its_cause(name, text, message):
    with pytest.raises(InputError, match=message):
        parsed(name, text)


def test_one_file_is_divided_with_each_passage_on_one_side():
    rows = [
        {"passage": f"{case} {n}", "question": "q", "answer": "a"} for case in ("Story", "STORY ") for n in range(50)
    ]
    path = write_rows("all.jsonl", rows)

    def numbers(source, split):
        return [int(e.context.split()[1]) for e in read(source, split)]

    sides = [numbers(Files(train=path), split) for split in ("train", "validation", "test")]
    assert [len(side) for side in sides] == [80, 10, 10]
    assert sorted(number for side in sides for number in set(side)) == list(range(50))
    assert set(numbers(Files(write_rows("reversed.jsonl", rows[::-1])), "test")) == set(sides[2])
    assert numbers(Files(train=path, seed=1), "test") != sides[2]
    assert len(numbers(Files(train=path, test=path), "train")) == 90
    with pytest.raises(MissingSplitError):
        read(Files(train=path, validation=path), "test")
    with pytest.raises(InputError, match="too few to hold any out"):
        read(Files(train=write_rows("one.jsonl", rows[:1])), "train")


def test_plain_text_is_cut_into_questions_that_share_no_text_across_splits():
    sentences = [
        f"{e.context} Then, after mark{n}, they all met in the {e.context.split()[-1]}"
        for n, e in enumerate(stories(200))
    ]
    source = Files(write("book.txt", "\n".join(sentences)))
    marks = {}
    for split in ("train", "validation", "test"):
        examples = read(source, split)
        assert all(e.question.endswith("___") and e.answers[0].text in e.context for e in examples)
        marks[split] = {
            word for e in examples for word in f"{e.context} {e.question}".split() if word.startswith("mark")
        }
    assert all(marks.values())
    assert sum(map(len, marks.values())) == len(set().union(*marks.values()))


def test_stray_quotes_do_not_merge_tab_separated_rows():
    text = 'passage\tquestion\tanswer\n"Go, said Bo.\tWho?\tBo\nAl said no"\tWho?\tAl\n'
    assert [e.answers[0].text for e in parsed("a.tsv", text)] == ["Bo", "Al"]


def test_lists_as_numpy_prints_them_and_squads_nesting_in_json_lines():
    row = {"context": "p", "qas": [{"question": "q", "answers": ["Paris"], "options": "['New York, NY' 'Paris']"}]}
    assert [e.candidates for e in parsed("a.jsonl", f"{json.dumps(row)}\n" * 2)] == [("New York, NY", "Paris")] * 2


def test_a_passage_that_is_blanked_in_several_places_stays_on_one_side():
    blanked = (("___ ran. Bo hid.", "Al"), ("Al ran. ___ hid.", "Bo"))
    rows = [{"passage": f"Day {n}. {text}", "answer": answer} for n in range(30) for text, answer in blanked]
    days = Counter(e.context.split(".")[0] for e in read(Files(write_rows("all.jsonl", rows)), "test"))
    assert list(days.values()) == [2, 2, 2]


def test_a_folder_or_an_archive_is_split_by_its_file_names():
    for name, rows in (("train-0", ROWS[:1]), ("train-1", ROWS[:1]), ("dev", ROWS[1:]), ("extra", ROWS)):
        write_rows(f"own/{name}.jsonl", rows)
    write("own/README.md", "Questions of my own.")
    for path in ("own", shutil.make_archive("own", "zip", "own")):
        tally = Counter()
        assert list(Files(path).examples("train", tally)) == EXPECTED[:1] * 2
        assert list(tally) == ["file not read, as its name is no split's: extra.jsonl"]
        assert read(Files(path), "validation") == EXPECTED[1:]
        assert not Files(path).has("test")


@pytest.mark.parametrize(
    ("name", "message"), [("train_dev.jsonl", "two splits"), ("test_predictions.jsonl", "could each be the test")]
)
def test_file_names_that_leave_a_doubt_are_refused(name, message):
    write_rows("own/test.jsonl", ROWS)
    write_rows(f"own/{name}", ROWS)
    with pytest.raises(InputError, match=message):
        Files("own")
