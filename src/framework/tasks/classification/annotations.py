"""The exports of Prodigy, Label Studio and doccano, and spaCy's `cats`, as plain tables."""

import json
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from framework.core.console import say
from framework.core.errors import UserError, excerpt
from framework.formats.reading.cells import as_text, filled
from framework.formats.reading.columns import LABEL
from framework.formats.reading.tables import FileTable

Record = dict[str, Any]
Records = list[tuple[int, Record]]
# For each record: its line, the record, and its labels by column, of which a skipped one has none.
Labelled = Iterator[tuple[int, Record, Record]]

_BOOKKEEPING = {"id", "annotation_id", "annotator", "lead_time", "created_at", "updated_at"}


def without_tool_format(table: FileTable) -> tuple[FileTable, set[str]]:
    """`table` with the labels that its annotation tool means, and the names of their columns."""
    columns, first = set(table.columns), dict(zip(table.columns, table.sample[0], strict=True))
    source = table.source
    if first.get("answer") in ("accept", "reject", "ignore") and columns & {"label", "accept"}:
        tool, read = "Prodigy", _prodigy
    elif isinstance(first.get("data"), dict) and columns & {"annotations", "completions"}:
        tool, read = "Label Studio", _label_studio
    elif columns >= {"annotation_id", "annotator", "lead_time"}:
        tool, read = "Label Studio", _flat_label_studio
    elif columns >= {"id", "text", "label", "Comments"} or columns == {"id", "data", "label"}:
        tool, read = "doccano", _doccano
    elif isinstance(first.get("cats"), dict):
        tool, read = "spaCy", _spacy
    else:
        return table, set()
    records = [(line, dict(zip(table.columns, row, strict=True))) for line, row in table.rows]
    try:
        labelled = list(read(table, records))
    except (AttributeError, LookupError, TypeError) as error:
        raise UserError(f"{source.name} looks like {tool}'s, but isn't: {error}.") from error
    kept = [(line, record | labels) for line, record, labels in labelled if labels]
    names = dict.fromkeys(name for _, _, labels in labelled for name in labels)
    if not kept:
        raise UserError(f"{source.name} is in {tool}'s format, and no text has a class.")
    skipped = len(labelled) - len(kept)
    notice = f" Skipped {skipped:,} records that were rejected, ignored or not annotated."
    say(f"{source.name} is in {tool}'s format.{notice if skipped else ''}")
    # A tool's timestamps say when a text was imported or annotated, and not when it was written.
    source.options = replace(source.options, time_column=source.options.time_column or "none")
    header = list(dict.fromkeys([*table.columns, *names]))
    rows = ((line, [record.get(name) for name in header]) for line, record in kept)
    return replace(table, columns=header, rows=rows, types=[]), set(names)


def choices(cell: Any) -> Any:
    """A cell of Label Studio's CSV or JSON-MIN export, which wraps several choices, as a list."""
    if isinstance(cell, str) and cell.startswith('{"choices":'):
        cell = json.loads(cell)
    return cell["choices"] if isinstance(cell, dict) and list(cell) == ["choices"] else cell


def _prodigy(table: FileTable, records: Records) -> Labelled:
    """A record holds the options chosen for a text, or one yes-or-no question about it."""
    chosen = [record["accept"] for _, record in records if record.get("accept") is not None]
    several = any(len(labels) > 1 for labels in chosen)
    negative = None if chosen else _negative(table, {r.get("label") for _, r in records})
    accepted: dict[Any, list[Any]] = {}  # the questions about one text make one row
    for line, record in records:
        answer, labels = record["answer"], record.get("accept")
        if answer == "reject" and negative:
            yield line, record, {"label": negative}
        elif answer != "accept":
            yield line, record, {}
        elif labels is not None or not record.get("label"):
            style = (record.get("config") or {}).get("choice_style")
            none_applies = labels is not None and (several or style == "multiple")
            yield line, record, {"label": labels} if labels or none_applies else {}
        elif (key := record.get("text", line)) in accepted:
            accepted[key].append(record["label"])
        else:
            accepted[key] = [record["label"]]
            yield line, record, {"label": accepted[key]}


def _label_studio(table: FileTable, records: Records) -> Labelled:
    """A row for each annotation, as in its own CSV, and a column for each control."""
    for line, task in records:
        annotations = task.get("annotations") or task.get("completions") or []
        done = [each for each in annotations if not each.get("was_cancelled")]
        for annotation in [each for each in done if each.get("ground_truth")] or done or [{}]:
            labels: Record = {}
            for result in annotation.get("result") or ():
                value, name = result.get("value", {}), result.get("from_name", "label")
                if "start" in value:  # about a span, and not the text
                    continue
                if "taxonomy" in value:
                    labels[name] = ["/".join(path) for path in value["taxonomy"]]
                elif found := value.get("choices") or value.get("rating"):
                    labels[name] = found
            yield line, task, labels


def _flat_label_studio(table: FileTable, records: Records) -> Labelled:
    """Its CSV and JSON-MIN have a column for each control, which is empty in a skipped task."""
    roles = table.roles
    others = [i for i in roles.free(table.text_columns) if table.columns[i] not in _BOOKKEEPING]
    columns = roles.stated("label") or roles.usual(LABEL, others) or others
    for line, record in records:
        labels = {table.columns[i]: record[table.columns[i]] for i in columns}
        yield line, record, labels if filled(list(labels.values())) else {}


def _doccano(table: FileTable, records: Records) -> Labelled:
    """It exports unannotated texts too, and in CSV it joins labels with #."""
    for line, record in records:
        labels = record["label"]
        may_split = isinstance(labels, str) and not table.source.options.label_separator
        if may_split and "#" in labels and all(labels.split("#")):
            labels = labels.split("#")
        yield line, record, {} if labels in (None, "", []) else {"label": labels}


def _spacy(table: FileTable, records: Records) -> Labelled:
    """`cats` gives a class 1 or 0. One that it leaves out counts as 0."""
    negative = _negative(table, {name for _, record in records for name in record["cats"] or ()})
    for line, record in records:
        cats = {name: score for name, score in (record["cats"] or {}).items() if score is not None}
        if any(score not in (0, 1) for score in cats.values()):
            raise UserError(f"{table.source.at(line)}: cats are 0 or 1, not {excerpt(cats)}.")
        labels = [name for name in cats if cats[name]] or ([negative] if negative else [])
        yield line, record, {"cats": labels} if cats else {}


def _negative(table: FileTable, labels: set[Any]) -> str | None:
    """Where only one label is ever asked about, the class of the texts that lack it."""
    negative = f"not {as_text(labels.pop())}" if len(labels) == 1 else None
    known = table.source.options.remembered.get("labels")
    return negative if not known or negative in known else None
