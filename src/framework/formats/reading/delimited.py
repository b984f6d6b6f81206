"""The rows of a CSV or TSV file, whatever parts its cells."""

import csv
import itertools
import re
from collections.abc import Iterable
from typing import Any

from framework.core.console import say
from framework.core.errors import UserError
from framework.formats.reading import layout
from framework.formats.reading.cells import Row, Rows, filled
from framework.formats.reading.source import Source

NO_DELIMITER = "\x1f"  # in a table of one column, a comma is text whether or not it is quoted
_MOST_CELLS = 1_000_000


def find_delimiter(source: Source) -> str:
    """The delimiter as stated, or the one that best gives a header and rows of one width."""
    if given := source.options.delimiter:
        given = "\t" if given in ("tab", "\\t") else given
        if len(given) != 1 or given in '"\r\n':
            raise UserError(f"A delimiter is one character, or the word tab, not {given!r}.")
        return given
    if declared := re.fullmatch(r'"?sep=(.)"?', source.first_line()):
        return declared[1]
    lines = [line[:200_000] for line in itertools.islice(source.lines(), layout.SAMPLE_ROWS)]
    sure = layout.is_sure_header([source.first_line().strip('"')], source.options)

    def evidence(delimiter: str) -> tuple[int, float]:
        rows = list(_reader(source, lines, delimiter, strict=False))
        rows = list(filter(filled, rows[layout.table_start(rows, source.options) :]))
        if not rows:
            return 0, 0
        width, cells = len(rows[0]), filled(rows[0])
        regular = sum(len(row) == width or filled(row) == cells > 1 for row in rows) / len(rows)
        names = layout.familiar(rows[0], source.options)
        if width == 1:
            return names, 0
        # Even rows outweigh a lone usual name above them, unless a space shows punctuation.
        spaced = sum(delimiter + " " in line for line in lines) > len(lines) / 2
        titled = regular > 0.9 and len(rows) > 2 and not spaced and not sure
        return max(names, titled), regular

    usual = "\t" if source.format == "tsv" else ","
    scores = {d: evidence(d) for d in dict.fromkeys(usual + ";,\t|" + NO_DELIMITER)}
    best = max(scores, key=scores.__getitem__)
    return best if scores[best][1] else NO_DELIMITER


def rows(source: Source, delimiter: str) -> Rows:
    """The file's rows, with a notice if a quoted cell holds what look like rows."""
    options, quoted = source.options, source.options.quoted
    watching = quoted is None
    if quoted is None:
        # Tab-separated files often know no quoting, and a text may start with a quotation mark.
        quoted = delimiter not in ("\t", NO_DELIMITER) or _uses_quoting(source, delimiter)
    dialect = {"quoting": csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE}
    if options.keep_rows and not _is_padded(source, delimiter):
        dialect["skipinitialspace"] = False  # the cells are to be written back as they are
    reader, line = _reader(source, source.lines(), delimiter, **dialect), 1
    try:
        for row in reader:
            if len(row) > _MOST_CELLS:
                raise UserError(f"{source.at(line)} has {len(row):,} cells. Is it a table?")
            if watching and reader.line_num > line and _swallows_rows(row, delimiter):
                watching = False
                say(
                    f"{source.at(line)}: a quoted cell runs on to line {reader.line_num}, and has "
                    "swallowed what look like rows."
                    + options.hint("If quotation marks are part of the text", "quoted", False)
                )
            if not (line == 1 and re.fullmatch("sep=.?", "".join(row[:2]))):
                yield line, row
            line = reader.line_num + 1
    except csv.Error as error:
        if "field limit" in str(error):
            problem = f"{source.at(line)} has a cell of more characters (is a quote left open?)"
            raise options.limits.exceeded("document_characters", problem) from error
        raise UserError(
            f"{source.at(line)}: a quotation mark isn't closed where its cell ends ({error}). "
            'Write a quotation mark inside a quoted cell twice: "".'
            + options.hint("If no cell is quoted", "quoted", False)
        ) from error


def _is_padded(source: Source, delimiter: str) -> bool:
    """Whether a space after a delimiter is layout: it is in most rows, or before a quoted cell."""
    lines = itertools.islice(source.lines(), layout.SAMPLE_ROWS)
    rows = _reader(source, lines, delimiter, strict=False, skipinitialspace=False)
    starts = [{cell[:2] for cell in row[1:]} for row in rows if len(row) > 1]
    padded = sum(all(start[:1] in " " for start in row) for row in starts)
    return padded > len(starts) / 2 or any(' "' in row for row in starts)


def _uses_quoting(source: Source, delimiter: str) -> bool:
    """Whether quotation marks pair up, and not by chance across rows."""
    reader, line, suspect = _reader(source, source.lines(), delimiter), 0, 0
    try:
        for row in reader:
            if reader.line_num > line + 1 and delimiter == "\t" and _swallows_rows(row, "\t"):
                suspect = suspect or line + 1
            line = reader.line_num
    except csv.Error:
        return False
    if not suspect or any('"\t"' in line for line in source.lines()):
        return True
    say(
        f"{source.at(suspect)}: quotation marks are read as text, since they would swallow rows."
        + source.options.hint("If they enclose cells", "quoted", True)
    )
    return False


def _swallows_rows(row: Row, delimiter: str) -> bool:
    """Whether most lines of a row that spans several would be whole rows on their own."""
    lines = [line.split(delimiter) for line in re.split("[\r\n]", delimiter.join(row)) if line]
    # Prose has commas too, but what follows one is seldom as short as a label or an ID.
    words, column = min((len(cell.split()), i) for i, cell in enumerate(row))
    column = -1 if column == len(row) - 1 else column
    short = range(min(words, 1), words + 3)
    whole = sum(len(line) >= len(row) and len(line[column].split()) in short for line in lines)
    return whole > max(1, 0.7 * len(lines))


def _reader(source: Source, lines: Iterable[str], delimiter: str, **dialect: Any) -> Any:
    # The limit is the whole process's, so it is only ever raised.
    limit = min(source.options.limits.document_characters, 2**31 - 1)
    csv.field_size_limit(max(limit, csv.field_size_limit()))
    dialect = {"strict": True, "skipinitialspace": delimiter in ",;|"} | dialect
    return csv.reader(lines, delimiter=delimiter, **dialect)
