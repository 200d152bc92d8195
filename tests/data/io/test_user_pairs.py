"""`data=files` with sources and targets, and with HotpotQA's titled passages."""

import json
from collections import Counter
from pathlib import Path

import pytest

from qa_zoo.data.example import Fact, Passage
from qa_zoo.data.sources.files import Files
from qa_zoo.errors import InputError
from tests.data.io.user_files import EXPECTED, parsed, table
from tests.helpers import example, read, stories, write, write_rows

PAIR = [example("Bo ran; Al hid.", answer="Al hid")]
TITLED = [["Mill", ["It shut.", " Bo left.", "Al came."]], ["Fox", []]]
FACTS = [["Mill", 1], ["Mill", 902]]


@pytest.mark.parametrize(
    ("name", "text", "options"),
    [
        ("a.csv", "source,target,lang\nBo ran; Al hid.,Al hid,en\n", {}),
        ("a.csv", 'News\n\nText;Summary;URL\n"Bo ran; Al hid.";Al hid;x\n;;\n', {}),
        ("a.csv", "id,document,target\n1,Bo ran; Al hid.,Al hid\n", {}),
        ("a.txt", "src\ttgt\nBo ran; Al hid.\tAl hid\n", {}),
        ("a.jsonl", '{"article": "Bo ran; Al hid.", "highlights": ["Al hid"]}', {}),
        ("a.csv", "body,gist\nBo ran; Al hid.,Al hid\n", {"columns": {"passage": "body", "answer": "gist"}}),
        ("a.csv", "text,question\nBo ran; Al hid.,Al hid\n", {"columns": {"answer": "question"}}),
        ("a.csv", "text,label,url\nBo ran; Al hid.,Al hid,x\n", {"pairs": True}),
    ],
)
def test_pairs_under_their_usual_names(name, text, options):
    assert parsed(name, text, **options) == PAIR
    source = Files(name, **options)
    assert (source.protocols[0], source.extractive) == ("rouge", False)


def test_a_list_holds_references_unless_it_is_highlights():
    for column, expected in (("summary", ["One", "Two"]), ("highlights", ["One\nTwo"])):
        (only,) = parsed("a.jsonl", json.dumps({"article": "Sign here: ___ or ___", column: ["One", "Two"]}))
        assert (only.context, [answer.text for answer in only.answers]) == ("Sign here: ___ or ___", expected)


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("text,label\nGood film.,positive\n", {}, r"no column named question.*data\.pairs=true"),
        ("passage,frage,target\nBo ran.,Wer?,Bo\n", {}, "no column named question"),
        ("passage,frage,antwort\nBo ran.,Wer?,Bo\n", {"columns": {"answer": "antwort"}}, "no column named question"),
        ("text,target\nBo ran. ___ hid.,Bo\nAl ran.,Al\n", {}, "line 3: no column named question"),
        ("passage,question,summary\nBo ran.,Who?,Bo\n", {}, "no column named answer"),
        ("source,target\nBo ran, and hid.,Bo\n", {}, "line 2: 3 cells"),
        ("source,target\nBo ran.,\n", {}, "line 2: the answer is empty"),
        ("text,summary\nBo ran.,Bo\n", {"pairs": False}, "no column named question"),
    ],
)
def test_what_may_be_something_else_is_not_taken_for_pairs(text, options, message):
    with pytest.raises(InputError, match=message):
        parsed("a.csv", text, **options)


def test_questions_and_blanks_are_read_as_before():
    assert parsed("a.csv", "Source,Wikipedia\n" + table()) == EXPECTED
    (only,) = parsed("a.csv", "text,target,source\nBo ran. ___ hid.,Bo,a book\n")
    assert (only.question, Files("a.csv").protocols) == ("___ hid.", ())


def test_the_hubs_articles_are_pairs_only_on_request():
    rows = [{"article": f"{e.context} At last they all met in the {e.context.split()[-1]}" * 3} for e in stories(40)]
    write_rows("hub/validation.jsonl", [row | {"highlights": "They met."} for row in rows])
    hub, tally = str(Path("hub").absolute()), Counter()
    assert next(Files(hub=hub).examples("validation", tally)).question.endswith("___")
    assert "data.pairs=true" in next(iter(tally))
    assert [e.answers[0].text for e in read(Files(hub=hub, pairs=True), "validation")] == ["They met."] * 40


@pytest.mark.parametrize(("name", "text"), [("a.txt", "Bo ran.\n\nAl hid.\n"), ("a.csv", "Source\nBo ran.\nAl hid.\n")])
def test_sources_can_be_asked_without_targets(name, text):
    assert [e.context for e in Files(test=write(name, text)).questions()] == ["Bo ran.", "Al hid."]


def test_titled_passages_read_alike_in_every_layout():
    row = {"_id": "h", "question": "Who left?", "answer": "Bo", "context": TITLED, "supporting_facts": FACTS}
    columns = row | {
        "context": {"title": ["Mill", "Fox"], "sentences": [sentences for _, sentences in TITLED]},
        "supporting_facts": {"title": ["Mill", "Mill"], "sent_id": [1, 902]},
    }
    tally = Counter()
    (only,) = Files(validation=write("a.json", json.dumps([row]))).examples("validation", tally)
    assert only.passages == (Passage("It shut. Bo left. Al came.", "Mill", (0, 8, 17)), Passage("", "Fox"))
    assert (only.supporting_facts, list(tally.values())) == ((Fact("Mill", 1), Fact("Mill", 902)), [1])
    for name, rows in (("a.jsonl", [row]), ("b.jsonl", [columns]), ("a.parquet", [columns])):
        assert read(Files(validation=write_rows(name, rows)), "validation") == [only]
    assert parsed("a.csv", table([row])) == parsed("b.csv", table([columns])) == [only]
    assert parsed("c.jsonl", json.dumps(row | {"context": "Bo left."}))[0].supporting_facts == ()


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        ({"context": [["Mill", "It shut."]]}, "context: expected a list of texts"),
        ({"context": {"title": ["Mill", "Fox"], "sentences": [["It shut."]]}}, "context: .* equally long"),
        ({"context": [["Mill", [" "]]]}, "the passage is empty"),
        ({"supporting_facts": [["Mill", "first"]]}, "supporting_facts: expected a list of whole numbers"),
        ({"supporting_facts": [0, 1]}, r"supporting_facts: expected a list of \[title, sent_id\] pairs"),
    ],
)
def test_broken_titled_passages_are_named(cells, message):
    with pytest.raises(InputError, match=f"record 1.*{message}"):
        parsed("a.json", json.dumps([{"question": "q", "answer": "a", "context": TITLED} | cells]))
