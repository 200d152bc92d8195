"""SQuAD, its passages, WikiQA and HotpotQA, from the release's files and from the hub's."""

import json
from collections import Counter
from pathlib import Path

import pytest

from qa_zoo.data.example import Answer, Fact, Span
from qa_zoo.data.sources.hotpotqa import HotpotQA
from qa_zoo.data.sources.squad import Squad, SquadV2
from qa_zoo.data.sources.squad_passages import SquadPassages
from qa_zoo.data.sources.wikiqa import WikiQA
from qa_zoo.errors import InputError
from tests.data.sources.releases import HOTPOT, PARAGRAPHS, squad_release
from tests.helpers import read, write, write_rows


@pytest.mark.parametrize("suffix", ["jsonl", "parquet"])
def test_squad_is_the_same_from_the_release_and_the_hub_and_wrong_offsets_are_repaired(suffix):
    rows = [
        {"id": id, "title": "Mill", "context": text, "question": q, "answers": {"text": [a], "answer_start": [at]}}
        for text, own in PARAGRAPHS.items()
        for id, q, a, at in own
    ]
    write("release/dev-v1.1.json", "\ufeff" + squad_release())
    write_rows(f"hub/validation.{suffix}", rows)
    examples = list(Squad(path="release").examples("validation", tally := Counter()))
    assert examples == read(Squad(path="hub"), "validation")
    assert [e.context[e.answers[0].span.start : e.answers[0].span.end] for e in examples] == [
        r["answers"]["text"][0] for r in rows
    ]
    assert tally == {"answer offsets that were wrong": 2}


def test_squad_v2_keeps_questions_without_an_answer():
    path = write(
        "dev-v2.0.json", squad_release({"Cats sleep.": [("a", "Who barks?", "", 0), ("b", "Who?", "Cats", 0)]})
    )
    assert [(len(e.answers), e.tags["answerable"]) for e in read(SquadV2(path=path), "validation")] == [
        (0, "no"),
        (1, "yes"),
    ]


def test_distractors_are_retrieved_from_the_article_and_count_as_right_if_they_hold_the_answer():
    first = read(SquadPassages(path=write("dev-v1.1.json", squad_release()), passages=3), "validation")[0]
    assert {passage.text for passage in first.passages} == set(list(PARAGRAPHS)[:3])
    holders = {first.passages[a.span.passage].text[a.span.start : a.span.end + 3] for a in first.answers}
    assert holders == {"Ann Reed.", "Ann Reed so"}


def test_wikiqa_is_the_same_from_the_release_and_the_hub():
    lines = [("Q1", "why?", '"Because" , he said', 1), ("Q1", "why?", "No.", 0), ("Q7", "how?", "Thus.", 0)]
    header = "QuestionID\tQuestion\tDocumentID\tDocumentTitle\tSentenceID\tSentence\tLabel\n"
    write(
        "release/WikiQA-dev.tsv", header + "".join(f"{i}\t{q}\tD\tT\tD-0\t{s}\t{right}\r\n" for i, q, s, right in lines)
    )
    write("release/WikiQA-dev.txt", "tokenised ?\tother .\t1\n")
    columns = ("question_id", "question", "answer", "label")
    write_rows("hub/validation.jsonl", [dict(zip(columns, line, strict=True), document_title="T") for line in lines])
    examples = read(WikiQA(path="release"), "validation")
    quoted = Path("release/WikiQA-dev.tsv").read_text().replace(lines[0][2], '"""Because"" , he said"')
    assert examples == read(WikiQA(path="hub"), "validation") == read(WikiQA(write("sheet.tsv", quoted)), "validation")
    assert [(e.id, len(e.passages), e.answers) for e in examples] == [
        ("1", 2, (Answer(lines[0][2], Span(0, 0, 19)),)),
        ("2", 1, ()),
    ]


def test_hotpotqa_is_the_same_from_the_release_and_the_hub_and_keeps_odd_records_whole():
    def columns(pairs, second):
        return {"title": [title for title, _ in pairs], second: [other for _, other in pairs]}

    write("release/hotpot_dev_distractor_v1.json", json.dumps([HOTPOT]))
    hub = {"id": "h", "context": columns(HOTPOT["context"], "sentences")}
    hub["supporting_facts"] = columns(HOTPOT["supporting_facts"], "sent_id")
    write_rows("hub/distractor/validation-00000.parquet", [HOTPOT | hub])
    (example,) = HotpotQA(path="release").examples("validation", tally := Counter())
    assert [example] == read(HotpotQA(path="hub"), "validation")
    assert example.passages[0] == ("Al is a cook. He lives in Kent. So what.", "Al", (0, 13, 13, 31))
    assert example.supporting_facts == (Fact("Al", 2), Fact("Al", 902), Fact("Elsewhere", 0))
    assert list(tally.values()) == [2]


@pytest.mark.parametrize(
    ("source", "name", "content", "message"),
    [
        (Squad, "dev-v1.1.json", squad_release()[:150], "cut short"),
        (Squad, "dev-v1.1.json", "", "no questions"),
        (Squad, "dev-v1.1.json", "[" * 200, "nested too deeply"),
        (Squad, "dev-v1.1.json", "[]", "no questions"),
        (Squad, "dev-v1.1.json", squad_release().replace("32", '"32"'), "paragraphs 1, qas 1, answers"),
        (WikiQA, "WikiQA-dev.tsv", "why?,Because,1\n", "line 1: expected WikiQA's 7 columns"),
        (WikiQA, "WikiQA-dev.txt", "why?\tBecause\tyes\n", "not 0 or 1"),
        (HotpotQA, "dev.json", json.dumps([HOTPOT | {"context": "text"}]), "record 1, context: expected"),
        (HotpotQA, "dev.json", json.dumps([HOTPOT])[:-9], "cut short"),
    ],
)
def test_a_bad_file_is_named_with_its_fault(source, name, content, message):
    with pytest.raises(InputError, match=message) as refusal:
        read(source(path=write(name, content)), "validation")
    assert name in str(refusal.value)
