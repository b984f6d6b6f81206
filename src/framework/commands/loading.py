"""The arguments that say how a saved model is to predict."""

import json
from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import Any

from framework.core.errors import UserError
from framework.core.limits import Limits
from framework.storage import saved

_NAMED: tuple[str, ...] = ("threshold", "min_precision", "fallback", "top", "at_least_one")
_NAMED += ("dictionary", "protect")


def add_arguments(parser: ArgumentParser, top: bool = True) -> None:
    """Add the flags of the models' options to `parser`; `top` for a command that writes records."""
    group = parser.add_argument_group("changing a model's answers without retraining")
    add = group.add_argument
    add("--threshold", type=float, metavar="P", help="give no label or edit that is less sure")
    add("--min-precision", type=float, metavar="P", help="answer so that this share is right")
    add("--fallback", metavar="LABEL", help="the label of a text that gets no answer")
    if top:
        add("--top", type=int, metavar="K", help="add the K likeliest labels and their confidence")
    add("--at-least-one", action="store_true", default=None, help="for a multi-label classifier")
    add("--dictionary", type=Path, metavar="FILE", help="a normalizer's further replacements")
    add("--protect", type=Path, metavar="FILE", help="words that a normalizer never changes")
    add(
        "--set",
        action="append",
        default=[],
        metavar="NAME=VALUE",
        help="an option of the model's own, such as conformer=false",
    )


def load_model(arguments: Namespace, path: Path | None = None) -> Any:
    """The model at `path`, or else at `arguments.model`, with the options among `arguments`."""
    named = {name: getattr(arguments, name, None) for name in _NAMED}
    options = {name: value for name, value in named.items() if value is not None}
    limits = Limits.given(assignments(arguments.limit))
    return saved.load(
        path or arguments.model,
        limits=limits,
        **options | assignments(getattr(arguments, "set", [])),
    )


def assignments(words: list[str]) -> dict[str, Any]:
    """The values of `words` such as `name=0.5`: JSON where they are that, and else text."""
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
