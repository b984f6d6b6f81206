"""The rows of a CSV or TSV file, whatever its delimiter."""

import csv
import itertools
import re
from collections import Counter
from collections.abc import Iterable
from typing import Any

from framework.core.errors import UserError
from framework.formats.reading.cells import SAMPLE_ROWS, Rows, filled
from framework.formats.reading.layout import count_names, is_sure_header, table_start
from framework.formats.reading.source import Source

NO_DELIMITER = "\x1f"  # in a table of one column, a comma is text whether or not it is quoted
_MARKUP = re.compile(r"sep=.?|```\w*")


def find_delimiter(source: Source) -> str:
    """The delimiter as stated, or the one that best gives a header and rows of equal width."""
    options = source.options
    if given := "\t" if options.delimiter in ("tab", "\\t") else options.delimiter:
        if len(given) != 1 or given in '"\r\n':
            raise UserError(f"A delimiter is one character, or the word tab, not {given!r}.")
        return given
    if declared := re.fullmatch(r'"?sep=(.)"?', source.first_line()):
        return declared[1]
    lines = [line[:20_000] for line in itertools.islice(source.lines(), SAMPLE_ROWS)]
    one_column = is_sure_header([source.first_line().strip('"')], options)

    def evidence(delimiter: str) -> tuple[int, float]:
        rows = list(filter(filled, _reader(source, lines, delimiter, strict=False))) or [[]]
        table = rows[table_start(rows, options) :]
        width, cells, names = len(table[0]), filled(table[0]), count_names(table[0], options)
        equal = sum(len(row) == width or filled(row) == cells > 1 for row in table)
        spaced = (
            sum(delimiter + " " in line for line in lines) > "".join(lines).count(delimiter) / 4
        )
        if width < 2 or (spaced and not names and equal < 0.9 * len(rows)):  # mere punctuation
            return names, 0
        # Rows of equal width count as much as one usual name, which may be a title above them.
        regular = equal > max(2, 0.9 * len(table)) and not spaced and not one_column
        return max(names, regular), equal / len(rows)

    usual = "\t" if source.format == "tsv" else ","
    scores = {d: evidence(d) for d in dict.fromkeys(usual + ";,\t|" + NO_DELIMITER)}
    best = max(scores, key=scores.__getitem__)
    return best if scores[best][1] else NO_DELIMITER


def rows(source: Source, delimiter: str) -> Rows:
    """The file's rows."""
    options, quoted = source.options, source.options.quoted
    if quoted is None:
        # Tab-separated files often know no quoting, and a text may start with a quotation mark.
        quoted = delimiter not in ("\t", NO_DELIMITER) or _uses_quoting(source, delimiter)
    quoting = csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE
    # A space after a delimiter is layout if each of the first lines has one, and else it is text.
    top = itertools.islice((line for line in source.lines() if delimiter in line), 5)
    padded = delimiter in ",;|" and all(delimiter + " " in line for line in top)
    reader = _reader(source, source.lines(), delimiter, quoting=quoting, skipinitialspace=padded)
    # Excel may declare its delimiter, and a table that is copied from a chat has a code fence.
    line, markup = 1, _MARKUP.fullmatch(source.first_line().strip('"'))
    try:
        for row in reader:
            if not (markup and _MARKUP.fullmatch("".join(row))):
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


def _uses_quoting(source: Source, delimiter: str) -> bool:
    """Whether quotation marks pair up. It is an error if the lines make whole rows either way."""
    reader = _reader(source, source.lines(), delimiter)
    try:
        rows = sum(map(bool, reader))
    except csv.Error:
        return False
    tabs = Counter(line.count("\t") for line in source.lines() if line.strip("\r\n"))
    if delimiter == "\t" and len(tabs) == 1 and tabs.total() > rows:
        raise UserError(
            f"{source.name} has {tabs.total():,} rows if its quotation marks are text, and "
            f"{rows:,} if they enclose cells."
            + source.options.hint("If they are text", "quoted", False)
            + source.options.hint("If not", "quoted", True)
        )
    return True


def _reader(source: Source, lines: Iterable[str], delimiter: str, **dialect: Any) -> Any:
    # The limit is the whole process's, so it is only ever raised.
    limit = min(source.options.limits.document_characters, 2**31 - 1)
    csv.field_size_limit(max(limit, csv.field_size_limit()))
    dialect = {"strict": True, "skipinitialspace": delimiter in ",;|"} | dialect
    return csv.reader(lines, delimiter=delimiter, **dialect)
