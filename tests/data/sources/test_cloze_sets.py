"""CBT, CNN/Daily Mail, bAbI and MCTest, on files written here in their layouts."""

import tarfile
import zipfile
from dataclasses import replace
from pathlib import Path

import pytest

from qa_zoo.data.example import Fact
from qa_zoo.data.sources.babi import Babi
from qa_zoo.data.sources.cbt import ChildrensBookTest
from qa_zoo.data.sources.mctest import MCTest
from qa_zoo.data.sources.news_cloze import CnnCloze, DailyMailCloze
from qa_zoo.errors import InputError, MissingSplitError
from tests.helpers import batch_of, example, read, reader_for, write, write_rows

SENTENCES = [f"Wren counted {number} geese ." for number in range(20)]
CBT = "".join(f"{n} {s}\n" for n, s in enumerate(SENTENCES, 1)) + "21 Then XXXXX slept .\tWren\t\tgeese|Wren||\n\n"
BABI = """1 Ada went to the shed.
2 Bo took the pear.
3 Where is Ada? \tshed\t1
4 Ada ran to the pond.
5 Where is Ada?\tpond\t4
"""
OPTIONS = {"A": "a red kite", "B": "a drum", "C": "nothing", "D": "two figs"}


def test_cbt_release_and_hub_agree():
    write("release/CBTest/data/cbtest_NE_valid_2000ex.txt", CBT * 2)
    row = {"sentences": SENTENCES, "question": "Then XXXXX slept .", "answer": "Wren", "options": ["geese", "Wren", ""]}
    write_rows("hub/NE/validation-00000-of-00001.parquet", [row] * 2)
    write_rows("hub/CN/validation-00000-of-00001.parquet", [row | {"answer": "geese"}])
    entry = "- {{config_name: {0}, data_files: [{{split: validation, path: {0}/validation-*}}]}}"
    write("hub/README.md", f"---\nconfigs:\n{entry.format('CN')}\n{entry.format('NE')}\n---\n")
    examples = read(ChildrensBookTest("release"), "validation")
    assert read(ChildrensBookTest("hub"), "validation") == examples
    assert read(ChildrensBookTest(hub=str(Path("hub").absolute())), "validation") == examples
    assert (examples[1].question, examples[1].candidates) == ("Then ___ slept .", ("geese", "Wren"))
    assert examples[1].context == " ".join(SENTENCES)
    with pytest.raises(MissingSplitError):
        read(ChildrensBookTest("hub", subset="V"), "validation")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CBT[:200], "ends in the middle|line 9"),
        (CBT.replace("3 Wren", "4 Wren"), "line 3"),
        (CBT.replace("\t", " "), "line 21"),
    ],
)
def test_broken_cbt_files_are_named(text, message):
    with pytest.raises(InputError, match=message):
        read(ChildrensBookTest(write("cbt.txt", text)), "validation")


def test_question_files_loose_or_packed():
    story = "@entity3 met @entity10 in @entity3 's yard ."
    write(
        "cnn/questions/training/ab12.question",
        f"http://a.example\n\n{story}\n\n@placeholder has a yard\n\n@entity3\n\n@entity3:Ada\n",
    )
    with tarfile.open("cnn.tgz", "w:gz") as tar:
        tar.add("cnn")
    (only,) = read(CnnCloze("cnn"), "train")
    assert read(DailyMailCloze("cnn.tgz"), "train") == [only]
    assert (only.id, only.question, only.candidates) == ("ab12", "___ has a yard", ("@entity3", "@entity10"))
    write("cnn/questions/test/cut.question", f"http://a.example\n\n{story}\n")
    with pytest.raises(InputError, match=r"cut\.question: expected"):
        read(CnnCloze("cnn"), "test")
    with pytest.raises(InputError, match="not on the hub"):
        read(CnnCloze(), "test")


def test_entity_ids_are_permuted_in_training_and_carry_no_meaning_in_evaluation():
    names = [f"@entity{number}" for number in range(30)]
    known = [example(" ".join(names) + " met", "___")]
    asked = [
        example("@entity7 met @entity2 @entity7", "@entity2 ___"),
        example("@entity0 met @entity999 @entity0", "@entity999 ___"),
    ]
    reader = reader_for(known)
    one, two, plain = (batch_of(reader, asked, seed).inputs for seed in (1, 2, None))
    for batch in (one, two, plain):
        first, met, second, again = batch.passage.words[0, :4].tolist()
        assert first == again != second == batch.question.words[0, 1]
        assert met == reader.indexing.vocabulary.ids(["met"])[0]
    assert not one.passage.words.equal(two.passage.words)
    assert plain.passage.words[0].equal(plain.passage.words[1])
    ordered = reader_for(known, "embedding.entities=ordered")
    assert batch_of(ordered, asked, 1).inputs.passage.words.equal(plain.passage.words)


