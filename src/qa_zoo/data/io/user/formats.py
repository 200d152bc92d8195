"""Rows out of JSON, JSON Lines, CSV, TSV, parquet, workbooks and plain text."""

import re
from collections.abc import Iterator
from functools import partial
from itertools import chain

from qa_zoo.data.io import records
from qa_zoo.data.io.archives import Member
from qa_zoo.data.io.records import Row
from qa_zoo.data.io.user import json_layouts, tables, workbooks
from qa_zoo.data.io.user.columns import Columns
from qa_zoo.data.io.user.discovery import SUFFIXES, Selection
from qa_zoo.errors import InputError

_JSON = re.compile(r"""\s*(\[\s*)?\{\s*"[^"\n]*"\s*:""")
_MARKUP = re.compile(r"\s*(<\?xml|<!doctype|<html|\{\\rtf|%PDF-)", re.IGNORECASE)
_OPENING_LINES = 20


def read(selection: Selection, columns: Columns, *, by_line: bool = False) -> Iterator[Row]:
    """Yield the rows of some files.

    Plain text is one row, or with `by_line` one for each line, unless it turns out to be a table.
    """
    found = chain.from_iterable(_rows(member, columns, by_line) for member in selection.members())
    return records.at_least_one(found, InputError(f"{selection.root} holds no questions."))


def _rows(member: Member, columns: Columns, by_line: bool) -> Iterator[Row]:
    suffix = member.suffix
    if suffix not in SUFFIXES.split("|"):
        raise InputError(f"Cannot tell the format of {member.label}. Save it as one of: {SUFFIXES.replace('|', ', ')}.")
    if suffix == "parquet":
        return records.parquet(member)
    if suffix in workbooks.SUFFIXES:
        return workbooks.read(member, partial(columns.names, "passage"))
    if suffix in ("json", "jsonl", "ndjson"):
        return json_layouts.read(member)
    opening = member.opening(_OPENING_LINES)
    if _JSON.match(start := "\n".join(line[:1000] for line in opening)):
        return json_layouts.read(member)
    if _MARKUP.match(start):
        raise InputError(f"{member.label} holds HTML, XML, RTF or PDF. Save it as plain text or as a table.")
    is_text = suffix in ("txt", "md") and not tables.looks_tabular(opening)
    if (table := tables.read(member, partial(_is_header, columns, is_text))) is not None:
        return table
    if is_text:
        return _plain(member, str(columns.named.get("passage") or "text"), by_line)
    if opening:
        raise columns.no_column("passage", Row(dict.fromkeys(opening[:1]), member.label))
    return iter([])


def _is_header(columns: Columns, is_text: bool, cells: list[str]) -> bool:
    """Look for the passage's name. In a text file, a line of prose may happen to hold that, so it takes more."""
    if not (is_named := columns.names("passage", cells)) or not is_text:
        return is_named
    has_second = columns.names("answer", cells) or columns.names("question", cells)
    return has_second and all(len(cell.split()) <= 3 for cell in cells)


def _plain(member: Member, column: str, by_line: bool) -> Iterator[Row]:
    if by_line:
        yield from (Row({column: line}, f"{member.label}, line {number}") for number, line in member.lines())
    else:
        with member.text() as text:
            yield Row({column: text.read()}, member.label)
