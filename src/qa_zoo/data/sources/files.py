"""The user's own data: files, a folder, or any data set on the hub."""

from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal

import xxhash

from qa_zoo.data import cutting, files
from qa_zoo.data.example import SPLITS, Example
from qa_zoo.data.rows import Hub, Row
from qa_zoo.data.sources.base import Source
from qa_zoo.data.tokens import BLANK, words
from qa_zoo.data.user import formats, prose
from qa_zoo.data.user.columns import Columns, Role
from qa_zoo.data.user.discovery import Selection, discover, existing
from qa_zoo.errors import InputError, MissingSplitError

_HELD_OUT = 10  # One passage in this many goes to each split that has no file.

_Keyed = tuple[int, Iterable[Example], Counter[str]]


def _counted(kept: Iterable[_Keyed], tally: Counter[str]) -> Iterator[Example]:
    for _, examples, own in kept:
        tally.update(own)
        yield from examples


@dataclass
class Files(Source):
    """Questions or source and target pairs in any of the usual formats, or plain text to cut questions from.

    If no validation file is given, validation and any missing test split are held out from the training file.

    Attributes:
        train: A file, or a folder of them.
        validation: Likewise.
        test: Likewise.
        path: Instead of those: one file, or a folder or archive whose files are named after the splits.
        file_split: The split that `path` stands for if it is one file; by default it is divided among all three.
        hub: Instead of files: a data set's id on the hub.
        subset: Which of its configurations.
        revision: Which commit, tag or branch of it.
        columns: The names of columns that go by none of the usual ones.
        usual_columns: More names to look for, which unlike `columns` need not be there.
        first_number: What a numeric answer calls the first candidate, if answers are numbers of candidates.
        pairs: Whether rows are sources with their targets, and no questions. By default a file's columns tell.
        seed: Chooses what is held out.
    """

    file_split: str = "train"
    train: str | None = None
    validation: str | None = None
    test: str | None = None
    hub: str | None = None
    subset: str | None = None
    revision: str | None = None
    columns: dict[Role, str | None] = field(default_factory=dict)
    usual_columns: dict[Role, str | None] = field(default_factory=dict)
    first_number: Literal[0, 1] | None = None
    pairs: bool | None = None
    seed: int = 0

    title = "your data"
    is_benchmark = False

    def __post_init__(self) -> None:
        self._files = {split: Selection(existing(name)) for split in SPLITS if (name := getattr(self, split))}
        if bool(self._files) + bool(self.path) + bool(self.hub) != 1:
            raise InputError("data=files needs just one of data.train=FILE, data.path=FOLDER and data.hub=ID.")
        self._hub = Hub(self.hub, self.subset, self.revision, "Check its id and data.subset.") if self.hub else None
        self._unread: list[str] = []
        if self.path:
            named, self._unread = discover(existing(self.path))
            self._files = named or {self.file_split: Selection(existing(self.path))}

    @property
    def protocols(self) -> tuple[str, ...]:
        if self._columns.pairs:
            return ("rouge", "captions", "questions")
        return ("hotpotqa", "facts", "trec", "squad", "accuracy") if self._names_facts else ()

    @cached_property
    def _names_facts(self) -> bool:
        with suppress(InputError):  # Reading the examples will say what is wrong.
            first = next(self._rows(next(filter(self._given, SPLITS))))
            return "supporting_facts" in self._columns.roles(first) and bool(
                self._columns.example(first, 1, Counter()).supporting_facts
            )
        return False

    @property
    def extractive(self) -> bool:
        return not self._columns.pairs

    def questions(self) -> Iterator[Example]:
        """Yield every question that was given, without its answers, which need not be there."""
        columns = self._reading(labelled=False)
        listed = (row for selection in self._files.values() for row in formats.read(selection, columns, by_line=True))
        return (columns.example(row, number, None) for number, row in enumerate(listed, 1))

    def has(self, split: str) -> bool:
        return self._given(split) or (self._given("train") and split in self._shares("train"))

    def fingerprint(self, split: str) -> object:
        origin = self._origin(split)
        if self._hub:
            content: object = self._hub.digest(origin)
        else:
            paths = self._files[origin].paths()
            content = [files.digest(paths), [path.suffixes for path in paths], self._files[origin].pattern]
        reading = [self.columns, self.usual_columns, self.first_number, self._columns.pairs]
        return [content, self._unread, reading, self._shares(origin), split, self.seed]

    def examples(self, split: str, tally: Counter[str]) -> Iterator[Example]:
        origin = self._origin(split)
        tally.update(f"file not read, as its name is no split's: {name}" for name in self._unread)
        if len(shares := self._shares(origin)) == 1:
            return _counted(self._keyed(origin), tally)
        keys = sorted({key for key, _, _ in self._keyed(origin)})
        if len(keys) < len(shares):
            raise InputError(
                f"The training data has {len(keys)} distinct passage(s) with questions, too few to hold any out. "
                "Add more, or give data.validation=FILE."
            )
        size, place = max(1, len(keys) // _HELD_OUT), shares.index(split)
        own = set(keys[size * (len(shares) - 1) :] if split == "train" else keys[size * (place - 1) : size * place])
        return _counted((keyed for keyed in self._keyed(origin) if keyed[0] in own), tally)

    @cached_property
    def _columns(self) -> Columns:
        return self._reading(labelled=True)

    def _reading(self, *, labelled: bool) -> Columns:
        """Settle by the first row whether rows are pairs. The hub's are never taken for such unasked."""
        asking = Columns(self.columns, self.usual_columns, self.first_number)
        pairing = replace(asking, pairs=True)
        if self.pairs is not None or self._hub:
            return pairing if self.pairs else asking
        selection = next(iter(self._files.values()))
        try:
            first = next(formats.read(selection, pairing, by_line=True))
        except InputError:
            with suppress(InputError):  # A line such as `Source,Wikipedia` may stand above a table of questions.
                next(formats.read(selection, asking, by_line=True))
                return asking
            raise
        with suppress(InputError):  # Reading the rows as questions will say what is wrong.
            return pairing if pairing.is_pair(first, labelled=labelled) else asking
        return asking

    def _given(self, split: str) -> bool:
        if self._hub is None:
            return split in self._files
        with suppress(MissingSplitError):
            return bool(self._hub.rows(split))
        return False

    def _shares(self, origin: str) -> list[str]:
        """Name the splits among which a given one is divided."""
        if origin != "train" or self._given("validation"):
            return [origin]
        return ["train", "validation"] + ["test"] * (not self._given("test"))

    def _origin(self, split: str) -> str:
        if not self.has(split):
            raise MissingSplitError(f"Your data has no {split} split. Give data.{split}=FILE.")
        return split if self._given(split) else "train"

    def _rows(self, split: str) -> Iterator[Row]:
        return self._hub.rows(split) if self._hub else formats.read(self._files[split], self._columns)

    def _key(self, text: str) -> int:
        return xxhash.xxh3_64_intdigest(" ".join(words(text)).encode(errors="replace"), self.seed)

    def _keyed(self, split: str) -> Iterator[_Keyed]:
        """Yield a hash that is equal for what must stay on one side of a split, its examples, and their tally."""
        first = next(self._rows(split))
        if not (self._columns.pairs or self._columns.roles(first).keys() & {"question", "answer"}):
            has_targets = replace(self._columns, pairs=True).names("answer", first.values)
            hint = "; data.pairs=true would read sources and targets instead" * has_targets
            for stretch, questions in prose.stretches(lambda: map(self._prose, self._rows(split)), first.label):
                yield self._key(stretch), questions, Counter([f"stretches of plain text were cut into questions{hint}"])
            return
        for number, row in enumerate(self._rows(split), 1):
            tally: Counter[str] = Counter()
            example = self._columns.example(row, number, tally)
            whole = example.context.replace(BLANK, example.answers[0].text) if example.answers else example.context
            posed = example if self._columns.pairs else cutting.with_question(example, row.label)
            yield self._key(whole), [posed], tally

    def _prose(self, row: Row) -> str:
        roles = self._columns.roles(row)
        if self._hub is None and len(row.values) > len(roles.keys() & {"id", "passage"}):
            raise self._columns.no_column("question", row.values, row.label)  # Its other columns must mean something.
        return row.text(roles["passage"][0])
