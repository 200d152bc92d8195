"""The cache folder: entries are built once, checked whenever they are opened, and evicted least recently used first.

An entry is a folder `NAME`. Beside it may stand `NAME.partial` and `NAME.lock` while it is built, and a locked
`NAME.<id>.lease` for each object that has it open. The system frees a dead process's locks, so no lease outlives its
holder. The cache folder may hold other people's files too, and those are never touched.
"""

import atexit
import hashlib
import json
import os
import re
import shutil
import tempfile
import uuid
import weakref
from collections import defaultdict
from collections.abc import Callable
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import TypeVar

import xxhash
from filelock import FileLock
from pydantic import NonNegativeFloat, TypeAdapter, ValidationError

from qa_zoo.data.cache.atomic import empty_draft, publish
from qa_zoo.data.io import archives
from qa_zoo.errors import InputError
from qa_zoo.terminal import console

Opened = TypeVar("Opened")

_LIMIT_VARIABLE, _DEFAULT_GB = "QA_ZOO_CACHE_GB", 20
_CHECKSUMS = "checksums.json"
_INDEXES = (_CHECKSUMS, "index.json", "graph.json")  # Every entry holds one of these.
_KINDS = r"\w+-(?:train|validation|test)|conceptnet|documents"
_ENTRY = re.compile(rf"((?:{_KINDS})-[0-9a-f]{{16}})(\.partial|\.lock|\.\w{{32}}\.lease)?")
_REMEMBERED_DIGEST = re.compile(r"[0-9a-f]{32}\.digest")  # as `archives.digest` writes them


@dataclass(frozen=True)
class Entry:
    """Something in the cache.

    Attributes:
        name: The data set, the split and a hash of the key.
        size: In bytes.
        last_used: In seconds since the epoch.
        in_use: Whether a running process is building or reading it.
        is_published: Otherwise it is still being built, or was left behind by a process that was killed.
        paths: Its folder and the files beside it.
    """

    name: str
    size: int
    last_used: float
    in_use: bool
    is_published: bool
    paths: tuple[Path, ...]


def open_entry(name: str, write: Callable[[Path], None], read: Callable[[Path], Opened]) -> Opened:
    """Open an entry, building it first if it is missing or damaged. It is not evicted while the result is alive.

    Args:
        name: Ends with a hash of all that the content depends on.
        write: Fills an empty folder. Of several processes that want the entry at once, only one calls it.
        read: Opens the folder.
    """
    folder, limit = archives.cache_folder() / name, size_limit()
    with ExitStack() as lease:
        with suppress(OSError):  # A read-only cache still serves what it has.
            _take_lease(folder, lease)
            os.utime(folder)
        if not _is_intact(folder):
            if os.access(folder.parent, os.W_OK):
                _build(folder, write)
                with suppress(PermissionError):  # A shared cache may be another user's to look after.
                    evict(limit)
            else:
                folder = _temporary_cache() / name
                _build(folder, write)
        opened = read(folder)
        weakref.finalize(opened, lease.pop_all().close)
    return opened


@cache
def _temporary_cache() -> Path:
    console.print(f"{archives.cache_folder()} cannot be written, so prepared data is not kept. Set QA_ZOO_CACHE.")
    folder = tempfile.mkdtemp(prefix="qa_zoo-")
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return Path(folder)


def size_limit() -> int:
    """Give the most bytes that the cache should hold."""
    given = os.environ.get(_LIMIT_VARIABLE) or _DEFAULT_GB
    try:
        return round(1e9 * TypeAdapter(NonNegativeFloat).validate_python(given))
    except (ValidationError, OverflowError) as error:
        raise InputError(f"{_LIMIT_VARIABLE}={given} is no size. Give a number of gigabytes, such as 50.") from error


def entries() -> list[Entry]:
    """List the cache, least recently used first."""
    root = archives.cache_folder()
    paths = defaultdict(list)
    for path in root.iterdir() if root.is_dir() else ():
        if name := _entry_name(path):
            paths[name].append(path)
    return sorted((_describe(root / name, own) for name, own in paths.items()), key=lambda entry: entry.last_used)


