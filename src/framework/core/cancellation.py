"""Stopping work that nobody waits for. A thread can't be killed, so long loops ask."""

import threading
from contextvars import ContextVar

stop_requested: ContextVar[threading.Event | None] = ContextVar("stop_requested", default=None)


class Cancelled(BaseException):
    """Whoever asked for this work no longer waits for it."""


def check_cancelled() -> None:
    """Raise `Cancelled` if this work is no longer wanted. Call it between a long loop's batches."""
    if (event := stop_requested.get()) and event.is_set():
        raise Cancelled
