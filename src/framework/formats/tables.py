"""Every format of rows and columns, behind one shape."""

import itertools
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from framework.core.console import say
from framework.core.errors import UserError, excerpt
from framework.formats import columns, delimited, records, workbooks
from framework.formats.delimited import Rows
from framework.formats.source import Source

_RECORD_READERS = {
    "json": records.from_json,
    "jsonl": records.from_json_lines,
    "parquet": records.from_parquet,
}
_FASTTEXT_LABEL = re.compile(r"(?<!\S)__label__(\S*)\s?")


@dataclass
class FileTable:
    """A table on its way from a file. Its rows can be gone through once."""

    source: Source
    columns: list[str]
    rows: Rows  # each as long as `columns`
    delimiter: str = ","

    def __post_init__(self) -> None:
        top = list(itertools.islice(self.rows, columns.SAMPLE_ROWS))
        self.sample = [row for _, row in top]
        self.rows = itertools.chain(top, self.rows)

    def text_column(self) -> int:
        if self.source.format in ("folder", "fasttext"):
            return self.columns.index("text")
        return columns.text_column(self.source, self.columns, self.sample)

    def text(self, line: int, cell: Any) -> str:
        if isinstance(cell, list | dict):
            raise UserError(f"{self.source.at(line)}: expected a text, not {excerpt(cell)}.")
        text = columns.as_text(cell)
        self.source.options.limits.check_text(text, self.source.at(line))
        return text


def open_table(source: Source) -> FileTable:
    if source.format in _RECORD_READERS:
        return _from_records(source)
    if source.format == "xlsx":
        return _from_grid(source, workbooks.rows(source))
    if source.format == "folder":
        return FileTable(source, ["file", "text", "label"], _files(source))
    if source.format == "lines":
        raise UserError(
            f"{source.name} is taken for plain lines of text, which hold no right answers. "
            f"If it is a table, name its format: {source.options.spell('format', 'csv')}."
            if source.head().strip()
            else f"{source.name} is empty."
        )
    if source.format == "fasttext":
        return FileTable(source, ["text", "label"], _fasttext_lines(source))
    delimiter = delimited.find_delimiter(source)
    table = _from_grid(source, delimited.rows(source, delimiter))
    table.delimiter = delimited.for_writing(source, delimiter)
    return table


def without_fasttext_labels(line: str) -> str:
    return _FASTTEXT_LABEL.sub("", line).strip()


def _from_grid(source: Source, rows: Rows) -> FileTable:
    top = list(itertools.islice(rows, columns.SAMPLE_ROWS))
    cells, options = [row for _, row in top], source.options
    if not any(map(columns.filled, cells)):
        raise UserError(f"{source.name} is empty.")
    start = columns.find_header(cells, options)
    first, has_header = cells[start], options.header
    if has_header is None:
        known = columns.familiar(first, options)
        has_header = known >= min(2, columns.filled(first))
        has_header = has_header or not columns.looks_like_data(first, cells[start + 1 :])
        if not has_header:
            remedy = options.spell("header", "yes")
            say(f"{source.name} seems to have no header. If it has one: {remedy}.")
    if titles := [row for row in cells[:start] if columns.filled(row)]:
        title = " ".join(map(columns.as_text, titles[0])).strip()
        say(f"{source.name}: the table starts at line {top[start][0]}, below {excerpt(title)}.")
    if has_header:
        names = [columns.as_text(cell) for cell in first]
        while not names[-1].strip() and not any(any(row[len(names) - 1 :]) for row in cells):
            names.pop()
    else:
        names = [str(number) for number in range(1, len(first) + 1)]
    body = itertools.chain(top[start + has_header :], rows)
    return FileTable(source, names, _squared(source, names, body))


def _squared(source: Source, names: list[str], rows: Rows) -> Rows:
    """The records among `rows`, each as long as the header."""
    width = len(names)
    blanks: list[int] = []
    for line, row in rows:
        if len(row) > width and columns.filled(row[width:]):
            raise UserError(
                f"{source.at(line)} has {len(row)} cells, and the header {width}. Quote a cell "
                f"that holds the delimiter, or name that: {source.options.spell('delimiter', 'X')}."
            )
        if width == 1 and (not row or row[0] is None):
            blanks.append(line)  # an empty document, unless only blank lines follow
        elif width == 1 or (row != names and columns.filled(row)):
            yield from ((blank, [""]) for blank in blanks)
            blanks.clear()
            yield line, row if len(row) == width else (row + [None] * width)[:width]


def _from_records(source: Source) -> FileTable:
    read = _RECORD_READERS[source.format]
    # Any record may bring a key that those before it lack, so the keys take a pass of their own.
    survey = itertools.islice(read(source), 1 if source.format == "parquet" else None)
    names = list({name: None for _, record in survey for name in record})
    if not names:
        raise UserError(f"{source.name} is empty.")
    rows = ((number, [record.get(name) for name in names]) for number, record in read(source))
    return FileTable(source, names, rows)


def _fasttext_lines(source: Source) -> Rows:
    for number, line in enumerate(source.lines(), 1):
        if line.strip():
            labels = list(filter(None, _FASTTEXT_LABEL.findall(line)))
            label = labels if len(labels) > 1 else "".join(labels)
            yield number, [without_fasttext_labels(line), label]


def _files(source: Source) -> Rows:
    """One document a file, labelled by the folder that it is in."""
    assert source.path
    for number, path in enumerate(_visible_files(source.path), 1):
        name = path.relative_to(source.path)
        text = "".join(Source(path, replace(source.options, format="lines")).lines())
        yield number, [name.as_posix(), text, name.parts[0] if len(name.parts) > 1 else None]


def _visible_files(folder: Path) -> Iterator[Path]:
    for path in sorted(folder.iterdir()):
        if not path.name.startswith((".", "__MACOSX", "Thumbs.db", "desktop.ini")):
            yield from _visible_files(path) if path.is_dir() else [path]
