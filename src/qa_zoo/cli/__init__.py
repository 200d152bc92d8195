"""The command line: parse, call the library, print. Heavy modules are imported by the command that needs them."""

import atexit
import gc
import io
import os
import re
import sys
from collections.abc import Sequence
from typing import NoReturn

from qa_zoo.errors import QaZooError, StoppedError
from qa_zoo.signals import sigterm_as_interrupt
from qa_zoo.terminal import harmless

_STOPPED = 130
_LONGEST_MESSAGE = 2000
_ADVICE = {  # for errors that can arise anywhere, and that only their words tell from a bug
    r"MemoryError|can't allocate memory|out of memory|size calculation overflowed|Overflow when unpacking": (
        "Out of memory: use a smaller model, batch or file."
    ),
    r"Could not determine home directory": "Write ./ before a path whose name begins with ~.",
}


def main(arguments: Sequence[str] | None = None) -> None:
    """Run one command, and end with a short message for anything that the user can put right."""
    from qa_zoo.cli import parser, train

    if arguments is None:
        arguments = sys.argv[1:]
        _collect_less(is_brief=bool(arguments) and parser.is_command(arguments[0]))
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # for a terminal that lacks the user's script
    try:
        with sigterm_as_interrupt():
            if {"-h", "--help"} & set(arguments) or not arguments or parser.is_command(arguments[0]):
                parsed = parser.parse(arguments or ["--help"])
                parsed.command(parsed)
            else:
                train.main(arguments, parser.command_names)
        sys.stdout.flush()
    except BrokenPipeError:  # Whoever read our output, such as `head`, has had enough.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(1)
    except (StoppedError, KeyboardInterrupt) as error:
        print(str(error) or "Stopped.", file=sys.stderr)
        sys.exit(_STOPPED)
    except (QaZooError, OSError) as error:
        _fail(str(error))
    except Exception as error:
        cause = f"{type(error).__name__}: {error}".partition("\n")[0].strip(": ")
        for words, advice in _ADVICE.items():
            if re.search(words, cause):
                _fail(f"{advice} ({cause})")
        raise


def _fail(message: str) -> NoReturn:
    """A message may quote a file at any length. Its ends name the cause and the fix."""
    if len(message) > _LONGEST_MESSAGE:
        message = f"{message[: _LONGEST_MESSAGE // 2]} ... {message[-_LONGEST_MESSAGE // 4 :]}"
    print(f"error: {harmless(message)}", file=sys.stderr)
    sys.exit(1)


def _collect_less(*, is_brief: bool) -> None:
    """Spare the garbage collector its passes over all that PyTorch and Lightning define, a quarter of a `predict`."""
    atexit.register(gc.freeze)
    if is_brief:  # A sweep must go on collecting the readers of its earlier jobs.
        gc.set_threshold(10_000, 10, 100)
