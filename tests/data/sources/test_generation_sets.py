"""The generative readers' data sets, on files written here in their layouts."""

import hashlib
import json
import shutil
from collections import Counter
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from qa_zoo.data.example import SPLITS
from qa_zoo.data.sources.cnn_dailymail import CnnDailyMail
from qa_zoo.data.sources.gigaword import Duc, Gigaword
from qa_zoo.data.sources.narrativeqa import NarrativeQA
from qa_zoo.data.sources.snli import Snli
from qa_zoo.data.sources.squad_questions import SquadQuestions
from qa_zoo.data.sources.wikihop import WikiHop
from qa_zoo.errors import InputError, MissingSplitError
from tests.helpers import read, write, write_rows

QAPS = """document_id,set,question,answer1,answer2,question_tokenized,answer1_tokenized,answer2_tokenized
d2,test,Who?,Al,Al,Who ?,Al,Al
d1,valid,Who hid?,Zoë.,"Zoë, a cook",Who hid ?,Zoë .,"Zoë , a cook"
"""
SUMMARIES = "document_id,set,summary,summary_tokenized\nd1,valid,Zoë hid.,Zoë hid .\nd2,test,Al ran.,Al ran .\n"


def pairs(source, split):
    return [(example.context, [answer.text for answer in example.answers]) for example in read(source, split)]


def packed(folder):
    return [shutil.make_archive(f"packed/{kind}", kind, folder) for kind in ("zip", "gztar")]


def test_narrativeqa_release_and_hub_agree():
    write("release/qaps.csv", QAPS)
    write("release/third_party/wikipedia/summaries.csv", SUMMARIES)
    write("resaved/QAPS.CSV", "Questions\r\n\r\n" + QAPS.replace("question_tokenized", "Question Tokenized"))
    write("resaved/summaries.csv", "\ufeff" + SUMMARIES.replace(",", ";") + ";;;\n")
    summary, question, *answers = ({"tokens": t.split()} for t in ("Zoë hid .", "Who hid ?", "Zoë .", "Zoë , a cook"))
    write_rows(
        "hub/validation-0.parquet", [{"document": {"summary": summary}, "question": question, "answers": answers}]
    )

    examples = read(NarrativeQA("release"), "validation")
    assert pairs(NarrativeQA("release"), "validation") == [("Zoë hid .", ["Zoë .", "Zoë , a cook"])]
    for path in ("hub", "resaved", "release/qaps.csv", *packed("release")):
        assert read(NarrativeQA(path), "validation") == examples
    with pytest.raises(MissingSplitError, match=r"data\.splits\.train=test"):
        read(NarrativeQA("release"), "train")
    before = NarrativeQA("release").fingerprint("test")
    write("release/third_party/wikipedia/summaries.csv", SUMMARIES.replace("Al", "Bo"))
    assert NarrativeQA("release").fingerprint("test") != before


@pytest.mark.parametrize(
    ("questions", "summaries", "message"),
    [
        (QAPS, None, "needs the release's summaries.csv"),
        (QAPS.replace("d1", "d9"), SUMMARIES, "line 3: summaries.csv has no document d9"),
        (QAPS.replace("d2,test", "d2,tset"), SUMMARIES, "line 2: the set is 'tset'"),
        (QAPS.replace("Who hid ?", ""), SUMMARIES, "line 3: .* empty"),
        (QAPS, SUMMARIES.replace("_tokenized", "2"), "header names document_id, summary_tokenized"),
    ],
)
def test_broken_narrativeqa_files_are_named(questions, summaries, message):
    write("release/qaps.csv", questions)
    if summaries:
        write("release/summaries.csv", summaries)
    with pytest.raises(InputError, match=message):
        read(NarrativeQA("release"), "validation")


def test_training_pairs_are_cut_from_squad_and_spelt_as_du_et_al_spell_theirs():
    context = 'It rained. J. Smith (a cook) said "Go." Al left at 5 p.m. on foot. Bo stayed.'
    asked = [
        {"id": text, "question": "Who's that?", "answers": [{"text": text, "answer_start": context.find(text)}]}
        for text in ("Smith", "foot. Bo", "It rained.", "nobody")
    ]
    articles = [{"title": title, "paragraphs": [{"context": context, "qas": asked}]} for title in ("Rain", "Held")]
    squad = write("squad.json", json.dumps({"data": articles}))
    write("release/doclist-train.txt", "Rain\nSnow\n")
    source, tally = SquadQuestions("release", squad=squad), Counter()
    assert [(e.context, e.answers[0].text) for e in source.examples("train", tally)] == [
        ("j . smith -lrb- a cook -rrb- said `` go . ''", "who 's that ?"),
        ("al left at 5 p.m. on foot . bo stayed .", "who 's that ?"),
        ("it rained .", "who 's that ?"),
    ]
    assert sorted(tally.values()) == [1, 1, 3]
    made = source.fingerprint("train")
    write("release/processed/src-train.txt", "their own . \n")
    write("release/processed/tgt-train.txt", "whose ?\n")
    assert pairs(source, "train") == [("their own .", ["whose ?"])]
    assert source.fingerprint("train") != made