def evict(limit: int) -> list[Entry]:
    """Delete the least recently used entries until `limit` bytes are left, but none in use. Return those deleted."""
    if not archives.cache_folder().is_dir():
        return []
    deleted = []
    with _eviction_lock():
        listed = sorted(entries(), key=lambda entry: entry.is_published)
        total = sum(entry.size for entry in listed)
        for entry in listed:
            if not entry.in_use and (total > limit or not entry.is_published or not limit):
                with suppress(PermissionError):  # In a shared cache it may be another user's.
                    _delete(*entry.paths)
                    total -= entry.size
                    deleted.append(entry)
    return deleted


def _eviction_lock() -> FileLock:
    """Keep a lease from being taken between the check that an entry has none and its deletion."""
    return FileLock(archives.cache_folder() / ".qa_zoo.lock", mode=0o666)


def _take_lease(folder: Path, stack: ExitStack) -> None:
    folder.parent.mkdir(parents=True, exist_ok=True)
    path = folder.with_suffix(f".{uuid.uuid4().hex}.lease")
    with _eviction_lock():
        stack.enter_context(FileLock(path, thread_local=False))
    stack.callback(_end_lease, path, os.getpid())


def _end_lease(path: Path, holder: int) -> None:
    if os.getpid() == holder:  # A forked child inherits the finaliser.
        with suppress(OSError):
            path.unlink()


def _is_locked(lease: Path) -> bool:
    try:
        with FileLock(lease, blocking=False):
            return False
    except OSError:  # A `Timeout`, or a lease that is not ours to probe
        return True


def _build(folder: Path, write: Callable[[Path], None]) -> None:
    with FileLock(folder.with_suffix(".lock")):
        if _is_intact(folder):  # Another process built it while this one waited.
            return
        if folder.exists():
            console.print(f"The prepared data in {folder} is damaged, and is prepared again.")
            _delete(folder)
        with empty_draft(folder.with_suffix(".partial")) as draft:
            write(draft)
            checksums = {path.name: _checksum(path) for path in draft.iterdir()}
            (draft / _CHECKSUMS).write_text(json.dumps(checksums))
            publish(draft, folder)


def _checksum(path: Path) -> str:
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, xxhash.xxh3_128).hexdigest()


def _is_intact(folder: Path) -> bool:
    """Read all of it, at several gigabytes a second: a crash or a failing disk changes no size and no date."""
    try:
        checksums = json.loads((folder / _CHECKSUMS).read_text())
        return bool(checksums) and all(_checksum(folder / name) == checksum for name, checksum in checksums.items())
    except (OSError, ValueError, AttributeError):
        return False


def _entry_name(path: Path) -> str | None:
    """Name the entry that a path belongs to, if it is ours."""
    if path.is_symlink():
        return None
    if _REMEMBERED_DIGEST.fullmatch(path.name) and path.is_file():
        return path.name
    match = _ENTRY.fullmatch(path.name)
    return match[1] if match and (match[2] or any((path / index).is_file() for index in _INDEXES)) else None


def _describe(main: Path, paths: list[Path]) -> Entry:
    size, last_used = 0, 0.0
    for path in paths:
        with suppress(FileNotFoundError):  # Drafts and leases come and go.
            last_used = max(last_used, path.stat().st_mtime) if path.suffix != ".lease" else last_used
            size += sum(part.stat().st_size for part in path.iterdir()) if path.is_dir() else path.stat().st_size
    in_use = any(_is_locked(path) for path in paths if path.suffix == ".lease")
    return Entry(main.name, size, last_used, in_use, main in paths, tuple(paths))


def _delete(*paths: Path) -> None:
    for path in paths:
        if path.is_dir():
            draft = path.with_suffix(".partial")  # If the deletion is cut short, what remains is still known as ours.
            if path != draft:
                shutil.rmtree(draft, ignore_errors=True)
                path.rename(draft)
            shutil.rmtree(draft)
        else:
            path.unlink(missing_ok=True)
