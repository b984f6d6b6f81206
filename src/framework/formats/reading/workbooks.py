"""The rows of a workbook. python-calamine reads the values, and the XML has what it omits."""

import io
import zipfile
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from xml.etree.ElementTree import Element, iterparse

from framework.core.console import say
from framework.core.errors import UserError, suggest
from framework.core.interruption import Interrupted
from framework.formats.reading.cells import ErrorValue, Rows
from framework.formats.reading.source import Source

Names = dict[str, str]

_HIDDEN = "hidden rows are read too"
_ERRORS = "cells hold an error such as #N/A, and count as empty"
_FORMULAS = "cells hold a formula without its result, and count as empty. Save the workbook again"


@dataclass
class _Details:
    rows: int = 0
    columns: int = 0
    shown: dict[tuple[int, int], str] = field(default_factory=dict)  # from 1; #N/A, or 7 as 007
    merged: list[tuple[int, int, int]] = field(default_factory=list)  # column, first and last row
    notices: Counter[str] = field(default_factory=Counter)


def rows(source: Source) -> Rows:
    """The rows of the only sheet that has any, or of the one that is named."""
    import python_calamine

    options, details = source.options, defaultdict[str, _Details](_Details)
    with source.open() as file:
        size = len(stored := file.read())
    try:
        if stored.startswith(b"PK"):
            archive = zipfile.ZipFile(io.BytesIO(stored))
            unpacked = sum(member.file_size for member in archive.infolist())
            options.limits.check_unpacked(source.name, unpacked, size)
            details.update(_ods(archive) if "content.xml" in archive.namelist() else _xlsx(archive))
        # Calamine allocates every cell up to a sheet's furthest one, so that is measured first.
        options.limits.check_cells(
            source.name, sum(d.rows * d.columns for d in details.values()), size
        )
        book = python_calamine.load_workbook(io.BytesIO(stored))
        sheets = {n: sheet for n in book.sheet_names if (sheet := book.get_sheet_by_name(n)).height}
    except BaseException as error:  # damage shows as a dozen errors, and as a panic in Rust
        if isinstance(error, UserError | KeyboardInterrupt | SystemExit | Interrupted):
            raise
        raise UserError(f"{source.name} isn't a readable workbook: {error}.") from error
    if not options.sheet and len(sheets) > 1:
        remedy = options.hint("Choose one", "sheet", "NAME")
        raise UserError(f"{source.name} has several sheets: {', '.join(sheets)}.{remedy}")
    if (name := options.sheet or next(iter(sheets), "")) not in sheets:
        problem = f"has no rows in {name!r}. {suggest(name, sheets)}" if sheets else "is empty."
        raise UserError(f"{source.name} {problem}")
    sheet, found = sheets[name], details[name]
    options.limits.check_cells(source.name, sheet.total_height * sheet.total_width, size)
    grid = [
        [int(c) if type(c) is float and c.is_integer() else c for c in row]
        for row in sheet.to_python(False)
    ]
    for (row, column), text in found.shown.items():
        if 0 < row <= len(grid) and column <= len(grid[row - 1]):
            grid[row - 1][column - 1] = text
    found.merged += [(c, top, end) for (top, c), (end, _) in sheet.merged_cell_ranges or ()]
    for column, first, last in found.merged:
        for row in range(first + 1, min(last + 1, len(grid))):
            if grid[row][column : column + 1] != [""] or grid[first][column] == "":
                break
            grid[row][column] = grid[first][column]
    for notice, count in found.notices.items():
        say(f"{source.name}: {count:,} {notice}.")
    return enumerate(([None if cell == "" else cell for cell in row] for row in grid), 1)


def _xlsx(archive: zipfile.ZipFile) -> Iterator[tuple[str, _Details]]:
    from openpyxl.utils import coordinate_to_tuple

    links = _elements(archive, "xl/_rels/workbook.xml.rels", "Relationship")
    paths = {link["Id"]: "xl/" + link["Target"].rpartition("xl/")[2] for link, _ in links}
    formats = _elements(archive, "xl/styles.xml", "numFmt")
    zeros = {f["numFmtId"]: f["formatCode"] for f, _ in formats if not f["formatCode"].strip("0")}
    styles = (xf for _, xfs in _elements(archive, "xl/styles.xml", "cellXfs") for xf in xfs)
    digits = {str(i): len(zeros.get(xf.get("numFmtId", ""), "")) for i, xf in enumerate(styles)}
    for entry, _ in _elements(archive, "xl/workbook.xml", "sheet"):
        sheet, row = _Details(), 0
        for attributes, cells in _elements(archive, paths.get(entry["id"], ""), "row"):
            row, column = int(attributes.get("r", row + 1)), 0
            if attributes.get("hidden") in ("1", "true") and any(map(len, cells)):
                sheet.notices[_HIDDEN] += 1
            for cell in cells:
                row, column = coordinate_to_tuple(r) if (r := cell.get("r")) else (row, column + 1)
                if parts := {part.tag.rpartition("}")[2]: part.text or "" for part in cell}:
                    sheet.rows, sheet.columns = max(sheet.rows, row), max(sheet.columns, column)
                value, kind = parts.get("v", ""), cell.get("t", "n")
                if kind == "e":
                    sheet.notices[_ERRORS] += 1
                    sheet.shown[row, column] = ErrorValue(value)
                elif kind == "n" and "f" in parts and not value:
                    sheet.notices[_FORMULAS] += 1
                elif kind == "n" and value.isdigit() and digits.get(cell.get("s", ""), 0) > 1:
                    sheet.shown[row, column] = value.zfill(digits[cell.attrib["s"]])
        yield entry["name"], sheet


def _ods(archive: zipfile.ZipFile) -> Iterator[tuple[str, _Details]]:
    sheet, row = _Details(), 0
    for attributes, cells in _elements(archive, "content.xml", "table-row", "table"):
        if "name" in attributes:  # the table, which ends after its rows
            yield attributes["name"], sheet
            sheet, row = _Details(), 0
            continue
        repeats, column = int(attributes.get("number-rows-repeated", 1)), 0
        if attributes.get("visibility", "visible") != "visible" and any(map(len, cells)):
            sheet.notices[_HIDDEN] += repeats
        for cell in map(_attributes, cells):
            if (span := int(cell.get("number-rows-spanned", 1))) > 1:
                sheet.merged.append((column, row, row + span - 1))
            column += int(cell.get("number-columns-repeated", 1))
            if "value-type" in cell:
                sheet.rows, sheet.columns = row + repeats, max(sheet.columns, column)
        row += repeats


def _elements(book: zipfile.ZipFile, path: str, *tags: str) -> Iterator[tuple[Names, Element]]:
    """The attributes and children of each element with one of the `tags`, in any namespace."""
    for _, element in iterparse(book.open(path)) if path in book.NameToInfo else ():
        if element.tag.rpartition("}")[2] in tags:
            yield _attributes(element), element
            element.clear()


def _attributes(element: Element) -> Names:
    return {name.rpartition("}")[2]: value for name, value in element.items()}
