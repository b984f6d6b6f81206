"""The file of a user's own replacements."""

import json
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from framework.core.errors import UserError, excerpt
from framework.formats.reading.cells import as_text, filled
from framework.formats.reading.columns import CLEAN, TEXT, plain
from framework.formats.reading.layout import count_names
from framework.formats.reading.options import ReadOptions
from framework.formats.reading.source import Source, read_text
from framework.formats.reading.tables import open_table

_LINE = "a word, a tab or comma, and its replacement"
_WORD, _REPLACEMENT = {"word"}.union(*TEXT), {"replacement"}.union(*CLEAN)


def read_dictionary(path: Path) -> dict[str, str]:
    """The replacements in a JSON object or a table of two columns, or a summary of edits."""
    # The header is optional, so it is found here. Its usual names help to find the delimiter.
    usual = {"text_columns": ["word"], "label_columns": ["replacement"]}
    source = Source(path, ReadOptions(header=False, remembered=usual, origin=None))
    if source.format == "json" and not source.first_line().startswith("["):
        return _from_json(path)
    if source.format in ("lines", "tsv", "norm"):
        # A replacement may be a quotation mark, so only quoted first cells show quoting.
        first_line = source.first_line()
        quoted = "\t" not in first_line or '"\t"' in first_line or first_line.count("\t") > 2
        source = Source(path, replace(source.options, format="tsv", quoted=quoted))
    table = open_table(source)
    rows = [(line, [as_text(cell).strip() for cell in row]) for line, row in table.rows]
    if source.format in ("json", "jsonl", "parquet"):
        rows.insert(0, (0, table.columns))
    start = next((i for i, (_, row) in enumerate(rows) if filled(row) > 1), 0)
    header = list(map(plain, rows[start][1]))
    if {"original", "replacement"} <= set(header):
        return _from_summary(dict(zip(header, row, strict=True)) for _, row in rows[start + 1 :])
    if filled(header) > 1 and ("replacement" in header or count_names(header, source.options) > 1):
        word, replacement = _columns(header)
        rows = [(line, [row[word], row[replacement]]) for line, row in rows[start + 1 :]]
    entries = {}
    for line, row in rows:
        if len(cells := list(filter(None, row))) == 2:
            entries[cells[0]] = cells[1]
        elif cells:
            raise UserError(f"{source.at(line)}: expected {_LINE}, not {excerpt(' '.join(row))}.")
    return entries


def _columns(header: list[str]) -> tuple[int, int]:
    """The columns of the words and of their replacements: by name, or else the first two."""
    named = [i for i, name in enumerate(header) if name]
    replacement = next((i for i in named if header[i] in _REPLACEMENT), named[1])
    named.remove(replacement)
    return next((i for i in named if header[i] in _WORD), named[0]), replacement


def _from_summary(records: Iterable[dict[str, str]]) -> dict[str, str]:
    """The replacements in the `records` of a summary, which its user may have corrected.

    A word without a replacement is mapped to itself. A word that the model treated in several ways
    depends on its context, so it is left to the model unless the user changed one of its rows.
    """
    rows: dict[str, list[dict[str, str]]] = defaultdict(list)
    for row in records:
        if row["original"]:
            rows[row["original"]].append(row)
    dictionary = {}
    for original, uses in rows.items():
        corrected = [row for row in uses if row["replacement"] != row.get("suggested")]
        first = uses[0]
        is_uniform = not first["replacement"] or first.get("unchanged") in (None, "", "0", "0.0")
        if corrected or (len(uses) == 1 and is_uniform):
            dictionary[original] = (corrected or uses)[0]["replacement"] or original
    return dictionary


def _from_json(path: Path) -> dict[str, str]:
    try:
        found = json.loads(read_text(path))
    except (ValueError, RecursionError) as error:
        raise UserError(f"{path} isn't JSON: {error}.") from error
    if found and isinstance(found, dict) and all(type(v) is str and v for v in found.values()):
        return found
    raise UserError(f'{path}, line 1: expected an object like {{"u": "you"}}.')
