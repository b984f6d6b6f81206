"""All guessing about a table: its sheet, its header, and the columns of its text and labels.

What the user states wins, and then what the training file showed. A guess rests on clear evidence,
or is announced with the setting that changes it, or becomes a question.
"""

import itertools
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from framework.core.console import say
from framework.core.errors import UserError, excerpt, suggest
from framework.formats.reading.cells import BITS, Row, as_text, filled
from framework.formats.reading.options import ReadOptions
from framework.formats.reading.source import Source

# Usual names for each role. A name of an earlier tier wins over one of a later tier.
TEXT = (
    {"text", "noisy"},
    {"sentence", "document", "content", "body", "message", "review", "tweet", "comment", "input"}
    | {"utterance", "query", "question", "description", "raw", "original", "source"},
)
LABEL = (
    {"label", "labels"},
    {"class", "classes", "category", "categories", "intent", "target", "sentiment", "tag", "tags"}
    | {"topic", "topics", "emotion"},
)
CLEAN = (
    {"clean", "normalized", "normalised", "norm"},
    {"gold", "corrected", "correct", "output", "target", "label", "normalization"},
)
SAMPLE_ROWS = 300
_USUAL = {name for role in (TEXT, LABEL, CLEAN) for tier in role for name in tier}
_HEADINGS = {"subject", "title", "headline", "summary"}
_TITLE_ROWS = 30
_UNSPACED_WORD = re.compile(r"[\u0e00-\u0e7f]{8}|[\u3040-\u9fff]{3}")  # Thai, Japanese, Chinese


def plain(name: Any) -> str:
    """A column's name without its case, spacing and dashes."""
    return re.sub(r"[\s_-]+", " ", as_text(name)[:200].replace("\ufeff", "")).strip().casefold()


def familiar(row: Row, options: ReadOptions, usual: set[str] = _USUAL) -> int:
    """How many of a row's cells are `usual` column names, or ones given or remembered."""
    given = [*options.text_column, *options.label_column, options.group_column or "0"]
    for key in ("text_columns", "label_columns"):
        given += options.remembered.get(key, ())
    return len(set(map(plain, row)) & (usual | {plain(n) for n in given if not n.isdigit()}))


def choose_sheet(source: Source, tops: Mapping[str, list[Row]], hidden: set[str]) -> str:
    """The sheet to read, given each one's first rows."""
    options = source.options
    if options.sheet and options.sheet not in tops:
        raise UserError(
            f"{source.name} has no sheet {options.sheet!r}. {suggest(options.sheet, tops)}"
        )
    sizes = {name: sum(map(bool, map(filled, top))) for name, top in tops.items()}
    used = [name for name in tops if sizes[name]] or list(tops)[:1]
    if options.sheet or len(used) == 1:
        return options.sheet or used[0]
    shown = [name for name in used if name not in hidden] or used
    tables = {name: tops[name][table_start(tops[name], options) :] for name in shown}
    named = [name for name in shown if len(shown) == 1 or familiar(tables[name][0], options)]
    shorter = len(named) == 1 and sizes[named[0]] < max(map(sizes.__getitem__, shown))
    if len(named) != 1 or (shorter and _may_be_legend(tables[named[0]], options)):
        remedy = options.hint("Choose one", "sheet", "NAME")
        raise UserError(f"{source.name} has several sheets: {', '.join(shown)}.{remedy}")
    remedy = options.hint("To change that", "sheet", "NAME")
    say(f"{source.name}: of the sheets {', '.join(used)}, {named[0]} is read.{remedy}")
    return named[0]


