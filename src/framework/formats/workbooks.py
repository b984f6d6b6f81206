"""The rows of an Excel workbook."""

import itertools
import re
import warnings
import zipfile
from typing import Any

from framework.core.errors import UserError, suggest
from framework.formats import columns
from framework.formats.delimited import Rows
from framework.formats.source import Source


def rows(source: Source) -> Rows:
    import openpyxl

    assert source.path
    limits = source.options.limits
    warnings.filterwarnings("ignore", module="openpyxl")  # about styles, which we don't read
    try:
        with source.path.open("rb") as file:
            size = sum(member.file_size for member in zipfile.ZipFile(file).infolist())
            if size > limits.unpacked_bytes:
                raise limits.exceeded("unpacked_bytes", f"{source.name} unpacks to {size:,} bytes")
            sheet = _choose_sheet(source, openpyxl.load_workbook(file, True, data_only=True))
            for number, row in enumerate(sheet.iter_rows(), 1):
                yield number, list(map(_value, row))
    except UserError:
        raise
    except (OSError, zipfile.BadZipFile, KeyError, SyntaxError, ValueError) as error:
        raise UserError(f"{source.name} isn't a readable .xlsx workbook: {error}.") from error


def _choose_sheet(source: Source, workbook: Any) -> Any:
    sheets = {sheet.title: sheet for sheet in workbook.worksheets}
    for sheet in sheets.values():
        sheet.reset_dimensions()  # some programs state them wrongly, which would drop rows
    if name := source.options.sheet:
        if name not in sheets:
            raise UserError(f"{source.name} has no sheet {name!r}. {suggest(name, sheets)}")
        return sheets[name]
    tops = {name: list(itertools.islice(sheet.values, 30)) for name, sheet in sheets.items()}
    used = [name for name, top in tops.items() if any(map(columns.filled, top))]
    used = [name for name in used if sheets[name].sheet_state == "visible"] or used
    tables = [n for n in used if any(columns.familiar(row, source.options) for row in tops[n])]
    if len(tables or used) > 1:
        raise UserError(
            f"{source.name} has several sheets: {', '.join(used)}. "
            f"Choose one: {source.options.spell('sheet', 'NAME')}."
        )
    return sheets[(tables or used or list(sheets))[0]]


def _value(cell: Any) -> Any:
    value = cell.value
    if isinstance(value, str):  # a workbook spells control characters as _x000D_
        return re.sub("_x(00[01][0-9A-F]|005F)_", lambda match: chr(int(match[1], 16)), value)
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    if type(value) is int and re.fullmatch("00+", cell.number_format or ""):
        return str(value).zfill(len(cell.number_format))  # 7, shown as 007
    return value
