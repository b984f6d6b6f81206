"""Writing a table in any format: whole or not at all, with its cells kept and its text as text."""

import bz2
import codecs
import csv
import gzip
import io
import itertools
import lzma
import os
import re
import sys
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from functools import partial
from pathlib import Path
from typing import IO, Any

from framework.core import atomic, console
from framework.core.errors import UserError
from framework.formats import kinds
from framework.formats.reading.cells import Row
from framework.formats.reading.source import Source
from framework.formats.reading.tables import FileTable
from framework.formats.writing import typed
from framework.formats.writing.rendering import Changes, as_json, flat, storable

OUTPUT_FORMATS = ("csv", "tsv", "xlsx", "json", "jsonl", "parquet")

_NUMBER = r"([\d.,]*([eE][+-]?\d+)?%?\s*|\d+[ (][\d ()./-]*\d\s*)$"  # a phone's, too
_CALL = r"@([\w.]*\s*\(|[^|]*\|.*!)"  # which a mention is not
# What a spreadsheet would run. A sign must lead to an operator, a link, a function or a cell.
_OPERATION = r"[+*^&=|]|![\w$']|[^\W\d][\d.]{0,9}\s*\("
_CELL = r"[\s+-]*\$?[A-Za-z]{1,3}\$?\d+\s*($|[-/:])"
_FORMULA = re.compile(rf"\s*(=|[+-](?!{_NUMBER}|[\s+-]*$)({_CELL}|(?s:.*?)({_OPERATION}))|{_CALL})")
_UNSTORABLE = re.compile("[\ud800-\udfff]")
_PACKERS: dict[str, Any] = {
    ".gz": lambda file: gzip.GzipFile("", "wb", 6, file),
    ".bz2": partial(bz2.BZ2File, mode="wb"),
    ".xz": partial(lzma.LZMAFile, mode="wb"),
}
_READ_ONLY = re.compile("xls[mb]?|ods|arrow|feather|ipc|zip|zstd?")
_DEFUSED = "would run as formulas, and got a leading apostrophe. To leave it out: --verbatim"


def write_table(
    columns: Sequence[str],
    rows: Iterable[Row],
    path: Path | None = None,
    *,
    format: str | None = None,
    like: FileTable | None = None,
    verbatim: bool = False,
    quiet: bool = False,
) -> None:
    """Write a table to a file or to standard output. Cells that have to change are reported.

    Args:
        columns: The header.
        rows: The cells, of any type that a table is read with.
        path: The file, which is replaced only once it is complete. None: standard output.
        format: One of `OUTPUT_FORMATS`. By default that of the path's ending, or else of `like`.
        like: The table that the leading columns come from. Its delimiter, byte-order mark and
            types are kept, and its file isn't overwritten.
        verbatim: Don't defuse formulas in CSV and TSV.
        quiet: Report nothing.
    """
    if like:
        refuse_to_overwrite(like.source, path)
    format = output_format(path, format, like.source.format if like else "csv")
    with opened(path) as file, console.silence() if quiet else nullcontext():
        write_rows(file, format, list(columns), rows, like, verbatim)


def output_format(path: Path | None, stated: str | None, of_input: str) -> str:
    """The format `stated`, or that of the ending of `path`, or the nearest to the input's."""
    ending = path.suffix.lower().lstrip(".") if path else ""
    if _READ_ONLY.fullmatch(ending) or kinds.UNREAD.fullmatch(ending):
        formats = ", ".join(f".{name}" for name in OUTPUT_FORMATS)
        raise UserError(f"{path}: .{ending} files aren't written. Choose from: {formats}.")
    named = kinds.SUFFIXES.get(kinds.suffix(path.name)) if path else None
    if stated or named in OUTPUT_FORMATS:
        return stated or str(named)
    if of_input in ("lines", "fasttext"):
        return "lines"
    return of_input if of_input in ("tsv", "json", "jsonl", "norm") else "csv"


def extend_columns(columns: Sequence[str], added: Sequence[str]) -> list[str]:
    """`columns` and then `added`. A column that has an added name is numbered, with a notice."""
    names = list(columns)
    for i, name in enumerate(names):
        if name in added:
            names[i] = next(_numbered(name, {*names, *added}))
            console.say(f"The input has a column {name} already, which is kept as {names[i]}.")
    return [*names, *added]


def distinct(names: Sequence[str]) -> list[str]:
    """`names` as keys of a record: a repeated one is numbered."""
    taken, keys = set(names), dict[str, None]()
    numbers = {name: _numbered(name, taken) for name in names}
    for name in names:
        keys[next(numbers[name]) if name in keys else name] = None
    return list(keys)


def refuse_to_overwrite(source: Source, path: Path | None) -> None:
    """Raise a UserError if writing to `path` would harm `source`, or `path` is a folder."""
    if path is None:
        return
    if path.is_dir():
        raise UserError(f"The output {path} is a folder. Name a file.")
    read = os.stat(source.path or sys.stdin.fileno())
    inside = source.path is not None and source.path.resolve() in path.resolve().parents
    if inside or (path.is_file() and os.path.samestat(read, path.stat())):
        raise UserError(f"The output {path} would overwrite the input. Choose another file.")


