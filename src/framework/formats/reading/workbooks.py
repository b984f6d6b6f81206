"""The rows of an Excel workbook."""

import itertools
import re
import warnings
import zipfile
import zlib
from typing import Any

from framework.core.console import say
from framework.core.errors import UserError
from framework.formats.reading import layout
from framework.formats.reading.cells import ErrorValue, Rows
from framework.formats.reading.source import Source

MOST_ROWS = 1_048_576
_DAMAGE = (OSError, zipfile.BadZipFile, zlib.error, KeyError, SyntaxError, ValueError)


def rows(source: Source) -> Rows:
    """The rows of the sheet that holds the table, with a count of the cells that lack a value."""
    import openpyxl
    from openpyxl.cell.read_only import EMPTY_CELL

    assert source.path
    warnings.filterwarnings("ignore", module="openpyxl")  # about styles, which we don't read
    errors = 0
    blanks: dict[int, int] = {}  # by row, a bit for each cell that is stored without a value
    try:
        with source.path.open("rb") as file:
            size = sum(member.file_size for member in zipfile.ZipFile(file).infolist())
            source.options.limits.check_unpacked(source.name, size, source.path.stat().st_size)
            sheets = _sheets(openpyxl.load_workbook(file, True, data_only=True))
            tops = {
                name: list(map(list, itertools.islice(sheet.values, layout.SAMPLE_ROWS)))
                for name, sheet in sheets.items()
            }
            hidden = {name for name, sheet in sheets.items() if sheet.sheet_state != "visible"}
            name = layout.choose_sheet(source, tops, hidden)
            for number, row in enumerate(sheets[name].iter_rows(), 1):
                if number > MOST_ROWS:
                    raise ValueError(f"it has over {MOST_ROWS:,} rows, which no sheet can")
                errors += sum(cell.data_type == "e" for cell in row)
                empty = (c for c in row if c.value is None and c is not EMPTY_CELL)
                if bits := sum(1 << cell.column for cell in empty if cell.data_type == "n"):
                    blanks[number] = bits
                yield number, list(map(_value, row))
            # A formula that no spreadsheet has calculated looks like a blank, except to this view.
            written = _sheets(openpyxl.load_workbook(file, True))[name].rows if blanks else ()
            cells = (cell for row in written for cell in row if cell.data_type == "f")
            formulas = sum(blanks.get(cell.row, 0) >> cell.column & 1 for cell in cells)
    except UserError:
        raise
    except _DAMAGE as error:
        raise UserError(f"{source.name} isn't a readable .xlsx workbook: {error}.") from error
    if errors:
        say(f"{source.name}: {errors:,} cells hold an error such as #N/A, and count as empty.")
    if formulas:
        say(
            f"{source.name}: {formulas:,} cells hold a formula without its result, and count as "
            "empty. Open the workbook in a spreadsheet and save it, to have them calculated."
        )


def _sheets(workbook: Any) -> dict[str, Any]:
    for sheet in workbook.worksheets:
        sheet.reset_dimensions()  # some programs state them wrongly, which would drop rows
    return {sheet.title: sheet for sheet in workbook.worksheets}


def _value(cell: Any) -> Any:
    value = cell.value
    if cell.data_type == "e":
        return ErrorValue(value)
    if isinstance(value, str):  # a workbook spells control characters as _x000D_
        return re.sub("_x(00[01][0-9A-F]|005F)_", lambda match: chr(int(match[1], 16)), value)
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    if type(value) is int and re.fullmatch("00+", cell.number_format or ""):
        return str(value).zfill(len(cell.number_format))  # 7, shown as 007
    return value
