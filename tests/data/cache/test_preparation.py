"""The cache, word vectors, and the way from a table to tensors."""

import tracemalloc
import zipfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import pytest

from qa_zoo.config.compose import compose
from qa_zoo.data.cache import preparation
from qa_zoo.data.cache.preparation import prepare
from qa_zoo.data.cache.table import MAX_TOKENS, Table
from qa_zoo.data.io import archives
from qa_zoo.data.sources.base import Source
from qa_zoo.data.sources.lambada import Lambada
from qa_zoo.data.sources.stories import Stories
from qa_zoo.data.text.vectors import read_vectors
from qa_zoo.data.text.vocabulary import UNKNOWN_SLOTS, Vocabulary
from qa_zoo.errors import InputError
from qa_zoo.runs.model import build_reader
from qa_zoo.tasks.cloze.pointer import ClozeTask
from tests.helpers import batch_of, example, reader_for, write


@pytest.fixture(autouse=True)
def own_cache(monkeypatch, tmp_path):
    monkeypatch.setenv("QA_ZOO_CACHE", str(tmp_path / "cache"))


@dataclass
class Counting(Source):
    size: int = 3
    fail: bool = False
    readings: int = 0
    title = "counting"

    def fingerprint(self, split):
        return self.size

    def examples(self, split, tally):
        self.readings += 1
        yield from (example(f"w{n % 50} and more " * 20, "___", "more", id=str(n)) for n in range(self.size))
        if self.fail:
            raise KeyboardInterrupt


def test_a_split_is_built_once_however_many_ask():
    source = Counting(size=500)
    with ThreadPoolExecutor(4) as pool:
        tables = list(pool.map(lambda _: prepare(source, "train", ClozeTask()), range(4)))
    assert source.readings == 1
    assert [table.example(499).id for table in tables] == ["499"] * 4
    prepare(source, "train", ClozeTask(stop_words=False))
    assert source.readings == 2


def test_the_key_is_content_not_name_or_size():
    path = write("a.txt", "ada saw bo . bo saw ada")
    assert prepare(Lambada(path, rule="rare_words"), "validation", ClozeTask()).example(0).answers[0].text == "ada"
    write(path, "ada saw bo . bo saw eve")
    assert prepare(Lambada(path, rule="rare_words"), "validation", ClozeTask()).example(0).answers[0].text == "eve"


def test_a_remembered_digest_notices_a_change(monkeypatch):
    paths = [Path(write(f"{n}.txt", str(n))) for n in range(3)]
    direct = archives.digest(paths)
    monkeypatch.setattr(archives, "_MANY", 2)
    assert archives.digest(paths) == archives.digest(paths) == direct
    write("1.txt", "changed")
    assert archives.digest(paths) != direct


def test_an_interrupted_build_leaves_nothing_to_be_mistaken_for_whole():
    with pytest.raises(KeyboardInterrupt):
        prepare(Counting(size=2000, fail=True), "train", ClozeTask())
    assert len(prepare(Counting(size=2000), "train", ClozeTask())) == 2000


def test_memory_does_not_grow_with_the_corpus():
    peaks = []
    for size in (2100, 8400):
        tracemalloc.start()
        prepare(Counting(size=size), "train", ClozeTask())
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] < 1.3 * peaks[0]


def test_an_enormous_passage_is_refused():
    with pytest.raises(InputError, match="the limit is 100,000"):
        Table.of([example("a " * MAX_TOKENS, "___")], ClozeTask().featurize)


def test_unseen_words_keep_separate_identities():
    reader = reader_for([example("met and", "___")])
    many = " ".join(f"name{n}" for n in range(40))  # more than there are vectors for unseen words
    batch = batch_of(reader, [example("Zed met Yan and zed", "Yan ___", "Zed"), example(many, "___", "name33")])
    zed, met, yan, _, again = batch.inputs.passage.words[0, :5].tolist()
    assert zed == again != yan == batch.inputs.question.words[0, 1]
    assert (batch.inputs.mentions == batch.inputs.answer[:, None]).nonzero().tolist() == [[0, 0], [0, 4], [1, 33]]
    assert met == reader.indexing.vocabulary.ids(["met"])[0]


def test_word_dropout_hides_its_share_of_the_rarer_words_and_only_in_training():
    text = example(" ".join(f"w{n:04}" for n in range(3000)), "___")
    reader = build_reader(compose([]), Vocabulary().extended(text.context.split(), 3000))
    hidden = [batch_of(reader, [text], seed).inputs.passage.words[0, :3000] <= UNKNOWN_SLOTS for seed in (None, 1, 2)]
    assert not hidden[0].any()
    assert not hidden[1][:900].any()
    assert hidden[1][1000:].float().mean() == pytest.approx(0.25, abs=0.04)
    assert not hidden[1].equal(hidden[2])


def test_vectors_from_a_file_a_folder_or_the_hubs_zip():
    text = "3 2\nthe 1 2\nParis 3 4\nparis 5 6\nRome 7 8\nrome is 9 9\nunused 0 0\n"
    Path("folder").mkdir()
    with zipfile.ZipFile("folder/glove.6B.zip", "w") as packed:
        packed.writestr("glove.6B.20d.txt", "the 0")
        packed.writestr("glove.6B.2d.txt", text)
    for path in (write("vectors.txt", text), "folder", "folder/glove.6B.zip"):
        vectors = read_vectors(Path(path), 2, ["paris", "rome", "absent"])
        assert {word: vector.tolist() for word, vector in vectors.items()} == {"paris": [5, 6], "rome": [7, 8]}
        assert list(read_vectors(Path(path), 2, first=3)) == ["the", "paris", "rome"]
    with pytest.raises(InputError, match=r"embedding\.dimensions"):
        read_vectors(Path("folder"), 300, ["the"])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a 1 2\nb 1\n", "line 2"),
        ("a 1 2\nb 1 nan\n", "line 2"),
        ("just some words\n", "line 1"),
        ("", "none of"),
        ("z 1\n", "none of"),
    ],
)
def test_bad_vectors_are_named(text, message):
    with pytest.raises(InputError, match=message):
        read_vectors(Path(write("v.txt", text)), 2, ["a", "b"])


def test_a_column_is_stored_in_16_bits_until_a_later_portion_needs_more(monkeypatch):
    class Numbered(ClozeTask):
        def featurize(self, example):
            number = int(example.id.partition("-")[2])
            return super().featurize(example)._replace(arrays={"small": [-number], "large": [number * 5000]})

    monkeypatch.setattr(preparation, "_CHUNK", 4)
    columns = preparation.prepare(Stories(train_size=12), "train", Numbered()).columns
    assert (columns["small"].values.itemsize, columns["small"].values.tolist()) == (2, list(range(-1, -13, -1)))
    assert columns["large"].values.tolist() == list(range(5000, 65_000, 5000))
