"""The user's own data: files, a folder, or any data set on the hub."""

from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import chain, pairwise
from pathlib import Path
from typing import Literal

import xxhash

from qa_zoo.data import cutting, files, rows
from qa_zoo.data.example import SPLITS, Example, Passage
from qa_zoo.data.rows import Hub, Row
from qa_zoo.data.sources.base import Source
from qa_zoo.data.tokens import count_words, offsets, sentence_starts, words
from qa_zoo.data.user import formats
from qa_zoo.data.user.columns import Columns, Role
from qa_zoo.errors import InputError, MissingSplitError

_HELD_OUT = 10  # One passage in this many goes to each split that has no file.
_BLOCKS, _BLOCK_TOKENS = 20, (300, 5000)  # Plain text is shared out in stretches, since its questions overlap.


@dataclass
class Files(Source):
    """Questions in any of the usual formats, or plain text to cut questions from.

    If no validation file is given, validation and any missing test split are held out from the training file.

    Attributes:
        train: A file, or a folder of them.
        validation: Likewise.
        test: Likewise.
        path: Instead of those: one file, or a folder whose files are named after the splits.
        file_split: The split that `path` stands for if it is one file; by default it is divided among all three.
        hub: Instead of files: a data set's id on the hub.
        subset: Which of its configurations.
        revision: Which commit, tag or branch of it.
        columns: The names of columns that go by none of the usual ones.
        first_number: What a numeric answer calls the first candidate, if answers are numbers of candidates.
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
    first_number: Literal[0, 1] | None = None
    seed: int = 0

    title = "your data"

    def __post_init__(self) -> None:
        self._columns = Columns(self.columns, self.first_number)
        self._hub = None
        self._paths = {split: [Path(name).expanduser()] for split in SPLITS if (name := getattr(self, split))}
        if self.path:
            root = Path(self.path).expanduser()
            named = {split: list(files.Listing(root, rows.split_pattern(split, formats.SUFFIXES))) for split in SPLITS}
            found = {split: paths for split, paths in named.items() if paths} or {self.file_split: [root]}
            self._paths = found if self.file_split != "train" else found | self._paths
        elif self.hub and not self._paths:
            self._hub = Hub(self.hub, self.subset, self.revision, "Check its id and data.subset.")
        elif not self._paths:
            raise InputError("data=files needs data.train=FILE, data.path=FOLDER or data.hub=ID.")
        for path in chain(*self._paths.values()):
            if not path.exists():
                raise InputError(f"{path} does not exist. Give a file of questions, or a folder of them.")

    def questions(self) -> Iterator[Example]:
        """Yield the questions of `path` without their answers, which need not be there."""
        listed = formats.read(Path(str(self.path)).expanduser(), self._columns, by_line=True)
        return (self._columns.example(row, number, None) for number, row in enumerate(listed, 1))

    def fingerprint(self, split: str) -> object:
        origin = self._origin(split)
        if self._hub:
            content = self._hub.digest(origin)
        else:
            listed = (files.Listing(path, "") if path.is_dir() else [path] for path in self._paths[origin])
            content = files.digest([*chain.from_iterable(listed)]) + str(
                [path.suffixes for path in self._paths[origin]]
            )
        return [content, self._shares(origin), split, self.columns, self.first_number, self.seed]

    def examples(self, split: str, tally: Counter[str]) -> Iterator[Example]:
        origin = self._origin(split)
        if len(shares := self._shares(origin)) == 1:
            return (example for _, example in self._keyed(origin, tally))
        keys = sorted({key for key, _ in self._keyed(origin, Counter())})
        if len(keys) < len(shares):
            raise InputError(
                f"The training data has {len(keys)} distinct passage(s) with questions, too few to hold any out. "
                "Add more, or give data.validation=FILE."
            )
        size, place = max(1, len(keys) // _HELD_OUT), shares.index(split)
        own = set(keys[size * (len(shares) - 1) :] if split == "train" else keys[size * (place - 1) : size * place])
        return (example for key, example in self._keyed(origin, tally) if key in own)

    def _given(self, split: str) -> bool:
        if self._hub is None:
            return split in self._paths
        with suppress(MissingSplitError):
            return bool(self._hub.rows(split))
        return False

    def _shares(self, origin: str) -> list[str]:
        """Name the splits among which a given one is divided."""
        if origin != "train" or self._given("validation"):
            return [origin]
        return ["train", "validation"] + ["test"] * (not self._given("test"))

    def _origin(self, split: str) -> str:
        if self._given(split):
            return split
        if self._given("train") and split in self._shares("train"):
            return "train"
        raise MissingSplitError(f"Your data has no {split} split. Give data.{split}=FILE.")

    def _rows(self, split: str) -> Iterator[Row]:
        if self._hub:
            return self._hub.rows(split)
        return chain.from_iterable(formats.read(path, self._columns) for path in self._paths[split])

    def _key(self, text: str) -> int:
        return xxhash.xxh3_64_intdigest(" ".join(words(text)).encode(errors="replace"), self.seed)

    def _keyed(self, split: str, tally: Counter[str]) -> Iterator[tuple[int, Example]]:
        """Yield examples, each with a hash that is equal for those that must stay on one side of a split."""
        if not self._columns.roles(next(self._rows(split))).keys() & {"question", "answer"}:
            yield from self._cut(split)
            return
        for number, row in enumerate(self._rows(split), 1):
            example = self._columns.example(row, number, tally)
            if not example.question:
                context, question = cutting.split_at_blank(example.context)
                answers = tuple(answer._replace(span=None) for answer in example.answers)
                example = replace(example, question=question, passages=(Passage(context),), answers=answers)
            yield self._key(example.context), example

    def _cut(self, split: str) -> Iterator[tuple[int, Example]]:
        def texts() -> Iterator[str]:
            for row in self._rows(split):
                if len(row.values) > 2 and self._hub is None:  # More likely a table whose columns we do not know.
                    raise self._columns.no_column("question", row.values, row.label)
                yield row.text(self._columns.roles(row)["passage"][0])

        common = cutting.commonest(count_words(texts()))
        for text in filter(str.strip, texts()):
            tokens, spans = words(text), offsets(text)
            size, starts = min(max(len(tokens) // _BLOCKS, _BLOCK_TOKENS[0]), _BLOCK_TOKENS[1]), [0]
            for start in sentence_starts(tokens):
                starts += [start] * (start - starts[-1] >= size)
            for start, end in pairwise([*starts, len(tokens)]):
                block = text[spans[start, 0] : spans[end - 1, 1]]
                key = self._key(block)
                yield from ((key, q) for q in cutting.cut(block, words(block), f"{key:016x}", "clause_ends", common))
