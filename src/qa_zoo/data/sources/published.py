"""Data sets that have a release and, usually, a copy on the Hugging Face hub."""

import glob
import os
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar, NamedTuple

from qa_zoo.data import files
from qa_zoo.data.files import Member
from qa_zoo.data.sources.base import Source
from qa_zoo.errors import InputError, MissingSplitError
from qa_zoo.terminal import console

_HUB_FORMATS = (".parquet", ".jsonl")


class Row(NamedTuple):
    """A record in the hub's columns, and where it stands."""

    values: Mapping[str, Any]
    label: str

    def text(self, column: str) -> str:
        """Read a column that must hold text."""
        value = self.values.get(column)
        if not isinstance(value, str):
            raise InputError(f"{self.label}: expected text in the column '{column}', among {list(self.values)}.")
        return value


def local_copy(name: str, path: str | None) -> Path | None:
    """Find what the user has on disk: `path` if given, else `$QA_ZOO_DATA/name` if it exists."""
    if path is not None:
        if not (given := Path(path).expanduser()).exists():
            raise InputError(f"{path} does not exist. Give the file, folder or archive that holds {name}.")
        return given
    root = os.environ.get("QA_ZOO_DATA")
    return found if root and (found := Path(root).expanduser() / name).exists() else None


@dataclass
class PublishedSource(Source):
    """Finds a split's records, wherever they are. A subclass says how its release holds them.

    Attributes:
        hub: The hub's id for the data set, used if nothing is on disk.
        revision: Which commit, tag or branch of it.
        folder: The data set's folder within `$QA_ZOO_DATA`.
        release: For each split, a regular expression for its files' lower-case paths.
    """

    hub: str | None = None
    revision: str | None = None

    folder: ClassVar[str]
    release: ClassVar[dict[str, str]]

    def __post_init__(self) -> None:
        self._local = local_copy(self.folder, self.path)
        self._downloads: dict[str, Any] = {}

    def parse(self, member: Member, split: str) -> Iterator[Row]:
        """Put one file of the release into the hub's columns."""
        raise NotImplementedError

    def rows(self, split: str) -> Iterator[Row]:
        """Yield a split's records."""
        if self._local is None:
            yield from _numbered(self._download(split), f"{self.hub} ({split})")
            return
        found = False
        for path in self._files(self._local, split):
            for member in files.members(path, self.release[split]):
                found = True
                if member.name.endswith(".parquet"):
                    yield from _parquet_rows(path)
                elif member.name.endswith(".jsonl"):
                    yield from (Row(row, f"{member.label}, line {line}") for line, row in member.json_lines())
                else:
                    yield from self.parse(member, split)
        if not found:
            raise self._missing(split)

    def fingerprint(self, split: str) -> object:
        if self._local is None:
            return files.digest(Path(entry["filename"]) for entry in self._download(split).cache_files)
        return files.digest(self._files(self._local, split))

    def _files(self, root: Path, split: str) -> list[Path]:
        if split not in self.release:
            raise MissingSplitError(f"{self.folder} has no {split} split, only {', '.join(self.release)}.")
        if root.is_file():
            found = [root] if files.is_archive(root) or split == self.file_split else []
        else:
            hub_layouts = (rf"(^|/){split}([-/][^/]*)?\{suffix}$" for suffix in _HUB_FORMATS)
            listings = (files.listing(root, pattern) for pattern in (self.release[split], *hub_layouts))
            found = next(filter(None, listings), None) or self._archives(root, split)
        if not found:
            raise self._missing(split)
        return found

    def _archives(self, root: Path, split: str) -> list[Path]:
        """Pick the first archive that holds the split: a second would be another copy of it."""
        archives = [path for path in files.listing(root, "") if files.is_archive(path)]
        if len(archives) < 2:
            return archives
        return next(([path] for path in archives if next(files.members(path, self.release[split]), None)), [])

    def _missing(self, split: str) -> MissingSplitError:
        expected = self.release[split].replace("\\", "").replace(".*", "*").rstrip("$")
        return MissingSplitError(
            f"{self._local} holds no {split} split of {self.folder}. Give a folder or archive with the release's "
            f"{expected}, or with the hub's {split}.parquet or {split}.jsonl."
        )

    def _download(self, split: str) -> Any:
        advice = f"Set data.path to the release, or put it in $QA_ZOO_DATA/{self.folder}."
        if self.hub is None:
            raise InputError(f"{self.folder} is not on the hub. {advice}")
        if not self._downloads:
            try:
                self._downloads = _datasets().load_dataset(self.hub, revision=self.revision)
            except Exception as error:  # Network, hub and format failures share no base class.
                reason = str(error).partition("\n")[0].rstrip(".")
                raise InputError(f"Cannot fetch {self.hub} from the hub: {reason}. {advice}") from error
        if split not in self._downloads:
            raise MissingSplitError(f"{self.hub} has no {split} split, only {', '.join(self._downloads)}.")
        return self._downloads[split]


def _datasets() -> Any:
    import datasets

    if not console.is_terminal:
        datasets.disable_progress_bars()
    datasets.logging.set_verbosity(datasets.logging.CRITICAL)  # What it would log, it also raises.
    return datasets


def _numbered(rows: Any, label: str) -> Iterator[Row]:
    return (Row(row, f"{label}, row {number}") for number, row in enumerate(rows, 1))


def _parquet_rows(path: Path) -> Iterator[Row]:
    try:
        rows = _datasets().load_dataset("parquet", data_files=glob.escape(str(path)), split="train", streaming=True)
        yield from _numbered(rows, str(path))
    except (ValueError, OSError) as error:
        raise InputError(f"Cannot read {path} as parquet: {error}") from error
