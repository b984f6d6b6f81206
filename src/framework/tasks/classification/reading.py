"""Labelled documents from a table."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Collection, Iterable
from decimal import Decimal

from framework.formats.reading.cells import Row, as_label, is_missing
from framework.formats.reading.columns import LABEL, plain
from framework.formats.reading.source import Source
from framework.formats.reading.tables import FileTable
from framework.tasks.classification.annotations import choices, without_tool_format
from framework.tasks.classification.documents import Document, as_labels
from framework.tasks.classification.reading_lists import (
    BITS,
    SEPARATORS,
    Cell,
    as_bit,
    parse_labels,
)
from framework.tasks.examples import Examples, collect, mention_other_text, open_labelled

_LOOKALIKES_SHOWN = 10
_WHOLE = re.compile(r"(-?(?:0|[1-9]\d*))(\.0+|,0)?")
_TYPES: dict[str, set[type]] = {"bool": {bool}, "int": {int}, "float": {int, float, Decimal}}


def read_documents(source: Source) -> Examples[Document]:
    """The documents in `source`. If any has several labels, every one's label is a tuple.

    Labels are strings. If the cells were all numbers or Booleans, the fact "label_type" says so.
    """
    (table, annotated), options = without_tool_format(open_labelled(source)), source.options
    target = _label_columns(table, [set(map(plain, annotated)), *LABEL])
    mention_other_text(table, target)
    names = [as_label(table.columns[i]) for i in target]
    marks = set(SEPARATORS + "[({" + (options.label_separator or ""))
    first_lines: dict[Cell, int] = {}
    classes: set[str] = set()
    types: set[type] = set()

    def document(line: int, text: str, cells: Row) -> Document:
        label: Cell
        if len(cells) > 1:
            label = tuple(name for name, cell in zip(names, cells, strict=True) if as_bit(cell))
        elif isinstance(cell := choices(cells[0]), list):
            label = tuple(map(as_label, cell))
            types.update(type(item) for item in cell if not is_missing(item))
        else:
            label = as_label(cell)
            types.add(type(cell))
        if first_lines.setdefault(label, line) == line and options.training:
            # A cell that may yet be split is counted later, by the task's check.
            classes.update(label if isinstance(label, tuple) else [label] * marks.isdisjoint(label))
            if len(classes) > options.limits.classes:
                doubt = "if the label column is an ID, set data.label_column"
                problem = f"{len(classes):,} classes so far ({doubt})"
                raise options.limits.exceeded("classes", problem)
        return Document(text, label)

    documents = collect(table, target, document)
    if fitting := [name for name, allowed in _TYPES.items() if types and types <= allowed]:
        documents.facts["label_type"] = fitting[0]
    labels = parse_labels(source, first_lines, len(target) > 1, documents.facts)
    found = {name for label in labels.values() for name in as_labels(label)}
    spelled = _spellings(found, options.remembered.get("labels", ()))
    for cell, label in labels.items():
        names_now = tuple(dict.fromkeys(spelled[name] for name in as_labels(label)))
        labels[cell] = names_now[0] if isinstance(label, str) else names_now
    documents[:] = [Document(text, labels[cell]) for text, cell in documents]
    return documents


def lookalike_notices(labels: Iterable[str]) -> list[str]:
    """A line on those `labels` that look like spellings of one label, if there are any."""
    spellings = defaultdict(list)
    for label in sorted(labels):
        folded = unicodedata.normalize("NFKC", label).casefold().replace(" ", "").rstrip(".")
        spellings["".join(filter(str.isprintable, folded))].append(label)
    alike = [label for group in spellings.values() if len(group) > 1 for label in group]
    listing = ", ".join(map(repr, alike[:_LOOKALIKES_SHOWN]))
    notice = f"These differ only in case, spacing or encoding, and are kept apart: {listing}."
    return [notice] if alike else []


def _label_columns(table: FileTable, tiers: list[set[str]]) -> list[int]:
    """The column of labels, or else a column of 0 and 1 for each label."""
    roles, text = table.roles, table.text_columns
    if stated := roles.stated("label"):
        return stated
    others = [i for i in roles.free(text) if table.columns[i].strip()]
    bits = [i for i in others if {cell.casefold() for cell in roles.values(i)} <= BITS.keys()]
    if sum(len(roles.values(i)) > 1 for i in bits) < 2:
        return roles.target(text, tiers)
    named = roles.usual(tiers, others)
    if not named and set(roles.categorical(others)) <= set(bits):
        return roles.announced(bits, "label")
    found = roles.target(text, tiers)
    # A usual name, such as "topic", may be only one label of several.
    return roles.announced(found, "label") if named and found[0] in bits else found


def _spellings(labels: set[str], known: Collection[str]) -> dict[str, str]:
    """Each of `labels` as the `known` ones spell it; or else 1.0 as 1, if all are whole numbers."""
    by_value = {_value(label): label for label in known}
    all_whole = all(map(_WHOLE.fullmatch, labels))
    new = {label: _value(label) if all_whole else label for label in labels - {*known}}
    return {
        label: by_value.get(_value(label), new[label]) if label in new else label
        for label in labels
    }


def _value(label: str) -> str:
    """`label` without what differs between programs that write the same value."""
    if whole := _WHOLE.fullmatch(label):
        return whole[1]
    return label.lower() if label.lower() in ("true", "false") else as_label(label)
