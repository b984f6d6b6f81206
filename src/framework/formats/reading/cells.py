"""What a cell of any format stands for: a text, a label, or nothing."""

import datetime
import re
import unicodedata
from collections.abc import Iterator
from decimal import Decimal
from typing import Any

from framework.core.errors import excerpt

Row = list[Any]
Rows = Iterator[tuple[int, Row]]  # each with the number of the line on which it starts
SAMPLE_ROWS = 300  # from which a table's layout is found

_UNSPACED_WORD = re.compile(r"[\u0e00-\u0e7f]{8}|[\u3040-\u9fff]{3}")  # Thai, Japanese, Chinese


class ErrorValue(str):
    """A spreadsheet's error, such as #N/A: missing when read, and itself when written."""


def native(cell: Any) -> Any:
    """A cell of NumPy or pandas as the plain value that a file would give."""
    if type(cell) is str:
        return cell
    if type(cell).__name__ in ("NAType", "NaTType"):
        return None
    if type(cell).__name__ == "datetime64":
        cell = cell.astype("datetime64[us]")  # which is as fine as Python's dates go
    cell = cell.tolist() if hasattr(cell, "tolist") else cell
    if isinstance(cell, set | frozenset):
        cell = sorted(cell, key=str)
    return list(map(native, cell)) if isinstance(cell, list | tuple) else cell


def is_missing(cell: Any) -> bool:
    """Whether `cell` is null, NaN or an error. The strings "nan" and "NA" are text."""
    return cell is None or isinstance(cell, ErrorValue) or cell != cell


def as_text(cell: Any) -> str:
    """`cell` as text, in one spelling whatever the format: 1.0 as 1, and midnight as its day."""
    if type(cell) is str:
        return cell
    if is_missing(cell):
        return ""
    if isinstance(cell, bool):
        return str(cell).lower()
    if isinstance(cell, bytes):
        return cell.decode("utf-8", "backslashreplace")
    if isinstance(cell, float | Decimal) and abs(float(cell)) < 1e16 and cell == int(cell):
        return str(int(cell))
    text = str(cell)
    return text.removesuffix(" 00:00:00") if isinstance(cell, datetime.datetime) else text


def as_single(cell: Any, expected: str) -> str:
    """Like `as_text`, but what has no plain text is a ValueError that says what was `expected`."""
    if isinstance(cell, list | dict):
        raise ValueError(f"expected {expected}, not {excerpt(cell)}")
    return cell.decode("utf-8") if isinstance(cell, bytes) else as_text(cell)


def as_label(cell: Any) -> str:
    """`cell` as a label: stripped, and with composed accents."""
    text = as_single(cell, 'a label (a text, number or date) or a list such as ["a", "b"]')
    return unicodedata.normalize("NFC", text.strip())


def filled(row: Row | tuple[Any, ...]) -> int:
    """How many of a row's cells aren't blank."""
    return sum(bool(as_text(cell).strip()) for cell in row if cell != "")


def count_words(cell: Any) -> int:
    """About how many words `cell` starts with, in any script. Numbers are none."""
    text = "" if isinstance(cell, list | dict) else as_text(cell)[:1000]
    return sum(not word[0].isdigit() for word in text.split()) + len(_UNSPACED_WORD.findall(text))
