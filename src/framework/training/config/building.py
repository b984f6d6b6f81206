"""Calling a config's `_target_`s, as `hydra.utils.instantiate` does.

That function would resolve a `${...}` in a user's path a second time, and wrap each `UserError` in
an error of its own. Here targets get plain dicts and lists, as under `_convert_: all`.
"""

import functools
import inspect
import os
import sys
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import pydantic
from hydra.utils import get_object

from framework.core import discovery
from framework.core.errors import UserError, suggest
from framework.core.learner import Learner

_UNION_MEMBERS = {"bool", "int", "float", "str"}


def build(key: str, config: dict[str, Any], **supplied: Any) -> Any:
    """Call the `_target_` of `config` with its other keys.

    `_partial_`, `_args_` and `_recursive_` mean what they do in Hydra. Other keys that start with
    an underscore are left out, and so is `task` unless the target takes it.

    Args:
        key: Where `config` stands, for messages.
        config: A resolved config.
        **supplied: Further arguments, each passed if the target takes it and `config` lacks it.
    """
    if "_target_" not in config:
        raise UserError(f"The {key} config lacks a _target_.")
    target = locate(config["_target_"])
    parameters = _parameters(target)
    takes_any = parameters is None or any(p.kind is p.VAR_KEYWORD for p in parameters.values())
    known = list(parameters or ())

    positional = list(config.get("_args_", ()))
    options = {name: value for name, value in config.items() if not name.startswith("_")}
    is_ours = "." not in key or (isinstance(target, type) and issubclass(target, Learner))
    if "task" not in known and (is_ours or not takes_any):
        options.pop("task", None)
    if not takes_any:
        refuse_unknown(key, options, known)
    if config.get("_recursive_", True):
        positional = build_nested(f"{key}._args_", positional)
        options = {name: build_nested(f"{key}.{name}", value) for name, value in options.items()}
    options = {name: v for name, v in supplied.items() if takes_any or name in known} | options
    if config.get("_partial_"):
        return functools.partial(target, *positional, **options)

    for name, parameter in list((parameters or {}).items())[len(positional) :]:
        variadic = parameter.kind in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD)
        if parameter.default is parameter.empty and not variadic and name not in options:
            raise UserError(
                f"{config['_target_']} needs {key}.{name}. Set it, or add {key}._partial_=true "
                "if the code that receives it does."
            )
    try:
        return target(*positional, **options)
    except pydantic.ValidationError as error:
        raise invalid_settings(error, f"{key}.", known) from error


def build_nested(key: str, value: Any) -> Any:
    """`value`, which stands at `key`, with every `_target_` in its lists and dicts built."""
    if isinstance(value, list):
        return [build_nested(f"{key}.{i}", member) for i, member in enumerate(value)]
    if not isinstance(value, dict):
        return value
    if "_target_" not in value:
        return {name: build_nested(f"{key}.{name}", member) for name, member in value.items()}
    try:
        return build(key, value)
    except (UserError, MemoryError):
        raise
    except Exception as error:  # a library's way of refusing an argument
        raise UserError(
            f"{value['_target_']} refuses the settings under {key}: {type(error).__name__}: {error}"
        ) from error


def locate(path: str) -> Callable[..., Any]:
    """The object at a dotted `path`, in an installed package or else in the current folder."""
    make_importable(path, os.getcwd())
    try:
        target: Callable[..., Any] = get_object(path)
    except Exception as error:
        cause: BaseException = error
        while cause.__cause__:  # Hydra's "error locating target" hides the real one
            cause = cause.__cause__
        plugin = discovery.providing(path)
        raise discovery.broken(plugin.name if plugin else f"behind {path}", cause) from error
    return target


def make_importable(path: str, folder: str) -> None:
    """Let imports search `folder` last, if it holds the module that a dotted `path` starts with."""
    top = Path(folder, path.partition(".")[0])
    if (top.is_dir() or top.with_suffix(".py").is_file()) and folder not in sys.path:
        sys.path.append(folder)


def refuse_unknown(key: str, given: Iterable[str], known: list[str]) -> None:
    """Refuse any name among `given`, the settings under `key`, that isn't `known`."""
    for name in given:
        if name not in known:
            raise UserError(f"There is no setting {key}.{name}. {suggest(name, known)}")


def invalid_settings(error: pydantic.ValidationError, prefix: str, known: list[str]) -> UserError:
    """One line for each bad setting. One with a union type fails once for each member."""
    problems: dict[str, list[str]] = {}
    for problem in error.errors():
        location = list(map(str, problem["loc"]))
        if not location and isinstance(own := problem.get("ctx", {}).get("error"), UserError):
            return own  # the target's own message, which pydantic has wrapped
        # Besides keys, a location names the members of a union that were tried, such as "float".
        keys = [part for part in location[1:] if part.isidentifier() and part not in _UNION_MEMBERS]
        key = prefix + ".".join(location[:1] + keys)
        if problem["type"] in ("extra_forbidden", "unexpected_keyword_argument"):
            return UserError(f"There is no setting {key}. {'' if keys else suggest(key, known)}")
        if problem["type"] == "missing":
            return UserError(f"The config lacks the setting {key}.")
        demand = problem["msg"].removeprefix("Input should be ").removeprefix("Value error, ")
        subject = f"{key}={problem['input']} should be" if location else "The settings conflict:"
        problems.setdefault(subject, []).append(demand.partition(", unable")[0])
    return UserError(
        "\n".join(f"{key} {' or '.join(demands)}." for key, demands in problems.items())
    )


def _parameters(target: Callable[..., Any]) -> dict[str, inspect.Parameter] | None:
    try:
        return dict(inspect.signature(target).parameters)
    except ValueError:  # written in C
        return None
