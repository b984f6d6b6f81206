"""The records of JSON, JSON Lines and Parquet files."""

import itertools
import json
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from framework.core.errors import UserError, excerpt
from framework.formats.reading.source import Source

Records = Iterator[tuple[int, dict[str, Any]]]  # each with its number in the file


class ArrowValue(str):
    """The text of a Parquet value that Python can't hold, such as a time in nanoseconds."""

    array: Any  # holds the value itself, for writing it back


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


def parquet_types(source: Source) -> dict[str, Any]:
    """The name and Arrow type of each column of a Parquet file, or of a folder of its parts."""
    arrow, schemas, size, packed, rows = import_pyarrow(), [], 0, 0, 0
    with _reading_parquet(source):
        for path, partition in _parts(source):
            with path.open("rb") as file:
                part = arrow.parquet.ParquetFile(file)
            groups = map(part.metadata.row_group, range(part.num_row_groups))
            size += sum(group.total_byte_size for group in groups)
            packed, rows = packed + path.stat().st_size, rows + part.metadata.num_rows
            source.options.limits.check_unpacked(source.name, size, packed, rows)
            keys = [
                (key, arrow.string()) for key in partition if key not in part.schema_arrow.names
            ]
            schemas.append(arrow.schema([*part.schema_arrow, *keys]))
        schema = arrow.unify_schemas(schemas, promote_options="permissive") if schemas else ()
        return {column.name: column.type for column in schema}


def from_parquet(source: Source) -> Records:
    """The records of a Parquet file, or of a folder of its parts."""
    arrow, numbers = import_pyarrow(), itertools.count(1)
    with _reading_parquet(source):
        for path, partition in _parts(source):
            size, packed = 0, path.stat().st_size
            with path.open("rb") as file:
                # A repeated value is stored once, so its true size shows only here, batch by batch.
                for batch in arrow.parquet.ParquetFile(file).iter_batches(32, use_threads=False):
                    size += batch.get_total_buffer_size()
                    source.options.limits.check_unpacked(source.name, size, packed)
                    names = batch.schema.names
                    for row in zip(*map(_values, batch.columns), strict=True):
                        yield next(numbers), partition | dict(zip(names, row, strict=True))


def import_pyarrow() -> Any:
    """PyArrow, which is optional."""
    try:
        import pyarrow.parquet
    except ImportError as error:
        raise UserError("Parquet files need PyArrow: pip install pyarrow") from error
    return pyarrow


@contextmanager
def _reading_parquet(source: Source) -> Iterator[None]:
    try:
        yield
    except (import_pyarrow().ArrowException, OSError) as error:
        raise UserError(f"{source.name} isn't a readable Parquet file: {error}") from error


def _parts(source: Source) -> Iterator[tuple[Path, dict[str, Any]]]:
    """Each file, with the columns that Spark and pandas keep in folder names such as label=a."""
    assert source.path
    for path in sorted(source.path.rglob("*")) if source.path.is_dir() else [source.path]:
        names = path.relative_to(source.path).parts
        if path.is_file() and not any(name.startswith((".", "_", "README")) for name in names):
            pairs = (map(unquote, name.split("=", 1)) for name in names[:-1] if "=" in name)
            yield path, {k: None if v == "__HIVE_DEFAULT_PARTITION__" else v for k, v in pairs}


def _values(column: Any) -> list[Any]:
    if str(column.type) != "time64[ns]":  # which would be rounded without a word
        with suppress(ValueError, OverflowError):
            return list(column.to_pylist())
    values = []
    for array in (column.take([i]) for i in range(len(column))):
        value = ArrowValue(array.to_string(skip_new_lines=True)[1:-1].strip())
        value.array = array
        values.append(None if array.null_count else value)
    return values


def _items(value: Any) -> list[Any]:
    """The records of a JSON document: a list, a list wrapped in an object, or a data frame."""
    if not isinstance(value, dict):
        return value if isinstance(value, list) else [value]
    parts = list(value.values())
    if {"columns", "data"} <= value.keys() and all(type(row) is list for row in value["data"]):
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
    if not isinstance(value, dict | str):
        expected = 'expected an object like {"text": "..."}'
        raise UserError(f"{source.at(number)}: {expected}, not {excerpt(value)}.")
    return value if isinstance(value, dict) else {"text": value}
