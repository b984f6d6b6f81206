"""Talking to the terminal: progress goes to standard error, results to standard output."""

import re
import shlex
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from tqdm import tqdm

    from framework.core.results import Table

# What a terminal acts on or breaks a line at, except the tab and the line feed.
_CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029]")

_silent = ContextVar("silent", default=False)
_transcripts: ContextVar[tuple[list[str], ...]] = ContextVar("transcripts", default=())
_rank = 0


def set_rank(rank: int) -> None:
    """Make this process number `rank` of a distributed run, in which only number 0 speaks."""
    global _rank
    _rank = rank


def is_main_process() -> bool:
    """False in all but one of a distributed run's processes."""
    return _rank == 0


def say(message: str) -> None:
    """Tell the user what is going on, on standard error.

    Args:
        message: One or more lines. They may quote users' text: control characters are spelled out.
    """
    if is_main_process() and not _silent.get():
        message = visible(message)
        for said in _transcripts.get():
            said.append(message)
        if sys.stderr:  # if it is closed, `print` would fall back on standard output
            with suppress(OSError):
                print(message, file=sys.stderr, flush=True)


def visible(text: str) -> str:
    """`text` with its control characters spelled out, as in \\x1b, but for tabs and line feeds."""
    return _CONTROLS.sub(lambda match: ascii(match[0])[1:-1], text)


@contextmanager
def silence() -> Iterator[None]:
    """Say nothing in this thread meanwhile."""
    token = _silent.set(True)
    try:
        yield
    finally:
        _silent.reset(token)


@contextmanager
def transcript() -> Iterator[list[str]]:
    """Collect what this thread says meanwhile."""
    said: list[str] = []
    token = _transcripts.set((*_transcripts.get(), said))
    try:
        yield said
    finally:
        _transcripts.reset(token)


def progress(**options: Any) -> "tqdm[Any]":
    """A progress bar, which redraws itself rarely where it would fill a log file.

    Args:
        **options: The arguments of `tqdm`, such as `iterable`, `total` and `desc`.
    """
    from tqdm import tqdm

    interval = 0.1 if sys.stderr and sys.stderr.isatty() else 15
    options["disable"] = _silent.get() or not is_main_process() or not sys.stderr
    return tqdm(mininterval=interval, maxinterval=30, dynamic_ncols=True, **options)


def command(*words: object) -> str:
    """A command line that a shell takes as it is printed."""
    join = subprocess.list2cmdline if sys.platform == "win32" else shlex.join
    return join(map(str, words))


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
