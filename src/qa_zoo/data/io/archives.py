"""Files as they are distributed: loose or in an archive, compressed or not."""

import io
import lzma
import os
import re
import tarfile
import zipfile
import zlib
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import islice
from pathlib import Path
from typing import IO, Any

import fsspec
import platformdirs
import xxhash

from qa_zoo.errors import InputError
from qa_zoo.terminal import console, harmless

_COMPRESSED = re.compile(r"\.(gz|bz2|xz)$", re.IGNORECASE)
ARCHIVE = r"\.(tar|tgz|zip)$"
_MANY = 5000
# `zipfile` meets a password or an unknown method with a RuntimeError.
_DAMAGE = (OSError, EOFError, RuntimeError, lzma.LZMAError, zlib.error, tarfile.TarError, zipfile.BadZipFile)
_HIDDEN = re.compile(r"(^|/)(\.[^/.]|~\$)")  # Excel's lock files begin with ~$.

UTF8 = "utf-8-sig"  # With or without a byte order mark.
_HEAD_BYTES = 1 << 24  # An encoding is detected from this much of a file.
# Unicode, and the code pages in which Windows saves text. Rarer ones would only be mistaken for these.
_ENCODINGS = (
    *("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"),
    *("cp1250", "cp1251", "cp1252", "cp1253", "cp1254", "cp1255", "cp1256"),
    *("cp874", "cp932", "cp949", "gb18030", "big5"),
)


@dataclass
class Member:
    """An open file.

    Attributes:
        name: Its place within a release, in lower case and without any compression suffix.
        label: What messages call it.
        stream: Its bytes.
        encoding: How its text is encoded. Unless the format settles that, it is detected on first use.
    """

    name: str
    label: str
    stream: IO[bytes]
    encoding: str | None = None

    @property
    def suffix(self) -> str:
        """What follows the name's last dot."""
        return self.name.rpartition(".")[2]

    @cached_property
    def head(self) -> bytes:
        """The first bytes, which for most files is all of them. Going back in a compressed archive is slow."""
        with reading(self.label):
            return self.stream.read(_HEAD_BYTES)

    def opening(self, count: int) -> list[str]:
        """Give the first lines that are not blank."""
        return [line for _, line in islice(self.lines(), count)]

    @contextmanager
    def text(self, newline: str | None = None) -> Iterator[IO[str]]:
        """Read the file as text, from its start. The stream stays open, and may be read again."""
        self.encoding = self.encoding or _detect_encoding(self.head, self.label)
        with reading(self.label):
            stream = io.BytesIO(self.head) if len(self.head) < _HEAD_BYTES else self.stream
            stream.seek(0)
            wrapper = io.TextIOWrapper(stream, encoding=self.encoding, newline=newline)
            try:
                yield wrapper
            finally:
                if not wrapper.closed:
                    wrapper.detach()

    def lines(self) -> Iterator[tuple[int, str]]:
        """Yield the lines that are not blank, numbered from 1."""
        with self.text() as text:
            yield from ((number, line.rstrip("\n")) for number, line in enumerate(text, 1) if not line.isspace())


def _detect_encoding(head: bytes, label: str) -> str:
    import chardet

    encoding = chardet.detect(head, max_bytes=_HEAD_BYTES, include_encodings=_ENCODINGS)["encoding"]
    if encoding and encoding.lower().startswith("utf"):
        return encoding
    if encoding is None or head.isascii():  # What follows in a long file need not be ASCII.
        return UTF8
    say_once(f"{label} is not UTF-8, and is read as {encoding}. If its letters look wrong, save it as UTF-8.")
    return encoding


@cache
def say_once(message: str) -> None:
    """Tell the user how a file is read, however often it is opened."""
    console.print(harmless(message))


def read_text(path: Path) -> str:
    """Read a text file, compressed or not, in whatever encoding it was saved. Its lines end in a line feed.

    Raises:
        InputError: The file cannot be opened, or is not text.
    """
    texts = []
    for member in members(path):
        with member.text() as text:
            texts.append(text.read())
    return "\n".join(texts)


