import importlib
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from qa_zoo.data.cache import store
from qa_zoo.data.cache.code_hash import code_hash
from qa_zoo.data.cache.preparation import prepare
from qa_zoo.data.conceptnet import Graph
from qa_zoo.data.io import archives
from qa_zoo.data.sources.stories import Stories
from qa_zoo.tasks.cloze.pointer import ClozeTask
from tests.helpers import snapshot, write

CACHE = Path("cache")


@pytest.fixture(autouse=True)
def own_cache(monkeypatch, tmp_path):
    monkeypatch.setenv("QA_ZOO_CACHE", str(tmp_path / CACHE))


def table(seed=0):
    return prepare(Stories(train_size=20, seed=seed), "train", ClozeTask())


def published():
    return {entry.name for entry in store.entries() if entry.is_published}


def flip_last_byte(path):
    before, content = path.stat(), path.read_bytes()
    path.write_bytes(content[:-1] + bytes([content[-1] ^ 1]) if content else b"1")
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


@pytest.mark.parametrize("damage", [flip_last_byte, Path.unlink, lambda path: path.write_bytes(b"[]")])
@pytest.mark.parametrize("make", [table, lambda: Graph.find(write("edges.tsv", "mill\tIsA\tbuilding\n"))])
def test_damage_to_any_file_is_noticed_and_mended(make, damage):
    make()
    (name,) = published()
    whole = snapshot(CACHE / name)
    for path in whole:
        damage(path)
        make()
        assert {p: c for p, c in snapshot(CACHE / name).items() if "checksums" not in p.name} == {
            p: c for p, c in whole.items() if "checksums" not in p.name
        }


def test_a_damaged_remembered_digest_is_not_believed(monkeypatch):
    monkeypatch.setattr(archives, "_MANY", 1)
    paths = [Path(write("a.txt", "a"))]
    right = archives.digest(paths)
    for garbage in (bytes(32), b"\xff" * 32):
        next(CACHE.glob("*.digest")).write_bytes(garbage)
        assert archives.digest(paths) == right


def test_every_file_is_on_disk_before_the_entry_has_its_name(monkeypatch):
    synced = set()
    monkeypatch.setattr(os, "fsync", lambda descriptor: published() or synced.add(os.fstat(descriptor).st_ino))
    table()
    (name,) = published()
    assert {path.stat().st_ino for path in (CACHE / name).iterdir()} <= synced


def test_the_least_recently_used_go_first_but_none_in_use(monkeypatch):
    held, names = table(0), [*published()]
    for seed in (1, 2):
        table(seed)
        names += published() - set(names)
    for age, name in enumerate(names):
        for path in CACHE.glob(f"{name}*"):
            os.utime(path, (age, age))
    table(1)
    monkeypatch.setenv("QA_ZOO_CACHE_GB", str(3.5e-9 * store.entries()[0].size))
    table(3)
    assert (len(published()), published() & set(names)) == (3, set(names[:2]))
    assert held.example(0).id == "train-1"


def test_clearing_deletes_only_what_is_ours_and_idle(cli):
    held = table(0)
    (kept,) = published()
    table(1)
    write(CACHE / f"squad-train-{'0' * 16}.partial/passage.values", "left by a killed process")
    write(CACHE / f"squad-train-{'0' * 16}.{'0' * 32}.lease", "")
    write("elsewhere/index.json", "precious")
    (CACHE / f"link-test-{'1' * 16}").symlink_to(Path("elsewhere").absolute())
    theirs = [write(CACHE / name, "precious") for name in ("a.lock", "b/index.json", f"c-train-{'2' * 16}/notes.txt")]

    listed = json.loads(cli("cache", "--json").out)
    assert sorted(entry["in_use"] for entry in listed["entries"]) == [False, False, True]
    assert kept in cli("cache", "--clear").out
    assert [entry.name for entry in store.entries()] == [kept]
    del held
    assert json.loads(cli("cache", "--clear", "--json").out)["entries"] == []
    assert {Path(path).read_text() for path in (*theirs, CACHE / f"link-test-{'1' * 16}/index.json")} == {"precious"}


def test_a_limit_that_is_no_number_is_named(cli, monkeypatch):
    monkeypatch.setenv("QA_ZOO_CACHE_GB", "lots")
    assert "QA_ZOO_CACHE_GB=lots is no size" in cli("cache").err


def test_the_key_follows_imports_and_no_further(monkeypatch):
    write("own_sources/__init__.py", "")
    write("own_sources/main.py", "class Mine:\n    def read(self):\n        from . import lazy\n")
    write("own_sources/lazy.py", "import own_helper\n")
    write("own_helper.py", "")
    write("own_sources/unrelated.py", "")
    monkeypatch.syspath_prepend(Path.cwd())
    mine = importlib.import_module("own_sources.main").Mine
    before = code_hash(mine)
    write("own_sources/unrelated.py", "SIZE = 2")
    assert code_hash(mine) == before
    write("own_helper.py", "SIZE = 2")
    assert code_hash(mine) != before


def test_a_class_that_is_redefined_in_a_notebook_gets_a_new_key():
    def defined(size):
        exec(f"class Mine:\n    def size(self): return {size}", names := {"__name__": "a_notebook"})
        return names["Mine"]

    assert code_hash(defined(1)) == code_hash(defined(1)) != code_hash(defined(2))


@pytest.mark.slow
def test_a_table_outlives_edits_to_other_sources_but_not_to_the_tokeniser():
    package = shutil.copytree(Path(store.__file__).parents[2], Path("copy/qa_zoo"))
    script = (
        f"from {prepare.__module__} import prepare; from {Stories.__module__} import Stories;"
        f"from {ClozeTask.__module__} import ClozeTask; prepare(Stories(train_size=2), 'train', ClozeTask())"
    )
    counts = []
    for edited in ("__main__.py", "wikihop.py", Path(sys.modules["qa_zoo.data.text.tokenizer"].__file__).name):
        for path in package.rglob(edited):
            path.write_text(path.read_text() + "EDITED = True\n")
        subprocess.run([sys.executable, "-c", script], check=True, env=os.environ | {"PYTHONPATH": "copy"})
        counts.append(len(published()))
    assert counts == [1, 1, 2]


def test_data_is_prepared_though_the_cache_cannot_be_written(cli, monkeypatch):
    Path("home").touch()
    monkeypatch.setenv("QA_ZOO_CACHE", "home/cache")
    outcome = cli("inspect", "--data", "stories", "data.train_size=3", "data.evaluation_size=3")
    assert (outcome.status, outcome.err.count("Set QA_ZOO_CACHE")) == (0, 1)
