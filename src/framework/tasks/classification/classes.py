"""The file behind `classes=`: the names of the classes, and what each means."""

import os
from pathlib import Path

from framework.core.errors import UserError, excerpt
from framework.formats.reading.cells import as_text
from framework.formats.reading.options import ReadOptions
from framework.formats.reading.source import Source
from framework.formats.reading.tables import open_table


def read_classes(path: str | os.PathLike[str]) -> dict[str, str]:
    """Each class's description by its name, from the table at `path`.

    The table has the column `label`, and may have `description` and any others.
    """
    table = open_table(Source(Path(path).expanduser(), ReadOptions(header=True)))
    columns = [name.strip().lower() for name in table.columns]
    if "label" not in columns:
        raise UserError(f"{path} needs a header with the column label, and may have description.")
    classes: dict[str, str] = {}
    for line, row in table.rows:
        cells = dict(zip(columns, (as_text(cell).strip() for cell in row), strict=True))
        if not cells["label"] or cells["label"] in classes:
            problem = f"{excerpt(cells['label'])} again" if cells["label"] else "no label"
            raise UserError(f"{table.source.at(line)} has {problem}. Give each class one row.")
        classes[cells["label"]] = cells.get("description", "")
    if len(classes) < 2:
        raise UserError(f"{path} names fewer than two classes. A classifier needs two or more.")
    return classes
