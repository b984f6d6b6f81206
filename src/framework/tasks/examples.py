"""From a table's rows to a task's examples, or to a model's inputs."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any, Self, TypeVar

from framework.core.console import say
from framework.core.errors import UserError, excerpt
from framework.core.predictor import Predictor
from framework.formats.dates import as_times, looks_like_date
from framework.formats.reading.cells import Row, Rows, as_single, as_text, filled
from framework.formats.reading.columns import LABEL, plain
from framework.formats.reading.layout import is_totals
from framework.formats.reading.options import ReadOptions
from framework.formats.reading.source import RowsInMemory, Source
from framework.formats.reading.tables import FileTable, open_table

Example = TypeVar("Example")

_SPLITS = {"": "train", "train": "train", "training": "train", "test": "test", "testing": "test"}
_SPLITS |= dict.fromkeys(("val", "valid", "validation", "dev"), "val")
_HEADINGS = {"subject", "title", "headline", "summary"}
_NUMERIC_TIME = re.compile(r"(1\d{9}|1\d{12}|[345]\d{4})(\.\d*)?")  # Unix time, or Excel's days
_CREATED = re.compile(
    "(date )?(created|creation|opened|posted|sent)( ?(at|on|date|time|utc))?"
    "|date|time|datetime|timestamp"
)


class Fields(str):
    """A text of several columns that are also kept apart, such as a pair of sentences.

    Args:
        parts: The columns' texts, which `parts` gives back. The string joins them by line breaks.
    """

    parts: tuple[str, ...]

    def __new__(cls, parts: Iterable[str]) -> Self:
        parts = tuple(parts)
        text = super().__new__(cls, "\n".join(parts))
        text.parts = parts
        return text

    def __getnewargs__(self) -> tuple[Any]:
        return (self.parts,)


@dataclass
class Inputs:
    """A file to predict for.

    Attributes:
        table: Its rows.
        tokens: The column that holds lists of tokens, which then take the place of texts.
    """

    table: FileTable
    tokens: int | None = None

    def __post_init__(self) -> None:
        if self.tokens is not None:
            self.table.text_columns = [self.tokens]

    @classmethod
    def of_texts(cls, source: Source) -> Self:
        """The texts in `source`, a table or plain lines."""
        if source.format == "norm":
            raise UserError(f"{source.name} holds tokens, which only a normalizer takes.")
        return cls(open_table(source))

    @classmethod
    def of_parsed(cls, source: Source, texts: Iterable[tuple[int, str]]) -> Self:
        """The `texts` that a task parsed from its own format in `source`, each after its line."""
        source.format = "parsed"
        return cls(FileTable(source, ["text"], ((line, [text]) for line, text in texts)))

    def __iter__(self) -> Iterator[tuple[int, Row, Any]]:
        """Each row's line, its cells, and the model's input."""
        for line, row in self.table.rows:
            yield (
                line,
                row,
                _text(self.table, line, row) if self.tokens is None else row[self.tokens],
            )


class Examples(list[Example]):
    """A list of examples that knows where in its table each one stood.

    Attributes:
        table: The table, whose rows have been consumed.
        lines: Each example's line.
        rows: Each example's whole row, if the option `keep_rows` is set.
        facts: JSON on how the table was read, so that later files are read alike.
    """

    def __init__(self, table: FileTable) -> None:
        super().__init__()
        self.table = table
        self.lines: list[int] = []
        self.rows: list[Row] = []
        self.facts: dict[str, Any] = {}
        options, roles = table.source.options, table.roles
        self._group = roles.named(options.group_column) if options.group_column else []
        self._split = self._optional(options.split_column, roles.matching("split")[:1])
        dated = [
            i for i in range(len(table.columns)) if options.training and _holds_dates(table, i)
        ]
        self._time = self._optional(options.time_column, dated)
        self._cells: dict[int, Row] = {i: [] for i in self._group + self._split + self._time}

    def add(self, example: Example, line: int, row: Row) -> None:
        """Append the `example` that was made of `row`, which starts at `line`."""
        self.append(example)
        self.lines.append(line)
        if self.table.source.options.keep_rows:
            self.rows.append(row)
        for column, cells in self._cells.items():
            cells.append(row[column])

    @property
    def groups(self) -> list[str]:
        """Each example's group, if the option `group_column` is set."""
        cells = zip(self._cells[self._group[0]], self.lines, strict=True) if self._group else ()
        # A row without a group is one of its own.
        return [as_text(cell).strip() or self.table.source.at(line) for cell, line in cells]

    def splits(self) -> list[str] | None:
        """Each example's split, "train", "val" or "test", if a column says so."""
        source, names = self.table.source, [self.table.columns[i] for i in self._split]
        if not names or names[0] in self.facts.get("label_columns", ()):
            return None
        words = [as_text(cell).strip().lower() for cell in self._cells[self._split[0]]]
        for word, line in zip(words, self.lines, strict=True):
            if word not in _SPLITS and not source.options.split_column:
                return None
            if word not in _SPLITS:
                raise UserError(
                    f"{source.at(line)}: expected train, val or test, not {excerpt(word)}."
                )
        self.facts["split_column"] = names[0]
        return [_SPLITS[word] for word in words]

    def times(self) -> list[datetime | None] | None:
        """Each example's time, from the column that is named or that alone can hold it."""
        source, names = self.table.source, self.table.columns
        used = [*self.facts.get("text_columns", ()), *self.facts.get("label_columns", ())]
        columns = [i for i in self._time if source.options.time_column or names[i] not in used]
        columns = [i for i in columns if _CREATED.fullmatch(plain(names[i]))] or columns
        if not columns:
            return None
        listing = self.table.roles.listing(columns)
        try:
            if len(columns) > 1:
                raise ValueError("there are several such columns")
            times = as_times(list(map(as_text, self._cells[columns[0]])))
        except ValueError as error:
            problem = f"{source.name}: the dates in {listing} can't be used, as {error}."
            if source.options.time_column:
                raise UserError(f"{problem} Write dates as in 2024-01-31.") from error
            say(problem + source.options.hint("Name a column, or none", "time_column", "NAME"))
            return None
        self.facts["time_column"] = names[columns[0]]
        return times

    def _optional(self, stated: str | None, default: list[int]) -> list[int]:
        if not self.table.source.options.training or stated == "none":
            return []
        return self.table.roles.named(stated) if stated else default


