"""Writing a table in any format: whole or not at all, with its cells kept and its text as text."""

import csv
import gzip
import io
import itertools
import os
import re
import sys
from collections import Counter
from collections.abc import Container, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any, cast

from framework.core import atomic, console
from framework.core.errors import UserError
from framework.formats.reading.cells import Row
from framework.formats.reading.source import Source, format_of
from framework.formats.reading.tables import FileTable
from framework.formats.writing import typed
from framework.formats.writing.rendering import Changes, as_json, flat, storable

OUTPUT_FORMATS = ("csv", "tsv", "xlsx", "json", "jsonl", "parquet")

_NUMBER = r"([\d.,]*([eE][+-]?\d+)?%?\s*|\d+[ (][\d ()./-]*\d\s*)$"  # a phone's, too
_CALL = r"@([\w.]*\s*\(|[^|]*\|.*!)"  # which a mention is not
# What a spreadsheet takes for a formula, if only to show an error in its place.
_FORMULA = re.compile(rf"\s*(=|[+-](?!{_NUMBER})|{_CALL})")
# Those that can also do something: a sign must lead to a function, an operator or a link.
_WORKING_FORMULA = re.compile(
    rf"\s*(=|[+-](?!{_NUMBER})(?s:.*?)([+*^&=|]|![\w$']|[^\W\d][\d.]{{0,9}}\s*\()|{_CALL})"
)
_UNSTORABLE = re.compile("[\0\ud800-\udfff]")
_DEFUSED = "would run as formulas, and got a leading apostrophe. To leave it out: --verbatim"


def write_table(
    columns: Sequence[str],
    rows: Iterable[Row],
    path: Path | None = None,
    *,
    format: str | None = None,
    like: FileTable | None = None,
    verbatim: bool = False,
) -> None:
    """Write a table to a file or to standard output. Any cell that has to change is counted aloud.

    Args:
        columns: The header.
        rows: The cells, of any type that a table is read with.
        path: The file, which is replaced only once it is complete. None: standard output.
        format: One of `OUTPUT_FORMATS`. By default that of the path's ending, or else of `like`.
        like: The table that the leading columns come from. It lends its delimiter and types, and
            its file isn't overwritten.
        verbatim: Don't defuse formulas in CSV and TSV.
    """
    if like:
        refuse_to_overwrite(like.source, path)
    form = output_format(path, format, like.source.format if like else "csv")
    with opened(path) as file:
        write_rows(file, form, list(columns), rows, like, verbatim)


def output_format(path: Path | None, stated: str | None, of_input: str) -> str:
    """The format `stated`, or that of the ending of `path`, or the nearest to the input's."""
    named = format_of(str(path)) if path else None
    form = stated or (named if named in OUTPUT_FORMATS else of_input)
    if form == "folder" or (form in ("xlsx", "parquet") and not (path or stated)):
        return "csv"
    return "lines" if form == "fasttext" else form


def extend_columns(columns: Sequence[str], added: Sequence[str]) -> list[str]:
    """`columns` and then `added`. A column that has an added name is numbered, with a notice."""
    names = list(columns)
    for i, name in enumerate(names):
        if name in added:
            names[i] = _numbered(name, {*names, *added})
            console.say(f"The input has a column {name} already, which is kept as {names[i]}.")
    return [*names, *added]


def distinct(names: Sequence[str]) -> list[str]:
    """`names` as keys of a record: a repeated one is numbered."""
    keys: dict[str, None] = {}
    for name in names:
        keys[_numbered(name, {*names, *keys}) if name in keys else name] = None
    return list(keys)


def refuse_to_overwrite(source: Source, path: Path | None) -> None:
    """Raise a UserError if writing to `path` would harm `source`, or `path` is a folder."""
    if path is None:
        return
    if path.is_dir():
        raise UserError(f"--output {path} is a folder. Name a file.")
    read = os.stat(source.path or sys.stdin.fileno())
    inside = source.path is not None and source.path.resolve() in path.resolve().parents
    if inside or (path.is_file() and os.path.samestat(read, path.stat())):
        raise UserError(f"--output {path} would overwrite the input. Choose another file.")


@contextmanager
def opened(path: Path | None) -> Iterator["io.TextIOWrapper[Any]"]:
    """Standard output, or a draft that replaces `path` if the block succeeds; gzipped for .gz."""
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
    form: str,
    columns: list[str],
    rows: Iterable[Row],
    like: FileTable | None,
    verbatim: bool,
) -> None:
    """The part of `write_table` that follows the choice of a format, and `opened`."""
    changes: Changes = Counter()
    leads = like and all(map(str.startswith, columns, like.columns))
    if file.isatty() and form in ("xlsx", "parquet"):
        raise UserError(f"A terminal can't show a .{form} file. Name one: --output FILE.")
    if file.isatty() and form in ("csv", "tsv"):
        rows = ([console.visible(flat(cell)) for cell in row] for row in rows)
    if form == "lines":
        for row in rows:
            file.write("\t".join(map(flat, row)).replace("\r", r"\r").replace("\n", r"\n") + "\n")
    elif form == "norm":  # a sentence a row, without answers
        for (tokens,) in rows:
            file.write("".join(f"{token}\n" for token in tokens) + "\n")
    elif form in ("json", "jsonl"):
        keys = distinct(columns)
        write_records(file, form, (dict(zip(keys, row, strict=True)) for row in rows))
    elif form == "xlsx":
        typed.write_xlsx(file.buffer, columns, rows, changes)
    elif form == "parquet":
        types = like.types if like and leads else []
        typed.write_parquet(file.buffer, distinct(columns), rows, types, changes)
    else:
        own = like.delimiter if like and like.source.format == form else None
        delimiter = own or ("\t" if form == "tsv" else ",")
        others = {*range(len(like.columns))} - {*like.text_columns} if like and leads else ()
        write_delimited(file, columns, rows, delimiter, verbatim, changes, others)
    for change, count in changes.items():
        console.say(f"{count:,} cells {change}.")


def write_records(file: IO[str], form: str, records: Iterable[dict[str, Any]]) -> None:
    """Write `records` as "jsonl", or as a "json" list."""
    if form == "jsonl":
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
    others: Container[int] = (),
) -> None:
    """CSV has no types, so what a spreadsheet would run gets an apostrophe, unless `verbatim`.

    In the columns `others`, which are only passed through, a formula that does nothing is left.
    """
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
            if _FORMULA.match(cell) and (i not in others or _WORKING_FORMULA.match(cell)):
                cells[i] = "'" + cell
                changes[_DEFUSED] += 1
        delicate = bool(breaks.search(whole)) or any(cell[:1] == " " for cell in cells)
        writers[delicate].writerow(cells)


def _numbered(name: str, taken: set[str]) -> str:
    return next(f"{name}_{n}" for n in itertools.count(1) if f"{name}_{n}" not in taken)


@contextmanager
def _opened_for_bytes(path: Path | None) -> Iterator[IO[bytes]]:
    if path is None:
        yield sys.stdout.buffer
    elif path.exists() and not path.is_file():  # a pipe or device, which can't be replaced
        with path.open("wb") as file:
            yield file
    else:
        with atomic.replacing(path) as draft, draft.open("wb") as file:
            if path.suffix.lower() != ".gz":
                yield file
                return
            with gzip.GzipFile("", "wb", 6, file) as packed:
                yield cast("IO[bytes]", packed)
