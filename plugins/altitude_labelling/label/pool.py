"""The texts to label, with any labels that they come with, and the columns of the output."""

import hashlib
import itertools
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from framework import Source, UserError, read_rows, say, text_key

Labels = tuple[str, ...]

TRAIN, VALIDATION = "train", "val"
SPLITS = {TRAIN, VALIDATION, "validation", "dev", "test", ""}
# One text in this many is set aside by its id. Only those are drawn for scoring, and the model
# picks none of them, so what it picks can't bias the sample.
SCORING_PERIOD = 6
# An id survives what writing a table may do to a text: an apostrophe before a formula, or a
# character that the format can't hold.
_UNSTABLE = re.compile(r"['\s\x00-\x1f\ud800-\udfff\ufffd-\uffff]")


class Item(NamedTuple):
    """A text and its row.

    Attributes:
        id: A digest of the text, and so the same after a restart, and in random order.
        text: What is shown.
        cells: Its row, as wide as the output.
        labels: Those given, which may be none in multi-label data. None if it is unlabelled.
        split: Whether it is to train on, or to score on.
    """

    id: str
    text: str
    cells: list[Any]
    labels: Labels | None
    split: str

    @property
    def is_held_out(self) -> bool:
        return self.split not in (TRAIN, "")


@dataclass
class Pool:
    """A table to label.

    Attributes:
        table: Its file, whose dialect the output keeps.
        columns: Those of the output: the table's, with one for the label and one for the split.
        label_column: The position of the former.
        split_column: That of the latter.
        items: Each distinct text once, and every row that has labels.
        multilabel: Whether its labels are lists.
    """

    table: Any
    columns: list[str]
    label_column: int
    split_column: int
    items: list[Item]
    multilabel: bool


def read_pool(source: Source, with_labels: bool) -> Pool:
    """The pool in `source`. Unless `with_labels`, a column of labels is like any other."""
    texts = read_rows(source)
    table = texts.table
    found = table.roles.named_labels() if with_labels else []
    documents = {}
    if any(row[i] not in (None, "") for row in texts.rows for i in found):
        source.options = replace(source.options, skip_unlabelled=True)
        labelled = read_rows(source, "classification")
        documents = dict(zip(labelled.lines, labelled, strict=True))
        say("Those labels are there to review. To start without them: --ignore-labels.")

    columns = list(table.columns)
    names = [name.strip().casefold() for name in columns]
    own_label = len(found) == 1 and names[found[0]] in ("label", "labels")
    label_column = found[0] if own_label else _add_column(columns, "label", "labels")
    split = names.index("split") if documents and "split" in names else -1
    splits = [str(row[split] or "").strip().casefold() for row in texts.rows] if split >= 0 else []
    own_split = bool(splits) and set(splits) <= SPLITS
    split_column = split if own_split else _add_column(columns, "split")
    table.types = table.types[: min(label_column, split_column)]  # we fill these with strings

    padding = [None] * (len(columns) - len(table.columns))
    rows = (
        (
            text,
            [*row, *padding],
            documents[line].labels if line in documents else None,
            splits[number] if own_split else TRAIN,
        )
        for number, (text, row, line) in enumerate(zip(texts, texts.rows, texts.lines, strict=True))
    )
    items = list(as_items(rows))
    if not items:
        raise UserError(f"{source.name} holds no text to label.")
    multilabel = any(document.multilabel for document in documents.values())
    return Pool(table, columns, label_column, split_column, items, multilabel)


def as_items(rows: Iterable[tuple[str, list[Any], Labels | None, str]]) -> Iterator[Item]:
    """An item for each labelled row, and then one for each other text that isn't blank."""
    copies: Counter[str] = Counter()
    for text, cells, labels, split in sorted(rows, key=lambda row: row[2] is None):
        key = _UNSTABLE.sub("", text_key(text))
        digest = hashlib.blake2b(key.encode(), digest_size=8).hexdigest()
        if labels is not None:
            id_ = f"{digest}-{copies[digest]}" if copies[digest] else digest
            yield Item(id_, text, cells, labels, split)
        elif key and not copies[digest]:
            yield unlabelled(Item(digest, text, cells, None, split))
        copies[digest] += 1


def unlabelled(item: Item) -> Item:
    """`item` without labels, in the split that its id assigns it to."""
    is_drawn = int(item.id[8:16], 16) % SCORING_PERIOD == 0
    return item._replace(labels=None, split=VALIDATION if is_drawn else TRAIN)


def _add_column(columns: list[str], name: str, *alike: str) -> int:
    """Append `name`. Columns that training would mistake for it get a number."""
    for position, column in enumerate(columns):
        if column.strip().casefold() in (name, *alike):
            numbered = (f"{column}_{number}" for number in itertools.count(1))
            columns[position] = next(new for new in numbered if new not in columns)
    columns.append(name)
    return len(columns) - 1
