"""Labelled examples from users' files: `data=file`, and the function behind it."""

import os
from dataclasses import fields
from pathlib import Path
from typing import Any

from framework import tasks
from framework.core.contracts import Splits
from framework.core.errors import UserError, suggest
from framework.core.limits import Limits
from framework.formats.source import ReadOptions, Source

_NAMES = ("delimiter", "sheet", "text_column", "label_column", "label_separator")


def read_examples(path: str | os.PathLike[str], task: str, **options: Any) -> list[Any]:
    """The `Document`s or `Sentence`s in a file. `options` are the settings of `data=file`."""
    # The command line makes a number of a column called 2024.
    options |= {name: str(options[name]) for name in _NAMES if options.get(name) is not None}
    known = [field.name for field in fields(ReadOptions)]
    for name in options.keys() - set(known):
        raise UserError(f"There is no setting data.{name}. {suggest(name, known)}")
    source = Source(Path(path).expanduser(), ReadOptions(**options))
    examples = tasks.named(task).read(source)
    if not examples:
        raise UserError(f"{source.name} is empty: it holds no labelled examples.")
    return examples


def read_splits(
    train: str | None,
    val: str | None,
    test: str | None,
    with_test: bool,
    task: str,
    limits: dict[str, int | None],
    **options: Any,
) -> Splits[Any]:
    if not train:
        raise UserError("data=file needs a file to train on: data.train=PATH.")
    options["limits"] = Limits.given(limits)
    paths = (train, val, test if with_test else None)
    splits: list[Any] = [read_examples(path, task, **options) if path else None for path in paths]
    return Splits(*splits)
