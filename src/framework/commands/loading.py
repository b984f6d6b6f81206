"""The arguments that say how a saved model is to predict."""

import json
from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import Any

from framework.core.errors import UserError
from framework.core.limits import Limits
from framework.models import saved


def add_arguments(parser: ArgumentParser) -> None:
    group = parser.add_argument_group("changing a normalizer without retraining")
    group.add_argument("--threshold", type=float, metavar="P", help="higher: fewer, surer edits")
    group.add_argument("--dictionary", type=Path, metavar="FILE", help="your own replacements")
    group.add_argument("--protect", type=Path, metavar="FILE", help="words that never change")
    group.add_argument(
        "--set",
        action="append",
        default=[],
        metavar="NAME=VALUE",
        help="an option of the model's own, such as conformer=false",
    )


def load_model(arguments: Namespace) -> Any:
    named = {name: getattr(arguments, name) for name in ("threshold", "dictionary", "protect")}
    options = {name: value for name, value in named.items() if value is not None}
    limits = Limits.given(assignments(arguments.limit))
    return saved.load(arguments.model, limits=limits, **options | assignments(arguments.set))


def assignments(words: list[str]) -> dict[str, Any]:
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