@contextmanager
def reading(label: str) -> Iterator[None]:
    """Turn what a damaged file provokes into a message that names it."""
    try:
        yield
    except UnicodeError as error:
        raise InputError(f"{label} is not UTF-8 text, nor text in any one other encoding. Save it as UTF-8.") from error
    except _DAMAGE as error:
        raise InputError(f"Cannot read {label}: {error}. If it is damaged, fetch it again.") from error


def plain_name(path: Path | str) -> str:
    """Give a path in lower case and without its compression suffix."""
    return _COMPRESSED.sub("", str(path).replace(os.sep, "/")).lower()


def is_archive(path: Path | str) -> bool:
    """Tell a tar or zip file by its name."""
    return bool(re.search(ARCHIVE, plain_name(path)))


class Listing(Collection[Path]):
    """The files below a folder in whose `plain_name` a regular expression occurs, in order.

    It holds bare names, since a release may have a million. A file that is also there unpacked counts once.
    """

    def __init__(self, folder: Path, pattern: str) -> None:
        self._folders = []
        for parent, _, names in os.walk(folder, followlinks=True):
            prefix = os.path.join(parent, "")[len(os.path.join(folder, "")) :]  # noqa: PTH118
            found = [name for name in names if _wanted(plain_name(prefix + name), pattern)]
            copies = {name for name in found if _COMPRESSED.search(name) and Path(parent, Path(name).stem).exists()}
            self._folders.append((Path(parent), sorted(name for name in found if name not in copies)))
        self._folders.sort()

    def __iter__(self) -> Iterator[Path]:
        return (parent / name for parent, names in self._folders for name in names)

    def __len__(self) -> int:
        return sum(len(names) for _, names in self._folders)

    def __contains__(self, path: object) -> bool:
        return any(path == own for own in self)


def _wanted(name: str, pattern: str) -> bool:
    return bool(re.search(pattern, name)) and not _HIDDEN.search(name)


def members(path: Path, pattern: str = "") -> Iterator[Member]:
    """Open a file or, if it is an archive, each of its members in whose name `pattern` occurs."""
    with reading(str(path)), path.open("rb") as stream:
        yield from _opened(path.name, str(path), stream, pattern)


def members_of(paths: Iterable[Path], pattern: str) -> Iterator[Member]:
    """Give the `members` of several files in turn."""
    return (member for path in paths for member in members(path, pattern))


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


def local_copy(name: str, path: str | None) -> Path | None:
    """Find what the user has on disk: `path` if given, else `$QA_ZOO_DATA/name` if it exists."""
    if path is not None:
        if not (given := Path(path).expanduser()).exists():
            raise InputError(f"{path} does not exist. Give the file, folder or archive that holds {name}.")
        return given
    root = os.environ.get("QA_ZOO_DATA")
    return found if root and (found := Path(root).expanduser() / name).exists() else None


def cache_folder() -> Path:
    """Say where prepared data is kept: `$QA_ZOO_CACHE`, or else the user's cache folder."""
    return Path(os.environ.get("QA_ZOO_CACHE") or platformdirs.user_cache_dir("qa_zoo")).expanduser()


def digest(paths: Collection[Path]) -> str:
    """Hash the contents of some files. Very many are read again only if the file system says that one has changed."""
    if len(paths) < _MANY:
        return _read_digest(paths)
    signature = xxhash.xxh3_128()
    for path in paths:
        status = path.stat()
        signature.update(os.fsencode(f"{path} {status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"))
    memo = cache_folder() / f"{signature.hexdigest()}.digest"
    if memo.exists() and re.fullmatch("[0-9a-f]{32}", remembered := memo.read_text("latin-1")):
        return remembered
    memo.parent.mkdir(parents=True, exist_ok=True)
    memo.write_text(found := _read_digest(paths))
    return found


def _read_digest(paths: Iterable[Path]) -> str:
    total = xxhash.xxh3_128()
    for path in paths:
        with reading(str(path)), path.open("rb") as stream:
            while block := stream.read(1 << 18):
                total.update(block)
        total.update(b"\0")
    return total.hexdigest()
