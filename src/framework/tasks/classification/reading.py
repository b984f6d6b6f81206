"""Labelled documents from a table."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable
from typing import Any

from framework.core.console import say
from framework.core.errors import UserError, excerpt
from framework.formats.reading import layout
from framework.formats.reading.cells import BITS, Row, as_label, as_list, as_text
from framework.formats.reading.source import Source
from framework.tasks.classification.documents import Document
from framework.tasks.examples import Examples, collect, open_labelled

Cell = str | tuple[str, ...]  # a label, or the items of a list
_SEPARATORS = "|;,"
_BARE_VECTOR = re.compile(r"[01]([ ,;|]+[01])+")
_LOOKALIKES_SHOWN = 10


def read_documents(source: Source) -> Examples[Document]:
    """The documents in `source`. If any has several labels, every one's label is a tuple."""
    table, options = open_labelled(source), source.options
    target = table.roles.target(table.text_columns, layout.LABEL, several=True)
    table.roles.mention_other_text(table.text_columns, target)
    known = set(options.remembered.get("labels", ()))
    names = [as_label(table.columns[i], known) for i in target]
    marks = set(_SEPARATORS + "[({" + (options.label_separator or ""))
    first_lines: dict[Cell, int] = {}
    classes: set[str] = set()

    def document(line: int, text: str, cells: Row) -> Document:
        label: Cell
        if len(cells) > 1:
            label = tuple(name for name, cell in zip(names, cells, strict=True) if _bit(cell))
        elif isinstance(cells[0], list):
            label = tuple(as_label(item, known) for item in cells[0])
        else:
            label = as_label(cells[0], known)
        if first_lines.setdefault(label, line) == line and options.training:
            # A cell that may yet be split is counted later, by the task's check.
            classes.update(label if isinstance(label, tuple) else [label] * marks.isdisjoint(label))
            if len(classes) > options.limits.classes:
                doubt = "if the label column is an ID, set data.label_column"
                problem = f"{len(classes):,} classes so far ({doubt})"
                raise options.limits.exceeded("classes", problem)
        return Document(text, label)

    documents = collect(table, target, document)
    labels = _labels(source, first_lines, len(target) > 1, documents.facts)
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
    notice = f"These differ only in case, spacing or form, and are kept apart: {listing}."
    return [notice] if alike else []


def _labels(
    source: Source, lines: dict[Cell, int], from_columns: bool, facts: dict[str, Any]
) -> dict[Cell, Cell]:
    """The labels that each distinct cell stands for. What was found is added to `facts`."""
    options, form = source.options, source.options.remembered.get("label_form")
    separator = options.label_separator or options.remembered.get("label_separator")
    lists: dict[Cell, tuple[str, ...]] = {cell: cell for cell in lines if isinstance(cell, tuple)}
    if separator != "none":
        lists |= _written_lists(source, lines, expected=bool(form))
    plain = {cell for cell in lines if isinstance(cell, str) and cell not in lists}
    separator = separator or _evident_separator(source, plain)
    if separator:
        facts["label_separator"] = separator
    if separator and separator != "none":
        lists |= {cell: tuple(cell.split(separator)) for cell in plain}
    if not lists and not form:
        return {cell: cell for cell in lines}
    facts["label_form"] = "lists"
    if not (from_columns or plain or form == "lists") and _are_vectors(source, lists, lines):
        facts["label_form"] = "vectors"
        remedy = options.hint("To keep a text whole", "label_separator", "none")
        say(f"{source.name}: the labels are vectors of 0 and 1, named by position from 0.{remedy}")
        lists = {c: tuple(str(i) for i, x in enumerate(v) if _bit(x)) for c, v in lists.items()}
    lists = {cell: (cell,) for cell in plain} | lists
    return {c: tuple(dict.fromkeys(filter(None, map(str.strip, v)))) for c, v in lists.items()}


def _written_lists(
    source: Source, lines: dict[Cell, int], expected: bool
) -> dict[Cell, tuple[str, ...]]:
    """The cells that are lists written as text. A class may be called [spam] or (none), too."""
    texts = {cell for cell in lines if isinstance(cell, str)}
    if all(map(_BARE_VECTOR.fullmatch, texts)):
        return {cell: tuple(re.findall("[01]", cell)) for cell in texts}
    found = {cell: items for cell in texts if (items := as_list(cell)) is not None}
    # Nobody calls a class [] or ['a'], or [{'a': 1}], which is then refused.
    certain = {cell for cell in found if re.match(r"""\[\s*\]|(array\()?.[\s{]*['"]""", cell)}
    pieces = {as_text(item) for items in found.values() for item in items}
    in_keeping = len(found) == len(texts) or len(pieces & texts) > len(pieces) / 2
    if not (in_keeping and (expected or certain or any(len(v) > 1 for v in found.values()))):
        found = {cell: found[cell] for cell in certain}
    elif len(found) > len(certain) and not expected:
        remedy = source.options.hint("If they aren't", "label_separator", "none")
        say(f"{source.name}: cells like {excerpt(max(sorted(found), key=len))} are lists.{remedy}")
    lists: dict[Cell, tuple[str, ...]] = {}
    for cell in sorted(found, key=lines.__getitem__):
        try:
            lists[cell] = tuple(map(as_label, found[cell]))
        except ValueError as error:
            raise UserError(f"{source.at(lines[cell])}: {error}.") from error
    return lists


def _are_vectors(
    source: Source, lists: dict[Cell, tuple[str, ...]], lines: dict[Cell, int]
) -> bool:
    """Whether the lists have a 0 or 1 for each label, rather than naming the labels 0 and 1."""
    items = {item.casefold() for each in lists.values() for item in each}
    lengths = {len(each) for each in lists.values()}
    if max(lengths) < 2:
        return False
    if not items <= BITS.keys() - {"x", "y", "yes", "n", "no"}:
        if len(lengths) == 1 and all(re.fullmatch(r"-?1|0(\.\d+)?|.*\de-\d+", x) for x in items):
            raise UserError(
                f"{source.name}: the labels look like scores, such as {min(items - BITS.keys())}. "
                "Give every row a 0 or 1 for each label, or a list of its labels' names."
            )
        return False
    if len(lengths) > 1 and max(lengths) > 2:
        short = min(lists, key=lambda cell: len(lists[cell]))
        raise UserError(
            f"{source.at(lines[short])} has a vector of {len(lists[short])} labels, and another "
            f"row one of {max(lengths)}. Give every row a 0 or 1 for each label."
        )
    return len(lengths) == 1


def _evident_separator(source: Source, cells: set[str]) -> str | None:
    """A mark that parts cells into pieces which are mostly labels on their own too."""
    doubt = None
    for mark in _SEPARATORS:
        marked = sorted(cell for cell in cells if mark in cell)
        pieces = [piece.strip() for cell in marked for piece in cell.split(mark)]
        if len(cells.intersection(pieces)) > len(set(pieces)) / 2:
            remedy = source.options.hint("If it doesn't", "label_separator", "none")
            say(f"{source.name}: {mark!r} is taken to part several labels.{remedy}")
            return mark
        if marked and not doubt:
            remedy = source.options.hint("If it is several", "label_separator", f"'{mark}'")
            doubt = f"{source.name}: {excerpt(marked[0])} is taken for one label.{remedy}"
    if doubt:
        say(doubt)
    return None


def _bit(cell: Any) -> bool:
    if (bit := BITS.get(as_text(cell).strip().casefold())) is None:
        raise ValueError(f"expected 0 or 1 in each label's column, not {excerpt(cell)}")
    return bit
