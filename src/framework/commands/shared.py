"""What `predict` and `evaluate` both make of their arguments."""

import json
from argparse import Namespace
from pathlib import Path
from typing import Any

from framework import saved
from framework.errors import UserError
from framework.formats.source import ReadOptions, Source
from framework.limits import Limits

_AS_GIVEN: tuple[str, ...] = ("encoding", "delimiter", "sheet", "text_column")
_AS_GIVEN += ("label_column", "label_separator", "skip_unlabelled")


def model_and_source(arguments: Namespace) -> tuple[Any, Source]:
    limits = Limits.given(_assignments(arguments.limit))
    named = {name: getattr(arguments, name) for name in ("threshold", "dictionary", "protect")}
    options = {name: value for name, value in named.items() if value is not None}
    model = saved.load(arguments.model, limits=limits, **options | _assignments(arguments.set))
    reading = ReadOptions(
        format=arguments.input_format,
        header=arguments.header and arguments.header == "yes",
        limits=limits,
        as_flags=True,
        **{name: getattr(arguments, name) for name in _AS_GIVEN if name in arguments},
    )
    return model, Source(None if arguments.input == Path("-") else arguments.input, reading)


def _assignments(words: list[str]) -> dict[str, Any]:
    assigned = {}
    for word in words:
        name, equals, value = word.partition("=")
        if not equals:
            raise UserError(f"Expected NAME=VALUE, not {word!r}.")
        try:
            assigned[name] = json.loads(value.lower())
        except ValueError:
            assigned[name] = value
    return assigned
