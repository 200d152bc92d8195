"""The command line: parse, call the library, print. Heavy modules are imported by the command that needs them."""

import io
import os
import sys
from collections.abc import Sequence

from qa_zoo.errors import QaZooError, StoppedError

_STOPPED = 130


def main(arguments: Sequence[str] | None = None) -> None:
    """Run one command, and end with a short message for anything that the user can put right."""
    from qa_zoo.cli import parser, train

    arguments = list(sys.argv[1:] if arguments is None else arguments)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # for a terminal that lacks the user's script
    try:
        if {"-h", "--help"} & set(arguments) or not arguments or parser.is_command(arguments[0]):
            parsed = parser.parse(arguments or ["--help"])
            parsed.command(parsed)
        else:
            train.main(arguments)
        sys.stdout.flush()
    except BrokenPipeError:  # Whoever read our output, such as `head`, has had enough.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(1)
    except (StoppedError, KeyboardInterrupt) as error:
        print(str(error) or "Stopped.", file=sys.stderr)
        sys.exit(_STOPPED)
    except (QaZooError, OSError) as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(1)
