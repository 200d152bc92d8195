"""Rows out of JSON, JSON Lines, CSV, TSV, parquet and plain text."""

import csv
from collections.abc import Iterator, Mapping
from itertools import chain, islice
from typing import Any

from qa_zoo.data import rows
from qa_zoo.data.files import Member
from qa_zoo.data.rows import Row
from qa_zoo.data.user.columns import Columns
from qa_zoo.data.user.discovery import SUFFIXES, Selection
from qa_zoo.errors import InputError

_SEPARATORS = ",\t;|"
_TITLE_LINES = 50
_LONGEST_CELL = 1 << 24


def read(selection: Selection, columns: Columns, *, by_line: bool = False) -> Iterator[Row]:
    """Yield the rows of some files.

    Plain text is one row, or with `by_line` one for each line, unless it turns out to be a table.
    """
    found = chain.from_iterable(_rows(member, columns, by_line) for member in selection.members())
    if (first := next(found, None)) is None:
        raise InputError(f"{selection.root} holds no questions.")
    yield first
    yield from found


def _rows(member: Member, columns: Columns, by_line: bool) -> Iterator[Row]:
    suffix = member.name.rpartition(".")[2]
    if suffix not in SUFFIXES.split("|"):
        raise InputError(f"Cannot tell the format of {member.label}. Save it as one of: {SUFFIXES.replace('|', ', ')}.")
    if suffix == "parquet":
        return rows.parquet(member)
    if suffix in ("json", "jsonl", "ndjson"):
        return _json(member)
    header = _find_header(member, columns, 1 if suffix in ("csv", "tsv", "tab") else 2)
    if header is not None:
        return _table(member, *header)
    if suffix in ("txt", "md"):
        return _plain(member, columns.named.get("passage") or "text", by_line)
    first = next(member.lines(), None)
    if first is None:
        return iter([])
    raise columns.no_column("passage", [first[1]], member.label)


def _plain(member: Member, column: str, by_line: bool) -> Iterator[Row]:
    if by_line:
        yield from (Row({column: line}, f"{member.label}, line {number}") for number, line in member.lines())
    else:
        with member.text() as text:
            yield Row({column: text.read()}, member.label)


def _json(member: Member) -> Iterator[Row]:
    """Read one document or one to a line, whatever the suffix promises."""
    opening = [line.strip() for _, line in islice(member.lines(), 2)]
    member.stream.seek(0)
    if len(opening) == 2 and all(line.startswith("{") for line in opening) and not opening[0].endswith((",", "[", "{")):
        yield from (Row(record, row.label) for row in rows.json_lines(member) for record in _records([row.values]))
        return
    if opening:
        yield from rows.numbered(_records(rows.json_document(member)), member.label)


def _records(document: Any) -> Iterator[Any]:
    """Unwrap a list of records, also from under a key such as `data`, and SQuAD's articles and paragraphs."""
    if isinstance(document, Mapping):
        nested = [
            key
            for key, value in document.items()
            if isinstance(value, list) and value and isinstance(value[0], Mapping)
        ]
        if nested == ["qas"]:
            yield from ({"context": document.get("context")} | question for question in document["qas"])
        elif len(nested) == 1 and nested[0].lower() not in ("answers", "answer", "options", "choices", "candidates"):
            yield from _records(document[nested[0]])
        else:
            yield document
    elif isinstance(document, list):
        for item in document:
            yield from _records(item) if isinstance(item, Mapping) and item.keys() & {"paragraphs", "qas"} else [item]
    else:
        yield document


def _find_header(member: Member, columns: Columns, fewest: int) -> tuple[int, str] | None:
    """Find the first line that names a passage column, below any title: its index, and its separator."""
    with member.text() as text:
        lines = [line[:10_000] for line in islice(text, _TITLE_LINES)]
    member.stream.seek(0)
    splits = [
        (index, mark, cells)
        for index, line in enumerate(lines)
        for mark in _SEPARATORS
        if len(cells := list(filter(str.strip, next(csv.reader([line], delimiter=mark), [])))) >= fewest
        and columns.names_passage(cells)
        and (fewest == 1 or (all(len(cell.split()) <= 3 for cell in cells) and "question" in line.lower()))
    ]
    best = min(splits, key=lambda found: (len(found[2]) == 1, found[0], -len(found[2])), default=None)
    return best and best[:2]


def _table(member: Member, skip: int, separator: str) -> Iterator[Row]:
    csv.field_size_limit(_LONGEST_CELL)
    quoting: Any = csv.QUOTE_MINIMAL
    if separator == "\t":  # Programs write tab-separated files without quoting; spreadsheets write them with it.
        try:  # A cell with both a tab and a line break is several rows, caught between two stray quotes.
            is_raw = any(
                "\t" in c and "\n" in c for _, cells in _cells(member, skip, separator, quoting) for c in cells
            )
        except InputError:
            is_raw = True
        quoting = csv.QUOTE_NONE if is_raw else quoting
        member.stream.seek(0)
    lines = _cells(member, skip, separator, quoting)
    _, header = next(lines)
    names = [name.strip() for name in header]
    if repeated := [name for name in names if name and names.count(name) > 1]:
        raise InputError(f"{member.label}: the header names '{repeated[0]}' twice. Rename or remove one.")
    for label, cells in lines:
        if any(cell.strip() for cell in cells[len(names) :]):
            raise InputError(
                f"{label}: {len(cells)} cells, where the header has {len(names)}. "
                f"Put text that holds {separator!r} in double quotes."
            )
        if [cell.strip() for cell in cells] != names:  # Joined files repeat their header.
            yield Row(
                {name: cell for name, cell in zip(names, [*cells, *[""] * len(names)], strict=False) if name}, label
            )


def _cells(member: Member, skip: int, separator: str, quoting: Any) -> Iterator[tuple[str, list[str]]]:
    with member.text(newline="") as text:
        reader = csv.reader(
            islice(text, skip, None), delimiter=separator, quoting=quoting, strict=True, skipinitialspace=True
        )
        line = skip + 1
        try:
            for cells in reader:
                if any(map(str.strip, cells)):
                    yield f"{member.label}, line {line}", cells
                line = skip + reader.line_num + 1
        except csv.Error as error:
            advice = "Close each quoted cell, and double the quotes within one."
            raise InputError(f"{member.label}, line {line}: {error}. {advice}") from error
