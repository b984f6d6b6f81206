"""The records of Parquet and Arrow files, and of a folder of Parquet parts."""

import io
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from framework.core.errors import UserError
from framework.formats.reading.source import Source, import_pyarrow


class ArrowValue(str):
    """The text of an Arrow value that Python can't hold, such as a time in nanoseconds."""

    array: Any  # holds the value itself, for writing it back


def column_types(source: Source) -> dict[str, Any]:
    """The name and Arrow type of each column."""
    arrow, schemas = import_pyarrow(), list[Any]()
    for path, partition in _parts(source):
        with _opened(source, path) as (schema, _):
            keys = [(key, arrow.string()) for key in partition if key not in schema.names]
            schemas = [*schemas, arrow.schema([*schema, *keys])]
            schemas = [arrow.unify_schemas(schemas, promote_options="permissive")]
    if not schemas or not schemas[0].names:
        raise UserError(f"{source.name} is empty.")
    return {column.name: column.type for column in schemas[0]}


def records(source: Source) -> Iterator[dict[str, Any]]:
    """Each row, by column."""
    for path, partition in _parts(source):
        size, packed = 0, path.stat().st_size
        with _opened(source, path) as (schema, batches):
            for batch in batches:
                # A repeated value is stored once, so its true size shows only here.
                size += batch.get_total_buffer_size()
                source.options.limits.check_unpacked(source.name, size, packed, len(batch))
                batch.validate(full=True)
                for row in zip(*map(_values, batch.columns), strict=True):
                    yield partition | dict(zip(schema.names, row, strict=True))


@contextmanager
def _opened(source: Source, path: Path) -> Iterator[tuple[Any, Any]]:
    """The schema and the batches of the file or part at `path`."""
    arrow = import_pyarrow()
    with source.open() if path == source.path else path.open("rb") as file:
        try:
            file = file if file.seekable() else io.BufferedReader(io.BytesIO(file.read()))
            if source.format == "parquet":
                part = arrow.parquet.ParquetFile(file)
                groups = map(part.metadata.row_group, range(part.num_row_groups))
                size, rows = sum(g.total_byte_size for g in groups), part.metadata.num_rows
                source.options.limits.check_unpacked(source.name, size, path.stat().st_size, rows)
                yield part.schema_arrow, part.iter_batches(32, use_threads=False)
            elif file.peek(6).startswith(b"ARROW1"):
                part = arrow.ipc.open_file(file)
                yield part.schema, map(part.get_batch, range(part.num_record_batches))
            else:
                part = arrow.ipc.open_stream(file)
                yield part.schema, part
        except (arrow.ArrowException, OSError, UnicodeError) as error:
            kind = source.format.capitalize()
            raise UserError(f"{source.name} isn't a readable {kind} file: {error}") from error


def _parts(source: Source) -> Iterator[tuple[Path, dict[str, Any]]]:
    """Each file, with the columns that Spark and pandas keep in folder names such as label=a."""
    assert source.path
    for path in sorted(source.path.rglob("*")) if source.path.is_dir() else [source.path]:
        names = path.relative_to(source.path).parts
        if path.is_file() and not any(name.startswith((".", "_", "README")) for name in names):
            pairs = (map(unquote, name.split("=", 1)) for name in names[:-1] if "=" in name)
            yield path, {k: None if v == "__HIVE_DEFAULT_PARTITION__" else v for k, v in pairs}


def _values(column: Any) -> list[Any]:
    if str(column.type) != "time64[ns]":  # which would be rounded silently
        with suppress(ValueError, OverflowError):
            return list(column.to_pylist())
    values = []
    for array in (column.take([i]) for i in range(len(column))):
        value = ArrowValue(array.to_string(skip_new_lines=True)[1:-1].strip())
        value.array = array
        values.append(None if array.null_count else value)
    return values
