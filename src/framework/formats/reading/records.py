"""The records of JSON and JSON Lines files."""

import itertools
import json
from collections.abc import Iterator
from typing import Any

from framework.core.errors import UserError, excerpt
from framework.formats.reading.source import Source

Records = Iterator[tuple[int, dict[str, Any]]]  # each with its number in the file


def from_json_lines(source: Source) -> Records:
    """A record for each line that isn't blank."""
    for number, line in enumerate(source.lines(), 1):
        if line.strip():
            try:
                value = json.loads(line.lstrip("\ufeff"))
            except (ValueError, RecursionError) as error:
                problem = getattr(error, "msg", error)
                raise UserError(f"{source.name}, line {number} isn't JSON: {problem}.") from error
            yield number, _record(source, number, value)


def from_json(source: Source) -> Records:
    """The records of a JSON document, or of JSON Lines under that ending."""
    text = "".join(itertools.chain.from_iterable(source.line_blocks(bounded=False)))
    try:
        items = _items(json.loads(text)) if text and not text.isspace() else []
    except (ValueError, RecursionError) as error:
        if getattr(error, "msg", "") != "Extra data":
            raise UserError(f"{source.name} isn't JSON: {error}.") from error
        return from_json_lines(source)
    return ((number, _record(source, number, item)) for number, item in enumerate(items, 1))


def _items(value: Any) -> list[Any]:
    """The records of a JSON document: a list, a list wrapped in an object, or a data frame."""
    if not isinstance(value, dict):
        return value if isinstance(value, list) else [value]
    parts = list(value.values())
    names, rows = value.get("columns"), value.get("data")
    if type(names) is list and type(rows) is list and all(type(row) is list for row in rows):
        return [dict(zip(map(str, names), row, strict=False)) for row in rows]
    wrapped = [part for part in parts if isinstance(part, list) and part and type(part[0]) is dict]
    if len(wrapped) == 1:
        return wrapped[0]
    if parts and all(isinstance(part, dict) for part in parts):
        if not all(key.isdigit() for key in parts[0]):
            return parts
        by_key: dict[str, dict[str, Any]] = {}
        for name, column in value.items():
            for key, cell in column.items():
                by_key.setdefault(key, {})[name] = cell
        return list(by_key.values())
    by_column = all(isinstance(part, list) and len(part) == len(parts[0]) for part in parts)
    if by_column and "input" not in value:
        return [dict(zip(value, row, strict=True)) for row in zip(*parts, strict=True)]
    return [value]


def _record(source: Source, number: int, value: Any) -> dict[str, Any]:
    match value:
        case {"data": dict(columns)}:  # a task of Label Studio
            return {**columns, **value}
        case dict():
            return value
        case str():
            return {"text": value}
        case [str(text), dict(annotations)]:  # a training pair of spaCy
            return {"text": text, **annotations}
    expected = 'expected an object like {"text": "..."}'
    raise UserError(f"{source.at(number)}: {expected}, not {excerpt(value)}.")
