"""Signal handlers that last for a block."""

import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import Any


@contextmanager
def handled(handler: Callable[[int, Any], object], *numbers: int) -> Iterator[None]:
    """Handle some signals within the block. Python allows that only in the main thread; elsewhere this does nothing."""
    in_main_thread = threading.current_thread() is threading.main_thread()
    previous = {number: signal.signal(number, handler) for number in numbers if in_main_thread}
    try:
        yield
    finally:
        for number, earlier in previous.items():
            signal.signal(number, earlier)


def sigterm_as_interrupt() -> AbstractContextManager[None]:
    """Have SIGTERM raise `KeyboardInterrupt` as Ctrl-C does, so that drafts are removed and statuses recorded."""
    return handled(signal.default_int_handler, signal.SIGTERM)


@contextmanager
def stop_before_requeue() -> Iterator[None]:
    """Treat SIGUSR2, submitit's warning of a timeout, as SIGTERM. Once the block has stopped, submitit may requeue."""
    if not hasattr(signal, "SIGUSR2"):  # Windows
        yield
        return
    requeue, received = signal.getsignal(signal.SIGUSR2), []

    def stop(number: int, frame: object) -> None:
        received.append(number)
        signal.raise_signal(signal.SIGTERM)

    try:
        with handled(stop, signal.SIGUSR2):
            yield
    finally:
        if received and callable(requeue):
            requeue(signal.SIGUSR2, None)
