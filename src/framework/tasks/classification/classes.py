"""The file behind `classes=`: the names of the classes, and what each means."""

import os
from pathlib import Path

from framework.core.errors import UserError, excerpt
from framework.formats.reading.cells import as_label, as_text
from framework.formats.reading.options import ReadOptions
from framework.formats.reading.source import Source
from framework.formats.reading.tables import open_table


def read_classes(path: str | os.PathLike[str]) -> dict[str, str]:
    """Each class's description by its name, from the table at `path`.

    The table has the column `label`, and may have `description` and any others.
    """
    source = Source(Path(path).expanduser(), ReadOptions(header=True, origin=None))
    table = open_table(source)
    if not (label := table.roles.named_labels()):
        raise UserError(f"{path} needs a header with the column label, and may have description.")
    description = table.roles.matching("description")
    classes: dict[str, str] = {}
    for line, row in table.rows:
        name = as_label(as_text(row[label[0]]))
        if not name or name in classes:
            problem = f"{excerpt(name)} again" if name else "no label"
            raise UserError(f"{source.at(line)} has {problem}. Give each class one row.")
        classes[name] = as_text(row[description[0]]).strip() if description else ""
    if len(classes) < 2:
        raise UserError(f"{path} names fewer than two classes. A classifier needs two or more.")
    return classes
