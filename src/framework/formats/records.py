"""The records of JSON, JSON Lines and Parquet files."""

import json
from collections.abc import Iterator
from typing import Any

from framework.core.errors import UserError, excerpt
from framework.formats.source import Source

Records = Iterator[tuple[int, dict[str, Any]]]  # each with its number in the file


def from_json_lines(source: Source) -> Records:
    for number, line in enumerate(source.lines(), 1):
        if line.strip():
            try:
                value = json.loads(line.lstrip("\ufeff"))
            except (ValueError, RecursionError) as error:
                problem = getattr(error, "msg", error)
                raise UserError(f"{source.name}, line {number} isn't JSON: {problem}.") from error
            yield number, _record(source, number, value)


def from_json(source: Source) -> Records:
    text = "".join(source.lines())
    try:
        value = json.loads(text) if text.strip() else []
    except (ValueError, RecursionError) as error:
        if getattr(error, "msg", "") != "Extra data":
            raise UserError(f"{source.name} isn't JSON: {error}.") from error
        yield from from_json_lines(source)
        return
    for number, item in enumerate(_items(value), 1):
        yield number, _record(source, number, item)


def from_parquet(source: Source) -> Records:
    arrow = import_pyarrow()
    assert source.path
    try:
        with source.path.open("rb") as file:
            table, limits = arrow.parquet.ParquetFile(file), source.options.limits
            groups = map(table.metadata.row_group, range(table.num_row_groups))
            if (size := sum(group.total_byte_size for group in groups)) > limits.unpacked_bytes:
                raise limits.exceeded("unpacked_bytes", f"{source.name} unpacks to {size:,} bytes")
            batches = table.iter_batches(batch_size=4096)
            yield from enumerate((row for batch in batches for row in batch.to_pylist()), 1)
    except (arrow.ArrowException, OSError) as error:
        raise UserError(f"{source.name} isn't a readable Parquet file: {error}") from error


def import_pyarrow() -> Any:
    try:
        import pyarrow.parquet
    except ImportError as error:
        raise UserError("Parquet files need PyArrow: pip install pyarrow") from error
    return pyarrow


def _items(value: Any) -> list[Any]:
    """The records of a JSON document: a list, a list wrapped in an object, or a data frame."""
    if not isinstance(value, dict):
        return value if isinstance(value, list) else [value]
    parts = list(value.values())
    if {"columns", "data"} <= value.keys():
        return [dict(zip(value["columns"], row, strict=False)) for row in value["data"]]
    wrapped = [part for part in parts if isinstance(part, list) and part and type(part[0]) is dict]
    if len(wrapped) == 1:
        return wrapped[0]
    if parts and all(isinstance(part, dict) for part in parts):
        if not all(key.isdigit() for key in parts[0]):
            return parts
        return [{name: part.get(key) for name, part in value.items()} for key in parts[0]]
    by_column = all(isinstance(part, list) and len(part) == len(parts[0]) for part in parts)
    if by_column and "input" not in value:
        return [dict(zip(value, row, strict=True)) for row in zip(*parts, strict=True)]
    return [value]


def _record(source: Source, number: int, value: Any) -> dict[str, Any]:
    if isinstance(value, str):
        return {"text": value}
    if not isinstance(value, dict):
        example = '{"text": "..."}'
        raise UserError(
            f"{source.at(number)}: expected an object like {example}, not {excerpt(value)}."
        )
    return value
