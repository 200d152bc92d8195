"""The errors that a user can fix. The command line prints these without a traceback."""


class QaZooError(Exception):
    """Something went wrong for a reason that the message states in full."""


class InputError(QaZooError, ValueError):
    """A file, a name or an option cannot be used."""


class MissingSplitError(InputError):
    """A data set has no such split, or none where we looked."""


class DivergedError(QaZooError):
    """The loss or its gradient is no longer a finite number."""


class StoppedError(QaZooError):
    """A signal ended training, after a checkpoint was saved."""


def first_line(error: BaseException) -> str:
    """Give a library's reason for failing, to quote within a sentence of ours."""
    return str(error).partition("\n")[0].rstrip(".")
