import gzip
import shutil
import tarfile
from collections import Counter
from functools import partial
from pathlib import Path

import pytest

from qa_zoo.data.corpus import Corpus
from qa_zoo.data.sources import lambada
from qa_zoo.data.sources.lambada import LambadaOpenAI
from qa_zoo.data.text import cloze_questions
from qa_zoo.data.text.tokenizer import Document
from qa_zoo.errors import InputError, MissingSplitError
from qa_zoo.tasks.cloze.pointer import ClozeTask
from tests.helpers import read, write, write_rows

Lambada = partial(lambada.Lambada, rule="clause_ends")  # Its questions need no word counts.
FILLER = "the rain fell on the roof of the old mill all night long ."
DEV = "nora hid the lamp . `` where is it ? '' asked sam . she smiled and pointed at the dusty lamp"
TEST = "a ferry crossed at dawn . ivo waved . nobody on the long grey deck ever waved back at poor olga"


def novel(name, ending=""):
    opening = [f"{name} walked along the river and thought of nothing at all .", *[FILLER] * 3]
    return [*opening, f"at last a voice called out to {name} , and then it called again for {name} .", ending]


NOVELS = [novel("tamsin"), novel("bruno"), novel("leaky", f"{TEST} .")]


def cut(text, rule="clause_ends", common=("the",)):
    return list(cloze_questions.cut(Document(text), "n", rule, common))


@pytest.fixture
def release():
    write("release/lambada_development_plain_text.txt", f"{DEV}\n")
    write("release/lambada_test_plain_text.txt", f"{TEST}\n")
    write("release/lambada_control_test_data_plain_text.txt", f"{' '.join(NOVELS[0][:5])[:-2]}\n")
    for number, lines in enumerate(NOVELS):
        write(f"release/train-novels/Drama/{number}.txt", " \n ".join(lines))
    return Path("release")


def everything(source):
    return {split: sorted(read(source, split), key=lambda e: e.id) for split in ("train", "validation", "test")}


def test_clause_ends_asks_for_each_repeated_word_before_punctuation():
    first, second = cut(" ".join(novel("Tamsin")))
    assert first.question == "at last a voice called out to ___"
    assert second.question == "at last a voice called out to Tamsin , and then it called again for ___"
    assert first.context == second.context == " ".join(novel("Tamsin")[:4])
    assert first.answers[0].text == "Tamsin"


def test_a_word_is_asked_for_by_its_rank():
    rarity = cloze_questions.rarities(Counter({f"w{rank}": 60_000 - rank for rank in range(50_000)}))
    assert [rarity.get(f"w{rank}") for rank in (149, 625, 2500)] == [0, 0.25**1.5, None]


def test_rare_words_are_drawn_by_their_place_and_never_where_their_sentence_gives_them_away():
    long = "so " * 45
    opening = f"ivo slept . {long} ada , bo , cy and di met ."
    document = Document(f"{opening} then ada , so so so so bo so cy , so cy , so di , so ivo .")
    drawn = [e for n in range(1000) for e in cloze_questions.cut_rare(document, str(n), {"so": 0, "di": 0.1})]
    assert {e.context for e in drawn} == {opening.removeprefix("ivo slept . ")}
    assert Counter(e.question[-9:] for e in drawn) == {
        "then ___": pytest.approx(500, rel=0.15),
        " so ___ …": pytest.approx(300, rel=0.15),
        "bo so ___": 1000,
        " , so ___": pytest.approx(100, rel=0.25),
    }


def test_chus_rule_asks_only_for_last_words_but_also_for_common_ones():
    text = " ".join(novel("tamsin"))
    assert cut(text, common=("tamsin",)) == []
    assert [e.question[-13:] for e in cut(text, "chu", ("tamsin",))] == ["again for ___"]


@pytest.mark.parametrize(
    "text",
    [
        " ".join([*novel("tamsin")[:4], "a voice called out to tamsin ."]),  # the sixth token is too early
        " ".join(["tamsin ran .", "so .", "and so .", "and on .", novel("tamsin")[4]]),  # too little context
        " ".join([novel("tamsin")[0], *["so " * 50 + "."] * 3, novel("tamsin")[4]]),  # beyond the last 144 tokens
    ],
)
def test_what_the_rule_passes_over(text):
    assert cut(text) == []


def test_the_last_sentence_is_the_question(release):
    (dev,), (test,) = read(Lambada(str(release)), "validation"), read(Lambada(str(release)), "test")
    assert dev.context == "nora hid the lamp . `` where is it ? '' asked sam ."
    assert (dev.question, dev.answers[0].text) == ("she smiled and pointed at the dusty ___", "lamp")
    assert (dev.tags, test.tags) == ({"answer": "in_passage"}, {"answer": "not_in_passage"})


def test_a_novel_that_holds_an_evaluation_passage_is_dropped_and_counted(release):
    for subset in (None, "control"):  # The control passage is part of a novel, which stays.
        tally = Counter()
        answers = {e.answers[0].text for e in Lambada(str(release), subset=subset).examples("train", tally)}
        assert answers == {"tamsin", "bruno"}
        assert tally == {"novels": 3, "novels dropped for holding an evaluation passage": 1}


