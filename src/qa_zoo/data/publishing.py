"""Folders that several processes may want at once, and that none may see half written."""

import shutil
from collections.abc import Callable
from pathlib import Path

from filelock import FileLock


def build_once(folder: Path, write: Callable[[Path], None]) -> None:
    """Unless `folder` exists, have `write` fill a draft under a lock, and then publish that by rename."""
    if folder.exists():
        return
    folder.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(folder.with_suffix(".lock")):
        if not folder.exists():
            draft = folder.with_suffix(".partial")
            shutil.rmtree(draft, ignore_errors=True)  # A killed process may have left one.
            draft.mkdir()
            try:
                write(draft)
                draft.rename(folder)
            finally:
                shutil.rmtree(draft, ignore_errors=True)
