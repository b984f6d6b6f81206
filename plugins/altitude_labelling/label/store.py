"""The labels given so far, which live in the output file and nowhere else.

Each change replaces that file in one step, and only then takes effect in memory. So a kill or a
full disk leaves the last complete file, and there is no journal for it to disagree with.
"""

import json
import re
import unicodedata
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from altitude_labelling.label.pool import TRAIN, Item, Labels, Pool, as_items, unlabelled
from framework import ReadOptions, Source, UserError, excerpt, read_rows, write_table

MAX_NAME_CHARACTERS = 200
EMPTY_FILE_BYTES = 8  # JSON without records has no header to read


@dataclass(frozen=True)
class Notes:
    """What the output has no place for. It is kept in a small file beside it.

    Attributes:
        classes: Each class's description by its name, in the order of their keys on the page.
        renamed: The former names of classes, which --classes mustn't bring back.
        skipped: The ids of texts that the person passed over.
        checked: The ids of those whose labels they have reviewed.
        imported: How many labels came with the pool.
        multilabel: Whether a text may have several labels.
    """

    classes: dict[str, str] = field(default_factory=dict)
    renamed: list[str] = field(default_factory=list)
    skipped: list[str] = field(default_factory=list)
    checked: list[str] = field(default_factory=list)
    imported: int = 0
    multilabel: bool = False


