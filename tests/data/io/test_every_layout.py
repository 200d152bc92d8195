"""What holds of every file reader: text comes back as it was written, and a damaged file is named or else read."""

import gzip
import io
import json
import lzma
import re
import tarfile
import tempfile
import zipfile
from contextlib import contextmanager
from itertools import product
from operator import attrgetter
from pathlib import Path

import pyarrow.parquet
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from qa_zoo.errors import InputError
from tests.data.io.layouts import IDS, LAYOUTS, Record

GOOD = [Record(id, f"Zoë hid {id} figs.", f"Who hid {id}?", "Zoë") for id in IDS]
VALUES = [None, True, -1, float("inf"), "", "\ud800", [], [[]], {"a": 1}]
FRAGMENTS = [b"", b"\0", b"\xff", *map(str.encode, [*'\t\n\r",:[{²', "\n\n", "nan", "-1", "9" * 5000, "[" * 2000])]

every_layout = pytest.mark.parametrize("layout", LAYOUTS.values(), ids=LAYOUTS)
briefly = settings(max_examples=8)


def encoded(name, content):
    if name.endswith(".parquet"):
        pyarrow.parquet.write_table(pyarrow.Table.from_pylist(content), stream := io.BytesIO())
        return stream.getvalue()
    if name.endswith(".jsonl"):
        return "".join(json.dumps(record) + "\n" for record in content).encode()
    return (json.dumps(content) if name.endswith(".json") else content).encode()


def stored(layout, records):
    return {name: encoded(name, content) for name, content in layout.write(records).items()}


@contextmanager
def folder_of(contents):
    with tempfile.TemporaryDirectory() as folder:
        for name, content in contents.items():
            (path := Path(folder, name)).parent.mkdir(exist_ok=True)
            path.write_bytes(content)
        yield Path(folder)


def assert_read_or_named(layout, contents):
    refusal = None
    with folder_of(contents) as folder:
        try:
            layout.read(folder)
        except InputError as error:
            refusal = str(error)
    # What only a protocol can find wrong with a prediction is said of its id.
    assert refusal is None or str(folder) in refusal or refusal.startswith("The prediction for")


def mistyped(value):
    """Yield a JSON value with each of its parts in turn left out, or replaced by each of `VALUES`."""
    yield from VALUES
    if isinstance(value, dict):
        for key, inner in value.items():
            yield {other: kept for other, kept in value.items() if other != key}
            yield from (value | {key: changed} for changed in mistyped(inner))
    elif isinstance(value, list) and value:
        yield from (value[1:], [*value, None])
        yield from ([changed, *value[1:]] for changed in mistyped(value[0]))


@st.composite
def damaged(draw, content):
    """Cut some bytes short, or replace a word or a mark among them."""
    start, end = draw(st.sampled_from([match.span() for match in re.finditer(rb"(?s)\w+|.", content)]))
    return content[:start] + draw(st.just(b"") | st.sampled_from(FRAGMENTS).map(lambda new: new + content[end:]))


def zipped(name, content):
    with zipfile.ZipFile(stream := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr(zipfile.ZipInfo(name), content)
    return stream.getvalue()


def tarred(name, content):
    with tarfile.open(fileobj=(stream := io.BytesIO()), mode="w") as archive:
        (entry := tarfile.TarInfo(name)).size = len(content)
        archive.addfile(entry, io.BytesIO(content))
    return gzip.compress(stream.getvalue(), mtime=0)


PACKINGS = {
    "gz": lambda _, content: gzip.compress(content, mtime=0),
    "xz": lambda _, content: lzma.compress(content, preset=0),
    "zip": zipped,
    "tgz": tarred,
}


@every_layout
@briefly
@given(data=st.data())
def test_text_comes_back_as_it_was_written(layout, data):
    records = [Record(id, *data.draw(st.tuples(*[layout.texts] * 3))) for id in IDS]
    kept = attrgetter(*layout.fields.split())
    with folder_of(stored(layout, records)) as folder:
        assert list(map(kept, layout.read(folder))) == list(map(kept, records))


@every_layout
@briefly
@given(data=st.data())
def test_damaged_bytes_are_read_or_the_file_is_named(layout, data):
    contents = stored(layout, GOOD)
    name = data.draw(st.sampled_from(list(contents)))
    assert_read_or_named(layout, contents | {name: data.draw(damaged(contents[name]))})


@every_layout
def test_an_empty_file_is_read_or_named(layout):
    contents = stored(layout, GOOD)
    for name in contents:
        assert_read_or_named(layout, contents | {name: b""})


@pytest.mark.parametrize("which", [which for which, layout in LAYOUTS.items() if ".json" in str([*layout.write(GOOD)])])
def test_a_field_of_any_other_type_is_read_or_the_file_is_named(which):
    ((name, content),) = LAYOUTS[which].write(GOOD).items()
    for changed in mistyped(content):
        if isinstance(changed, list) or name.endswith(".json"):
            assert_read_or_named(LAYOUTS[which], {name: encoded(name, changed)})


@pytest.mark.parametrize(
    ("which", "packing"), [*product(["release-squad", "release-cbt"], PACKINGS), ("own-parquet", "gz")]
)
@briefly
@given(data=st.data())
def test_a_packed_file_is_the_same_and_if_damaged_is_read_or_named(which, packing, data):
    layout = LAYOUTS[which]
    ((name, content),) = stored(layout, GOOD).items()
    packed = PACKINGS[packing](name, content)
    with folder_of({name: content}) as loose, folder_of({f"{name}.{packing}": packed}) as folder:
        assert layout.read(folder) == layout.read(loose)
    assert_read_or_named(layout, {f"{name}.{packing}": data.draw(damaged(packed))})