def read_labelled(
    source: Source,
    make: Callable[[Any, str], Example],
    names: Sequence[str] = (),
    apart: Sequence[str] = (),
) -> Examples[Example]:
    """The examples in a table of any format, for a task's `read`.

    Args:
        source: The file, with the user's options.
        make: Makes an example of a row's text and its target cell, as text. A ValueError that it
            raises is reported with the file and line.
        names: The usual names of the target's column, best first. "label" and its like follow.
        apart: The usual names of text columns that are to be kept apart. Each text is then a
            `Fields`, in training and when the model reads a table.
    """
    kept_apart = {"text_columns": list(apart), "text_apart": True} if apart else {}
    source.options = replace(source.options, remembered={**kept_apart, **source.options.remembered})
    table = open_labelled(source)
    if apart and len(table.text_columns) != len(apart):
        remedy = source.options.hint("Name them", "text_column", list(apart))
        raise UserError(f"{source.name}: this task reads {len(apart)} text columns.{remedy}")
    tiers = [*({plain(name)} for name in names), *LABEL]
    target = table.roles.target(table.text_columns, tiers)
    mention_other_text(table, target)
    examples = collect(
        table, target, lambda _, text, cells: make(text, as_single(cells[0], "a value"))
    )
    examples.facts = kept_apart | examples.facts
    return examples


def texts_for(model: Predictor, data: Any) -> list[str]:
    """The texts in a list, or in the columns of a data frame that `model` was trained on."""
    if not (isinstance(data, Mapping) or hasattr(data, "columns")):
        return model.limits.checked(data)
    names = list(data if isinstance(data, Mapping) else data.columns)
    columns = [data[name] for name in names]
    if any(isinstance(cells, str) or not isinstance(cells, Iterable) for cells in columns):
        raise UserError(f"Expected a list of texts, or a table of columns, not {excerpt(data)}.")
    options = ReadOptions(limits=model.limits, remembered=model.saved_metadata, origin=None)
    rows = zip(*columns, strict=True)
    table = open_table(RowsInMemory("the table", list(map(str, names)), rows, options))
    try:
        return [text for _, _, text in Inputs(table)]
    except UserError as error:
        raise UserError(
            f"{error} To choose the texts, pass them alone, as in table['text']."
        ) from error


def open_labelled(source: Source) -> FileTable:
    """The table in `source`, which must have rows and room for right answers."""
    if source.format == "norm":
        raise UserError(f"{source.name} is normalization data. Use a normalizer, or another file.")
    table = open_table(source)
    if source.format == "lines" and (source.is_stream or source.first_line()):
        raise UserError(
            f"{source.name} is taken for plain lines of text, which hold no right answers."
            + source.options.hint("If it is a table, name its format", "format", "csv")
        )
    if source.format == "lines" or not table.sample:
        raise UserError(f"{source.name} is empty: it holds no labelled examples.")
    return table