@pytest.fixture
def babi():
    write("release/tasks/en/qa1_single_train.txt", BABI * 9 + BABI.replace("pond", "barn"))
    write("release/tasks/en/qa11_other_train.txt", "1 Not this.\n")
    write("release/tasks/en-10k/qa1_single_train.txt", BABI * 20)
    return "release"


def test_babi_holds_out_whole_stories(babi):
    held_out = read(Babi(babi), "validation")
    assert (len(read(Babi(babi), "train")), len(read(Babi(babi, subset="en-10k"), "train"))) == (18, 36)
    assert [e.answers[0].text for e in held_out] == ["shed", "barn"]
    assert held_out[1].context == "Ada went to the shed. Bo took the pear. Ada ran to the barn."
    assert held_out[1].supporting_facts == (Fact("", 2),)
    assert read(Babi(babi, supporting_only=True), "validation")[1].context == "Ada ran to the barn."


def test_one_babi_file_is_one_whole_split():
    assert len(read(Babi(write("MINE.TXT", BABI.replace(" ", "\xa0") * 10)), "validation")) == 20


def test_babi_release_and_hub_agree_but_for_supporting_facts(babi):
    story = "Ada went to the shed.\nBo took the pear.\n"
    asked = [(story, "shed", 1), (story, "no", 6), (story + "Ada ran to the barn.\n", "barn", 1)]
    write_rows(
        "hub/babi_valid.jsonl",
        [{"passage": p, "question": "Where is Ada?", "answer": a, "task": t} for p, a, t in asked],
    )
    expected = [replace(e, supporting_facts=()) for e in read(Babi(babi), "validation")]
    assert read(Babi("hub"), "validation") == read(Babi(hub=str(Path("hub").absolute())), "validation") == expected
    with pytest.raises(InputError, match="supporting facts"):
        read(Babi("hub", supporting_only=True), "validation")
    with pytest.raises(InputError, match="only the 1k tasks"):
        read(Babi(hub="Muennighoff/babi", subset="en-10k"), "train")


def test_the_hubs_content_keys_the_cache_even_where_datasets_would_keep_it_in_memory(monkeypatch):
    monkeypatch.setattr("datasets.config.IN_MEMORY_MAX_SIZE", 1e9)
    for name in "ab":
        write_rows(f"{name}/test.jsonl", [{"passage": name}])
    one, other = (Babi(hub=str(Path(name).absolute())).fingerprint("test") for name in "ab")
    assert one != other


def test_mctest_release_archives_and_hub_agree():
    story = r"Pia had a kite.\newlineIt was red."
    line = "\t".join(["mc160.test.0", "Author: 1", story, *["one: What had Pia?", *OPTIONS.values()] * 4])
    write("release/mc160.test.tsv", f"{line}\r\n")
    write("release/mc160.test.ans", "A\tB\tC\tD\r\n")
    Path("zips").mkdir()
    for name in ("tsv", "ans"):
        with zipfile.ZipFile(f"zips/{name}.zip", "w") as packed:
            packed.write(f"release/mc160.test.{name}")
    rows = [{"story": story, "question": "What had Pia?", "answer_options": OPTIONS, "answer": a} for a in OPTIONS]
    write_rows("hub/mc160/test/0000.parquet", rows)
    write_rows("hub/mc500/test/0000.parquet", rows[:1])

    examples = read(MCTest("release", subset="mc160"), "test")
    for path in ("hub", "zips", "release/mc160.test.tsv"):
        assert read(MCTest(path, "test", subset="mc160"), "test") == examples
    converted = MCTest(hub=str(Path("hub").absolute()), revision="refs/convert/parquet", subset="mc160")
    assert read(converted, "test") == examples  # That branch has no card to name its configurations.
    write("resaved/mc160.test.tsv", line.replace(story, f'"{story}"'))
    write("resaved/mc160.test.ans", '"A"\t"B"\t"C"\t"D"')
    assert read(MCTest("resaved", subset="mc160"), "test") == examples
    assert [e.answers[0].text for e in examples] == list(examples[0].candidates) == list(OPTIONS.values())
    assert (examples[0].context, examples[0].question) == ("Pia had a kite.\nIt was red.", "What had Pia?")
    Path("release/mc160.test.ans").unlink()
    with pytest.raises(InputError, match=r"\.ans"):
        read(MCTest("release", subset="mc160"), "test")