LINES = st.text(st.characters(codec="utf-8", exclude_characters="\r\n\ufeff<"), min_size=1).map(str.strip).filter(bool)


@given(st.lists(st.tuples(LINES, LINES), min_size=1, max_size=4), st.sampled_from(["\n", "\r\n"]), st.integers(0, 2))
def test_parallel_files_stay_in_step_whatever_their_lines_hold(tmp_path_factory, rows, end, trailing):
    folder = tmp_path_factory.mktemp("parallel")
    write(folder / "src-test.txt", end.join(source for source, _ in rows) + end * trailing)
    write(folder / "tgt-test.txt", "\n".join(target for _, target in rows))
    assert pairs(SquadQuestions(str(folder)), "test") == [(source, [target]) for source, target in rows]


@pytest.mark.parametrize(
    ("targets", "message"),
    [
        ("x\n", r"src-dev\.txt has a line 2, but .*tgt-dev\.txt ends"),
        ("x\ny\nz\n", r"tgt-dev\.txt has a line 3"),
        ("\ny\n", "line 1 has no reference"),
    ],
)
def test_parallel_files_out_of_step_are_refused(targets, message):
    write("tgt-dev.txt", targets)
    with pytest.raises(InputError, match=message):
        read(SquadQuestions(write("src-dev.txt", "a\nb\n")), "validation")


def test_gigaword_and_duc_share_one_release():
    release = {
        "train/train.article.txt": "<unk> rose #.# percent .\n",
        "train/train.title.txt": "<unk> rises\n",
        "train/valid.article.filter.txt": "a\nb\nc\n",
        "train/valid.title.filter.txt": "x\ny\nz\n",
        "Giga/input.txt": "oil fell .\n\n",
        "Giga/task1_ref0.txt": "oil falls\nnothing\n",
        "DUC2002/input.txt": "one\ntwo\n",
        "DUC2002/task1_ref0.txt": "1a\n2a\n",
        "DUC2002/task1_ref1.txt": "\n2b\n",
        "DUC2003/input.txt": "three\n",
        "DUC2003/task1_ref0.txt": "3a\n",
    }
    for name, text in release.items():
        write(f"sumdata/{name}", text)
    for path in ("sumdata", *packed("sumdata")):
        assert pairs(Gigaword(path), "train") == [("UNK rose #.# percent .", ["UNK rises"])]
        assert pairs(Gigaword(path, validation_size=2), "validation") == [("a", ["x"]), ("b", ["y"])]
        assert pairs(Gigaword(path), "test") == [("oil fell .", ["oil falls"]), ("", ["nothing"])]
        assert pairs(Duc(path), "test") == [("one", ["1a"]), ("two", ["2a", "2b"])]
        assert pairs(Duc(path, subset=2003), "test") == [("three", ["3a"])]
    assert read(Duc("sumdata/DUC2002"), "test") == read(Duc("sumdata/DUC2002/input.txt"), "test")
    assert not Duc("sumdata").has("train")


def test_stories_agree_with_the_hub_and_are_split_by_the_lists():
    story = 'Mill shuts\n\n"It is old," said Zoë.\n\n@highlight\n\nMill shuts\n\n@highlight\n\nZoë asks "why?"\n'
    ids = {name: hashlib.sha1(f"http://a.example/{name}".encode()).hexdigest() for name in ("mill", "bare", "other")}
    for name, text in (("mill", story), ("bare", "@highlight\n\nOnly this"), ("other", "Rain.\n@highlight\nWet")):
        write(f"release/cnn/stories/{ids[name]}.story", text)
    assert len(read(CnnDailyMail("release"), "validation")) == 3
    with pytest.raises(MissingSplitError, match=r"all_train\.txt"):
        read(CnnDailyMail("release"), "train")

    write("release/url_lists/all_train.txt", "http://a.example/mill\r\nhttp://a.example/bare\r\n")
    row = {"article": 'Mill shuts . "It is old," said Zoë.', "highlights": 'Mill shuts .\nZoë asks "why?"'}
    write_rows("hub/3.0.0/train-0.parquet", [row | {"id": ids["mill"]}])
    write_rows("hub/1.0.0/train-0.parquet", [row | {"id": "another version"}])
    tally = Counter()
    examples = list(CnnDailyMail("release").examples("train", tally))
    assert list(tally.values()) == [1]
    for path in ("hub", f"release/cnn/stories/{ids['mill']}.story", *packed("release")):
        assert read(CnnDailyMail(path, "train"), "train") == examples
    with pytest.raises(MissingSplitError):
        read(CnnDailyMail("release"), "validation")