def mention_other_text(table: FileTable, target: list[int]) -> None:
    """Say how to use further columns of text beside `target`, unless the user has chosen."""
    options, roles, text = table.source.options, table.roles, table.text_columns
    free = roles.free(text + target)
    others = [i for i in free if roles.is_prose(i) or plain(table.columns[i]) in _HEADINGS]
    if others and not options.text_column and not options.remembered.get("text_columns"):
        both = [table.columns[i] for i in sorted(text + others)]
        remedy = options.hint("To use it too", "text_column", both)
        say(f"{table.source.name} has more text in {roles.listing(others)}.{remedy}")


def collect(
    table: FileTable,
    target: list[int],
    make: Callable[[int, str, Row], Example | None],
    answer: str = "label",
) -> Examples[Example]:
    """An example for each row that has a right answer, with an account of all the rows.

    Args:
        table: The rows.
        target: The columns of the right answers.
        make: Makes an example of a row's line, text and `target` cells; None leaves the row out.
        answer: What a right answer is called.
    """
    source, options, roles = table.source, table.source.options, table.roles
    if set(target) & set(table.text_columns):
        raise UserError(f"{source.name}: the text and the {answer} can't be the same column.")
    examples: Examples[Example] = Examples(table)
    read = skipped = blank = 0
    for line, row in _without_totals(table, target):
        text, cells = _text(table, line, row), [row[i] for i in target]
        if not filled(cells):
            if not options.skip_unlabelled:
                remedy = options.hint("Add one, or skip such rows", "skip_unlabelled", True)
                raise UserError(f"{source.at(line)} has no {answer}: {excerpt(text)}.{remedy}")
            skipped += 1
            continue
        try:
            example = make(line, text, cells)
        except ValueError as error:
            raise UserError(f"{source.at(line)}: {str(error).rstrip('.')}.") from error
        if example is not None:
            examples.add(example, line, row)
        read, blank = read + 1, blank + (not text or text.isspace())
    if blank and blank == read:
        raise UserError(
            f"{source.name}: the column {roles.listing(table.text_columns)} is empty in every row."
            + options.hint("Name the one with the text", "text_column", "NAME")
        )
    if blank:
        say(f"{source.name}: {blank:,} labelled rows have an empty text, and are kept.")
    say(
        f"Read {len(examples):,} rows of {source.name}, skipping {skipped:,} without a {answer} "
        f"(text: {roles.listing(table.text_columns)}, {answer}: {roles.listing(target)})."
    )
    for key, columns in (("text_columns", table.text_columns), ("label_columns", target)):
        names = [table.columns[i] for i in columns]
        # In another table without a header, a lone column is better found anew than by number.
        numbered = names == [str(columns[0] + 1)]
        if not numbered and all(table.columns.count(name) == 1 for name in names):
            examples.facts[key] = names
    return examples


def _without_totals(table: FileTable, target: list[int]) -> Rows:
    """The rows, less a last one such as `Total, 60`, whose number would become a class."""
    answers: set[str] = set()
    for line, row in table.rows:
        answer = as_text(row[target[0]])
        if answer in answers or not is_totals(row):
            yield line, row
        elif following := next(table.rows, None):
            yield from [(line, row), following]
        else:
            say(f"{table.source.at(line)} holds totals, and is skipped.")
        answers.add(answer)


def _text(table: FileTable, line: int, row: Row) -> str:
    """The text of `row`, in which each text column that isn't empty makes a line."""
    source = table.source
    try:
        parts = [as_single(row[i], "a text") for i in table.text_columns]
    except ValueError as error:
        raise UserError(f"{source.at(line)}: {error}.") from error
    text = "\n".join(filter(None, parts))
    if len(text) > source.options.limits.short:
        source.options.limits.check_text(text, source.at(line))
    return Fields(parts) if "text_apart" in source.options.remembered else text


def _holds_dates(table: FileTable, column: int) -> bool:
    """Whether a column's first cells are dates, or numbers under a name such as "timestamp"."""
    cells = list(filter(None, (as_text(row[column]).strip() for row in table.sample)))
    named = _CREATED.fullmatch(plain(table.columns[column]))
    dates = all(looks_like_date(c) or (named and _NUMERIC_TIME.fullmatch(c)) for c in cells)
    return dates and len(cells) > len(table.sample) / 2
