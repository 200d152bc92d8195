"""English edges out of the release's dump, the hub's rows, and files of triples."""

import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Protocol, runtime_checkable

from qa_zoo.data.io import records
from qa_zoo.data.io.archives import Member
from qa_zoo.data.io.records import Row
from qa_zoo.data.io.user import tables
from qa_zoo.errors import InputError

Edge = tuple[str, str, str]
"""A relation, its head and its tail, as their file spells them."""

FILES = r"^(?!(.*/)?(readme|licen[cs]e)\b[^/]*$).*\.(csv|tsv|tab|txt|jsonl|parquet)$"

_COLUMNS = ({"relation", "rel", "predicate"}, {"head", "arg1", "start", "subject"}, {"tail", "arg2", "end", "object"})
_RELATIONS = frozenset(
    """antonym atlocation capableof causes causesdesire createdby definedas derivedfrom desires distinctfrom entails
    etymologicallyrelatedto formof hasa hascontext hasfirstsubevent haslastsubevent hasprerequisite hasproperty
    hassubevent instanceof isa locatednear madeof mannerof motivatedbygoal notcapableof notdesires nothasproperty
    partof receivesaction relatedto similarto symbolof synonym usedfor""".split()  # noqa: SIM905
)
_ENGLISH, _ELSEWHERE = "/c/en/", ("/c/", "http://", "https://")
_ASSERTION = "/a/["
_OPENING_LINES = 1000


@runtime_checkable
class HasEdges(Protocol):
    """A data set that comes with a graph of its own."""

    def edges(self) -> Iterable[Edge]:
        """Yield that graph."""


def relation_name(given: str) -> str:
    """Spell `/r/IsA`, `IsA` and `is_a` alike."""
    return tables.normal(unicodedata.normalize("NFKC", given).strip("/ ").rpartition("/")[2]).replace("_", "")


def read(member: Member, tally: Counter[str]) -> Iterator[Edge]:
    """Yield a file's edges."""
    if (read_rows := records.BY_SUFFIX.get(member.suffix)) is not None:
        return of_rows(read_rows(member), tally)
    opening = member.opening(_OPENING_LINES)
    if opening and opening[0].startswith(_ASSERTION) and "\t/r/" in opening[0]:
        return _english(_assertions(member), tally)
    if (table := tables.read(member, lambda cells: len(_columns(cells)) == len(_COLUMNS))) is not None:
        return of_rows(table, tally)
    if any(_ASSERTION in line for line in opening):
        raise InputError(
            f"{member.label} is ConceptNet's dump, but saved with a title, quotes, other separators or other columns. "
            "Give it as it was downloaded."
        )
    return _english(_triples(member, opening), tally)


def of_rows(rows: Iterable[Row], tally: Counter[str]) -> Iterator[Edge]:
    """Yield the edges of records that name their columns."""
    return _english(_named(rows), tally)


def _columns(names: Iterable[str]) -> list[str]:
    spelt = {tables.normal(name): name for name in names}
    return [spelt[min(found)] for usual in _COLUMNS if (found := usual & spelt.keys())]


def _named(records: Iterable[Row]) -> Iterator[Edge]:
    columns: list[str] = []
    for row in records:
        if len(columns := columns or _columns(row.values)) != len(_COLUMNS):
            raise InputError(f"{row.label}: expected columns relation, head and tail. It has: {', '.join(row.values)}.")
        yield _whole([row.text(column) for column in columns], row.label)


def _assertions(member: Member) -> Iterator[Edge]:
    for number, line in member.lines():
        if len(cells := line.split("\t", 4)) < 5:
            raise InputError(
                f"{member.label}, line {number}: expected an assertion's five fields between tabs. "
                "If the file is cut short, fetch it again."
            )
        yield cells[1], cells[2], cells[3]


def _triples(member: Member, opening: list[str]) -> Iterator[Edge]:
    """Read a table without a header. ConceptNet's relations show whether they come first or in the middle."""
    layouts = Counter(
        (separator, place)
        for line in opening
        for separator in tables.SEPARATORS
        if len(cells := line.split(separator)) >= len(_COLUMNS)
        for place in (0, 1)
        if relation_name(cells[place]) in _RELATIONS
    )
    if not layouts:
        raise InputError(
            f"{member.label} is neither ConceptNet's dump nor triples with its relations, such as IsA. "
            "If it holds triples, give it a header that names the columns relation, head and tail."
        )
    ((separator, place), _), *_ = layouts.most_common(1)
    for label, cells in tables.split(member, 0, separator):
        first, second, tail = _whole(cells, label)
        yield (second, first, tail) if place else (first, second, tail)


def _whole(cells: list[str], label: str) -> Edge:
    first, second, third, *more = (*map(str.strip, cells), "", "")
    if not (first and second and third) or any(more):
        raise InputError(
            f"{label}: expected a relation, a head and a tail, but found {cells[:5]}. "
            "For a title or more columns, add a header that names those three."
        )
    return first, second, third


def _english(edges: Iterable[Edge], tally: Counter[str]) -> Iterator[Edge]:
    """Reduce `/c/en/ice_cream/n` to its term, and leave out edges to other languages and to web pages."""
    for relation, *ends in edges:
        head, tail = (end.split("/")[3] if end.startswith(_ENGLISH) else end for end in ends)
        if head.startswith(_ELSEWHERE) or tail.startswith(_ELSEWHERE):
            tally["edges were left out, as they are not between English concepts"] += 1
        else:
            yield relation, head, tail
