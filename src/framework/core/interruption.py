"""Ctrl-C and SIGTERM, turned into one exception."""

import os
import signal
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any, NoReturn

Handler = Callable[[int, Any], None]


class Interrupted(BaseException):
    """A signal stopped the work.

    It is no Exception, so that it ends a sweep too, and no KeyboardInterrupt, on which Lightning
    would exit the program.
    """

    def __init__(self, number: int) -> None:
        super().__init__(number)
        self.number = number
        self.status = 128 + number


def interrupt(number: int, frame: Any = None) -> NoReturn:
    """The signal handler that raises `Interrupted`."""
    raise Interrupted(number)


def stopping_signals() -> list[int]:
    """Those that end a run. Slurm's SIGTERM only warns a submitit job, which is then requeued."""
    return [signal.SIGINT] if under_submitit() else [signal.SIGINT, signal.SIGTERM]


def under_submitit() -> bool:
    """Whether this process is a job that submitit started."""
    return "SUBMITIT_EXECUTOR" in os.environ


@contextmanager
def handling_signals(handler: Handler) -> Iterator[None]:
    """Meanwhile, `handler` takes the `stopping_signals`."""
    previous = install(handler, stopping_signals())
    try:
        yield
    finally:
        for number, earlier in previous.items():
            signal.signal(number, earlier or signal.SIG_DFL)


def install(handler: Handler, numbers: Iterable[int]) -> dict[int, Any]:
    """Set `handler` for the signals, and return the earlier ones. Only the main thread can."""
    if threading.current_thread() is not threading.main_thread():
        return {}
    return {number: signal.signal(number, handler) for number in numbers}
