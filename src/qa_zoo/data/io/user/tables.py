"""Rows out of text with separators, as programs and spreadsheets write it."""

import csv
import re
from collections.abc import Callable, Iterator
from functools import lru_cache
from itertools import islice
from typing import Any

from qa_zoo.data.io.archives import Member
from qa_zoo.data.io.records import Row
from qa_zoo.errors import InputError

SEPARATORS = ",\t;|"
TITLE_LINES = 50
_LONGEST_CELL = 1 << 24


@lru_cache(maxsize=4096)
def normal(name: str) -> str:
    """Spell a column's name in lower case, with underscores between its words."""
    return "_".join(re.findall(r"[^\W_]+", name.casefold()))


def with_columns(member: Member, *names: str) -> Iterator[Row]:
    """Read a table that must have some columns, under their normal names."""
    if (found := read(member, lambda cells: set(names) <= set(map(normal, cells)))) is None:
        raise InputError(f"{member.label}: expected a table whose header names {', '.join(names)}.")
    return (Row({normal(name): cell for name, cell in row.values.items()}, row.label) for row in found)


def read(member: Member, is_header: Callable[[list[str]], bool]) -> Iterator[Row] | None:
    """Give the rows below the first line whose cells are a header, if there is one. A title may stand above it."""
    with member.text() as text:
        lines = [line[:10_000] for line in islice(text, TITLE_LINES)]
    splits = [
        (index, mark, cells)
        for index, line in enumerate(lines)
        for mark in SEPARATORS
        if is_header(cells := list(filter(str.strip, next(csv.reader([line], delimiter=mark), []))))
    ]
    best = min(splits, key=lambda found: (len(found[2]) == 1, found[0], -len(found[2])), default=None)
    return best and below_header(split(member, *best[:2]), member.label)


def below_header(lines: Iterator[tuple[str, list[Any]]], file: str) -> Iterator[Row]:
    """Name the cells of labelled lines after those of the first."""
    _, header = next(lines)
    names = [str(name).strip() for name in header]
    if repeated := [name for name in names if name and names.count(name) > 1]:
        raise InputError(f"{file}: the header names '{repeated[0]}' twice. Rename or remove one.")
    for label, cells in lines:
        texts = [str(cell).strip() for cell in cells]
        if any(texts[len(names) :]):
            raise InputError(
                f"{label}: {len(cells)} cells, where the header has {len(names)}. "
                "Put text that holds the separator in double quotes."
            )
        if texts != names:  # Joined files repeat their header.
            padded = [*cells, *[""] * len(names)]
            yield Row({name: cell for name, cell in zip(names, padded, strict=False) if name}, label)


def looks_tabular(lines: list[str]) -> bool:
    """Tell a table from prose: each line has as many cells, which are between tabs or else below short names."""
    for mark in SEPARATORS:
        table = [next(csv.reader([line.strip()[:10_000]], delimiter=mark)) for line in lines]
        is_even = len(lines) > 1 and len(table[0]) > 1 and len(set(map(len, table))) == 1
        if is_even and (mark == "\t" or all(re.fullmatch(r"\w+( \w+)?", cell) for cell in table[0])):
            return True
    return False


def split(member: Member, skip: int, separator: str) -> Iterator[tuple[str, list[str]]]:
    """Give the label and the cells of each row that is not empty, after `skip` lines."""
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
    return _cells(member, skip, separator, quoting)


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
