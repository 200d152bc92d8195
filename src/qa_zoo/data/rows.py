"""Records with named columns, out of JSON, JSON Lines, parquet and the hub."""

import codecs
import glob
import json
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from qa_zoo.data import files
from qa_zoo.data.files import Member
from qa_zoo.errors import InputError, MissingSplitError
from qa_zoo.terminal import console

SPLIT_NAMES = {"train": ("train", "training"), "validation": ("validation", "valid", "val", "dev"), "test": ("test",)}


class Row(NamedTuple):
    """A record, and where it stands."""

    values: Mapping[str, Any]
    label: str

    def text(self, column: str) -> str:
        """Read a column that must hold text."""
        if not isinstance(value := self.values.get(column), str):
            raise self._lacks("text", column)
        return value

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
            record = json.loads(line)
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
        return json.loads(content)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{member.label} is neither JSON nor JSON Lines: {error}.") from error


def json_records(member: Member, place: str = "item") -> Iterator[Row]:
    """Stream the objects of a list that may be too large for memory. `place` is as `ijson` writes it: `data.item`."""
    import ijson

    opening = member.stream.read(4096)
    if b"[" * 100 in opening:  # The parser's memory grows with the square of the depth.
        raise InputError(f"{member.label} is nested too deeply to be a list of records.")
    member.stream.seek(len(codecs.BOM_UTF8) * opening.startswith(codecs.BOM_UTF8))
    try:
        with files.reading(member.label):
            yield from numbered(ijson.items(member.stream, place, use_float=True), member.label)
    except ijson.JSONError as error:
        reason = str(error).partition("\n")[0].rstrip(".")
        raise InputError(f"{member.label} is not JSON, or is cut short ({reason}).") from error


def parquet(member: Member) -> Iterator[Row]:
    """Stream a parquet file."""
    if not Path(member.label).is_file():
        raise InputError(f"Cannot read {member.label} where it is. Unpack it first.")
    try:
        table = _datasets().load_dataset("parquet", data_files=glob.escape(member.label), split="train", streaming=True)
        yield from numbered(table, member.label)
    except (ValueError, OSError) as error:
        raise InputError(f"Cannot read {member.label} as parquet: {error}") from error


class Hub:
    """A data set on the Hugging Face hub, or a folder in its layout. It is fetched on first use."""

    def __init__(self, id: str, config: str | None, revision: str | None, advice: str) -> None:
        self.id, self.config, self.revision, self.advice = id, config, revision, advice
        self._splits: dict[str, Any] = {}

    def rows(self, split: str) -> Iterator[Row]:
        """Yield a split's records."""
        return numbered(self._split(split), f"{self.id} ({split})")

    def digest(self, split: str) -> str:
        """Hash a split's content."""
        return files.digest([Path(entry["filename"]) for entry in self._split(split).cache_files])

    def _split(self, split: str) -> Any:
        if not self._splits:
            try:
                self._splits = _datasets().load_dataset(self.id, self.config, revision=self.revision)
            except Exception as error:  # Network, hub and format failures share no base class.
                reason = str(error).partition("\n")[0].rstrip(".")
                raise InputError(f"Cannot fetch {self.id} from the hub: {reason}. {self.advice}") from error
        for name in SPLIT_NAMES[split]:
            if name in self._splits:
                return self._splits[name]
        raise MissingSplitError(f"{self.id} has no {split} split, only {', '.join(self._splits)}.")


def _datasets() -> Any:
    import datasets

    if not console.is_terminal:
        datasets.disable_progress_bars()
    datasets.logging.set_verbosity(datasets.logging.CRITICAL)  # What it would log, it also raises.
    return datasets
