"""Records with named columns, out of JSON, JSON Lines, parquet and the hub."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple, Self, TypeVar

from qa_zoo.data.io import archives
from qa_zoo.data.io.archives import Member
from qa_zoo.errors import InputError, MissingSplitError, first_line
from qa_zoo.terminal import console

Item = TypeVar("Item")

SPLIT_NAMES = {"train": ("train", "training"), "validation": ("validation", "valid", "val", "dev"), "test": ("test",)}

_UNDER_DATA = re.compile(r'\{\s*("version"\s*:[^,]*,\s*)?"data"\s*:\s*\[')  # How SQuAD's files begin.
_BATCH = 128  # A row may hold a whole book.
_CONVERTED = "refs/convert/parquet"  # The branch on which the hub keeps a data set as parquet files.


class WrittenFloat(float):
    """A number that prints as its file wrote it: the answer 3.10 is not the answer 3.1."""

    written: str

    def __new__(cls, written: str) -> Self:
        """Parse a JSON number."""
        number = super().__new__(cls, written)
        number.written = written
        return number

    def __str__(self) -> str:
        return self.written


parse_json = json.JSONDecoder(parse_float=WrittenFloat).decode


class Row(NamedTuple):
    """A record, and where it stands."""

    values: Mapping[str, Any]
    label: str

    def text(self, column: str, default: str | None = None) -> str:
        """Read a column that must hold text, or nothing if there is a `default`."""
        if not isinstance(value := default if self.values.get(column) is None else self.values[column], str):
            raise self._lacks("text", column)
        return value

    def id(self, default: int) -> str:
        """Read the record's `id` or `_id`, which may be text or a whole number, or not be there."""
        column = "_id" if self.values.get("id") is None else "id"
        value = self.values.get(column)
        return str(value) if isinstance(value, int) else self.text(column, str(default))

    def texts(self, column: str) -> list[str]:
        """Read a column that must hold a list of texts."""
        if not isinstance(value := self.values.get(column), list) or not all(isinstance(v, str) for v in value):
            raise self._lacks("a list of texts", column)
        return value

    def numbers(self, column: str) -> list[int]:
        """Read a column that must hold a list of whole numbers."""
        if not isinstance(value := self.values.get(column), list) or not all(isinstance(v, int) for v in value):
            raise self._lacks("a list of whole numbers", column)
        return value

    def record(self, column: str) -> "Row":
        """Read a column that must hold an object."""
        if not isinstance(value := self.values.get(column), Mapping):
            raise self._lacks("an object", column)
        return Row(value, f"{self.label}, {column}")

    def records(self, column: str) -> list["Row"]:
        """Read a column that must hold a list of objects."""
        if not isinstance(value := self.values.get(column), list):
            raise self._lacks("a list", column)
        return [_row(record, f"{self.label}, {column} {number}") for number, record in enumerate(value, 1)]

    def _lacks(self, what: str, column: str) -> InputError:
        return InputError(f"{self.label}: expected {what} in a column '{column}'. It has: {', '.join(self.values)}.")


def split_pattern(split: str, suffixes: str) -> str:
    """Match files named after a split, such as `dev.csv`, `train-00000-of-00002.parquet` or `test/0000.parquet`."""
    return rf"(^|[/_.-])({'|'.join(SPLIT_NAMES[split])})([_.-][^/]*|/\d+)?\.({suffixes})$"


def at_least_one(items: Iterable[Item], complaint: InputError) -> Iterator[Item]:
    """Pass items on, or complain if there turn out to be none."""
    is_empty = True
    for item in items:
        is_empty = False
        yield item
    if is_empty:
        raise complaint


def numbered(records: Iterable[Any], label: str) -> Iterator[Row]:
    """Label records by their number."""
    return (_row(record, f"{label}, record {number}") for number, record in enumerate(records, 1))


def _row(record: Any, label: str) -> Row:
    if not isinstance(record, Mapping):
        raise InputError(f"{label}: expected an object with named fields, not {type(record).__name__}.")
    return Row(record, label)


def json_lines(member: Member) -> Iterator[Row]:
    """Read one object from each line."""
    for number, line in member.lines():
        try:
            record = parse_json(line)
        except (ValueError, RecursionError) as error:
            reason = getattr(error, "msg", error)
            raise InputError(
                f"{member.label}, line {number}: expected one JSON object on each line ({reason})."
            ) from error
        yield _row(record, f"{member.label}, line {number}")


def json_document(member: Member) -> Any:
    """Read a whole file as one value."""
    with member.text() as text:
        content = text.read()
    try:
        return parse_json(content)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{member.label} is neither JSON nor JSON Lines: {error}.") from error


