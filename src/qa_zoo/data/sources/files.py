"""The user's own data: files, a folder, or any data set on the hub."""

from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import chain, islice
from typing import Literal, NamedTuple

import xxhash

from qa_zoo.data import overlap
from qa_zoo.data.example import SPLITS, Example, Passage
from qa_zoo.data.io import archives
from qa_zoo.data.io.records import Hub, Row
from qa_zoo.data.io.user import checks, formats, nesting, prose
from qa_zoo.data.io.user.columns import Columns, Role
from qa_zoo.data.io.user.discovery import Selection, discover, existing
from qa_zoo.data.io.user.examples import RowReader
from qa_zoo.data.io.user.holdout import Holdout, Unit
from qa_zoo.data.sources.base import Source
from qa_zoo.data.text import cloze_questions
from qa_zoo.data.text.tokenizer import BLANK, words
from qa_zoo.errors import InputError, MissingSplitError
from qa_zoo.terminal import console, harmless


class _Part(NamedTuple):
    """A row or a stretch of plain text: what it says with any blank filled in, its examples, and their tally."""

    whole: Example
    examples: Iterable[Example]
    tally: Counter[str]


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
        columns: The names of columns that go by none of the usual ones. A dotted name reaches into a record.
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
    columns: dict[Role, str | list[str] | None] = field(default_factory=dict)
    usual_columns: dict[Role, str | list[str] | None] = field(default_factory=dict)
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
        self._checked: set[str] = set()
        self._stated: set[str] = set()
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
                self._reader.example(first, 1, Counter()).supporting_facts
            )
        return False

    @property
    def extractive(self) -> bool:
        return not self._columns.pairs

    def questions(self) -> Iterator[Example]:
        """Yield every question that was given, without its answers, which need not be there."""
        reader = RowReader(self._reading(labelled=False))
        rows = chain.from_iterable(
            self._checking(formats.read(selection, reader.columns, by_line=True), reader, split, labelled=False)
            for split, selection in self._files.items()
        )
        return (reader.example(row, number, None) for number, row in enumerate(rows, 1))

    def has(self, split: str) -> bool:
        return self._given(split) or (self._given("train") and split in self._shares("train"))

    def fingerprint(self, split: str) -> object:
        origin = self._origin(split)
        if origin not in self._checked:  # The reading is stated even if the examples then come from the cache.
            next(self._checking(self._rows(origin), self._reader, origin, labelled=True))
        if self._hub:
            content: object = self._hub.digest(origin)
        else:
            paths = self._files[origin].paths()
            content = [archives.digest(paths), [path.suffixes for path in paths], self._files[origin].pattern]
        reading = [self.columns, self.usual_columns, self.first_number, self._columns.pairs]
        return [content, self._unread, reading, self._shares(origin), split, self.seed]

    def examples(self, split: str, tally: Counter[str]) -> Iterator[Example]:
        origin = self._origin(split)
        tally.update(f"file not read, as its name is no split's: {name}" for name in self._unread)
        shares = self._shares(origin)
        holdout = Holdout(list(map(self._unit, self._parts(origin))), shares) if len(shares) > 1 else None
        if holdout and split != "train":
            holdout.count_shared(split, tally)
        for number, part in enumerate(self._parts(origin)):
            if holdout is None or holdout.sides[number] == split:
                tally.update(part.tally)
                if holdout and split == "train":
                    yield from holdout.for_training(number, part.examples, tally)
                else:
                    yield from part.examples

    @cached_property
    def _reader(self) -> RowReader:
        return RowReader(self._columns, self.first_number)

    @cached_property
    def _columns(self) -> Columns:
        return self._reading(labelled=True)

    def _reading(self, *, labelled: bool) -> Columns:
        """Settle by the first row whether rows are pairs. The hub's are never taken for such unasked."""
        asking = Columns(self.columns, self.usual_columns)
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
        return ["train", "validation"] if self._given("test") else list(SPLITS)

    def _origin(self, split: str) -> str:
        if not self.has(split):
            raise MissingSplitError(f"Your data has no {split} split. Give data.{split}=FILE.")
        return split if self._given(split) else "train"

    def _rows(self, split: str) -> Iterator[Row]:
        return self._hub.rows(split) if self._hub else formats.read(self._files[split], self._columns)

    def _checking(self, rows: Iterator[Row], reader: RowReader, split: str, *, labelled: bool) -> Iterator[Row]:
        """Pass rows on, once the first of them bear out the columns' roles and the user has been told of those."""
        sample = list(islice(rows, checks.SAMPLE_ROWS))
        if not sample:
            raise InputError(f"The {split} split of {self.hub} is empty.")
        if split not in self._checked:
            checks.check(reader, sample, labelled=labelled)
            reading = checks.describe(reader.columns, sample)
            if labelled and self._is_prose(sample[0]):
                reading += " There are no questions, so they are cut from the text."
            if reading not in self._stated:
                console.print(harmless(f"Reading {self.hub or self._files[split].root}: {reading}"))
            self._stated.add(reading)
            self._checked.add(split)
        return chain(sample, rows)

    def _is_prose(self, row: Row) -> bool:
        return not (self._columns.pairs or self._columns.roles(row).keys() & {"question", "answer"})

    def _parts(self, split: str) -> Iterator[_Part]:
        rows = self._checking(self._rows(split), self._reader, split, labelled=True)
        if self._is_prose(first := next(rows)):
            note = "stretches of plain text were cut into questions"
            if replace(self._columns, pairs=True).names("answer", first.values):
                note += "; data.pairs=true would read sources and targets instead"
            for stretch, questions in prose.stretches(lambda: map(self._prose, self._rows(split)), first.label):
                yield _Part(Example("", "", (Passage(stretch),)), questions, Counter([note]))
            return
        for number, row in enumerate(chain([first], rows), 1):
            tally: Counter[str] = Counter()
            example = self._reader.example(row, number, tally)
            prepared = example if self._columns.pairs else cloze_questions.with_question(example, row.label)
            yield _Part(_filled(example), [prepared], tally)

    def _unit(self, part: _Part) -> Unit:
        key = xxhash.xxh3_64_intdigest(" ".join(words(part.whole.context)).encode(errors="replace"), self.seed)
        return Unit(key, *overlap.passage_hashes(part.whole))

    def _prose(self, row: Row) -> str:
        roles = self._columns.roles(row)
        if self._hub is None and (self._columns.unread(row) or roles.keys() - {"id", "passage"}):
            raise self._columns.no_column("question", row)  # Its other columns must mean something.
        (column,) = roles["passage"]
        return Row({column: nesting.cell(row, column)}, row.label).text(column)


def _filled(example: Example) -> Example:
    """Put the answer into a passage's blank, so that the passage is the same whichever word was taken out."""
    if not example.answers or BLANK not in example.context:
        return example
    passages = (p._replace(text=p.text.replace(BLANK, example.answers[0].text)) for p in example.passages)
    return replace(example, passages=tuple(passages))
