"""Rows out of Excel's and LibreOffice's workbooks."""

from collections.abc import Callable, Iterator
from typing import Any

from qa_zoo.data.io import archives
from qa_zoo.data.io.archives import Member
from qa_zoo.data.io.records import Row
from qa_zoo.data.io.user import tables
from qa_zoo.errors import InputError

SUFFIXES = ("xlsx", "xlsm", "xls", "ods")

_Lines = list[tuple[str, list[Any]]]


def read(member: Member, is_header: Callable[[list[str]], bool]) -> Iterator[Row]:
    """Read the one sheet that has a header, or else the first, below its fullest line."""
    sheets = _sheets(member)
    headers = {name: _header(lines, is_header) for name, lines in sheets.items()}
    found = {name: place for name, place in headers.items() if place is not None}
    if len(found) > 1:
        raise InputError(f"The sheets {', '.join(found)} of {member.label} each hold a table. Save each as a file.")
    if not sheets:
        return iter([])
    name = next(iter(found or sheets))
    if others := [other for other in sheets if other != name]:
        archives.say_once(f"Of {member.label}, the sheet {name} is read, and not: {', '.join(others)}.")
    lines = sheets[name]
    widths = [sum(cell != "" for cell in cells) for _, cells in lines[: tables.TITLE_LINES]]
    return tables.below_header(iter(lines[found.get(name, widths.index(max(widths))) :]), member.label)


def _header(lines: _Lines, is_header: Callable[[list[str]], bool]) -> int | None:
    """Find the header. A title may have a column's name too, so one of several cells is preferred."""
    texts = [list(dict.fromkeys(filter(None, map(str, cells)))) for _, cells in lines[: tables.TITLE_LINES]]
    headers = [place for place, cells in enumerate(texts) if is_header(cells)]
    return min(headers, key=lambda place: len(texts[place]) == 1, default=None)


def _sheets(member: Member) -> dict[str, _Lines]:
    """Give the rows that are not empty, of each sheet that has any."""
    import python_calamine

    try:
        with archives.reading(member.label):
            workbook = python_calamine.CalamineWorkbook.from_filelike(member.stream)
            grids = {name: _grid(workbook, name, merges=member.suffix != "ods") for name in workbook.sheet_names}
    except python_calamine.CalamineError as error:
        raise InputError(f"Cannot read {member.label} as a workbook ({error}). Save it again, or as CSV.") from error
    sheets = {
        name: [
            (f"{member.label}, sheet {name}, row {number}", cells)
            for number, cells in enumerate(grid, 1)
            if any(str(cell).strip() for cell in cells)
        ]
        for name, grid in grids.items()
    }
    return {name: lines for name, lines in sheets.items() if lines}


def _grid(workbook: Any, name: str, *, merges: bool) -> list[list[Any]]:
    """Give a sheet's cells. One that is merged downwards, as a passage beside its questions, counts in each row."""
    sheet = workbook.get_sheet_by_name(name, load_merged_cells=merges)
    grid = sheet.to_python(skip_empty_area=False)
    for (top, left), (bottom, _) in sheet.merged_cell_ranges if merges else ():
        for cells in grid[top + 1 : bottom + 1]:
            cells[left : left + 1] = grid[top][left : left + 1]
    return grid
