"""The rows of a CSV or TSV file, whatever parts its cells."""

import csv
import itertools
import re
from collections.abc import Iterator
from typing import Any

from framework.core.errors import UserError
from framework.formats import columns
from framework.formats.source import Source

Rows = Iterator[tuple[int, list[Any]]]  # each with the number of the line on which it starts

_DELIMITERS = ",;\t|"
_NO_DELIMITER = "\x1f"


def find_delimiter(source: Source) -> str:
    if given := source.options.delimiter:
        given = "\t" if given in ("tab", "\\t") else given
        if len(given) != 1:
            raise UserError(f"A delimiter is one character, or the word tab, not {given!r}.")
        return given
    if declared := re.match(r'"?sep=(.)"?[\r\n]', source.head()):
        return declared[1]
    lines = list(itertools.islice(source.lines(), columns.SAMPLE_ROWS))

    def evidence(delimiter: str) -> tuple[int, float]:
        rows = [row for row in _reader(lines, delimiter, strict=False) if columns.filled(row)]
        rows = rows[columns.find_header(rows, source.options) :]
        if not rows:
            return 0, 0
        width = len(rows[0])
        regular = sum(len(row) == width for row in rows) / len(rows)
        return columns.familiar(rows[0], source.options), regular if width > 1 else 0

    usual = "\t" if source.format == "tsv" else ","
    scores = {d: evidence(d) for d in (usual, *_DELIMITERS, _NO_DELIMITER)}
    best = max(scores, key=scores.__getitem__)
    # In a table of one column, a comma is part of the text whether or not it is quoted.
    return best if scores[best][1] else _NO_DELIMITER


def for_writing(source: Source, delimiter: str) -> str:
    return ("\t" if source.format == "tsv" else ",") if delimiter == _NO_DELIMITER else delimiter


def rows(source: Source, delimiter: str) -> Rows:
    # Tab-separated files often know no quoting, and then a text may start with a quotation mark.
    quoted = delimiter not in ("\t", _NO_DELIMITER) or _quoting_is_sound(source, delimiter)
    reader = _reader(
        source.lines(), delimiter, quoting=csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE
    )
    line = 1
    try:
        for row in reader:
            if not (line == 1 and re.fullmatch("sep=.?", "".join(row[:2]))):
                yield line, row
            line = reader.line_num + 1
    except csv.Error as error:
        raise UserError(
            f"{source.at(line)}: a quotation mark isn't closed where its cell ends ({error}). "
            'Write a quotation mark inside a quoted cell twice: "".'
        ) from error


def _quoting_is_sound(source: Source, delimiter: str) -> bool:
    try:
        for _ in _reader(source.lines(), delimiter):
            pass
    except csv.Error:
        return False
    return True


def _reader(lines: Any, delimiter: str, strict: bool = True, **dialect: Any) -> Any:
    csv.field_size_limit(2**31 - 1)  # the limit on documents is ours to state
    return csv.reader(
        lines, delimiter=delimiter, strict=strict, skipinitialspace=delimiter in ",;|", **dialect
    )
