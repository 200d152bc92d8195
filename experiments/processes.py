"""Time a whole process, and take its peak memory. It needs Linux."""

import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import chdir, contextmanager
from pathlib import Path
from time import perf_counter, sleep
from typing import NamedTuple
from unittest.mock import patch


class Cost(NamedTuple):
    """What a process took."""

    seconds: float
    gigabytes: float

    def __str__(self) -> str:
        return f"{self.seconds:6.1f} s {self.gigabytes:4.2f} GB"


@contextmanager
def scratch() -> Iterator[None]:
    """Work in an empty folder, with an empty cache."""
    places = {"QA_ZOO_CACHE": "cache"}
    if data := os.environ.get("QA_ZOO_DATA"):
        places["QA_ZOO_DATA"] = str(Path(data).absolute())
    with tempfile.TemporaryDirectory() as folder, chdir(folder), patch.dict(os.environ, places):
        yield


def cost(arguments: str | Sequence[str], until: str | None = None, status: int = 0) -> Cost:
    """Run `python -m qa_zoo` or, given a list, just `python`.

    Args:
        arguments: The command's.
        until: A file whose appearance stops the clock, though not the process.
        status: The exit status to expect.
    """
    command = ["-m", "qa_zoo", *arguments.split()] if isinstance(arguments, str) else arguments
    start, log = perf_counter(), Path("output.txt")
    with log.open("w") as output:
        process = subprocess.Popen([sys.executable, *command], stdout=output, stderr=output)
    while not (until and Path(until).exists()):
        if os.waitid(os.P_PID, process.pid, os.WEXITED | os.WNOHANG | os.WNOWAIT):
            break
        sleep(0.02)
    seconds = perf_counter() - start
    _, ending, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(ending)
    if process.returncode != status:
        raise RuntimeError(f"{arguments} ended with status {process.returncode}:\n{log.read_text()}")
    return Cost(seconds, usage.ru_maxrss / 1e6)
