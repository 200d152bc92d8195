"""Dotted names, such as `data.text`, for the fields of nested records."""

from collections.abc import Iterator, Mapping
from typing import Any

from qa_zoo.data.io.records import Row
from qa_zoo.data.io.user import cells
from qa_zoo.errors import InputError

_DEEPEST = 4


def cell(row: Row, name: str) -> Any:
    """Read a column, or follow a dotted name. In a list, a number picks an item, and a name picks from every item."""
    if name in row.values:
        return row.values[name]
    column, *steps = name.split(".")
    try:
        return _follow(cells.unpacked(row.values[column]), steps)
    except LookupError as error:
        known = ", ".join(path for path, _ in fields(row.values))[:300]
        raise InputError(f"{row.label}: there is no field {name}, among: {known}. Check data.columns.") from error


def _follow(value: Any, steps: list[str]) -> Any:
    if not steps:
        return value
    if isinstance(value, Mapping):
        return _follow(value[steps[0]], steps[1:])
    if not isinstance(value, list):
        raise KeyError(steps[0])
    if steps[0].isdecimal():
        return _follow(value[int(steps[0])], steps[1:])
    found = [_follow(item, steps) for item in value]
    return [item for part in found for item in (part if isinstance(part, list) else [part])]


def titles_beside(row: Row, name: str) -> Any:
    """Read the titles that stand beside the texts of a dotted name, as in `paragraphs.title`, if there are any."""
    try:
        return None if name in row.values else cell(row, f"{name.rpartition('.')[0]}.title")
    except InputError:
        return None


def fields(record: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Yield the dotted name and the value of each field. A list is represented by its first item."""
    for key, value in record.items():
        first = value[0] if isinstance(value, list) and value else value
        yield f"{prefix}{key}", first
        if isinstance(first, Mapping) and prefix.count(".") < _DEEPEST:
            yield from fields(first, f"{prefix}{key}.")
