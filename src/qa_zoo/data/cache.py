"""Tables on disk: keyed by content, built once under a lock, published by rename and opened by memory map."""

import inspect
import json
from collections import Counter
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import xxhash
from numpy.typing import NDArray

from qa_zoo.data import files, table
from qa_zoo.data.batches import Featurizer
from qa_zoo.data.publishing import build_once
from qa_zoo.data.sources.base import Source
from qa_zoo.data.table import Column, Table, TableBuilder
from qa_zoo.errors import InputError
from qa_zoo.terminal import track

FORMAT = 1
_PORTION = 1024


def prepare(source: Source, split: str, task: Featurizer[Any]) -> Table:
    """Open a split as `task` sees it, building it first if nobody has."""
    key = [FORMAT, _code(source, task), source.fingerprint(split), type(task).__name__, vars(task)]
    name = f"{type(source).__name__.lower()}-{split}-{xxhash.xxh3_64_hexdigest(json.dumps(key).encode())}"
    folder = files.cache_folder() / name
    build_once(folder, lambda draft: _write(draft, source, split, task))
    return _open(folder)


def _code(*makers: object) -> str:
    """Hash the code that shapes a table, so that editing a source, a task or this package never serves a stale one."""
    paths = [path for part in ("data", "tasks") for path in sorted((Path(__file__).parents[1] / part).rglob("*.py"))]
    for definition in (cls for maker in makers for cls in type(maker).__mro__):
        with suppress(TypeError, OSError):  # Built-in classes and a notebook's have no file.
            paths.append(Path(inspect.getfile(definition)))
    return files.digest([path for path in paths if path.is_file()])


def _write(folder: Path, source: Source, split: str, task: Featurizer[Any]) -> None:
    tally: Counter[str] = Counter()
    builder, digest = TableBuilder(task.featurize), xxhash.xxh3_128()
    dtypes: dict[str, str] = {}
    examples = track(source.examples(split, tally), f"Preparing {split} examples")
    while portion := list(islice(examples, _PORTION)):
        tally["examples"] += len(portion)
        tally["labelled"] += sum(bool(example.answers) for example in portion)
        columns = builder.columns(portion)
        digest.update(columns[table.EXAMPLE].values.tobytes())
        for name, column in columns.items():
            values = _narrowed(column.values, folder / f"{name}.values", dtypes.get(name))
            dtypes[name] = values.dtype.str
            for suffix, part in (("values", values), ("sizes", column.sizes)):
                with (folder / f"{name}.{suffix}").open("ab") as stream:
                    stream.write(part.tobytes())
    if not dtypes:
        counted = "".join(f"; {count:,} {what}" for what, count in tally.items())
        raise InputError(f"The {split} split of {source.title} has no examples{counted}. Check its files.")
    index = {"columns": dtypes, "texts": builder.texts, "lexicon": builder.lexicon, "tally": tally}
    (folder / "index.json").write_text(json.dumps(index | {"digest": digest.hexdigest()}))


def _narrowed(values: NDArray[Any], path: Path, stored: str | None) -> NDArray[Any]:
    """Keep a column in 16 bits for as long as it fits. When it ceases to, widen what has been written."""
    if values.dtype != np.int32 or stored == values.dtype.str:
        return values
    if np.array_equal(narrow := values.astype(np.int16), values):
        return narrow
    if stored:
        np.fromfile(path, stored).astype(np.int32).tofile(path)
    return values


def _open(folder: Path) -> Table:
    def mapped(name: str, dtype: str) -> NDArray[Any]:
        path = folder / name
        return np.asarray(np.memmap(path, dtype, "r")) if path.stat().st_size else np.empty(0, dtype)

    try:
        index = json.loads((folder / "index.json").read_text())
        columns = {
            name: Column(mapped(f"{name}.values", dtype), mapped(f"{name}.sizes", "int32"))
            for name, dtype in index.pop("columns").items()
        }
        if any(len(c.values) != c.sizes.sum() or len(c.sizes) != index["tally"]["examples"] for c in columns.values()):
            raise ValueError("a column is cut short")
    except (OSError, ValueError) as error:
        raise InputError(f"The prepared data in {folder} is damaged ({error}). Delete that folder.") from error
    return Table(columns, **index)