LABELS = {"entailment": 0, "neutral": 1, "contradiction": 2, "-": -1}
JUDGED = st.tuples(st.integers(0, 7), st.sampled_from(["entailment", *LABELS]), st.sampled_from(SPLITS))


@given(st.lists(JUDGED, max_size=24))
def test_snli_is_pooled_and_no_premise_is_on_two_sides(tmp_path_factory, judged):
    folder = tmp_path_factory.mktemp("snli")
    judged = [*judged, *((0, "-", split) for split in SPLITS)]
    for split, name in zip(SPLITS, ("train", "dev", "test"), strict=True):
        rows = [(f"Cat {p}.", f"H{n}", label) for n, (p, label, own) in enumerate(judged) if own == split]
        release = [{"sentence1": p, "sentence2": h, "gold_label": label} for p, h, label in rows]
        write_rows(folder / f"release/snli_1.0_{name}.jsonl", release)
        write_rows(
            folder / f"hub/{split}.jsonl", [{"premise": p, "hypothesis": h, "label": LABELS[k]} for p, h, k in rows]
        )
    train, validation, test = sides = [pairs(Snli(str(folder / "release")), split) for split in SPLITS]
    assert sides == [pairs(Snli(str(folder / "hub")), split) for split in SPLITS]
    expected = Counter(f"Cat {premise}." for premise, label, _ in judged if label == "entailment")
    assert sorted((premise, len(own)) for side in sides for premise, own in side) == sorted(expected.items())
    assert {premise for premise, _ in train} == {premise for premise, count in expected.items() if count == 1}
    assert len(validation) - len(test) in (0, 1)


def test_one_snli_file_is_one_split_and_unknown_labels_are_refused():
    rows = [{"premise": p, "hypothesis": h, "label": 0} for p, h in (("A cat.", "x"), ("a cat .", "y"), ("Bo", "z"))]
    assert pairs(Snli(write_rows("a.jsonl", rows)), "validation") == [("A cat.", ["x", "y"]), ("Bo", ["z"])]
    with pytest.raises(InputError, match="line 1: the label is yes"):
        read(Snli(write_rows("b.jsonl", [rows[0] | {"label": "yes"}])), "validation")


def test_wikihop_orders_documents_by_tf_idf_and_leaves_masked_questions_out():
    documents = ["Rome is old.", "Oslo is cold.", "Many were born in Rome.", "Zoë Lind was born in Oslo."]
    row = {"id": "w", "answer": "oslo", "candidates": ["oslo", "rome"], "supports": documents}
    write("release/wikihop/dev.json", json.dumps([row | {"query": "born_in zoe"}]))
    write("release/medhop/dev.json", json.dumps([row | {"query": "interacts_with", "id": "m"}]))
    masked = row | {"question": "born_in zoe", "candidates": ["___MASK1___"]}
    write_rows("hub/validation/0000.parquet", [masked, row | {"question": "born_in zoe"}])
    tally = Counter()
    (only,) = WikiHop("hub").examples("validation", tally)
    for path in ("release", "release/wikihop", "release/wikihop/dev.json", *packed("release")):
        assert read(WikiHop(path), "validation") == [only]
    assert [documents.index(passage.text) for passage in only.passages] == [3, 2, 0, 1]
    assert (only.question, only.candidates, list(tally.values())) == ("born in zoe", ("oslo", "rome"), [1])
    wordless = write("a.json", json.dumps([row | {"query": "q", "supports": ["?", "!"]}]))
    assert read(WikiHop(wordless), "validation")[0].context == "?\n!"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("source", "sizes"),
    [(NarrativeQA, {"validation": 3461, "test": 10_557}), (SquadQuestions, {"validation": 10_570, "test": 11_877})],
)
def test_real_splits_have_their_official_sizes(real_data, source, sizes):
    if not Path(real_data, source.folder).exists():
        pytest.skip(f"needs $QA_ZOO_DATA/{source.folder}")
    assert {split: len(read(source(), split)) for split in sizes} == sizes
