import socket
import subprocess
import sys
import time
from contextlib import contextmanager

import psutil

COMMAND = [sys.executable, "-m", "qa_zoo"]


def run_command(*arguments, command=COMMAND, **options):
    result = subprocess.run([*command, *arguments], capture_output=True, text=True, timeout=300, **options)
    assert result.returncode == 0, result.stderr
    return result


@contextmanager
def started(*arguments, command=COMMAND, **options):
    """Start a command, and leave none of its processes behind."""
    with psutil.Popen([*command, *arguments], stderr=subprocess.PIPE, text=True, **options) as process:
        try:
            yield process
        finally:
            if process.poll() is None:
                for child in [*process.children(recursive=True), process]:
                    child.kill()


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def wait_until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.001)
