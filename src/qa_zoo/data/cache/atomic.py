"""Writing a folder atomically: it appears whole or not at all, even after a crash or a power cut."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def empty_draft(path: Path) -> Iterator[Path]:
    """Lend an empty folder to write in, and remove it unless it gets published. The caller holds a lock on it."""
    shutil.rmtree(path, ignore_errors=True)  # A killed process may have left one.
    try:
        path.mkdir()
        yield path
    finally:
        shutil.rmtree(path, ignore_errors=True)


def publish(draft: Path, folder: Path) -> None:
    """Flush a draft to disk and then rename it. Otherwise the new name could reach the disk before the content."""
    for path in draft.rglob("*"):
        _sync(path)
    _sync(draft)
    draft.rename(folder)
    _sync(folder.parent)


def _sync(path: Path) -> None:
    try:
        descriptor = os.open(path, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
    except OSError:
        if not path.is_dir():  # Some file systems cannot sync a folder.
            raise
