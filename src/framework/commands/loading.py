"""The arguments that say how a saved model is to predict."""

import json
from argparse import ArgumentParser, BooleanOptionalAction, Namespace
from pathlib import Path
from typing import Any

from framework.core.errors import UserError
from framework.core.limits import Limits
from framework.core.options import Flag
from framework.storage import saved
from framework.tasks.classification.options import ClassifierOptions
from framework.tasks.normalization.options import NormalizerOptions

# The options of the built-in tasks are flags. A plugin's own go through --set.
_MODELS = (ClassifierOptions, NormalizerOptions)
_FLAGS = dict.fromkeys(name for model in _MODELS for name in model.model_fields)


def add_arguments(parser: ArgumentParser, top: bool = True) -> None:
    """Add the flags of the models' options to `parser`; `top` for a command that writes records."""
    add = parser.add_argument_group("changing a model's answers without retraining").add_argument
    for name in _FLAGS:
        if top or name != "top":
            add(f"--{name.replace('_', '-')}", **_flag(name))
    add(
        "--set",
        action="append",
        default=[],
        metavar="NAME=VALUE",
        help="an option of the model's own, such as conformer=false",
    )


def _flag(name: str) -> dict[str, Any]:
    """The arguments of `add_argument` for an option, which several tasks may share."""
    fields = [model.model_fields[name] for model in _MODELS if name in model.model_fields]
    described = {"help": " ".join(dict.fromkeys(field.description or "" for field in fields))}
    for flag in fields[0].metadata:
        if isinstance(flag, Flag):
            return described | {"type": flag.parse, "metavar": flag.metavar}
    return described | {"action": BooleanOptionalAction}


def given_options(arguments: Namespace) -> dict[str, Any]:
    """The options that the flags and `--set` give in `arguments`."""
    flags = {name: getattr(arguments, name, None) for name in _FLAGS}
    given = {name: value for name, value in flags.items() if value is not None}
    return given | assignments(getattr(arguments, "set", []))


def load_model(arguments: Namespace, path: Path | None = None) -> Any:
    """The model at `path`, or else at `arguments.model`, with the options among `arguments`."""
    limits = Limits.given(assignments(arguments.limit))
    return saved.load(path or arguments.model, limits=limits, **given_options(arguments))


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
