"""Several labels in one cell: as a list, as separated text, or as a vector of 0 and 1."""

import json
import re
from contextlib import suppress
from typing import Any

from framework.core.console import say
from framework.core.errors import UserError, excerpt
from framework.formats.reading.cells import as_label, as_text
from framework.formats.reading.source import Source

Cell = str | tuple[str, ...]  # a label, or the items of a list
SEPARATORS = "|;,#"
BITS = {"0": False, "0.": False, "0.0": False, "false": False, "no": False, "n": False, "": False}
BITS |= {"1": True, "1.": True, "1.0": True, "true": True, "yes": True, "y": True, "x": True}

_BARE_VECTOR = re.compile(r"[01]([ ,;|]+[01])+")
_DECIMAL, _HALF = re.compile(r"-?\d+,\d+"), re.compile(r"-?\d+,(50?|00?|25|75)")
_BRACKETED = re.compile(r"\[.*\]|\(.*\)|\{.*\}", re.DOTALL)
# An escaped quotation mark opens nothing, or a cell full of them would take quadratic time.
_QUOTED = re.compile(r"""(?<!\\)(?:"((?:[^"\\]|\\.)*+)"|'((?:[^'\\]|\\.)*+)')""")
_NUMPY_ARRAY = re.compile(r"\Aarray\((\[.*\])(,\s+dtype=[^,]+)?\)\Z", re.DOTALL)
_NUMPY_SCALAR = re.compile(r"\bnp\.\w+\((.{0,200}?)\)(?=,|$)")


def parse_labels(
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
    vectors = not (from_columns or plain or form == "lists") and _are_vectors(source, lists, lines)
    if vectors:
        remedy = options.hint("To keep a text whole", "label_separator", "none")
        say(f"{source.name}: the labels are vectors of 0 and 1, named by position from 0.{remedy}")
        lists = {c: tuple(str(i) for i, x in enumerate(v) if as_bit(x)) for c, v in lists.items()}
        facts.pop("label_type", None)
    lists = {cell: (cell,) for cell in plain} | lists
    lists = {c: tuple(dict.fromkeys(filter(None, map(str.strip, v)))) for c, v in lists.items()}
    if not form and separator in (None, "none") and all(len(v) == 1 for v in lists.values()):
        return {cell: labels[0] for cell, labels in lists.items()}
    facts["label_form"] = "vectors" if vectors else "lists"
    return dict(lists)


def _written_lists(
    source: Source, lines: dict[Cell, int], expected: bool
) -> dict[Cell, tuple[str, ...]]:
    """The cells that are lists written as text. A class may be called [spam] or (none), too."""
    texts = {cell for cell in lines if isinstance(cell, str)}
    if all(map(_BARE_VECTOR.fullmatch, texts)):
        return {cell: tuple(re.findall("[01]", cell)) for cell in texts}
    found = {cell: items for cell in texts if (items := _as_list(cell)) is not None}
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


def _as_list(text: str) -> list[Any] | None:
    """The items of a list that JSON, Python, NumPy or a person wrote into a cell, if it is one."""
    text = _NUMPY_ARRAY.sub(r"\1", text.strip()).replace("set()", "[]")
    if not _BRACKETED.fullmatch(text):
        return None
    with suppress(ValueError, RecursionError):
        found = json.loads(text) or []
        return found if isinstance(found, list) else [found]
    inner = _NUMPY_SCALAR.sub(r"\1", text[1:-1].strip())
    between = _QUOTED.sub("", inner)
    if between != inner and re.search(r"\{\s*:", text[0] + between):
        return [{"": text}]  # a dict, which `as_label` refuses
    if between != inner and not re.sub(r"nan|None|[,\s]", "", between):
        return [re.sub(r"\\(['\"\\])", r"\1", a or b) for a, b in _QUOTED.findall(inner)]
    spaced = re.fullmatch(r"([\d.\s]|True|False)*", inner)
    items = inner.split() if spaced else re.split("," if "," in inner else "[;|]", inner)
    return [item.strip().strip("\"'‘’“”") for item in items]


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
    """A mark that splits cells into pieces which are mostly labels on their own too."""
    doubt, hint = None, source.options.hint
    for mark in SEPARATORS:
        marked = sorted(cell for cell in cells if mark in cell.strip("#"))  # C# is one label
        pieces = [piece.strip() for cell in marked for piece in cell.split(mark)]
        if all(map(_HALF.fullmatch, marked)):
            continue
        if len(cells.intersection(pieces)) > len(set(pieces)) / 2:
            if all(map(_DECIMAL.fullmatch, marked)):
                raise UserError(
                    f"{source.name}: the label {marked[0]} may be a decimal number or two labels."
                    + hint("If it is a number", "label_separator", "none")
                    + hint("If it is two", "label_separator", "','")
                )
            remedy = hint("If it doesn't", "label_separator", "none")
            say(f"{source.name}: {mark!r} is taken to separate labels.{remedy}")
            return mark
        if not doubt:
            remedy = hint("If it is several", "label_separator", f"'{mark}'")
            doubt = f"{source.name}: {excerpt(marked[0])} is taken for one label.{remedy}"
    if doubt:
        say(doubt)
    return None


def as_bit(cell: Any) -> bool:
    """Whether a label's own column says that the label applies."""
    if (bit := BITS.get(as_text(cell).strip().casefold())) is None:
        raise ValueError(f"expected 0 or 1 in each label's column, not {excerpt(cell)}")
    return bit