class Store:
    """The labels of a `pool`, kept in the file `output`. If that exists, they are read from it.

    `labelled` and `notes` are replaced and never changed, so other threads may read them. Only one
    thread at a time may make changes.

    Attributes:
        items: All the texts by their ids, without labels, in random order.
        labelled: Those with labels, in the order in which they got them.
        notes: The classes, and what was skipped.
    """

    def __init__(
        self, pool: Pool, output: Path, classes: Mapping[str, str], multilabel: bool
    ) -> None:
        self.pool, self.output = pool, output
        self._notes_file = output.with_name(f"{output.name}.session")
        self._written: tuple[int, int] | None = None
        self.items = {item.id: unlabelled(item) for item in sorted(pool.items, key=lambda i: i.id)}
        notes = self._read_notes()
        if output.exists():
            self.labelled, has_lists = self._read()
        else:
            self.labelled = {item.id: item for item in pool.items if item.labels is not None}
            notes, has_lists = replace(notes, imported=len(self.labelled)), pool.multilabel
        listed = {name: text for name, text in classes.items() if name not in notes.renamed}
        self.notes = replace(notes, multilabel=notes.multilabel or multilabel or has_lists)
        self._write(self.labelled)  # a file that can't be written is found before any work is done
        self._note(classes=self._with_given(notes.classes | listed))

    def get(self, id_: str) -> Item:
        """The item with `id_`, and any labels that it has."""
        if item := self.labelled.get(id_) or self.items.get(id_):
            return item
        raise UserError("This text isn't in the pool any more. Reload the page.")

    def refresh(self) -> bool:
        """Take in what another program has saved to the output, if it has, and say whether."""
        if not self.output.exists() or (stamp := self._stamp()) == self._written:
            return False
        (self.labelled, has_lists), self._written = self._read(), stamp
        classes, multilabel = self._with_given(self.notes.classes), self.notes.multilabel
        self.notes = replace(self.notes, classes=classes, multilabel=multilabel or has_lists)
        return True

    def label(self, id_: str, labels: Labels | None) -> None:
        """Give a text these `labels`, in place of any that it has. None makes it unlabelled."""
        item = self.get(id_)
        if labels is None:
            self.items.setdefault(id_, unlabelled(item))
            self._write({key: each for key, each in self.labelled.items() if key != id_})
            return
        for name in set(labels) - self.notes.classes.keys():
            raise UserError(f"There is no class {excerpt(name)}. It may have been renamed.")
        if len(labels) != 1 and not self.notes.multilabel:
            raise UserError("Choose one class, or allow several labels a text.")
        self._write(self.labelled | {id_: item._replace(labels=labels)})

    def mark(self, note: str, id_: str, marked: bool) -> None:
        """Add a text to the `note` "skipped" or "checked", or remove it."""
        ids = getattr(self.notes, note)
        if marked != (id_ in ids):
            self._note(
                **{note: [*ids, id_] if marked else [other for other in ids if other != id_]}
            )

    def ask_skipped_again(self) -> None:
        self._note(skipped=[])

    def allow_several(self, allowed: bool) -> None:
        """Let a text have any number of labels, or exactly one."""
        if not allowed and any(len(item.labels or ()) != 1 for item in self.labelled.values()):
            raise UserError("Some texts have several labels or none. Change those in Review first.")
        self._write(self.labelled, multilabel=allowed)
        self._note(multilabel=allowed)

    def add_class(self, name: str) -> str:
        """Add a class, and return its name, which is that of an existing one if they look alike."""
        name = self._spelling(name, self.notes.classes)
        self._note(classes=self.notes.classes | {name: self.notes.classes.get(name, "")})
        return name

    def rename_class(self, old: str, new: str) -> str:
        """Rename a class in all its labels, and return the name. Two of one name are merged."""
        if old not in self.notes.classes:
            raise UserError(f"There is no class {excerpt(old)}. It may have been renamed.")
        new = self._spelling(new, self.notes.classes.keys() - {old})

        def renamed(names: Iterable[str]) -> Labels:
            return tuple(dict.fromkeys(new if name == old else name for name in names))

        items = self.labelled.items()
        self._write({key: item._replace(labels=renamed(item.labels or ())) for key, item in items})
        described = {new: self.notes.classes[old]} | self.notes.classes
        classes = {name: described[name] for name in renamed(self.notes.classes)}
        self._note(classes=classes, renamed=[*self.notes.renamed, old])
        return new

    def _spelling(self, name: str, existing: Iterable[str]) -> str:
        name = " ".join(unicodedata.normalize("NFC", name).split())
        unstorable = any(unicodedata.category(character) in ("Cc", "Cs") for character in name)
        if not 0 < len(name) <= MAX_NAME_CHARACTERS or name[0] in "[=" or unstorable:
            raise UserError(
                f"A class's name has 1 to {MAX_NAME_CHARACTERS} printable characters, "
                "and doesn't start with [ or =."
            )
        return next((other for other in existing if other.casefold() == name.casefold()), name)

    def _with_given(self, classes: dict[str, str]) -> dict[str, str]:
        given = {name for item in self.labelled.values() for name in item.labels or ()}
        return classes | dict.fromkeys(sorted(given - classes.keys()), "")

    def _write(self, labelled: dict[str, Item], multilabel: bool | None = None) -> None:
        pool, as_lists = self.pool, self.notes.multilabel if multilabel is None else multilabel

        def row(item: Item) -> list[Any]:
            cells, labels = list(item.cells), item.labels or ()
            # JSON, since it can say that no label applies, and a name may hold any separator.
            cell = json.dumps(labels, ensure_ascii=False) if as_lists else labels[0]
            cells[pool.label_column], cells[pool.split_column] = cell, item.split
            return cells

        rows = map(row, labelled.values())
        write_table(pool.columns, rows, self.output, like=pool.table, quiet=True)
        self.labelled, self._written = labelled, self._stamp()

    def _read(self) -> tuple[dict[str, Item], bool]:
        """The labelled items in the output, and whether their labels are lists."""
        pool = self.pool
        if self.output.stat().st_size < EMPTY_FILE_BYTES and "json" in self.output.suffix:
            return {}, False
        text_columns = [pool.columns[i] for i in pool.table.text_columns]
        remembered = {"text_columns": text_columns}
        options = ReadOptions(
            header=True, remembered=remembered, limits=pool.table.source.options.limits, origin=None
        )
        texts = read_rows(Source(self.output, options))
        if [name.lstrip("'") for name in texts.table.columns] != [
            name.lstrip("'") for name in pool.columns
        ]:
            raise UserError(
                f"{self.output} has other columns than this pool's labels would: "
                f"{', '.join(pool.columns)}. It is left as it is. Choose another --output."
            )
        cells = [row[pool.label_column] for row in texts.rows]
        rows = [
            (text, row, _parsed(cell), str(row[pool.split_column] or TRAIN))
            for text, row, cell in zip(texts, texts.rows, cells, strict=True)
        ]
        labelled = {item.id: item for item in as_items(rows) if item.labels is not None}
        return labelled, any(_as_list(cell) is not None for cell in cells)

    def _stamp(self) -> tuple[int, int]:
        status = self.output.stat()
        return status.st_mtime_ns, status.st_size

    def _note(self, **changes: Any) -> None:
        notes = replace(self.notes, **changes)
        record = vars(notes)
        write_table(list(record), [list(record.values())], self._notes_file, format="jsonl")
        self.notes = notes

    def _read_notes(self) -> Notes:
        try:
            return Notes(**json.loads(self._notes_file.read_bytes()))
        except FileNotFoundError:
            return Notes()
        except (ValueError, TypeError) as error:
            raise UserError(
                f"{self._notes_file} isn't a file of altitude label. Move it, or choose another "
                "--output. It holds no labels."
            ) from error


def _parsed(cell: Any) -> Labels | None:
    """The labels in a cell of the output."""
    if (names := _as_list(cell)) is not None:
        return names
    name = "" if cell is None else re.sub(r"^'(?=[-+=@])", "", str(cell).strip())
    return (name,) if name else None


def _as_list(cell: Any) -> Labels | None:
    try:
        names = json.loads(cell) if isinstance(cell, str) and cell[:1] == "[" else cell
    except ValueError:
        return None
    return tuple(map(str, names)) if isinstance(names, list) else None
