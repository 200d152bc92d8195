"""The folder of a run that is made from other runs: an ensemble or a pipeline."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from filelock import FileLock

from qa_zoo.config.hub import locate_model
from qa_zoo.data.cache.atomic import empty_draft, publish
from qa_zoo.runs.folder import Run, check_vacant


@contextmanager
def new_run(output: Path, config: dict[str, Any]) -> Iterator[Run]:
    """Lend a hidden run to fill in, which becomes `output` only once it is whole.

    Such a run cannot be resumed, so a part of one would only stand in the way of the next attempt.
    """
    folder = output.resolve()
    folder.parent.mkdir(parents=True, exist_ok=True)
    lock = folder.with_name(f".{folder.name}.lock")
    try:
        with FileLock(lock), empty_draft(folder.with_name(f".{folder.name}.partial")) as draft:
            yield Run.create(draft, config)
            check_vacant(output)
            if not folder.exists():
                publish(draft, folder)
                return
            # The empty folder stays, since it may be a mount or the working folder. With config.yaml it is a run.
            for path in sorted(draft.iterdir(), key=lambda path: path.name == "config.yaml"):
                shutil.move(path, folder / path.name)
    finally:
        lock.unlink(missing_ok=True)


def copy_model(run: Path, destination: Path) -> None:
    """Copy a run's model, less any file that a crash left half written."""
    shutil.copytree(locate_model(run), destination, ignore=shutil.ignore_patterns(".*.partial"))