def table_start(rows: list[Row], options: ReadOptions) -> int:
    """The index of the row at which the table starts, below any titles."""
    widths = list(map(filled, rows))
    used = [i for i, width in enumerate(widths) if width]
    width = sorted(filter(None, widths))[len(used) // 2] if used else 0
    least = max(min(width, 2), (width + 1) / 2)
    wide = [i for i in used if widths[i] >= least or _is_sparse_header(rows[i], width, options)]
    start = wide[0] if wide else 0
    if not wide or options.header is False:
        return start
    if _names_columns(rows[start], width, options):
        # A title may be a usual name too, such as Review, but yields to a sure one set below it.
        after = wide[1] if len(wide) > 1 and wide[1] > start + 1 else start
        sure = [i for i in (start, after) if width == 1 and is_sure_header(rows[i], options)]
        return sure[0] if sure else start
    if options.header and start and widths[start - 1] and _recurs(rows[start], rows[start + 1 :]):
        return start - 1  # there is a header, and this is data: the narrow row was no title
    # Rows as wide as the table are titles only if a header follows, and they resemble no record.
    for i in (i for i in used if start < i < _TITLE_ROWS):
        row, apart = rows[i], not widths[i - 1]
        heads = _names_columns(row, width, options) or (apart and widths[i] > max(widths[:i]))
        # In one column, a usual name such as "question" may as well be somebody's text.
        under_title = i == start + 1 and max(map(_words, rows[start])) > 1
        unmistakable = width > 1 or under_title or familiar(row, options, TEXT[0]) > 0
        # Where the user states that there is a header, passing over a row takes both signs.
        evident = (unmistakable and apart) if options.header else (unmistakable or apart)
        records = (_recurs(above, rows[i + 1 :]) for above in rows[start : i + 1])
        if heads and evident and max(map(_words, row)) <= 5 and not any(records):
            return i
    return start


def find_header(source: Source, rows: list[Row]) -> tuple[int, bool]:
    """The index of the table's first row, and whether that is a header."""
    options = source.options
    start = table_start(rows, options)
    first, below = rows[start], list(filter(filled, rows[start + 1 :]))
    if titles := list(filter(filled, rows[:start])):
        doubtful = options.header is None and filled(titles[0]) >= filled(first)
        remedy = options.hint("If that is the header", "header", True) if doubtful else ""
        say(f"{source.name}: skipped {len(titles)} title rows, from {_listing(titles[0])}.{remedy}")
    if options.header is not None:
        return start, options.header
    # Above a column of whole numbers, a word is a name, and one more of their kind is data.
    tops = [
        (as_text(top), as_text(cells[0]))
        for top, *cells in zip(first, *below, strict=False)
        if len(cells) > 1 and all(as_text(cell).isdigit() for cell in cells)
    ]
    named = any(top[:1].isalpha() for top, _ in tops)
    numbered = any(top.isdigit() and len(top) == len(number) for top, number in tops)
    known, recurs, longest = (
        familiar(first, options),
        _recurs(first, below),
        max(map(_words, first)),
    )
    like_data = recurs or longest > 5 or (numbered and longest > 2 and not (known or named))
    if like_data and not _names_columns(first, filled(first), options):
        say(f"{source.name} seems to have no header.{options.hint('If it has', 'header', True)}")
        return start, False
    if like_data or numbered or not (named or is_sure_header(first, options)):
        remedy = options.hint("If it is data", "header", False)
        say(f"{source.name}: the row {_listing(first)} is taken for the header.{remedy}")
    return start, True


def is_sure_header(row: Row, options: ReadOptions) -> bool:
    """Whether `row` has more to show than one usual name, which may be a title or a text too."""
    return familiar(row, options) > 1 or familiar(row, options, TEXT[0] | LABEL[0]) > 0


@dataclass
class Columns:
    """Finds the columns for each role, as indices, from their `names` and a `sample` of rows."""

    source: Source
    names: list[str]
    sample: list[Row]

    def text(self) -> list[int]:
        """The columns that hold the text."""
        options = self.source.options
        if self.source.format in ("folder", "fasttext", "lines"):
            return [self.names.index("text")]
        if found := self._stated(options.text_column, "text"):
            return found
        free = self._free([])
        # A column called "source" or "input" may hold anything, so its content has a say.
        prose = [i for i in free if self._is_prose(i) and not self._repeats(i)]
        named = self._usual(TEXT[:1], free) or self._usual(TEXT, prose)
        likely = prose or self._usual(TEXT, free) or (free if len(free) == 1 else [])
        found = self._only(named or likely, "text")
        if (not named and len(free) > 1) or len(options.remembered.get("text_columns", ())) > 1:
            self._announce(found, "text")
        return found

    def target(self, text: list[int], tiers: Sequence[set[str]], several: bool) -> list[int]:
        """The column of right answers, usually named as in `tiers`; or `several` of 0 and 1."""
        stated = self._stated(self.source.options.label_column, "label")
        others = [i for i in self._free(text) if self.names[i].strip()]
        varying = [i for i in others if len(self._values(i)) > 1]
        bits = [i for i in others if {v.casefold() for v in self._values(i)} <= BITS.keys()]
        one_hot = several and len({*bits} & {*varying}) > 1
        if several and stated:
            found = stated
        elif named := stated or self._usual(tiers, others):
            found = self._only(named, "label")
            if one_hot and found[0] in bits:  # which may be one label of several, such as "topic"
                self._announce(found, "label")
        elif len(others) == 1:
            found = others
        else:
            repeating = list(filter(self._repeats, varying))
            found = bits if one_hot and {*repeating} <= {*bits} else self._only(repeating, "label")
            self._announce(found, "label")
        if set(found) & set(text):
            raise UserError(f"{self.source.name}: the text and the label can't be the same column.")
        return found

    def mention_other_text(self, text: list[int], target: list[int]) -> None:
        """Say how to use further columns of text, unless the user has chosen."""
        options = self.source.options
        others = [
            i
            for i in self._free(text + target)
            if self._is_prose(i) or plain(self.names[i]) in _HEADINGS
        ]
        if others and not options.text_column and not options.remembered.get("text_columns"):
            both = [self.names[i] for i in sorted(text + others)]
            remedy = options.hint("To use it too", "text_column", both)
            say(f"{self.source.name} has more text in {self.listing(others)}.{remedy}")

    def named(self, name: str) -> list[int]:
        """The one column that the user calls `name`, which may be its number from 1."""
        numbered = [int(name) - 1] if name.isdecimal() and 0 < int(name) <= len(self.names) else []
        if len(found := self._matching(name) or numbered) != 1:
            amount = "more than one" if found else "no"
            raise UserError(
                f"{self.source.name} has {amount} column {name!r}. Give its name or number. "
                f"Its columns are {_listing(self.names)}."
            )
        return found

    def listing(self, columns: list[int]) -> str:
        """The names of `columns`, for a message."""
        return _listing([self.names[i] for i in columns])

    def _stated(self, given: Sequence[str], role: str) -> list[int]:
        """The columns `given`, or else the training file's, if this table has any of those."""
        remembered = self.source.options.remembered.get(f"{role}_columns", ())
        absent = [name for name in remembered if not self._matching(name)]
        if not given and 0 < len(absent) < len(remembered):
            raise UserError(
                f"{self.source.name} lacks {_listing(absent)}, a {role} column in training."
                + self.source.options.hint("To use others", f"{role}_column", "NAME")
            )
        return [i for name in given or (() if absent else remembered) for i in self.named(name)]

    def _matching(self, name: str) -> list[int]:
        exact = [i for i, column in enumerate(self.names) if column == name]
        return exact or [i for i, column in enumerate(self.names) if plain(column) == plain(name)]

    def _free(self, taken: list[int]) -> list[int]:
        options = self.source.options
        stated = [*options.label_column, *filter(None, [options.group_column])]
        taken = taken + [i for name in stated for i in self._matching(name)]
        return [i for i in range(len(self.names)) if i not in taken]

    def _usual(self, tiers: Sequence[set[str]], among: list[int]) -> list[int]:
        matches = ([i for i in among if plain(self.names[i]) in tier] for tier in tiers)
        return next(filter(None, matches), [])

    def _values(self, column: int) -> set[str]:
        return {as_text(row[column]).strip() for row in self.sample}

    def _repeats(self, column: int) -> bool:
        return len(self._values(column)) <= len(self.sample) / 2

    def _is_prose(self, column: int) -> bool:
        cells = [row[column] for row in self.sample]
        unspaced = sum(len(_UNSPACED_WORD.findall(c, 0, 1000)) for c in cells if type(c) is str)
        return sum(map(_words, cells)) + unspaced > 2.5 * len(cells)

    def _only(self, found: list[int], role: str) -> list[int]:
        if len(found) != 1:
            hint = self.source.options.hint
            raise UserError(
                f"{self.source.name}: can't tell which column holds the {role}. Its columns are "
                f"{_listing(self.names)}."
                + hint("Give its name or number", f"{role}_column", "NAME")
                + hint("Or give several", f"{role}_column", ["A", "B"])
            )
        return found

    def _announce(self, found: list[int], role: str) -> None:
        remedy = self.source.options.hint("To change that", f"{role}_column", "NAME")
        say(f"{self.source.name}: the {role} is taken from {self.listing(found)}.{remedy}")


def _may_be_legend(table: list[Row], options: ReadOptions) -> bool:
    """A legend has usual names too, such as Category and Description, but lists each class once."""
    columns = (list(filter(None, column)) for column in itertools.zip_longest(*table))
    labels = (cells for cells in columns if cells and plain(cells[0]) in LABEL[0] | LABEL[1])
    repeats = any(len(set(cells)) < 0.7 * len(cells) for cells in labels)
    return not (repeats or familiar(table[0], options, TEXT[0]))


def _recurs(row: Row, below: list[Row]) -> bool:
    """Whether a cell of `row` occurs again in its column, as labels do and names don't."""
    below = [other for other in below if other != row or len(row) == 1]  # a header may be repeated
    return any(
        cell.strip() and any(as_text(other[i]) == cell for other in below if i < len(other))
        for i, cell in enumerate(map(as_text, row))
    )


def _names_columns(row: Row, width: int, options: ReadOptions) -> bool:
    """Whether `row` is plainly a header: it has two usual names, or all, or one that was given."""
    return familiar(row, options) >= min(width, 2) or familiar(row, options, set()) > 0


def _is_sparse_header(row: Row, width: int, options: ReadOptions) -> bool:
    """Whether `row` names few columns, as above a data frame's index, but is no title."""
    names = _USUAL if not filled(row[:1]) else TEXT[0]
    return len(row) >= width and familiar(row, options, names) > 0


def _words(cell: Any) -> int:
    return 0 if isinstance(cell, list | dict) else len(as_text(cell)[:1000].split())


def _listing(cells: Row) -> str:
    return ", ".join(excerpt(as_text(cell), 30) for cell in cells[:40] if cell is not None)
