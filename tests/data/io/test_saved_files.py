"""Encodings, workbooks, and the layouts in which other programs save benchmarks and word vectors."""

import datetime
import gzip
import json
import struct
from pathlib import Path

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from qa_zoo.data.io import archives
from qa_zoo.data.sources.files import Files
from qa_zoo.data.sources.hotpotqa import HotpotQA
from qa_zoo.data.sources.squad import Squad, SquadV2
from qa_zoo.data.sources.wikihop import WikiHop
from qa_zoo.data.text.vectors import read_vectors
from qa_zoo.errors import InputError, MissingSplitError
from tests.helpers import example, read, write, write_rows

HEADER = ["passage", "question", "answer"]
CAFE = "Zoë opened the café in Orléans – for €5."


@pytest.mark.parametrize(
    ("encoding", "passage"),
    [
        *((encoding, CAFE) for encoding in ("cp1252", "utf-16", "utf-16-le", "utf-8-sig")),
        ("cp1252", "It costs £5."),
        ("cp1251", "Иван купил хлеб и молоко в магазине."),
        ("cp932", "太郎は東京でパンを買いました。"),
    ],
)
def test_a_table_in_any_usual_encoding(encoding, passage, capsys):
    Path(name := f"{encoding}{len(passage)}.csv").write_bytes(
        f"text,query,gold\r\n{passage},Who?,Bo\r\n".encode(encoding)
    )
    assert read(Files(test=name), "test") == [example(passage, "Who?", "Bo")]
    assert capsys.readouterr().err.count("is not UTF-8, and is read as") == int(encoding.startswith("cp"))


@given(st.text(st.characters(codec="utf-8", exclude_characters="\0\r\ufeff") | st.sampled_from("a+-~{}\x1b\x7f")))
def test_utf8_is_never_misread(tmp_path_factory, text):
    (path := tmp_path_factory.getbasetemp() / "any.txt").write_bytes(text.encode())
    assert archives.read_text(path) == text


def test_a_file_streams_beyond_the_part_that_tells_its_encoding(monkeypatch):
    monkeypatch.setattr(archives, "_HEAD_BYTES", 64)
    for text in ("plain\n" * 20 + CAFE, "a" + "é" * 99):
        Path("a.txt.gz").write_bytes(gzip.compress(text.encode()))
        assert archives.read_text(Path("a.txt.gz")) == text
    Path("a.txt").write_bytes(("plain\n" * 20 + CAFE).encode("cp1252"))
    with pytest.raises(InputError, match="Save it as UTF-8"):
        archives.read_text(Path("a.txt"))


def workbook(path="a.xlsx", merged=None, **sheets):
    book = openpyxl.Workbook()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    if merged:
        sheet.merge_cells(merged)
    book.save(path)
    return path


def test_a_workbook_reads_as_its_table(capsys):
    passage = "It cost 2.50 in 1820."
    table = [["Context"], [], [None, *HEADER], [None, passage, "When?", 1820], [None, None, "Price?", 2.5]]
    found = read(Files(test=workbook(merged="B4:B5", Notes=[["By Bo"]], Data=table)), "test")
    assert found == [example(passage, "When?", "1820"), example(passage, "Price?", "2.50", id="2")]
    assert "the sheet Data is read, and not: Notes" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("sheets", "message"),
    [
        ({}, "holds no questions"),
        ({"train": [HEADER], "test": [HEADER]}, "train, test of a.xlsx each hold a table"),
        ({"S": [["Title"], ["body", "question"], ["x", "y"]]}, "row 3: no column named passage.*body, question"),
        ({"S": [HEADER, ["On 5 May.", "When?", datetime.date(2020, 5, 5)]]}, "sheet S, row 2: .* stored as a date"),
    ],
)
def test_a_workbook_in_doubt_is_refused(sheets, message):
    with pytest.raises(InputError, match=message):
        read(Files(test=workbook(**sheets)), "test")


def test_a_workbook_beside_its_export_and_its_lock_file_counts_once():
    write("own/test.csv", "passage,question,answer\nBo ran.,Who?,Bo\n")
    write("own/~$dev.xlsx", "lock")
    for name in ("own/test.xlsx", "own/dev.xlsx"):
        workbook(name, S=[HEADER, ["Bo ran.", "Who?", "Bo"]])
    assert read(Files("own"), "test") == read(Files("own"), "validation") == [example("Bo ran.", "Who?", "Bo")]


ASKED = {"question": "Who?", "answer": "Bo"}
BENCHMARKS = {
    Squad: {"context": "Bo ran.", "question": "Who?", "answers": {"text": ["Bo"], "answer_start": [0]}},
    HotpotQA: ASKED | {"context": {"title": ["T"], "sentences": [["Bo ran."]]}},
    WikiHop: ASKED | {"supports": ["Bo ran."], "candidates": ["Bo", "Al"]},
}


@pytest.mark.parametrize("benchmark", BENCHMARKS)
@pytest.mark.parametrize("name", ["validation.json", "validation.jsonl"])
def test_a_benchmarks_records_as_lines_or_as_a_list_with_any_id(benchmark, name):
    rows = [BENCHMARKS[benchmark] | id for id in ({"id": "a"}, {"_id": "b"}, {"id": 262}, {})]
    for save in (write_rows, lambda path, rows: write(path, json.dumps(rows, indent=1))):
        for path in (save(f"saved/{name}", rows), "saved"):
            found = [(e.id, e.context, e.answers[0].text) for e in read(benchmark(path), "validation")]
            assert found == [(id, "Bo ran.", "Bo") for id in ("a", "b", "262", "4")]


def test_squads_own_layout_with_a_numeric_id_and_an_impossible_question():
    asked = {"id": 262, "question": "Who?", "is_impossible": True, "answers": [{"text": "Bo", "answer_start": 0}]}
    write("own/dev-v2.0.json", json.dumps({"data": [{"paragraphs": [{"context": "Bo ran.", "qas": [asked]}]}]}))
    assert [(e.id, e.answers) for e in read(SquadV2("own"), "validation")] == [("262", ())]
    with pytest.raises(MissingSplitError):
        read(Squad("own"), "validation")


def test_fasttext_has_words_that_are_white_space():
    path = Path(write("a.vec", "4 2\n\xa0 1 2 \nada 3 4 \n\u2028 5 6 \nnew york 7 8 \n"))
    assert {w: v.tolist() for w, v in read_vectors(path, 2, first=4).items()} == {
        "\xa0": [1, 2],
        "ada": [3, 4],
        "\u2028": [5, 6],
        "new york": [7, 8],
    }
    assert list(read_vectors(path, 2, ["ada"])) == ["ada"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"1 2\nmary " + struct.pack("<2f", 0.1, -0.7) + b"\n", "word2vec's binary format"),
        (struct.pack("<2i", 793712314, 12), "binary fastText model"),
    ],
)
def test_binary_vectors_are_named(content, message):
    Path("a.bin").write_bytes(content)
    with pytest.raises(InputError, match=message):
        read_vectors(Path("a.bin"), 2, ["mary"])
