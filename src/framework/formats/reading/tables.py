"""Every format of rows and columns, behind one shape."""

import itertools
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from framework.core.console import say
from framework.core.errors import UserError
from framework.formats import kinds
from framework.formats.reading import columnar, delimited, records, workbooks
from framework.formats.reading.cells import SAMPLE_ROWS, Row, Rows, as_text, filled, native
from framework.formats.reading.columns import Columns
from framework.formats.reading.layout import find_header
from framework.formats.reading.source import RowsInMemory, Source

_FASTTEXT_LABEL = re.compile(r"(?<!\S)__label__(\S*)\s?")


@dataclass
class FileTable:
    """A table on its way from a file.

    Attributes:
        source: The file.
        columns: The columns' names; numbers from 1 if there is no header.
        rows: Each row's line and cells, one for each column. They can be iterated once.
        delimiter: That of a CSV or TSV file with several columns.
        types: The Arrow types of a Parquet file's columns.
    """

    source: Source
    columns: list[str]
    rows: Rows
    delimiter: str | None = None
    types: list[Any] = field(default_factory=list)

    def __post_init__(self) -> None:
        top = list(itertools.islice(self.rows, 0 if self.source.is_stream else SAMPLE_ROWS))
        self.rows = itertools.chain(top, self.rows)
        self.sample = [row for _, row in top]
        self.roles = Columns(self.source, self.columns, self.sample)

    @cached_property
    def text_columns(self) -> list[int]:
        """The indices of the columns that hold the text."""
        return self.roles.text()


def open_table(source: Source) -> FileTable:
    """The table in a file of any format but .norm. Plain lines make the one column "text"."""
    if isinstance(source, RowsInMemory):
        rows = (list(map(native, row)) for row in source.rows)
        return FileTable(source, source.columns, enumerate(rows, 1))
    if source.format == "lines":
        lines = enumerate(source.lines(), 1)
        return FileTable(source, ["text"], ((n, [line.rstrip("\r\n")]) for n, line in lines))
    if source.format == "fasttext":
        return FileTable(source, ["text", "label"], _records(source, 2, _fasttext_lines(source)))
    if source.format == "folder":
        return FileTable(source, ["file", "text", "label"], _files(source))
    if source.format in ("json", "jsonl"):
        return _from_records(source)
    if source.format in ("parquet", "arrow"):
        types = columnar.column_types(source)
        cells = ([*map(record.get, types)] for record in columnar.records(source))
        return FileTable(source, list(types), enumerate(cells, 1), types=list(types.values()))
    if source.format == "xlsx":
        return _from_grid(source, workbooks.rows(source))
    delimiter = delimited.find_delimiter(source)
    table = _from_grid(source, delimited.rows(source, delimiter))
    table.delimiter = None if delimiter == delimited.NO_DELIMITER else delimiter
    return table


def _from_grid(source: Source, rows: Rows) -> FileTable:
    rows = _unskipped(source, rows) if source.options.skip_rows else rows
    top = list(itertools.islice(rows, SAMPLE_ROWS))
    used = (i + 1 for _, row in top for i, cell in enumerate(row) if cell != "" and filled([cell]))
    if not (width := max(used, default=0)):
        raise UserError(f"{source.name} is empty.")
    cells = [row[:width] for _, row in top]
    header, start = find_header(source, cells)
    if header is None:  # the first row may be a lone text
        width = max(map(len, list(filter(filled, cells))[:2]))
    names = [str(i + 1) for i in range(width)] if header is None else [*map(as_text, cells[header])]
    body = itertools.chain(top[start:], rows)
    return FileTable(source, names, _records(source, len(names), body, names))


def _unskipped(source: Source, rows: Rows) -> Rows:
    """`rows` without those of `skip_rows`, which are numbers from 1 and ranges such as 2-4."""
    given = ",".join(source.options.skip_rows).replace(" ", "")
    if not re.fullmatch(r"\d+(-\d+)?(,\d+(-\d+)?)*", given):
        raise UserError(f"The rows to skip are numbers or ranges, such as 2 or 1-3, not {given!r}.")
    spans = [range(int(a), int(b or a) + 1) for a, b in re.findall(r"(\d+)-?(\d*)", given)]
    return (row for number, row in enumerate(rows, 1) if not any(number in s for s in spans))


def _records(source: Source, width: int, rows: Rows, header: Row | None = None) -> Rows:
    """The records among `rows`, each of `width` cells. The rest are counted."""
    blanks = 0  # since the last record; they don't count if no record follows
    skipped: Counter[str] = Counter()
    stored = 0
    for count, (line, row) in enumerate(rows, 1):
        stored += len(row) + 1
        if len(row) < width:
            source.options.limits.check_cells(source.name, count * width, stored)
        elif len(row) > width and filled(row[width:]):
            raise UserError(
                f"{source.at(line)} has {len(row)} cells, and the header {width}. Quote a cell "
                f"that holds the delimiter.{source.options.hint('Or name that', 'delimiter', 'X')}"
            )
        row = row if len(row) == width else (row + [None] * width)[:width]
        if row[0] is None if width == 1 else not any(c is not None and str(c).strip() for c in row):
            blanks += 1
        elif row == header and width > 1:
            skipped["repeated headers"] += 1
        else:
            if width == 1:
                yield from ((blank, [""]) for blank in range(line - blanks, line))  # empty texts
            elif blanks:
                skipped["empty rows"] += blanks
            blanks = 0
            yield line, row
    if skipped:
        say(f"{source.name}: skipped {' and '.join(f'{n:,} {k}' for k, n in skipped.items())}.")


def _from_records(source: Source) -> FileTable:
    whole = source.format == "json" or source.first_line().startswith("[")
    read = records.from_json if whole else records.from_json_lines
    # Any record may bring a key that those before it lack, so keys take a pass of their own.
    keys: Counter[str] = Counter()
    count = 0
    for _, record in read(source):
        keys.update(record.keys())
        count += 1
    if not keys:
        raise UserError(f"{source.name} is empty.")
    source.options.limits.check_cells(source.name, count * len(keys), count + keys.total())
    rows = ((number, list(map(record.get, keys))) for number, record in read(source))
    return FileTable(source, list(keys), rows)


def _fasttext_lines(source: Source) -> Rows:
    for number, line in enumerate(source.lines(), 1):
        labels = list(filter(None, _FASTTEXT_LABEL.findall(line)))
        text = _FASTTEXT_LABEL.sub("", line).strip()
        yield number, [text, labels if len(labels) > 1 else "".join(labels)]


def _files(source: Source) -> Rows:
    """One document a file, labelled by the folder that it is in."""
    assert source.path
    options = replace(source.options, format="lines")
    for number, path in enumerate(_visible_files(source.path), 1):
        name, text = path.relative_to(source.path), ""
        for block in Source(path, options).line_blocks():
            text += "".join(block)
            if len(text) > options.limits.document_characters:
                options.limits.check_text(text, str(path))
        yield number, [name.as_posix(), text, name.parts[0] if len(name.parts) > 1 else None]


def _visible_files(folder: Path) -> Iterator[Path]:
    for path in sorted(path for path in folder.iterdir() if kinds.is_data(path.name)):
        yield from _visible_files(path) if path.is_dir() else [path]
