"""Examples and texts from users' files: `data=file`, and the functions behind it."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from framework import tasks
from framework.core import console
from framework.core.data import Splits
from framework.core.errors import UserError, suggest
from framework.core.learner import Verbatim
from framework.core.limits import Limits
from framework.formats.reading.cells import Row
from framework.formats.reading.options import ReadOptions
from framework.formats.reading.source import RowsInMemory, Source
from framework.tasks.examples import Examples, Inputs

File = str | os.PathLike[str]

_WORDS = ("format", "encoding", "delimiter", "sheet", "group_column", "label_separator")
_LISTS = ("text_column", "label_column")
_SWITCHES = ("header", "quoted", "skip_unlabelled")


def read_examples(path: File, task: str, **options: Any) -> list[Any]:
    """The labelled examples in a file, such as `Document`s or `Sentence`s.

    Args:
        path: A file or folder in any of the formats of docs/reference/data-formats.md.
        task: The name of the task, such as "classification" or "normalization".
        **options: The settings of `data=file`, and `limits`.
    """
    return list(_read(path, task, _options(options)))


def read_texts(
    path: File, default_text_columns: Sequence[str] | None = None, **options: Any
) -> list[str]:
    """The texts in any file that `altitude predict` reads, in order, empty ones included.

    Args:
        path: The file or folder.
        default_text_columns: The columns to read if the file has them, and `options` name none.
        **options: The settings of `data=file`, and `limits`.
    """
    remembered = {"text_columns": list(default_text_columns or ())}
    source = Source(Path(path).expanduser(), replace(_options(options), remembered=remembered))
    return [text for _, _, text in _texts(source)[1]]


def read_rows(source: Source, task: str | None = None) -> Examples[Any]:
    """A table's examples, each with its line and its whole row.

    Args:
        source: The file.
        task: The name of the examples' task. Without it, each example is a text.
    """
    source.options = replace(source.options, keep_rows=True)
    if task:
        examples = tasks.named(task).read(source)
        if not isinstance(examples, Examples):
            raise UserError(f"{source.name} isn't a table. Use one, such as a .csv file.")
        return examples
    inputs, texts = _texts(source)
    examples = Examples(inputs.table)
    for line, row, text in texts:
        examples.add(text, line, row)
    return examples


def read_splits(
    train: Path | list[Path] | None,
    val: Path | list[Path] | None,
    test: Path | list[Path] | None,
    with_test: bool,
    task: str,
    limits: dict[str, int | None],
    *,
    text_column: Verbatim | list[Verbatim] | None = None,
    label_column: Verbatim | list[Verbatim] | None = None,
    group_column: Verbatim | None = None,
    sheet: Verbatim | None = None,
    delimiter: Verbatim | None = None,
    label_separator: Verbatim | None = None,
    **options: Any,
) -> Splits[Any]:
    """The data of `data=file`. All its files are read as the training data is.

    Args:
        train: The files to learn from.
        val: The files to choose settings on.
        test: The files to score on, which are read only `with_test`.
        with_test: The setting `test`.
        task: The name of the model's task.
        limits: The settings under `limits`.
        text_column: The columns of the text, each as a name or a number from 1.
        label_column: The column of the right answers, or a column of 0 and 1 for each label.
        group_column: A column of `train` whose rows stay together where they share a value.
        sheet: The sheet of a workbook.
        delimiter: What parts the cells of a row.
        label_separator: What parts several labels in a cell; "none" if nothing does.
        **options: The other settings of conf/data/file.yaml.
    """
    if not train:
        raise UserError("data=file needs a file to train on: data.train=PATH.")
    options |= {"text_column": text_column, "label_column": label_column, "sheet": sheet}
    options |= {"delimiter": delimiter, "label_separator": label_separator}
    given = _options(options | {"group_column": group_column, "limits": Limits.given(limits)})
    parts, facts = _read_alike(_listed(train), task, replace(given, training=True))
    examples = [example for part in parts for example in part]
    groups = [group for part in parts for group in getattr(part, "groups", ())]
    if given.group_column and len(groups) != len(examples):
        raise UserError("data.group_column needs training files that are tables. Leave it out.")
    labels = {label for example in examples for label in getattr(example, "labels", ())}
    given = replace(given, group_column=None, remembered=facts | {"labels": labels})
    held_out = [
        [example for path in _listed(paths) for example in _read(path, task, given)] or None
        for paths in (val, test if with_test else None)
    ]
    return Splits(examples, held_out[0], held_out[1], groups=groups or None, metadata=facts)


def splits_of_rows(
    name: str,
    columns: Sequence[str],
    rows: Iterable[Iterable[Any]],
    task: str,
    remembered: Mapping[str, Any] | None = None,
    **options: Any,
) -> Splits[Any]:
    """The training data in a table that a program holds, read as a file would be.

    Args:
        name: What messages call the table.
        columns: Its header.
        rows: Its cells, which may be of NumPy's and pandas's types.
        task: The name of the model's task.
        remembered: For validation data, the `metadata` of the training data.
        **options: The settings of `data=file`, and `limits`.
    """
    given = replace(_options(options), remembered=remembered or {})
    examples = tasks.named(task).read(RowsInMemory(name, list(columns), rows, given))
    groups, facts = getattr(examples, "groups", None), getattr(examples, "facts", {})
    return Splits(list(examples), groups=groups or None, metadata=facts)


def _read_alike(
    paths: list[Any], task: str, options: ReadOptions
) -> tuple[list[list[Any]], dict[str, Any]]:
    """The examples of each file, and the facts of how they were all read."""
    parts: list[list[Any]] = []
    facts: dict[str, Any] = {}
    for path in paths:
        parts.append(_read(path, task, replace(options, remembered=facts)))
        facts = getattr(parts[-1], "facts", {}) | facts
    for i, part in enumerate(parts):
        # A later file may show that a cell holds several labels, where this one had no evidence.
        if isinstance(part, Examples) and "label_form" in facts.keys() - part.facts.keys():
            with console.silence():
                parts[i] = _read(paths[i], task, replace(options, remembered=facts))
    return parts, facts


def _read(path: File, task: str, options: ReadOptions) -> list[Any]:
    source = Source(Path(path).expanduser(), options)
    examples = tasks.named(task).read(source)
    if not examples:
        raise UserError(f"{source.name} is empty: it holds no labelled examples.")
    return examples


def _texts(source: Source) -> tuple[Inputs, Iterator[tuple[int, Row, str]]]:
    """Each row's line, cells and text. Tokens, as a normalizer's files hold them, are joined."""
    from framework.tasks.normalization import reading

    inputs = reading.inputs(source)
    rows = ((n, row, text if isinstance(text, str) else " ".join(text)) for n, row, text in inputs)
    return inputs, rows


def _options(settings: dict[str, Any]) -> ReadOptions:
    """Checked options. A config makes a number of a column called 2024, so names are recast."""
    known = [*_WORDS, *_LISTS, *_SWITCHES, "limits"]
    options: dict[str, Any] = {}
    for name, value in settings.items():
        if name not in known:
            raise UserError(f"There is no setting data.{name}. {suggest(name, known)}")
        if value is None or value == "":
            continue
        if name in _SWITCHES:
            value = {"yes": True, "no": False}.get(str(value), value)
            if value not in (True, False):
                raise UserError(f"data.{name}={value} should be true or false.")
            options[name] = bool(value)
        elif name in _LISTS:
            options[name] = tuple(map(str, _listed(value)))
        else:
            options[name] = str(value) if name in _WORDS else value
    return ReadOptions(**options)


def _listed(value: Any) -> list[Any]:
    several = isinstance(value, Sequence) and not isinstance(value, str)
    return list(value) if several else [value] if value not in (None, "") else []
