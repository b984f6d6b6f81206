"""Ctrl-C and SIGTERM, turned into one exception."""

import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, NoReturn

SIGNALS = (signal.SIGINT, signal.SIGTERM)


class Interrupted(BaseException):
    """No Exception, so that it ends a sweep too; no KeyboardInterrupt, which Lightning takes."""

    def __init__(self, number: int) -> None:
        super().__init__(number)
        self.status = 128 + number


def interrupt(number: int, frame: Any = None) -> NoReturn:
    raise Interrupted(number)


@contextmanager
def handling_signals(handler: Callable[[int, Any], None]) -> Iterator[None]:
    previous = install(handler)
    try:
        yield
    finally:
        for number, earlier in previous.items():
            signal.signal(number, earlier or signal.SIG_DFL)


def install(handler: Callable[[int, Any], None]) -> dict[int, Any]:
    """Returns the earlier handlers. Only the main thread receives signals."""
    if threading.current_thread() is not threading.main_thread():
        return {}
    return {number: signal.signal(number, handler) for number in SIGNALS}
