"""Data sets that have a release and, usually, a copy on the Hugging Face hub."""

import re
from abc import abstractmethod
from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import ClassVar

from qa_zoo.data.io import archives, records
from qa_zoo.data.io.archives import Member
from qa_zoo.data.io.records import Hub, Row
from qa_zoo.data.sources.base import Source
from qa_zoo.errors import InputError, MissingSplitError

_HUB_JSON = r"[a-z]+(-\d+(-of-\d+)?)?\.json"


def _as_pattern(name: str) -> str:
    return "(^|/)" + re.escape(name.lower()).replace(r"\*", ".*") + "$"


@dataclass
class PublishedSource(Source):
    """Finds a split's records, wherever they are. A subclass says how its release holds them.

    Attributes:
        hub: The hub's id for the data set, used if nothing is on disk.
        revision: Which commit, tag or branch of it.
        folder: The data set's folder within `$QA_ZOO_DATA`.
    """

    hub: str | None = None
    revision: str | None = None

    folder: ClassVar[str]

    def __post_init__(self) -> None:
        self._local = archives.local_copy(self.folder, self.path)
        self._is_one_split = self._local is not None and self._local.is_file() and not archives.is_archive(self._local)
        self.file_split = self.file_split if self.has(self.file_split) else "test"
        self._advice = f"Set data.path to the release, or put it in $QA_ZOO_DATA/{self.folder}."
        self._hub = Hub(self.hub, self.hub_config, self.revision, self._advice) if self.hub else None

    @property
    def hub_config(self) -> str | None:
        """Which of the hub's configurations to take, where there are several."""
        return None

    @abstractmethod
    def release(self, split: str) -> str | None:
        """Give a split's files in the release, with `*` for any part of a path; `None` if there is no such split."""

    @abstractmethod
    def parse(self, members: Iterator[Member], split: str) -> Iterator[Row]:
        """Put the release's files for a split into the hub's columns."""

    def within(self, folder: str, marker: str) -> str:
        """Give the prefix for a folder that the release has among look-alikes, unless the path is that very folder."""
        return "" if self._local is not None and any(self._local.glob(marker)) else f"{folder}/"

    def companions(self, split: str) -> tuple[str, ...]:
        """Name, as `release` does, the other files that `parse` opens with `companion`."""
        return ()

    def has(self, split: str) -> bool:
        return self.release(split) is not None

    def holds(self, split: str) -> bool:
        """Tell whether a split's own files are on disk."""
        with suppress(MissingSplitError):
            if self._local is not None:
                return any(archives.members_of(self.locate(self._local, split), self._pattern(split)))
        return False

    def rows(self, split: str) -> Iterator[Row]:
        """Yield a split's records."""
        pattern = self._pattern(split)
        if self._local is None:
            yield from self.remote(split).rows(split)
            return
        members = records.at_least_one(
            archives.members_of(self.locate(self._local, split), pattern), self._missing(split)
        )
        first = next(members)
        members = chain([first], members)
        read = records.BY_SUFFIX.get(first.suffix)
        yield from chain.from_iterable(map(read, members)) if read else self.parse(members, split)

    def fingerprint(self, split: str) -> object:
        pattern = self._pattern(split)
        content = archives.digest(self.locate(self._local, split)) if self._local else self.remote(split).digest(split)
        return [content, pattern, *(archives.digest(self.beside(name)) for name in self.companions(split))]

    def companion(self, name: str) -> Iterator[Member]:
        """Open more of the release's files. They can be read side by side with the first, even in an archive."""
        lack = InputError(f"{self.title} needs the release's {name} too. Put it with {self._local}.")
        return records.at_least_one(archives.members_of(self.beside(name), _as_pattern(name)), lack)

    def beside(self, name: str) -> Collection[Path]:
        """Find more of the release's files, or else the archives that may hold them."""
        if (root := self._local) is None:
            return []
        if root.is_dir():
            return archives.Listing(root, _as_pattern(name)) or archives.Listing(root, archives.ARCHIVE)
        if not self._is_one_split:
            return [root]
        if archives.plain_name(root).rpartition(".")[2] in records.BY_SUFFIX:  # Such a file is complete.
            return []
        pattern = _as_pattern(name.rpartition("/")[2])
        siblings = sorted(path for path in root.parent.iterdir() if re.search(pattern, archives.plain_name(path.name)))
        return siblings or archives.Listing(root.parent, pattern)

    def remote(self, split: str) -> Hub:
        """Turn to the hub for a split."""
        if self._hub is None:
            raise InputError(f"{self.title} is not on the hub. {self._advice}")
        return self._hub

    def locate(self, root: Path, split: str) -> Collection[Path]:
        """Find a split on disk: the release's files, else the hub's, else an archive that may hold the release."""
        if root.is_file():
            found: Collection[Path] = [] if self._is_one_split and split != self.file_split else [root]
        else:
            found = (
                archives.Listing(root, self._pattern(split))
                or self._hub_files(root, split)
                or self.archives(root, split)
            )
        if not found:
            raise self._missing(split)
        return found

    def archives(self, root: Path, split: str) -> list[Path]:
        """Pick the first archive that holds the split: a second would be another copy of it."""
        found = list(archives.Listing(root, archives.ARCHIVE))
        if len(found) < 2:
            return found
        return next(([path] for path in found if any(archives.members(path, self._pattern(split)))), [])

    def _hub_files(self, root: Path, split: str) -> list[Path]:
        for suffix in records.BY_SUFFIX:
            found = list(archives.Listing(root, records.split_pattern(split, suffix)))
            if suffix == "json":  # Other releases, such as dev-v2.0.json beside SQuAD 1.1, must not be taken for ours.
                found = [path for path in found if re.fullmatch(_HUB_JSON, archives.plain_name(path.name))]
            if self.hub_config or suffix == "json":  # Nor must a folder named after another configuration.
                places = ((self.hub_config or self.folder).lower(), "data", split)
                found = [p for p in found if p.parent == root or p.relative_to(root).parts[0].lower() in places]
            if found:
                return found
        return []

    def _pattern(self, split: str) -> str:
        if (name := self.release(split)) is None:
            raise MissingSplitError(f"{self.title} has no {split} split.")
        return _as_pattern(name)

    def _missing(self, split: str) -> MissingSplitError:
        lack = f"is read as the {self.file_split} split alone, not as the" if self._is_one_split else "holds no"
        return MissingSplitError(
            f"{self._local} {lack} {split} split of {self.title}. Give a folder or archive with the release's "
            f"{self.release(split)}, or with the hub's {split}.parquet or {split}.jsonl."
        )
