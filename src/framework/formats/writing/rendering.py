"""A cell as text or JSON, for a format that has no type for it."""

import json
import math
import re
from collections import Counter
from typing import Any

from framework.formats.reading.cells import as_text

Changes = Counter[str]  # how many cells had to change, by the end of the sentence that says why

_LABEL_SEPARATOR = "|"
_REPLACED = "hold characters that the format can't store, which are written as U+FFFD"


def as_json(value: Any) -> str:
    """`value` as valid JSON, which has null for NaN and infinity, and text for dates and bytes."""
    try:
        return json.dumps(value, ensure_ascii=False, allow_nan=False, default=flat)
    except ValueError:
        return json.dumps(_finite(value), ensure_ascii=False, default=flat)


def flat(cell: Any) -> str:
    """`cell` as text: labels with a bar between them, and anything that would blur so as JSON."""
    if type(cell) is str:
        return cell
    if isinstance(cell, list | tuple) and all(
        isinstance(item, str) and item and _LABEL_SEPARATOR not in item for item in cell
    ):
        return _LABEL_SEPARATOR.join(cell)
    if isinstance(cell, list | tuple | dict):
        return as_json(cell)
    return (
        as_text(cell) if cell is None or cell != cell or type(cell) in (bool, bytes) else str(cell)
    )


def storable(text: str, forbidden: re.Pattern[str], changes: Changes) -> str:
    """`text` with U+FFFD for the `forbidden` characters. If it had any, it counts in `changes`."""
    text, count = forbidden.subn("\ufffd", text)
    if count:
        changes[_REPLACED] += 1
    return text


def _finite(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _finite(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return list(map(_finite, value))
    return None if isinstance(value, float) and not math.isfinite(value) else value