def test_a_small_sample_is_cut_from_a_few_novels_and_a_large_one_from_all(release):
    for number in range(3, 40):
        write(release / f"train-novels/Drama/{number}.txt", " \n ".join(novel(f"name{number}")))
    source, tally = Lambada(str(release)), Counter()
    whole, sample = read(source, "train"), list(source.sample("train", tally, 5))
    assert (len(sample), tally["novels"]) == (5, 10)
    assert all(example in whole for example in sample)
    assert len(list(source.sample("train", Counter(), 50))) == 50
    assert list(source.sample("train", Counter(), 1000)) == whole


def test_new_evaluation_text_renews_the_prepared_training_data(release):
    before = Corpus(Lambada(str(release))).table("train", ClozeTask())
    write(release / "lambada_test_plain_text.txt", DEV)
    assert len(Corpus(Lambada(str(release))).table("train", ClozeTask())) == len(before) + 2


def test_the_official_archive_is_read_as_it_is(release):
    expected = everything(Lambada(str(release)))
    with tarfile.open(release / "train-novels.tar", "w") as inner:
        inner.add(release / "train-novels", "train-novels")
    assert everything(Lambada(str(release))) == expected  # packed and unpacked side by side count once
    shutil.rmtree(release / "train-novels")
    Path("downloads").mkdir()
    with tarfile.open("downloads/lambada-dataset.tar.gz", "w:gz") as outer:
        outer.add(release, ".")
    assert everything(Lambada("downloads/lambada-dataset.tar.gz")) == everything(Lambada("downloads")) == expected


@pytest.mark.parametrize("suffix", ["parquet", "jsonl"])
def test_the_hubs_layout_gives_the_same_examples(release, suffix):
    texts = {"train": [" ".join(lines) for lines in NOVELS], "validation": [DEV], "test": [TEST]}
    for split, rows in texts.items():
        write_rows(f"hub/plain_text/{split}-00000-of-00001.{suffix}", [{"text": t, "domain": None} for t in rows])
    expected = everything(Lambada(str(release)))
    assert everything(Lambada("hub")) == expected
    through_datasets = Lambada(hub=str(Path("hub").absolute()))
    assert everything(through_datasets) == expected
    assert len(Corpus(through_datasets).table("train", ClozeTask())) == len(expected["train"])


def test_the_data_folder_comes_before_the_hub(release, monkeypatch):
    with pytest.raises(InputError, match=r"Cannot fetch cimec/lambada.*\$QA_ZOO_DATA/lambada"):
        read(Lambada(hub="cimec/lambada"), "test")
    release.rename("lambada")
    monkeypatch.setenv("QA_ZOO_DATA", ".")
    assert len(read(Lambada(hub="cimec/lambada"), "test")) == 1


def test_one_compressed_file_is_one_split():
    Path("mine.txt.gz").write_bytes(gzip.compress(f"\ufeff{DEV}\r\n\r\n{TEST}\r\n".encode()))
    assert [e.answers[0].text for e in read(Lambada("mine.txt.gz", "test"), "test")] == ["lamp", "olga"]
    with pytest.raises(MissingSplitError, match=r"lambada_development_plain_text\.txt"):
        read(Lambada("mine.txt.gz", "test"), "validation")


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.txt", f"{DEV}\nword\n".encode(), "a.txt, line 2: expected a passage"),
        ("a.txt", b'{"text": "a b c"}', "line 1: expected a passage in plain text"),
        ("a.txt", b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR", "a.txt is not UTF-8"),
        ("a.txt.gz", gzip.compress(DEV.encode())[:-9], "Cannot read a.txt.gz"),
        ("a.tar.xz", b"nonsense", "Cannot read a.tar.xz"),
        ("a.jsonl", b'{"story": "a b"}', "column 'text'. It has: story"),
        ("a.parquet", b"nonsense", "Cannot read a.parquet"),
    ],
)
def test_bad_files_are_named(name, content, message):
    Path(name).write_bytes(content)
    with pytest.raises(InputError, match=message):
        read(Lambada(name), "validation")


def test_a_score_says_that_its_split_is_not_the_official_size(release):
    corpus = Corpus(Lambada(str(release)))
    assert corpus.notes("test", corpus.table("test", ClozeTask()).tally) == [
        "test: 1 examples, where the official split has 5,153."
    ]


def test_openais_passages_keep_their_case_and_have_only_a_test_split():
    write_rows("o/lambada_test.jsonl", [{"text": 'Ada frowned.\n\n"Who sent you?" she asked.\n\n"Not Ada'}])
    (only,) = read(LambadaOpenAI("o"), "test")
    assert (only.question, only.answers[0].text) == ('"Not ___', "Ada")
    with pytest.raises(MissingSplitError, match="has no train split"):
        read(LambadaOpenAI("o"), "train")
