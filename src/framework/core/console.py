"""Talking to the terminal: progress goes to standard error, results to standard output."""

import os
import shlex
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from tqdm import tqdm

    from framework.core.results import Table

_silent = ContextVar("silent", default=False)
_transcripts: list[list[str]] = []


def is_main_process() -> bool:
    """False in all but one of a distributed run's processes."""
    return all(os.environ.get(rank, "0") == "0" for rank in ("RANK", "LOCAL_RANK", "NODE_RANK"))


def say(message: str) -> None:
    """Tell the user what is going on."""
    if is_main_process() and not _silent.get():
        print(message, file=sys.stderr, flush=True)
        for said in _transcripts:
            said.append(message)


@contextmanager
def silence() -> Iterator[None]:
    """Say nothing meanwhile."""
    token = _silent.set(True)
    try:
        yield
    finally:
        _silent.reset(token)


@contextmanager
def transcript() -> Iterator[list[str]]:
    """Collects what is said meanwhile."""
    _transcripts.append([])
    try:
        yield _transcripts[-1]
    finally:
        _transcripts.pop()


def progress(**options: Any) -> "tqdm[Any]":
    """A progress bar, which redraws itself rarely where it would fill a log file."""
    from tqdm import tqdm

    interval = 0.1 if sys.stderr.isatty() else 15
    options["disable"] = _silent.get() or not is_main_process()
    return tqdm(mininterval=interval, maxinterval=30, dynamic_ncols=True, **options)


def command(*words: object) -> str:
    """A command line that a shell takes as it is printed."""
    return shlex.join(map(str, words))


def render(table: "Table") -> str:
    """A table as aligned text, with numbers to the right."""
    rows = [table.columns, *table.formatted()]
    rows = [["".join(c if c.isprintable() else " " for c in cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    aligns = [str.rjust if numeric else str.ljust for numeric in table.numeric()]
    lines = [
        "  ".join(
            align(cell, width) for align, cell, width in zip(aligns, row, widths, strict=True)
        )
        for row in rows
    ]
    lines = [f"  {line}".rstrip() for line in [*lines, table.note] if line]
    return "\n".join([table.title, *lines])
