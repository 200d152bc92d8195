"""Tables on disk: keyed by all that they depend on, written in chunks and opened by memory map."""

import json
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import xxhash
from numpy.typing import NDArray

from qa_zoo.data.batches import Featurizer
from qa_zoo.data.cache import store, table
from qa_zoo.data.cache.code_hash import code_hash
from qa_zoo.data.cache.table import Column, Table, TableBuilder
from qa_zoo.data.example import Example
from qa_zoo.data.sources.base import Size, Source
from qa_zoo.errors import InputError
from qa_zoo.terminal import track

_CHUNK = 1024  # examples


def prepare(source: Source, split: str, task: Featurizer[Any], limit: int | None = None) -> Table:
    """Open a split as `task` sees it, or a sample of `limit` examples, building it first if it is not in the cache."""
    code = code_hash(type(source), type(task), _TableWriter)
    key = [code, source.fingerprint(split), limit, type(task).__name__, vars(task)]
    name = f"{type(source).__name__.lower()}-{split}-{xxhash.xxh3_64_hexdigest(json.dumps(key).encode())}"
    return store.open_entry(name, _TableWriter(source, split, task, limit), _open)


def read(source: Source, split: str, tally: Counter[str], limit: int | None) -> Iterator[Example]:
    """Yield a split, or a sample of `limit` examples."""
    return source.examples(split, tally) if limit is None else source.sample(split, tally, limit)


def digest_of(examples: Iterable[Example]) -> str:
    """Compute the `Table.digest` of some examples without featurising them."""
    digest = xxhash.xxh3_128()
    for example in examples:
        digest.update(example.to_bytes())
    return digest.hexdigest()


@dataclass
class _TableWriter:
    source: Source
    split: str
    task: Featurizer[Any]
    limit: int | None

    def __call__(self, folder: Path) -> None:
        tally: Counter[str] = Counter()
        builder, digest = TableBuilder(self.task.featurize), xxhash.xxh3_128()
        dtypes: dict[str, str] = {}
        examples = track(read(self.source, self.split, tally, self.limit), f"Preparing {self.split} examples")
        while chunk := list(islice(examples, _CHUNK)):
            tally[Size.EXAMPLES] += len(chunk)
            tally[Size.LABELLED] += sum(bool(example.answers) for example in chunk)
            columns = builder.columns(chunk)
            digest.update(columns[table.EXAMPLE].values.tobytes())
            for name, column in columns.items():
                values = _narrowed(column.values, folder / f"{name}.values", dtypes.get(name))
                dtypes[name] = values.dtype.str
                for suffix, part in (("values", values), ("sizes", column.sizes)):
                    with (folder / f"{name}.{suffix}").open("ab") as stream:
                        stream.write(part.tobytes())
        if not dtypes:
            counted = "".join(f"; {count:,} {what}" for what, count in tally.items() if count)
            raise InputError(
                f"The {self.split} split of {self.source.title} has no examples{counted}. Check its files."
            )
        tally.update(builder.tally)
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

    index = json.loads((folder / "index.json").read_text())
    columns = {
        name: Column(mapped(f"{name}.values", dtype), mapped(f"{name}.sizes", "int32"))
        for name, dtype in index.pop("columns").items()
    }
    return Table(columns, **index)
