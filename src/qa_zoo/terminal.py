"""Messages and progress bars. They go to standard error, which leaves standard output for results."""

import re
from collections.abc import Iterable, Iterator
from typing import TypeVar

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn, TimeRemainingColumn

Item = TypeVar("Item")

console = Console(stderr=True, markup=False, emoji=False, highlight=False, soft_wrap=True)


def harmless(text: str) -> str:
    """Replace the characters with which someone's text could steer the terminal."""
    return re.sub(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]", "\ufffd", text)


def one_cell(text: str) -> str:
    """Escape tabs and line breaks with a backslash, so that a text stays within its column and its line."""
    return re.sub(r"[\t-\r\x1c-\x1e\x85\u2028\u2029]", lambda match: match[0].encode("unicode_escape").decode(), text)


def progress_bar() -> Progress:
    """Make a bar that vanishes when done, and that stays out of log files."""
    return Progress(
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        MofNCompleteColumn(),
        TimeElapsedColumn(),
        TimeRemainingColumn(),
        console=console,
        transient=True,
        redirect_stdout=False,
        refresh_per_second=4,
        disable=not console.is_terminal,
    )


def track(items: Iterable[Item], description: str, total: int | None = None) -> Iterator[Item]:
    """Show progress through `items`."""
    with progress_bar() as bar:
        yield from bar.track(items, total, description=description)
