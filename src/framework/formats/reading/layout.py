"""Where a grid of cells has its header, below any titles. Unclear evidence is an error."""

import re
from collections import Counter

from framework.core.console import say
from framework.core.errors import UserError
from framework.formats.reading.cells import Row, as_text, count_words, filled
from framework.formats.reading.columns import CLEAN, LABEL, TEXT, listing, plain
from framework.formats.reading.options import ReadOptions
from framework.formats.reading.source import Source

_USUAL = {"id", "feedback"}.union(*TEXT, *LABEL, *CLEAN)
_TOTALS = {"total", "totals", "grand total", "sum", "summe", "ergebnis", "totale", "totaal"}
_TITLE_ROWS = 30
_NAME_WORDS, _SENTENCE_WORDS = 2, 4
# Below their header, SurveyMonkey writes each question's type, and Qualtrics its text and its ID.
_SURVEY_CELL = re.compile('Open-Ended Response$|Response ID$|{"ImportId":')


def count_names(row: Row, options: ReadOptions, usual: set[str] = _USUAL) -> int:
    """How many of a row's cells are `usual` column names, or ones given or remembered."""
    given = [*options.text_column, *options.label_column, options.group_column or "0"]
    for key in ("text_columns", "label_columns"):
        given += options.remembered.get(key, ())
    return len(set(map(plain, set(row))) & (usual | {plain(n) for n in given if not n.isdigit()}))


def is_sure_header(row: Row, options: ReadOptions) -> bool:
    """Whether `row` has more than one usual name, which alone may be a title or a label too."""
    return count_names(row, options) > 1 or count_names(row, options, TEXT[0] | LABEL[0]) > 0


def table_start(rows: list[Row], options: ReadOptions) -> int:
    """The index of the first row that is a sure header, or else as wide as the table."""
    widths = {i: width for i, width in enumerate(map(filled, rows)) if width}
    width = sorted(widths.values())[len(widths) // 2] if widths else 0
    start = next((i for i in widths if widths[i] >= max(min(width, 2), (width + 1) / 2)), 0)
    for i in (i for i in widths if i < _TITLE_ROWS):
        if i >= start and _recurs(rows[i], rows[i + 1 :]):
            break  # the data has begun, and a later row of usual names is more data
        set_apart = i > start and i - 1 not in widths
        sure = len(rows[i]) >= width and is_sure_header(rows[i], options)
        if sure and (width > 1 or set_apart or i <= start + 1):
            return i
        if set_apart and widths[i] > max(widths[j] for j in widths if j < i):
            return i
    return start


def find_header(source: Source, rows: list[Row]) -> tuple[int | None, int]:
    """The index of the header among `rows`, if there is one, and that of the first data row."""
    options = source.options
    start, first = table_start(rows, options), next(i for i, r in enumerate(rows) if filled(r))
    if options.header and not is_sure_header(rows[start], options):
        start = first if _recurs(rows[start], rows[start + 1 :]) else start
    end = start + 1 + _survey_rows(rows[start + 1 : start + 3])
    if options.header is False or not (options.header or _is_header(source, rows, start, end)):
        return None, first
    if titles := list(filter(filled, rows[:start])):
        say(f"{source.name}: skipped {len(titles)} title rows, from {listing(titles[0])}.")
    if end > start + 1:
        say(f"{source.name}: skipped {end - start - 1} more rows of the survey's header.")
    return start, end


def is_totals(row: Row) -> bool:
    """Whether `row` has a word such as Total, and beside it only numbers."""
    words = [text for text in map(as_text, row) if text.strip() and _shape(text) != "number"]
    return len(words) == 1 and plain(words[0]).rstrip(":") in _TOTALS


def _is_header(source: Source, rows: list[Row], start: int, end: int) -> bool:
    options, top, below = source.options, rows[start], list(filter(filled, rows[end:]))
    if end > start + 1 or is_sure_header(top, options):
        return True
    # In a column of numbers or codes, a word is a name and one more of their kind is data.
    columns = [list(map(as_text, cells)) for cells in zip(top, *below, strict=False)]
    shapes = [(_shape(name), set(map(_shape, filter(None, cells)))) for name, *cells in columns]
    fits = [shape in kinds for shape, kinds in shapes if kinds in ({"number"}, {"code"})]
    # So is a word or two that a column of repeating labels doesn't repeat.
    singles = [[*Counter(cells).values()].count(1) for _, *cells in columns]
    unrepeated = len(below) >= 8 and min(singles) <= len(below) / 10
    words = max(map(count_words, top))
    like_header = count_names(top, options) > 0 or (unrepeated and words <= _NAME_WORDS)
    like_data = any(fits) or (words >= _SENTENCE_WORDS and not unrepeated)
    if _recurs(top, below):
        like_header, like_data = False, True
    elif not all(fits) and len(below) > 1:
        return True
    if like_header == like_data:
        raise UserError(
            f"{source.name}: can't tell whether the row {listing(top)} is a header."
            + options.hint("If it is", "header", True)
            + options.hint("If it is data", "header", False)
            + options.hint("If it is neither", "skip_rows", "1")
        )
    found = f"{listing(top)} is read as {'the header' if like_header else 'data'}"
    say(f"{source.name}: the row {found}.{options.hint('If it is not', 'header', like_data)}")
    return like_header


def _survey_rows(below: list[Row]) -> int:
    """How many of the rows `below` a header are the further headers of a survey tool."""
    found = (any(_SURVEY_CELL.match(as_text(cell)) for cell in row) for row in below)
    return max((count for count, is_header in enumerate(found, 1) if is_header), default=0)


def _shape(cell: str) -> str:
    if re.fullmatch(r"[-+]?\d[\d\s.,:/+TZ-]*", cell):
        return "number"  # or a date
    return "code" if re.fullmatch(r"(?=.*\d)\S+", cell) else "words"


def _recurs(row: Row, below: list[Row]) -> bool:
    """Whether a cell of `row` occurs again in its column, as labels do and names don't."""
    below = [other for other in below if other != row or len(row) == 1]  # a header may be repeated
    cells = {(i, cell) for i, cell in enumerate(row) if as_text(cell).strip()}
    return any(not cells.isdisjoint(enumerate(other)) for other in below)
