"""Writing workbooks and Parquet files, whose cells have types that must fit them exactly."""

import datetime
import functools
import io
import itertools
import math
import pickle
import re
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import IO, Any

from framework.core.console import say
from framework.core.errors import UserError, excerpt
from framework.formats.reading.cells import ErrorValue, Row, is_missing
from framework.formats.reading.columnar import ArrowValue
from framework.formats.reading.source import import_pyarrow
from framework.formats.writing.rendering import Changes, flat, storable

_XLSX_ROWS, _XLSX_COLUMNS, _XLSX_CELL_UNITS = 1_048_576, 16_384, 32_767
_XLSX_ESCAPED = re.compile(r"[\x00-\x08\x0b-\x1f]|_(?=x[0-9A-Fa-f]{4}[_\x00-\x1f])")
_NOT_XML = re.compile("[\ud800-\udfff\ufffe\uffff]")
_NOT_UTF8 = re.compile("[\ud800-\udfff]")
_BATCH_ROWS = 8_192
_STRUCT_FIELDS = 2_000  # beyond that, keys are data, and each would cost a column in every row
_PLAIN = (str, bool, bytes, datetime.date, datetime.datetime, datetime.time, datetime.timedelta)


def write_xlsx(file: IO[bytes], columns: Row, rows: Iterable[Row], changes: Changes) -> None:
    """Write a workbook. A value that a spreadsheet would round or evaluate is written as text."""
    import openpyxl
    from openpyxl.cell import WriteOnlyCell

    workbook = openpyxl.Workbook(write_only=True)
    sheet = workbook.create_sheet()

    def cell(value: Any) -> Any:
        if value is None or value != value:
            return None
        if _fits_workbook(value):
            return value
        if isinstance(value, float) and math.isfinite(value):
            text, kind = repr(value), "n"  # openpyxl would leave out the last digit
        else:
            text = storable(flat(value), _NOT_XML, changes)
            text = _XLSX_ESCAPED.sub(lambda match: f"_x{ord(match[0]):04X}_", text)
            kind = "e" if isinstance(value, ErrorValue) else "s"  # else a leading = makes a formula
        if len(text.encode("utf-16-le")) > 2 * _XLSX_CELL_UNITS:
            raise UserError(f"{excerpt(text)} is too long for a workbook. Write .csv or .jsonl.")
        written = WriteOnlyCell(sheet, text)
        written.data_type = kind
        return written

    packed = io.BytesIO()  # openpyxl can't clean up after a failed write to the file itself
    with _temporary_space():
        try:
            for number, row in enumerate(itertools.chain([columns], rows), 1):
                if number > _XLSX_ROWS or len(row) > _XLSX_COLUMNS:
                    raise UserError("The table is too large for a workbook. Write .csv instead.")
                sheet.append(list(map(cell, row)))
            sheet.close()
        except BaseException:
            with suppress(Exception):  # else it is closed when collected, and prints a traceback
                sheet.close()
            raise
        workbook.save(packed)
    file.write(packed.getbuffer())


def write_parquet(
    file: IO[bytes], columns: list[str], rows: Iterable[Row], types: list[Any], changes: Changes
) -> None:
    """Write Parquet. The leading columns have `types`, and each other one that of all its cells.

    The last row may widen a type, so the rows wait in a temporary file until all have been seen.
    """
    arrow, rows, batches = import_pyarrow(), iter(rows), 0
    widest: dict[int, Any] = dict.fromkeys(range(len(types), len(columns)))
    with tempfile.TemporaryFile(buffering=0) as waiting:
        while batch := list(itertools.islice(rows, _BATCH_ROWS)):
            cells = [
                [_for_arrow(cell, changes) for cell in column]
                for column in zip(*batch, strict=True)
            ]
            for i in list(widest):
                try:
                    widest[i] = functools.reduce(_widen, cells[i], widest[i])
                except TypeError:
                    del widest[i]
            with _temporary_space():
                pickle.dump(cells, waiting)
            batches += 1
        found = {i: _arrow_type(arrow, value) for i, value in widest.items()}
        kinds = [*types, *map(found.get, range(len(types), len(columns)))]
        for name in (name for name, kind in zip(columns, kinds, strict=True) if kind is None):
            say(f"No Parquet type fits the column {excerpt(name)}, so it is written as text.")
        schema = arrow.schema(
            (_for_arrow(name, changes), arrow.string() if kind is None else kind)
            for name, kind in zip(columns, kinds, strict=True)
        )
        waiting.seek(0)
        try:
            with arrow.parquet.ParquetWriter(file, schema) as writer:
                for _ in range(batches):
                    cells = list(map(_typed, pickle.load(waiting), kinds))
                    writer.write_table(arrow.table(cells, schema=schema))
        except arrow.ArrowException as error:
            raise UserError(f"Parquet can't hold this table ({error}). Write .jsonl.") from error


@contextmanager
def _temporary_space() -> Iterator[None]:
    """Name the temporary folder if writing fails meanwhile, since the output isn't at fault."""
    try:
        yield
    except OSError as error:
        raise UserError(
            f"Can't write in the temporary folder {tempfile.gettempdir()}: {error.strerror}. Make "
            "room there, name another in the variable TMPDIR, or write .csv."
        ) from error


def _fits_workbook(value: Any) -> bool:
    if type(value) in (datetime.date, datetime.datetime, datetime.time) or hasattr(value, "fold"):
        finer = getattr(value, "microsecond", 0) % 1000 or getattr(value, "nanosecond", 0)
        return getattr(value, "year", 1901) > 1900 and not (getattr(value, "tzinfo", None) or finer)
    return isinstance(value, datetime.timedelta) or (isinstance(value, int) and abs(value) < 1e15)


def _for_arrow(value: Any, changes: Changes) -> Any:
    if isinstance(value, str):
        return value if value.isascii() else storable(value, _NOT_UTF8, changes)
    if isinstance(value, dict):
        return {_for_arrow(key, changes): _for_arrow(item, changes) for key, item in value.items()}
    return [_for_arrow(item, changes) for item in value] if isinstance(value, list) else value


def _widen(seen: Any, value: Any) -> Any:
    """A value whose type holds both `seen` and `value` exactly. A TypeError if there is none."""
    if value is None:
        return seen
    if isinstance(value, dict) and isinstance(seen, dict | None):
        seen = seen or {}
        for key, item in value.items():
            seen[key] = _widen(seen.get(key), item)
        if len(seen) <= _STRUCT_FIELDS:
            return seen
    elif isinstance(value, list | tuple) and isinstance(seen, list | None):
        return [functools.reduce(_widen, value, seen[0] if seen else None)]
    elif type(value) in (int, float) and type(seen) in (int, float, type(None)):
        whole = max((abs(n) for n in (seen, value) if type(n) is int), default=0)
        if float not in (type(seen), type(value)) and whole < 2**63:
            return whole
        if whole <= 2**53:
            return 0.0
    elif type(value) in _PLAIN and (seen is None or type(seen) is type(value)):
        return value
    raise TypeError


def _arrow_type(arrow: Any, value: Any) -> Any:
    """The type of what `_widen` returned, with text where no value showed; None if it has none."""
    kind = arrow.array(["" if value is None else [""] if value == [None] else value]).type
    return None if "struct<>" in str(kind) else kind


def _typed(cells: Row, kind: Any) -> Row:
    if kind is None:
        return [None if is_missing(c) and not isinstance(c, str) else flat(c) for c in cells]
    return [cell.array[0] if isinstance(cell, ArrowValue) else cell for cell in cells]