def is_json_lines(member: Member) -> bool:
    """Tell JSON Lines from one JSON document. Suffixes do not: `datasets` saves the former as `.json`."""
    opening = [line.strip() for line in member.opening(2)]
    return (
        len(opening) == 2
        and opening[0].startswith("{")
        and not opening[0].endswith((",", "[", "{"))
        and (opening[0].endswith("}") or opening[1].startswith("{"))
        and not opening[1].startswith((",", "]", "}"))
    )


def json_records(member: Member) -> Iterator[Row]:
    """Stream the objects of a JSON list, also under `data`, or of JSON Lines. Any other object is one record."""
    with member.text() as text:
        opening = text.read(4096).lstrip()
    if "[" * 100 in opening:  # The streaming parser's memory grows with the square of the depth.
        raise InputError(f"{member.label} is nested too deeply to be a list of records.")
    if opening.startswith("["):
        return numbered(_json_items(member, "item"), member.label)
    if _UNDER_DATA.match(opening):
        return numbered(_json_items(member, "data.item"), member.label)
    if is_json_lines(member) or len(member.opening(2)) < 2:
        return json_lines(member)
    return iter([_row(json_document(member), member.label)])


def _json_items(member: Member, prefix: str) -> Iterator[Any]:
    import ijson

    try:
        with member.text() as text:
            blocks = map(str.encode, iter(partial(text.read, 1 << 16), ""))
            yield from ijson.items(ijson.from_iter(blocks), prefix, use_float=True, multiple_values=True)
    except ijson.JSONError as error:
        reason = first_line(error)
        raise InputError(f"{member.label} is not JSON, or is cut short ({reason}).") from error


def parquet(member: Member) -> Iterator[Row]:
    """Stream a parquet file."""
    import pyarrow.parquet

    try:
        with archives.reading(member.label):
            # A thread of pyarrow's that still holds a Python buffer as the interpreter exits aborts the process.
            file = pyarrow.parquet.ParquetFile(member.stream, pre_buffer=False)
            batches = file.iter_batches(_BATCH, use_threads=False)
            yield from numbered(chain.from_iterable(batch.to_pylist() for batch in batches), member.label)
    except (pyarrow.ArrowException, OverflowError) as error:
        raise InputError(f"Cannot read {member.label} as parquet: {error}") from error


BY_SUFFIX = {"parquet": parquet, "jsonl": json_records, "ndjson": json_records, "json": json_records}


class Hub:
    """A data set on the Hugging Face hub, or a folder in its layout. It is fetched on first use."""

    def __init__(self, id: str, config: str | None, revision: str | None, advice: str) -> None:
        self.id, self.config, self.revision, self.advice = id, config, revision, advice
        self._splits: dict[str, Any] = {}

    def rows(self, split: str) -> Iterator[Row]:
        """Yield a split's records."""
        batches = self._split(split).iter(_BATCH)  # Several times as fast as a row at a time.
        records = (dict(zip(batch, row, strict=True)) for batch in batches for row in zip(*batch.values(), strict=True))
        return numbered(records, f"{self.id} ({split})")

    def digest(self, split: str) -> str:
        """Hash a split's content."""
        return archives.digest([Path(entry["filename"]) for entry in self._split(split).cache_files])

    def _split(self, split: str) -> Any:
        if not self._splits:
            self._splits = self._load()
        for name in SPLIT_NAMES[split]:
            if name in self._splits:
                return self._splits[name]
        raise MissingSplitError(f"{self.id} has no {split} split, only {', '.join(self._splits)}.")

    def _load(self) -> Any:
        import datasets

        if not console.is_terminal:
            datasets.disable_progress_bars()
        datasets.logging.set_verbosity(datasets.logging.CRITICAL)  # What it would log, it also raises.
        try:  # A split that is kept in memory names no files to hash.
            if self.revision == _CONVERTED:
                return datasets.load_dataset("parquet", data_files=self._converted_files(), keep_in_memory=False)
            return datasets.load_dataset(self.id, self.config, revision=self.revision, keep_in_memory=False)
        except Exception as error:  # Network, hub and format failures share no base class.
            reason = first_line(error)
            raise InputError(f"Cannot fetch {self.id} from the hub: {reason}. {self.advice}") from error

    def _converted_files(self) -> dict[str, list[str]]:
        """Fetch that branch's folder of splits. `datasets` could too, but would not find it again offline."""
        from huggingface_hub import snapshot_download

        root, config = self.id, self.config or "*"
        if not Path(root).is_dir():
            root = snapshot_download(root, repo_type="dataset", revision=self.revision, allow_patterns=f"{config}/*")
        by_split: dict[str, list[str]] = {}
        for path in sorted(Path(root).glob(f"{config}/**/*.parquet")):
            by_split.setdefault(path.parent.name, []).append(str(path))
        return by_split
