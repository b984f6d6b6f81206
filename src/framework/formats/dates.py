"""A column of cells as points in time."""

import re
from collections.abc import Sequence
from datetime import UTC, date, datetime, timedelta
from typing import Any

_NUMERIC = re.compile(r"(\d\d?)([./-])(\d\d?)\2(\d\d){1,2}\b")  # the day or the month is first
_YEAR_FIRST = re.compile(r"\d{4}([./-])\d\d?\1\d\d?(?!\d)")
_MONTH = re.compile(r"(?i)(?<![a-z])(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)")
_VERSION = re.compile(r"\d\.\d+\.\d\d|\d\d\.\d\.\d\d")
_LONGEST = 40


def looks_like_date(cell: Any) -> bool:
    """Whether `cell` is a date, or a short text with a day, a month and a year."""
    if not isinstance(cell, str) or len(cell) > _LONGEST:
        return isinstance(cell, date)
    if _VERSION.fullmatch(cell):
        return False
    named = _MONTH.search(cell) and len(re.findall(r"\d+", cell)) > 1
    return bool(named or _NUMERIC.match(cell.strip()) or _YEAR_FIRST.match(cell.strip()))


def as_times(cells: Sequence[Any]) -> list[datetime | None]:
    """`cells` in UTC without a zone, and None for blanks. A ValueError says why they aren't times.

    A number is a year, a day such as 20240131, a spreadsheet's count of days, or the seconds or
    milliseconds since 1970.
    """
    texts = {cell.strip() for cell in cells if isinstance(cell, str)}
    numeric = [match for text in texts if (match := _NUMERIC.match(text))]
    day_first = any(int(match[1]) > 12 or match[2] == "." for match in numeric)
    month_first = any(int(match[3]) > 12 for match in numeric)
    if numeric and day_first == month_first:
        example = min(match[0] for match in numeric)
        raise ValueError(f"it is unclear whether the day or the month comes first in {example}")
    times = {cell: _as_time(cell, day_first) for cell in dict.fromkeys(cells)}
    return [times[cell] for cell in cells]


def _as_time(cell: Any, day_first: bool) -> datetime | None:
    text = "" if cell is None or cell != cell else str(cell).strip()
    try:
        time = _parse(text, day_first) if text else None
        return time.astimezone(UTC).replace(tzinfo=None) if time and time.tzinfo else time
    except (ValueError, ArithmeticError):
        raise ValueError(f"{text[:_LONGEST]!r} is no date") from None


def _parse(text: str, day_first: bool) -> datetime:
    if number := re.fullmatch(r"(\d{4,5}|\d{9,10}|\d{12,13})(\.\d*)?", text):
        if len(number[1]) == 4:
            return datetime(int(number[1]), 1, 1)
        if len(number[1]) == 5:
            return datetime(1899, 12, 30) + timedelta(days=float(text))
        return datetime(1970, 1, 1) + timedelta(
            seconds=float(text) / (1000 if len(number[1]) > 10 else 1)
        )
    try:
        return datetime.fromisoformat(text)
    except ValueError:
        if not looks_like_date(text):
            raise
    from dateutil import parser

    # A zone's abbreviation means different offsets in different countries, so it counts as UTC.
    time: datetime = parser.parse(
        text,
        default=datetime(1970, 1, 1),
        dayfirst=day_first and not _YEAR_FIRST.match(text),
        tzinfos=lambda name, offset: offset or 0,
    )
    return time
