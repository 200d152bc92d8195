from importlib.metadata import version
from pathlib import Path

import pytest

from tests.helpers import write, write_rows


def test_version(cli):
    assert cli("--version") == (0, f"qa_zoo {version('qa-zoo')}\n", "")


def test_any_id_keeps_its_row_whole_and_can_be_scored(cli, trained):
    asked = {"passage": "Mary went to the garden.", "question": "Where is Mary?", "answer": "garden"}
    write_rows("asked.jsonl", [{"id": id} | asked for id in ("a\nb", "c\td", "e\r\nf", "g\u2028h")])
    printed = cli("predict", trained.path, "--input", "asked.jsonl").out
    assert [line.split("\t")[:2] for line in printed.splitlines()] == [
        [id, "garden"] for id in (r"a\nb", r"c\td", r"e\r\nf", r"g\u2028h")
    ]
    scored = cli("score", write("printed.txt", printed), "--data", "files", "--path", "asked.jsonl", "--json")
    assert '"exact_match": 100.0' in scored.out


@pytest.mark.parametrize(
    "arguments",
    [
        ["report", "--output", "figure.pdf"],
        ["report", "--output", "figure.PNG"],
        ["predict", "--passage", "Al met ___.", "--report", "figure.svg"],
        ["evaluate", "--output", "figure.csv"],
        ["evaluate", "--submission", "figure.json.gz"],
    ],
)
def test_no_file_gets_another_format_than_its_name_promises(cli, trained, arguments):
    outcome = cli(arguments[0], trained.path, *arguments[1:])
    assert (outcome.status, f"not {Path(arguments[-1]).suffix}" in outcome.err) == (1, True)
    assert not list(Path().glob("figure*"))
