"""Which files of a folder or an archive make up which split."""

import re
from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import NamedTuple

from qa_zoo.data.example import SPLITS
from qa_zoo.data.io import archives, records
from qa_zoo.data.io.archives import Member
from qa_zoo.data.io.user import workbooks
from qa_zoo.errors import InputError

SUFFIXES = "|".join(("json", "jsonl", "ndjson", "csv", "tsv", "tab", "parquet", "txt", "md", *workbooks.SUFFIXES))

_DATA = rf"^(?!(.*/)?(readme|licen[cs]e|dataset_infos?)\b[^/]*$).*\.({SUFFIXES})$"


class Selection(NamedTuple):
    """One file, or those of a folder's or an archive's whose names a regular expression matches."""

    root: Path
    pattern: str = _DATA

    def paths(self) -> list[Path]:
        """List what has to be opened. A workbook that was exported under the same name would only repeat its rows."""
        if not self.root.is_dir():
            return [self.root]
        found = list(archives.Listing(self.root, self.pattern))
        exports = {path.with_suffix("") for path in found if path.suffix[1:].lower() not in workbooks.SUFFIXES}
        return [p for p in found if p.suffix[1:].lower() not in workbooks.SUFFIXES or p.with_suffix("") not in exports]

    def members(self) -> Iterator[Member]:
        """Open each file."""
        return archives.members_of(self.paths(), self.pattern)

    def names(self) -> list[str]:
        """Name each file, as the pattern sees it."""
        if self.root.is_dir():
            return [archives.plain_name(path.relative_to(self.root)) for path in self.paths()]
        return [member.name for member in self.members()]


def existing(path: str) -> Path:
    """Refuse a path with nothing at it."""
    if not (found := Path(path).expanduser()).exists():
        raise InputError(f"{path} does not exist. Give a file of questions, or a folder of them.")
    return found


def discover(root: Path) -> tuple[dict[str, Selection], list[str]]:
    """Find the files that are named after splits, and name the others. A lone file is not judged by its name."""
    if not root.is_dir() and not archives.is_archive(root):
        return {}, []
    names = Selection(root).names()
    named = {
        split: [name for name in names if re.search(records.split_pattern(split, SUFFIXES), name)] for split in SPLITS
    }
    claimed = list(chain(*named.values()))
    advice = "Name each with data.train=, data.validation= and data.test=."
    for split, own in named.items():
        if twice := [name for name in own if claimed.count(name) > 1]:
            raise InputError(f"{twice[0]} in {root} is named after two splits. {advice}")
        if len({re.sub(r"\d+|-[0-9a-f]{16}", "", name) for name in own}) > 1:  # Shards differ only in their numbers.
            raise InputError(f"{' and '.join(own[:3])} in {root} could each be the {split} split. {advice}")
    patterns = {split: "|".join(f"^{re.escape(name)}$" for name in own) for split, own in named.items() if own}
    others = [name for name in names if name not in claimed] if claimed else []
    return {split: Selection(root, pattern) for split, pattern in patterns.items()}, others
