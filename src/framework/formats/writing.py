"""Writing tables, in which users' text stays text."""

import csv
import datetime
import itertools
import json
import re
from collections.abc import Iterable
from pathlib import Path
from typing import IO, Any

from framework.core.errors import UserError
from framework.formats.columns import as_text
from framework.formats.records import import_pyarrow

Row = list[Any]

# A spreadsheet evaluates these. It leaves a signed number, a lone dash and a mention alone.
_FORMULA = re.compile(r"\s*(=|[+-](?![\d.,]*([eE][+-]?\d+)?%?\s*$)|@(?=[\w.]*\s*\(|[^|]*\|.*!))")
_XLSX_CELL_CHARACTERS = 32_767
_XLSX_ROWS = 1_048_576
_LABEL_SEPARATOR = "|"


def as_json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, default=str)


def flat(cell: Any) -> str:
    """A cell as text: several labels with a bar between them, and anything deeper as JSON."""
    if isinstance(cell, list) and all(isinstance(item, str) for item in cell):
        return _LABEL_SEPARATOR.join(cell)
    return as_json(cell) if isinstance(cell, list | dict) else as_text(cell)


def write_delimited(
    file: IO[str], columns: Row, rows: Iterable[Row], delimiter: str = ",", verbatim: bool = False
) -> None:
    """CSV has no types, so what a spreadsheet would run gets an apostrophe, unless `verbatim`."""
    # A carriage return is quoted only if it is part of the line end that the writer knows of.
    writers = [
        csv.writer(file, delimiter=delimiter, lineterminator="\n", quoting=quoting)
        for quoting in (csv.QUOTE_MINIMAL, csv.QUOTE_ALL)
    ]
    for row in itertools.chain([columns], rows):
        cells = [cell if type(cell) is str else flat(cell) for cell in row]
        if not verbatim:
            cells = ["'" + cell if _FORMULA.match(cell) else cell for cell in cells]
        writers[any("\r" in cell or cell[:1] == " " for cell in cells)].writerow(cells)


def write_json(file: IO[str], records: Iterable[dict[str, Any]]) -> None:
    file.write("[")
    for number, record in enumerate(records):
        file.write((",\n" if number else "\n") + as_json(record))
    file.write("\n]\n")


def write_json_lines(file: IO[str], records: Iterable[dict[str, Any]]) -> None:
    for record in records:
        file.write(as_json(record) + "\n")


def write_xlsx(file: IO[bytes], columns: Row, rows: Iterable[Row]) -> None:
    import openpyxl
    from openpyxl.cell import WriteOnlyCell

    workbook = openpyxl.Workbook(write_only=True)
    sheet = workbook.create_sheet()

    def cell(value: Any) -> Any:
        naive_time = isinstance(value, datetime.date) and not getattr(value, "tzinfo", None)
        if value is None or naive_time or (isinstance(value, int | float) and abs(value) < 1e15):
            return value
        text = re.sub(
            r"[\x00-\x08\x0b-\x1f]|_(?=x00[0-9A-F]{2}_)",
            lambda m: f"_x{ord(m[0]):04X}_",
            flat(value),
        )
        if len(text) > _XLSX_CELL_CHARACTERS:
            raise UserError(
                "A text is too long for a workbook's cell. Write .csv or .jsonl instead."
            )
        written = WriteOnlyCell(sheet, text)
        written.data_type = "s"  # else a leading = makes a formula
        return written

    try:
        for number, row in enumerate(itertools.chain([columns], rows), 1):
            if number > _XLSX_ROWS:
                raise UserError("There are too many rows for a workbook. Write .csv instead.")
            sheet.append(list(map(cell, row)))
    finally:
        workbook.save(file)  # also releases the sheet's temporary file


def write_parquet(file: IO[bytes], columns: Row, rows: Iterable[Row], like: Path | None) -> None:
    """The leading columns keep the types of the file `like`. Others take their first rows'."""
    arrow, rows = import_pyarrow(), iter(rows)
    known = arrow.parquet.read_schema(like) if like else None
    batches = iter(lambda: list(itertools.islice(rows, 8192)), [])
    first = next(batches, [])

    def kind(i: int) -> Any:
        if known is not None and i < len(known):
            return known.field(i).type
        found = arrow.array([row[i] for row in first]).type
        empty = {
            arrow.null(): arrow.string(),
            arrow.list_(arrow.null()): arrow.list_(arrow.string()),
        }
        return empty.get(found, found)

    try:
        schema = arrow.schema([(name, kind(i)) for i, name in enumerate(columns)])
        with arrow.parquet.ParquetWriter(file, schema) as writer:
            for batch in itertools.chain([first] if first else [], batches):
                writer.write_table(
                    arrow.table(list(map(list, zip(*batch, strict=True))), schema=schema)
                )
    except arrow.ArrowException as error:
        raise UserError(f"A column mixes types, which Parquet can't hold: {error}.") from error
