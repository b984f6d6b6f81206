"""Examples and texts from users' files: `data=file`, and the functions behind it."""

import os
from collections import Counter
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
from framework.tasks.normalization import reading

File = str | os.PathLike[str]

_COLUMNS = ("group_column", "time_column", "split_column")  # which only training data has
_WORDS = ("format", "encoding", "delimiter", "sheet", "label_separator", *_COLUMNS)
_LISTS = ("text_column", "label_column", "skip_rows")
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
    time_column: Verbatim | None = None,
    split_column: Verbatim | None = None,
    skip_rows: Verbatim | list[Verbatim] | None = None,
    sheet: Verbatim | None = None,
    delimiter: Verbatim | None = None,
    label_separator: Verbatim | None = None,
    **options: Any,
) -> Splits[Any]:
    """The data of `data=file`. All its files are read as the training data is.

    Args:
        train: The files to learn from. There may be none, beside `classes=`.
        val: The files to choose settings on.
        test: The files to score on, which are read only `with_test`.
        with_test: The setting `test`.
        task: The name of the model's task.
        limits: The settings under `limits`.
        text_column: The columns of the text, each as a name or a number from 1.
        label_column: The column of the right answers, or a column of 0 and 1 for each label.
        group_column: A column of `train` whose rows stay together where they share a value.
        time_column: A column of `train` that says when each row was written; "none" for none.
        split_column: A column of `train` that marks rows as train, val or test; "none" for none.
        skip_rows: Rows to leave out, as numbers from 1 or ranges such as 2-3.
        sheet: The sheet of a workbook.
        delimiter: What separates the cells of a row.
        label_separator: What separates several labels in a cell; "none" if nothing does.
        **options: The other settings of conf/data/file.yaml.
    """
    options |= {"text_column": text_column, "label_column": label_column, "sheet": sheet}
    options |= {"delimiter": delimiter, "label_separator": label_separator, "skip_rows": skip_rows}
    options |= {
        "group_column": group_column,
        "time_column": time_column,
        "split_column": split_column,
    }
    given = _options(options | {"limits": Limits.given(limits)})
    splits = _combined(_read_alike(_listed(train), task, replace(given, training=True)))
    if given.group_column and splits.train and not splits.groups:
        raise UserError("data.group_column needs training files that are tables. Leave it out.")
    remembered = splits.metadata | {"labels": _labels(splits.train)}
    given = replace(given, group_column=None, remembered=remembered)

    def held_out(marked: list[Any] | None, paths: Any) -> list[Any] | None:
        from_files = [example for path in _listed(paths) for example in _read(path, task, given)]
        return (marked or []) + from_files or None

    splits.val = held_out(splits.val, val)
    splits.test = held_out(splits.test, test) if with_test else None
    return splits


def read_pool(
    paths: Any, data: Mapping[str, Any], metadata: Mapping[str, Any], limits: Limits
) -> list[str]:
    """The texts of the setting `unlabelled`.

    Args:
        paths: One file or several.
        data: The settings under `data`, which describe the pool if they name no training file.
        metadata: That of the training data, whose text columns are read if the pool has them.
        limits: The most that is read.
    """
    options = ReadOptions(limits=limits, remembered=metadata, origin=None)
    if "train" in data and not data["train"]:
        stated = {name: data.get(name) for name in (*_WORDS, *_LISTS, *_SWITCHES)}
        options = _options(stated | {"limits": limits})
    sources = (Source(Path(path).expanduser(), options) for path in _listed(paths))
    return [text for source in sources for _, _, text in _texts(source)[1]]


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
    given = replace(_options(options), remembered=remembered or {}, training=remembered is None)
    return _combined([tasks.named(task).read(RowsInMemory(name, list(columns), rows, given))])


def _read_alike(paths: list[Any], task: str, options: ReadOptions) -> list[list[Any]]:
    """The examples of each file, which is read as those before it were."""
    parts: list[list[Any]] = []
    facts: dict[str, Any] = {"labels": set()}
    for path in paths:
        parts.append(_read(path, task, replace(options, remembered=facts)))
        facts = _facts(parts[-1]) | facts | {"labels": facts["labels"] | _labels(parts[-1])}
    facts.pop("labels")
    for i, part in enumerate(parts):
        # A later file may show that a cell holds several labels, where this one had no evidence.
        if isinstance(part, Examples) and "label_form" in facts.keys() - part.facts.keys():
            with console.silence():
                parts[i] = _read(paths[i], task, replace(options, remembered=facts))
    return parts


def _combined(parts: list[list[Any]]) -> Splits[Any]:
    """The training data of several files, divided as their split columns say."""
    examples, marks, groups, times, facts = [], [], [], [], dict[str, Any]()
    for part in parts:
        examples += part
        marks += (isinstance(part, Examples) and part.splits()) or ["train"] * len(part)
        times += (isinstance(part, Examples) and part.times()) or [None] * len(part)
        groups += part.groups if isinstance(part, Examples) else []
        facts = _facts(part) | facts
    if len({_facts(part).get("label_type") for part in parts}) > 1:
        facts.pop("label_type")
    if len(set(marks)) < 2 or "train" not in marks:
        marks = ["train"] * len(examples)
        facts.pop("split_column", None)
    else:
        counts = ", ".join(f"{count:,} {mark}" for mark, count in Counter(marks).items())
        console.say(f"The column {facts['split_column']!r} divides the rows: {counts}.")

    def of(split: str, values: list[Any]) -> list[Any]:
        return [value for value, mark in zip(values, marks, strict=True) if mark == split]

    return Splits(
        of("train", examples),
        of("val", examples) or None,
        of("test", examples) or None,
        groups=of("train", groups) if groups and len(groups) == len(examples) else None,
        times=of("train", times) if any(times) else None,
        metadata=facts,
    )


def _facts(examples: list[Any]) -> dict[str, Any]:
    return examples.facts if isinstance(examples, Examples) else {}


def _labels(examples: list[Any]) -> set[str]:
    return {label for example in examples for label in getattr(example, "labels", ())}


def _read(path: File, task: str, options: ReadOptions) -> list[Any]:
    source = Source(Path(path).expanduser(), options)
    examples = tasks.named(task).read(source)
    if not examples:
        raise UserError(f"{source.name} is empty: it holds no labelled examples.")
    return examples


def _texts(source: Source) -> tuple[Inputs, Iterator[tuple[int, Row, str]]]:
    """Each row's line, cells and text. Tokens, as a normalizer's files hold them, are joined."""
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
