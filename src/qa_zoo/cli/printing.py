"""Results for people to read."""

import json
import textwrap
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any

from rich import box
from rich.console import Console
from rich.filesize import decimal
from rich.table import Column, Table

from qa_zoo.data.example import Prediction
from qa_zoo.reports import probes as probe_results
from qa_zoo.reports.scores import SplitScores, score_cells, stored_scores
from qa_zoo.runs.folder import Run
from qa_zoo.runs.published import published
from qa_zoo.terminal import harmless, one_cell

if TYPE_CHECKING:
    from qa_zoo.data.cache.store import Entry
    from qa_zoo.inference.document_qa import Found
    from qa_zoo.reports.compare import Comparison

_UNFOLDED_WIDTH = 200


def _show(*things: Any) -> None:
    output = Console(markup=False, emoji=False, highlight=False)
    if not output.is_terminal:
        output.width = _UNFOLDED_WIDTH
    for thing in things:
        output.print(harmless(thing) if isinstance(thing, str) else thing, soft_wrap=isinstance(thing, str))


def _table(header: list[str], rows: list[list[str]]) -> Table:
    columns = (Column(harmless(name), overflow="fold") for name in header)
    table = Table(*columns, box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for row in rows:
        table.add_row(*map(harmless, row))
    return table


def choices(groups: dict[str, dict[str, str]]) -> None:
    """List each config group's options."""
    for group, options in groups.items():
        _show(f"{group}=", *(f"  {name:<24}{summary}" for name, summary in options.items()))


def cache(folder: Path, entries: list["Entry"], limit: int) -> None:
    """List the cache's entries, and their total."""
    rows = [
        [e.name, decimal(e.size), "in use" if e.in_use else f"{datetime.fromtimestamp(e.last_used):%Y-%m-%d %H:%M}"]
        for e in entries
    ]
    if rows:
        _show(_table(["entry", "size", "last used"], rows), "")
    _show(f"{folder} holds {decimal(sum(entry.size for entry in entries))}. The limit is {decimal(limit)}.")


def scores(title: str, by_split: dict[str, SplitScores], config: dict[str, Any]) -> None:
    """Set scores beside the paper's."""
    header, *rows = score_cells(title, by_split, published(config))
    _show("", _table(header, rows), "")


def finished(run: Run) -> None:
    """Close a run with its scores."""
    train, status = run.metrics()["train"], run.status()
    scores(status["title"], stored_scores(run), run.config())
    _show(*status["notes"])
    effort = "{steps:,} steps in {seconds:.0f} s, at {examples_per_second:,.0f} examples a second. ".format(**train)
    _show(f"{effort if train['steps'] else ''}Saved in {run.path}")


def probes(found: dict[str, Any]) -> None:
    """Print what `probe` found."""
    if table := probe_results.cells(found):
        _show("", _table(table[0], table[1:]), "")
    _show(*probe_results.notes(found))


def prediction(answer: Prediction, *, with_id: bool) -> None:
    """Print an answer and its probability on one line, and below it any supporting sentences."""
    line = f"{' '.join(answer.answer.split())}\t{answer.probability:.3f}"
    print(harmless(f"{one_cell(answer.id)}\t{line}" if with_id else line))
    for (title, number), sentence in zip(answer.facts or (), answer.sentences or (), strict=False):
        print(harmless(" ".join(["   ", *f"[{title} #{number}] {sentence}".replace("[ ", "[", 1).split()])))


def found(answer: "Found", question: str | None = None) -> None:
    """Print an answer and where it was found, below its `question` if that is given."""
    if question is not None:
        _show("", one_cell(question))
    if answer.answer:
        prediction(answer.prediction, with_id=False)
    else:
        print("No answer was found.")
    if answer.passage:
        _show(one_cell(answer.citation), textwrap.indent(answer.passage, "    "))


def inspection(title: str, found: dict[str, dict[str, Any]]) -> None:
    """Print the splits' figures side by side, and then their samples."""

    def cell(value: Any) -> str:
        if isinstance(value, dict):
            return ", ".join(f"{key} {number:,}" for key, number in value.items())
        return "" if value is None else f"{value:,}"

    names = dict.fromkeys(name for facts in found.values() for name in facts if name not in ("notes", "samples"))
    _show(_table([title, *found], [[n.replace("_", " "), *(cell(f.get(n)) for f in found.values())] for n in names]))
    for split, facts in found.items():
        _show("", *facts["notes"])
        for sample in facts["samples"]:
            _show(f"{split} example {sample['id']}")
            for key, value in list(sample.items())[1:]:
                text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
                _show(f"  {key}: {textwrap.shorten(text, 400)}")


def comparison(result: "Comparison") -> None:
    """Print a comparison's table and footnotes."""
    from qa_zoo.reports import tables

    header, *rows = tables.cells(result)
    _show("", _table(header, rows), "", *tables.footnotes(result))
