"""Files as they are distributed: loose or in an archive, compressed or not."""

import io
import json
import lzma
import re
import tarfile
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any, NamedTuple

import fsspec
import xxhash

from qa_zoo.errors import InputError

_COMPRESSED = re.compile(r"\.(gz|bz2|xz|zst)$", re.IGNORECASE)
_ARCHIVE = re.compile(r"\.(tar|tgz|zip)$", re.IGNORECASE)
_HIDDEN = re.compile(r"(^|/)\.[^/.]")


class Member(NamedTuple):
    """An open file. `name` is its place within a release, less any compression suffix; `label` is for messages."""

    name: str
    label: str
    stream: IO[bytes]

    def lines(self) -> Iterator[tuple[int, str]]:
        """Yield the lines that are not blank, numbered from 1."""
        with _reading(self.label):
            text = io.TextIOWrapper(self.stream, encoding="utf-8-sig")
            yield from ((number, line.rstrip("\n")) for number, line in enumerate(text, 1) if not line.isspace())

    def json_lines(self) -> Iterator[tuple[int, dict[str, Any]]]:
        """Yield the object on each line."""
        for number, line in self.lines():
            try:
                row = json.loads(line)
            except json.JSONDecodeError as error:
                raise InputError(f"{self.label}, line {number}: not JSON Lines ({error.msg}).") from error
            if not isinstance(row, dict):
                raise InputError(f"{self.label}, line {number}: expected one JSON object on each line.")
            yield number, row


@contextmanager
def _reading(label: str) -> Iterator[None]:
    try:
        yield
    except UnicodeDecodeError as error:
        raise InputError(f"{label} is not UTF-8 text. Save it as UTF-8.") from error
    except (OSError, EOFError, lzma.LZMAError, zlib.error, tarfile.TarError, zipfile.BadZipFile) as error:
        raise InputError(f"Cannot read {label}: {error}. If it is damaged, fetch it again.") from error


def plain_name(path: Path | str) -> str:
    """Give a path in lower case and without its compression suffix."""
    return _COMPRESSED.sub("", Path(path).as_posix()).lower()


def is_archive(path: Path | str) -> bool:
    """Tell a tar or zip file by its name."""
    return bool(_ARCHIVE.search(plain_name(path)))


def listing(folder: Path, pattern: str) -> list[Path]:
    """Find the files below `folder` in whose `plain_name` the regular expression occurs."""
    names = ((path, plain_name(path.relative_to(folder))) for path in folder.rglob("*"))
    found = {name: path for path, name in sorted(names, reverse=True) if _wanted(name, pattern) and path.is_file()}
    return sorted(found.values())  # A file that is there both compressed and unpacked counts once.


def _wanted(name: str, pattern: str) -> bool:
    return bool(re.search(pattern, name)) and not _HIDDEN.search(name)


def members(path: Path, pattern: str = "") -> Iterator[Member]:
    """Open a file or, if it is an archive, each of its members in whose name `pattern` occurs."""
    with _reading(str(path)), path.open("rb") as stream:
        yield from _opened(path.name, str(path), stream, pattern)


def _opened(name: str, label: str, stream: IO[bytes], pattern: str) -> Iterator[Member]:
    if compression := fsspec.utils.infer_compression(name):
        if compression == "zip":
            with zipfile.ZipFile(stream) as zipped:
                inner = ((entry.filename, zipped.open(entry)) for entry in zipped.infolist() if not entry.is_dir())
                yield from _inside(label, inner, pattern)
            return
        stream = fsspec.compression.compr[compression](stream, mode="rb")
    if is_archive(name):
        with tarfile.open(fileobj=stream) as tar:
            yield from _inside(
                label, ((entry.name, tar.extractfile(entry)) for entry in tar if entry.isfile()), pattern
            )
    else:
        yield Member(plain_name(name), label, stream)


def _inside(label: str, entries: Iterable[tuple[str, Any]], pattern: str) -> Iterator[Member]:
    for name, stream in entries:
        if _wanted(plain_name(name), "" if is_archive(name) else pattern):
            yield from _opened(name, f"{name} in {label}", stream, pattern)


def digest(paths: Iterable[Path]) -> str:
    """Hash the contents of some files."""
    total = xxhash.xxh3_128()
    for path in paths:
        with _reading(str(path)), path.open("rb") as stream:
            while block := stream.read(1 << 20):
                total.update(block)
        total.update(b"\0")
    return total.hexdigest()
