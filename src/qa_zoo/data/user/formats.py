"""Rows out of JSON, JSON Lines, CSV, TSV, parquet and plain text."""

from collections.abc import Iterator, Mapping
from functools import partial
from itertools import chain
from typing import Any

from qa_zoo.data import rows
from qa_zoo.data.files import Member
from qa_zoo.data.rows import Row
from qa_zoo.data.user import tables
from qa_zoo.data.user.columns import Columns
from qa_zoo.data.user.discovery import SUFFIXES, Selection
from qa_zoo.errors import InputError

_CELLS = ("answers", "answer", "options", "choices", "candidates")


def read(selection: Selection, columns: Columns, *, by_line: bool = False) -> Iterator[Row]:
    """Yield the rows of some files.

    Plain text is one row, or with `by_line` one for each line, unless it turns out to be a table.
    """
    found = chain.from_iterable(_rows(member, columns, by_line) for member in selection.members())
    return rows.at_least_one(found, InputError(f"{selection.root} holds no questions."))


def _rows(member: Member, columns: Columns, by_line: bool) -> Iterator[Row]:
    suffix = member.suffix
    if suffix not in SUFFIXES.split("|"):
        raise InputError(f"Cannot tell the format of {member.label}. Save it as one of: {SUFFIXES.replace('|', ', ')}.")
    if suffix == "parquet":
        return rows.parquet(member)
    if suffix in ("json", "jsonl", "ndjson"):
        return _json(member)
    is_text = suffix in ("txt", "md")
    table = tables.read(member, partial(_is_header, columns, is_text))
    if table is not None:
        return table
    if is_text:
        return _plain(member, columns.named.get("passage") or "text", by_line)
    if opening := member.opening(1):
        raise columns.no_column("passage", opening, member.label)
    return iter([])


def _is_header(columns: Columns, is_text: bool, cells: list[str]) -> bool:
    """Look for the passage's name. In a text file, a line of prose may happen to hold that, so it takes more."""
    if not (is_named := columns.names("passage", cells)) or not is_text:
        return is_named
    has_second = columns.names("answer", cells) if columns.pairs else "question" in " ".join(cells).lower()
    return has_second and len(cells) > 1 and all(len(cell.split()) <= 3 for cell in cells)


def _plain(member: Member, column: str, by_line: bool) -> Iterator[Row]:
    if by_line:
        yield from (Row({column: line}, f"{member.label}, line {number}") for number, line in member.lines())
    else:
        with member.text() as text:
            yield Row({column: text.read()}, member.label)


def _json(member: Member) -> Iterator[Row]:
    """Read one document or one to a line, whatever the suffix promises."""
    opening = [line.strip() for line in member.opening(2)]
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
        if isinstance(questions := document.get("qas"), list):
            context = {"context": document.get("context")}
            yield from (context | question if isinstance(question, dict) else question for question in questions)
        elif len(nested) == 1 and nested[0].lower() not in _CELLS and "question" not in map(str.lower, document):
            yield from _records(document[nested[0]])
        else:
            yield document
    elif isinstance(document, list):
        for item in document:
            yield from _records(item) if isinstance(item, Mapping) and item.keys() & {"paragraphs", "qas"} else [item]
    else:
        yield document
