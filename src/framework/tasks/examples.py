"""From a table's rows to a task's examples, or to a model's inputs."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self, TypeVar

from framework.core.console import say
from framework.core.errors import UserError, excerpt
from framework.core.predictor import Predictor
from framework.formats.reading import layout
from framework.formats.reading.cells import Row, as_single, as_text, filled
from framework.formats.reading.options import ReadOptions
from framework.formats.reading.source import RowsInMemory, Source
from framework.formats.reading.tables import FileTable, open_table

Example = TypeVar("Example")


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

    def __iter__(self) -> Iterator[tuple[int, Row, Any]]:
        """Each row's line, its cells, and the model's input."""
        for line, row in self.table.rows:
            yield line, row, self.table.text(line, row) if self.tokens is None else row[self.tokens]


class Examples(list[Example]):
    """A list of examples that knows where in its table each one stood.

    Attributes:
        table: The table, whose rows are spent.
        lines: Each example's line.
        rows: Each example's whole row, if the option `keep_rows` is set.
        groups: Each example's group, if the option `group_column` is set.
        facts: JSON on how the table was read, so that later files are read alike.
    """

    def __init__(self, table: FileTable) -> None:
        super().__init__()
        self.table = table
        self.lines: list[int] = []
        self.rows: list[Row] = []
        self.groups: list[str] = []
        self.facts: dict[str, Any] = {}
        group = table.source.options.group_column
        self._group = table.roles.named(group)[0] if group else None

    def add(self, example: Example, line: int, row: Row) -> None:
        """Append the `example` that was made of `row`, which starts at `line`."""
        self.append(example)
        self.lines.append(line)
        if self.table.source.options.keep_rows:
            self.rows.append(row)
        if self._group is not None:  # a row without a group is one of its own
            self.groups.append(as_text(row[self._group]).strip() or self.table.source.at(line))


def read_labelled(
    source: Source, make: Callable[[str, str], Example], names: Sequence[str] = ()
) -> Examples[Example]:
    """The examples in a table of any format, for a task's `read`.

    Args:
        source: The file, with the user's options.
        make: Makes an example of a row's text and its target cell, as text. A ValueError that it
            raises is reported with the file and line.
        names: The usual names of the target's column, best first. "label" and its like follow.
    """
    table = open_labelled(source)
    tiers = [*({layout.plain(name)} for name in names), *layout.LABEL]
    target = table.roles.target(table.text_columns, tiers, several=False)
    table.roles.mention_other_text(table.text_columns, target)
    return collect(table, target, lambda _, text, cells: make(text, as_single(cells[0], "a value")))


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
        raise UserError(f"{source.name} is normalization data. Use model=ranker, or another file.")
    table = open_table(source)
    if source.format == "lines" and (source.is_stream or source.first_line()):
        raise UserError(
            f"{source.name} is taken for plain lines of text, which hold no right answers."
            + source.options.hint("If it is a table, name its format", "format", "csv")
        )
    if source.format == "lines" or not table.sample:
        raise UserError(f"{source.name} is empty: it holds no labelled examples.")
    return table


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
    examples: Examples[Example] = Examples(table)
    skipped = blank = 0
    for line, row in table.rows:
        text, cells = table.text(line, row), [row[i] for i in target]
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
            blank += not text or text.isspace()
    if examples and blank == len(examples):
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
