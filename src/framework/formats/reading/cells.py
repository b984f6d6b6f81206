"""What a cell of any format stands for: a text, a label, a list of labels, or nothing."""

import datetime
import json
import re
import unicodedata
from collections.abc import Container, Iterator
from contextlib import suppress
from decimal import Decimal
from typing import Any

from framework.core.errors import excerpt

Row = list[Any]
Rows = Iterator[tuple[int, Row]]  # each with the number of the line on which it starts

BITS = {"0": False, "0.": False, "0.0": False, "false": False, "no": False, "n": False, "": False}
BITS |= {"1": True, "1.": True, "1.0": True, "true": True, "yes": True, "y": True, "x": True}

_BRACKETED = re.compile(r"\[.*\]|\(.*\)|\{.*\}", re.DOTALL)
_QUOTED = re.compile(r""""((?:[^"\\]|\\.)*+)"|'((?:[^'\\]|\\.)*+)'""")
_NUMPY_ARRAY = re.compile(r"\Aarray\((\[.*\])(,\s+dtype=[^,]+)?\)\Z", re.DOTALL)
_NUMPY_SCALAR = re.compile(r"\bnp\.\w+\((.*?)\)(?=,|$)")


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


def as_label(cell: Any, known: Container[str] = ()) -> str:
    """`cell` as a label, with composed accents, unless it is `known` as it is written."""
    text = as_single(cell, 'a label (a text, number or date) or a list such as ["a", "b"]').strip()
    written = str(cell).strip()
    return written if text and written in known else unicodedata.normalize("NFC", text)


def as_list(text: str) -> list[Any] | None:
    """The items of a list that JSON, Python, NumPy or a person wrote into a cell, if it is one."""
    text = _NUMPY_ARRAY.sub(r"\1", text.strip()).replace("set()", "[]")
    if not _BRACKETED.fullmatch(text):
        return None
    with suppress(ValueError, RecursionError):
        found = json.loads(text) or []
        return found if isinstance(found, list) else [found]
    inner = _NUMPY_SCALAR.sub(r"\1", text[1:-1].strip())
    between = _QUOTED.sub("", inner)
    if between != inner and re.search(r"\{\s*:", text[0] + between):
        return [{"": text}]  # a dict, which `as_label` refuses
    if between != inner and not re.sub(r"nan|None|[,\s]", "", between):
        return [re.sub(r"\\(['\"\\])", r"\1", a or b) for a, b in _QUOTED.findall(inner)]
    spaced = re.fullmatch(r"([\d.\s]|True|False)*", inner)
    items = inner.split() if spaced else re.split("," if "," in inner else "[;|]", inner)
    return [item.strip().strip("\"'‘’“”") for item in items]


def filled(row: Row | tuple[Any, ...]) -> int:
    """How many of a row's cells aren't blank."""
    return sum(bool(as_text(cell).strip()) for cell in row)
