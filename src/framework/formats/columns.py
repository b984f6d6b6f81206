"""Finding a table's header, and the columns that hold the text and its label."""

import re
from collections.abc import Sequence
from typing import Any

from framework.core.errors import UserError, excerpt
from framework.formats.source import ReadOptions, Source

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
_USUAL = {name for role in (TEXT, LABEL, CLEAN) for tier in role for name in tier}
SAMPLE_ROWS = 300
_TITLE_ROWS = 30


def as_text(cell: Any) -> str:
    """A cell of a typed format as the text that it shows."""
    if isinstance(cell, bool):
        return str(cell).lower()
    return "" if cell is None else str(cell)


def plain(name: Any) -> str:
    return re.sub(r"[\s_-]+", " ", as_text(name).replace("\ufeff", "")).strip().casefold()


def filled(row: Sequence[Any]) -> int:
    return sum(bool(as_text(cell).strip()) for cell in row)


def familiar(row: Sequence[Any], options: ReadOptions) -> int:
    """How many of a row's cells are usual column names, or ones that the user gave."""
    given = {plain(name) for name in (options.text_column, options.label_column) if name}
    return len({plain(cell) for cell in row if len(as_text(cell)) < 200} & (_USUAL | given))


def find_header(rows: Sequence[Sequence[Any]], options: ReadOptions) -> int:
    """The index of the row at which the table starts, past any titles and empty rows."""
    top = rows[:_TITLE_ROWS]
    widths = sorted(filter(None, map(filled, rows)))
    usual_width = widths[len(widths) // 2] if widths else 0
    names = [familiar(row, options) for row in top]
    if max(names, default=0) >= 2:
        return next(i for i, count in enumerate(names) if count >= 2)
    for i, row in enumerate(top):
        fills_table = filled(row) >= min(usual_width, 2) and filled(row) > usual_width / 2
        if fills_table and (usual_width > 1 or names[i] or not any(names[i : i + 4])):
            return i
    return 0


def looks_like_data(first: Sequence[Any], rest: Sequence[Sequence[Any]]) -> bool:
    """Whether a table's first row is one of its records: a cell recurs below, or is a sentence."""
    return any(
        len(cell.split()) > 5 or any(i < len(row) and as_text(row[i]) == cell for row in rest)
        for i, cell in enumerate(map(as_text, first))
        if cell.strip()
    )


def text_column(source: Source, columns: list[str], sample: Sequence[Sequence[Any]]) -> int:
    def wordy(i: int) -> bool:
        cells = [as_text(row[i]) for row in sample if not isinstance(row[i], list)]
        words = sum(len(cell[:1000].split()) for cell in cells)
        return words > 2.5 * len(sample) and len(set(cells)) > len(sample) / 2

    given = source.options.text_column
    everything = list(range(len(columns)))
    found = _named(source, columns, given) if given else _usual(columns, TEXT[:1], everything)
    if not found and not given:
        # A column called "source" or "input" may hold anything, so its content has a say.
        prose = list(filter(wordy, everything))
        found = _usual(columns, TEXT, prose or everything) or prose
        found = found or (everything if len(columns) == 1 else [])
    return _only(source, columns, found, "text_column", "the text")


def label_column(
    source: Source,
    columns: list[str],
    sample: Sequence[Sequence[Any]],
    text: int,
    names: Sequence[set[str]],
) -> int:
    """The column with the right answers: labels or clean sentences, as `names` has it."""
    given = source.options.label_column
    others = [i for i, name in enumerate(columns) if i != text and name.strip()]
    found = _named(source, columns, given) if given else _usual(columns, names, others)
    if not found and not given:
        repeating = [i for i in others if 1 < len({str(r[i]) for r in sample}) <= len(sample) / 2]
        found = others if len(others) == 1 else repeating
    if found == [text]:
        raise UserError(f"{source.name}: the text and the label can't be the same column.")
    return _only(source, columns, found, "label_column", "the label")


def _named(source: Source, columns: list[str], name: str) -> list[int]:
    found = [i for i, column in enumerate(columns) if column == name]
    found = found or [i for i, column in enumerate(columns) if plain(column) == plain(name)]
    if not found and name.isdigit() and 1 <= int(name) <= len(columns):
        return [int(name) - 1]
    if not found:
        raise UserError(f"{source.name} has no column {name!r}. {_listing(columns)}")
    return found


def _usual(columns: list[str], tiers: Sequence[set[str]], among: list[int]) -> list[int]:
    matches = ([i for i in among if plain(columns[i]) in tier] for tier in tiers)
    return next(filter(None, matches), [])


def _only(source: Source, columns: list[str], found: list[int], option: str, role: str) -> int:
    if len(found) == 1:
        return found[0]
    raise UserError(
        f"{source.name}: can't tell which column holds {role}. {_listing(columns)} "
        f"Give its name or number: {source.options.spell(option, 'NAME')}."
    )


def _listing(columns: list[str]) -> str:
    return f"Its columns are {', '.join(excerpt(name, 30) for name in columns[:40])}."