@contextmanager
def opened(path: Path | None) -> Iterator["io.TextIOWrapper[Any]"]:
    """Standard output, or a draft that replaces `path` if the block succeeds."""
    with _opened_for_bytes(path) as file:
        # In JSON, the escape that this makes of half a surrogate pair is the right spelling.
        text = io.TextIOWrapper(file, "utf-8", "backslashreplace", newline="")
        try:
            yield text
            text.flush()
        finally:
            text.detach()  # which leaves the file open


def write_rows(
    file: "io.TextIOWrapper[Any]",
    format: str,
    columns: list[str],
    rows: Iterable[Row],
    like: FileTable | None,
    verbatim: bool,
) -> None:
    """The part of `write_table` that follows the choice of a format, and `opened`."""
    changes: Changes = Counter()
    leads = like and all(map(str.startswith, columns, like.columns))
    if file.isatty() and format in ("xlsx", "parquet"):
        raise UserError(f"A terminal can't show a .{format} file. Name one: --output FILE.")
    if file.isatty() and format in ("csv", "tsv"):
        rows = ([console.visible(flat(cell)) for cell in row] for row in rows)
    if format == "lines":
        for row in rows:
            file.write("\t".join(map(flat, row)).replace("\r", r"\r").replace("\n", r"\n") + "\n")
    elif format == "norm":  # a sentence a row, without answers
        for (tokens,) in rows:
            file.write("".join(f"{token}\n" for token in tokens) + "\n")
    elif format in ("json", "jsonl"):
        keys = distinct(columns)
        write_records(file, format, (dict(zip(keys, row, strict=True)) for row in rows))
    elif format == "xlsx":
        typed.write_xlsx(file.buffer, columns, rows, changes)
    elif format == "parquet":
        types = like.types if like and leads else []
        typed.write_parquet(file.buffer, distinct(columns), rows, types, changes)
    else:
        own = like.delimiter if like and like.source.format == format else None
        delimiter = own or ("\t" if format == "tsv" else ",")
        if like and _needs_byte_order_mark(like.source, file):
            file.write("\ufeff")
        write_delimited(file, columns, rows, delimiter, verbatim, changes)
    for change, count in changes.items():
        console.say(f"{count:,} cells {change}.")


def write_records(file: IO[str], format: str, records: Iterable[dict[str, Any]]) -> None:
    """Write `records` as "jsonl", or as a "json" list."""
    if format == "jsonl":
        for record in records:
            file.write(as_json(record) + "\n")
        return
    file.write("[")
    for number, record in enumerate(records):
        file.write((",\n" if number else "\n") + as_json(record))
    file.write("\n]\n")


def write_delimited(
    file: IO[str],
    columns: Row,
    rows: Iterable[Row],
    delimiter: str = ",",
    verbatim: bool = False,
    changes: Changes | None = None,
) -> None:
    """CSV has no types, so what a spreadsheet would run gets an apostrophe, unless `verbatim`."""
    changes = Counter() if changes is None else changes
    writers = [
        csv.writer(file, delimiter=delimiter, lineterminator="\n", quoting=quoting)
        for quoting in (csv.QUOTE_MINIMAL, csv.QUOTE_ALL)
    ]
    # The writer leaves a carriage return and a leading space bare, which readers mistake. And a
    # tab-separated row of several lines has to show that its quotation marks aren't stray ones.
    breaks = re.compile("[\r\n]" if delimiter == "\t" else "\r")
    for row in itertools.chain([columns], rows):
        cells = [cell if type(cell) is str else flat(cell) for cell in row]
        whole = "".join(cells)
        if _UNSTORABLE.search(whole):
            cells = [storable(cell, _UNSTORABLE, changes) for cell in cells]
        for i, cell in enumerate(() if verbatim else cells):
            if _FORMULA.match(cell):
                cells[i] = "'" + cell
                changes[_DEFUSED] += 1
        delicate = bool(breaks.search(whole)) or any(cell[:1] == " " for cell in cells)
        writers[delicate].writerow(cells)


def _numbered(name: str, taken: set[str]) -> Iterator[str]:
    return (f"{name}_{n}" for n in itertools.count(1) if f"{name}_{n}" not in taken)


def _needs_byte_order_mark(source: Source, file: "io.TextIOWrapper[Any]") -> bool:
    """Whether Excel is likely to have saved `source`. It misreads UTF-8 without the mark."""
    encoding = codecs.lookup(source.encoding or "utf-8").name
    if encoding in ("utf-8-sig", "utf-16", "utf-32"):
        return not file.isatty()
    return encoding not in ("utf-8", "ascii") and file.buffer is not sys.stdout.buffer


@contextmanager
def _opened_for_bytes(path: Path | None) -> Iterator[IO[bytes]]:
    if path is None:
        yield sys.stdout.buffer
    elif path.exists() and not path.is_file():  # a pipe or device, which can't be replaced
        with path.open("wb") as file:
            yield file
    else:
        pack = _PACKERS.get(path.suffix.lower(), nullcontext)
        with atomic.replacing(path) as draft, draft.open("wb") as file, pack(file) as packed:
            yield packed
