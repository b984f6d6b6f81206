"""Labelled documents from a table."""

import json
import re
from typing import Any

from framework.core.console import say
from framework.core.errors import UserError, excerpt
from framework.formats import columns
from framework.formats.source import Source
from framework.formats.tables import open_table
from framework.tasks.classification.documents import Document

_LISTED = re.compile(r"\[\s*((['\"]).*\2)?\s*\]")  # a list, as pandas writes one into a cell


def read_documents(source: Source) -> list[Document]:
    if source.format == "norm":
        raise UserError(f"{source.name} is normalization data. Use model=ranker, or another file.")
    table, options = open_table(source), source.options
    if not table.sample:
        return []
    text = table.text_column()
    label = columns.label_column(source, table.columns, table.sample, text, columns.LABEL)
    texts, cells, skipped = [], [], 0
    for line, row in table.rows:
        cell = _label_cell(source, line, row[label])
        if cell != "":
            texts.append(table.text(line, row[text]))
            cells.append(cell)
        elif options.skip_unlabelled:
            skipped += 1
        else:
            raise UserError(
                f"{source.at(line)} has no label: {excerpt(columns.as_text(row[text]))}. "
                f"Add one, or skip such rows: {options.spell('skip_unlabelled', 'true')}."
            )
    blank = sum(not document.strip() for document in texts)
    if texts and blank == len(texts):
        raise UserError(
            f"{source.name}: the column {excerpt(table.columns[text])} is empty in every row. "
            f"Name the one with the text: {options.spell('text_column', 'NAME')}."
        )
    if blank:
        say(f"{source.name}: {blank:,} labelled rows have an empty text, and are kept.")
    say(
        f"Read {len(texts):,} rows of {source.name}, skipping {skipped:,} without a label "
        f"(text: {excerpt(table.columns[text])}, label: {excerpt(table.columns[label])})."
    )
    return list(map(Document, texts, _split_labels(source, cells)))


def _label_cell(source: Source, line: int, cell: Any) -> str | tuple[str, ...]:
    if isinstance(cell, str) and _LISTED.fullmatch(cell.strip()):
        cell = [match[2] for match in re.finditer(r"(['\"])(.*?)\1", _unescaped(cell))]
    if isinstance(cell, dict):
        raise UserError(f"{source.at(line)}: expected a label or a list, not {excerpt(cell)}.")
    if isinstance(cell, list):
        return _distinct(list(map(columns.as_text, cell)))
    return columns.as_text(cell).strip()


def _unescaped(cell: str) -> str:
    try:
        return json.dumps(json.loads(cell), ensure_ascii=False)
    except ValueError:
        return cell


def _split_labels(source: Source, cells: list[Any]) -> list[Any]:
    """Every cell as one label, or, if any holds several, every cell as a tuple."""
    options = source.options
    separator = options.label_separator
    if separator is None and (separator := _evident_separator(cells)):
        say(
            f"{source.name}: {separator!r} is taken to part several labels. "
            f"If it doesn't: {options.spell('label_separator', 'none')}."
        )
    separator = None if separator == "none" else separator
    if not separator and all(isinstance(cell, str) for cell in cells):
        return cells
    if separator:
        return [
            _distinct(cell.split(separator)) if isinstance(cell, str) else cell for cell in cells
        ]
    return [(cell,) if isinstance(cell, str) else cell for cell in cells]


def _evident_separator(cells: list[Any]) -> str | None:
    """A mark that parts cells into pieces which are mostly labels on their own too."""
    distinct = {cell for cell in cells if isinstance(cell, str)}
    for mark in "|;,":
        pieces = {piece.strip() for cell in distinct if mark in cell for piece in cell.split(mark)}
        if len(pieces & distinct) > len(pieces) / 2:
            return mark
    return None


def _distinct(labels: list[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(filter(None, map(str.strip, labels))))
