"""Hydra's refusals, put in a user's terms."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from hydra.errors import HydraException, MissingConfigException, OverrideParseException
from omegaconf.errors import OmegaConfBaseException

from framework.core.errors import UserError, suggest
from framework.core.extras import missing_extra
from framework.training.config import composing, grammar
from framework.training.config.arguments import CONFIG_DIR, CONFIG_PATH, Arguments

_EXTRAS = {"joblib": "joblib", "optuna": "optuna", "submitit": "slurm"}


@contextmanager
def explained(arguments: Arguments) -> Iterator[None]:
    """Meanwhile, Hydra's errors become `UserError`s that say what is wrong with `arguments`."""
    for flag in (CONFIG_DIR, CONFIG_PATH):
        folder = arguments.sources.get(flag)
        if folder and "://" not in folder and not os.path.isdir(folder):
            raise UserError(f"{flag} {folder} is not a folder. Name the one with your configs.")
    try:
        yield
    except (HydraException, OmegaConfBaseException) as error:
        raise UserError(_problem(error, arguments)) from error


def _problem(error: Exception, arguments: Arguments) -> str:
    if isinstance(error, OverrideParseException):
        return (
            f"Can't read {error.override!r}. An override is KEY=VALUE, such as seed=1; "
            "put a value with special characters in quotes: KEY='\"a value\"'. "
            "A mapping's keys may be any text: 'KEY={a label:2}'."
        )
    if "Ambiguous value" in str(error):
        return f"{str(error).splitlines()[0]}. To sweep over several values, add -m."
    groups = composing.options(arguments)
    for key in arguments.overrides.keys() & groups.keys():
        values = grammar.items((arguments.value(key) or "null").strip("[]"))
        for value in set(values) - groups[key].keys() - {"null"}:
            return f"There is no {key}={value}. {suggest(value, groups[key])}"
    for key in ("launcher", "sweeper"):
        option = arguments.value(key) or arguments.value(f"hydra/{key}") or ""
        extra = _EXTRAS.get(option.partition("_")[0])
        if extra and isinstance(error, MissingConfigException) and option in str(error):
            return str(missing_extra(extra, f"{key}={option}"))
    known = {key for config in composing.outlines(arguments) for key in _keys(config)}
    for key, word in arguments.overrides.items() if known else ():
        if key not in known | groups.keys() and not re.match(r"\+|hydra|.*\._\w+_=", word):
            return f"There is no setting {key}. {_suggest_key(key, known | groups.keys())}"
    return str(error).split("\n\nConfig search path")[0].strip() or str(error.__cause__)


def _suggest_key(key: str, known: set[str]) -> str:
    if same_name := sorted(k for k in known if k.rpartition(".")[2] == key.rpartition(".")[2]):
        return f"Did you mean {' or '.join(same_name)}?"
    group = key.rpartition(".")[0]
    if group and group not in known:
        return suggest(key, known).partition(" Choose")[0]
    return suggest(key, [k for k in known if k.rpartition(".")[0] == group])


def _keys(node: Any, prefix: str = "") -> Iterator[str]:
    for key, value in node.items() if isinstance(node, dict) else ():
        if not str(key).startswith("_"):
            yield f"{prefix}{key}"
            yield from _keys(value, f"{prefix}{key}.")
