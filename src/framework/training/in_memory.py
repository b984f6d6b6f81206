"""`framework.fit`: training on data that a program holds, as a guest in that program."""

import math
import signal
from collections.abc import Iterable, Mapping, Sequence, Sized
from typing import Any

from framework.core import console
from framework.core.data import Splits
from framework.core.errors import UserError, excerpt, suggest
from framework.core.interruption import Interrupted
from framework.tasks.files import splits_of_rows
from framework.training.pipeline import Pipeline

_PAIR: dict[str, Any] = {"text_column": "text", "label_column": "label", "label_separator": "none"}
_COLUMNS = (
    "text_column",
    "label_column",
    "group_column",
    "time_column",
    "split_column",
    "label_separator",
    "skip_unlabelled",
)


def fit(
    overrides: Sequence[str] | str,
    train: Any = (),
    val: Any = None,
    *,
    labels: Iterable[Any] | None = None,
    weights: Iterable[float] | None = None,
    unlabelled: Sequence[str] | None = None,
    **columns: Any,
) -> Any:
    """Train a model and return its predictor. It writes no files and prints nothing.

    It works inside a Hydra app, and leaves the global random generators as they were. Calls from
    several threads take turns.

    Args:
        overrides: As for `altitude train`, such as `["model=dropout", "seed=1"]`.
        train: A DataFrame, (text, label) pairs, the task's examples such as `Document`s, or texts.
            Numbers and Booleans keep their type as labels; a list or tuple holds several labels.
            It may be left out if the overrides give `classes=`.
        val: Validation data of any of the first three kinds. By default part of `train`.
            If `train` is texts and there are no `labels`, these are its labels.
        labels: One for each text of `train`.
        weights: Each training example's weight in the loss.
        unlabelled: Texts for a teacher to label, or for a model that learns from such.
        **columns: How to read a DataFrame, as for `data=file`: `text_column`, `label_column`,
            `group_column`, `time_column`, `split_column`, `label_separator` and `skip_unlabelled`.
    """
    for name in columns.keys() - _COLUMNS:
        choices = suggest(name, ["labels", "weights", "unlabelled", *_COLUMNS])
        raise UserError(f"framework.fit has no argument {name}. {choices}")
    try:
        with console.silence():
            pipeline = Pipeline.in_memory(overrides)
            splits = _splits(pipeline, train, val, labels, columns)
            limits = pipeline.settings.input_limits()
            texts = None if unlabelled is None else limits.checked(unlabelled)
            plan = pipeline.plan(splits, texts, _weights(weights, len(splits.train)))
            with pipeline.run.active():
                return pipeline.train(plan)[0]
    except Interrupted as interruption:
        signal.raise_signal(interruption.number)  # for the caller's own handler
        raise KeyboardInterrupt from None


def _splits(
    pipeline: Pipeline, train: Any, val: Any, labels: Any, columns: dict[str, Any]
) -> Splits[Any]:
    if _is_table(train):
        are_texts = len(_names(train)) == 1
    else:
        train = _listed(train, "train")
        are_texts = any(isinstance(item, str) or not isinstance(item, Sized) for item in train[:1])
    if are_texts and labels is None:
        labels, val = val, None
        if labels is None:
            raise UserError("The training texts have no labels. Give labels=, or pairs.")
    if labels is not None:
        texts = pipeline.settings.input_limits().checked(train)
        labels = _listed(labels, "labels")
        if len(labels) != len(texts):
            raise UserError(f"There are {len(texts):,} texts and {len(labels):,} labels.")
        train = list(zip(texts, labels, strict=True))
    if _is_table(train):
        settings = pipeline.settings.data  # those of data=file, if the overrides chose it
        columns = {name: settings[name] for name in _COLUMNS if settings.get(name)} | columns
    splits = _read(pipeline, train, "the training data", columns)
    if not (splits.train or pipeline.settings.classes):
        raise UserError("The training data is empty.")
    if val is not None:
        alike = columns | {"group_column": None, "remembered": splits.metadata}
        splits.val = _read(pipeline, val, "the validation data", alike).train
    return splits


def _read(pipeline: Pipeline, data: Any, name: str, columns: dict[str, Any]) -> Splits[Any]:
    """Tables and pairs go through the reader of files, and so follow its rules."""
    task = pipeline.settings.task
    options: dict[str, Any] = columns | {"limits": pipeline.settings.input_limits()}
    if _is_table(data):
        names = _names(data)
        rows = list(zip(*(_listed(data[column], str(column)) for column in names), strict=True))
        return splits_of_rows(name, list(map(str, names)), rows, task, **options)
    items = _listed(data, name)
    if all(isinstance(item, pipeline.task.example) and is_typed(item) for item in items):
        return Splits(items)
    if all(isinstance(item, Mapping) for item in items):
        names = list(dict.fromkeys(key for item in items for key in item))
        rows = [tuple(item.get(key) for key in names) for item in items]
        return splits_of_rows(name, names, rows, task, **options)
    for number, item in enumerate(items, 1):
        if isinstance(item, str | Mapping) or not hasattr(item, "__len__") or len(item) != 2:
            raise UserError(f"Row {number} of {name} is no (text, label) pair: {excerpt(item)}.")
    read = splits_of_rows(name, ["text", "label"], items, task, **_PAIR | options)
    # The columns' names are made up, so a model shouldn't remember them.
    return Splits(
        read.train, metadata={k: v for k, v in read.metadata.items() if k == "label_type"}
    )


def _is_table(data: Any) -> bool:
    """Whether it is a dict of columns, or a DataFrame of pandas or Polars."""
    return isinstance(data, Mapping) or hasattr(data, "columns")


def _names(table: Any) -> list[Any]:
    return list(table if isinstance(table, Mapping) else table.columns)


def _listed(values: Any, name: str) -> list[Any]:
    if hasattr(values, "columns") and len(values.columns) == 1:
        values = values[values.columns[0]]
    elif getattr(values, "shape", ())[1:] == (1,):  # else each label would be a list of one
        values = values[:, 0]
    if isinstance(values, str) or _is_table(values) or not isinstance(values, Iterable):
        raise UserError(f"Expected a list or one column as {name}, not {excerpt(values)}.")
    return list(values)


def is_typed(example: Any) -> bool:
    """Whether the fields of a task's example hold strings, unless they are declared as numbers."""
    return all(
        isinstance(value, str)
        or (isinstance(value, list | tuple) and all(isinstance(item, str) for item in value))
        or (declared in (int, float) and isinstance(value, int | float) and math.isfinite(value))
        for value, declared in zip(example, type(example).__annotations__.values(), strict=False)
    )


def _weights(given: Iterable[float] | None, count: int) -> list[float] | None:
    if given is None:
        return None
    weights = _listed(given, "weights")
    if len(weights) != count:
        raise UserError(f"There are {count:,} training examples and {len(weights):,} weights.")
    for number, weight in enumerate(weights, 1):
        if isinstance(weight, str) or weight is None or not 0 <= weight < math.inf:
            raise UserError(f"Weight {number} is {excerpt(weight)}. A weight is a number from 0.")
    if not any(weights):
        raise UserError("All weights are zero, so there is nothing to learn from.")
    return list(map(float, weights))
