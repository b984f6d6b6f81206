"""The declared type of a setting, which says how the command line treats its value."""

import dataclasses
import inspect
import os
import types
import typing
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from pydantic import BaseModel

from framework.core.learner import Verbatim
from framework.training.config.building import locate
from framework.training.config.settings import Settings


@dataclass(frozen=True)
class SettingType:
    """What a setting's annotation admits. One without an annotation admits a text or a number.

    Attributes:
        path: `Path`.
        verbatim: `framework.Verbatim`.
        text: Any other `str`.
        number: An `int` or `float`.
        many: A list.
    """

    path: bool = False
    verbatim: bool = False
    text: bool = False
    number: bool = False
    many: bool = False


def type_of(key: str, config: dict[str, Any]) -> SettingType:
    """The type of the setting `key`, from the signatures of the `_target_`s in `config`."""
    node: Any = config
    members: list[Any] = [Settings]
    for name in key.split("."):
        if isinstance(node, dict) and isinstance(node.get("_target_"), str):
            members = [locate(node["_target_"])]
        else:
            members = [member for member in members if _has_fields(member)]
        members = list(_members(_annotations(members[0]).get(name, Any) if members else Any))
        node = node.get(name) if isinstance(node, dict) else None
    return SettingType(
        path=any(
            isinstance(member, type) and issubclass(member, os.PathLike) for member in members
        ),
        verbatim=Verbatim in members,
        text=str in members or Any in members,
        number=any(member in members for member in (int, float, Any)),
        many=list in members,
    )


def _has_fields(member: Any) -> bool:
    is_model = isinstance(member, type) and issubclass(member, BaseModel)
    return is_model or dataclasses.is_dataclass(member)


def _annotations(target: Any) -> dict[str, Any]:
    if isinstance(target, type) and not _has_fields(target):
        target = inspect.getattr_static(target, "__init__")
    try:
        return typing.get_type_hints(target, include_extras=True)
    except (NameError, TypeError):  # a name that is imported only for type checkers
        return {}


def _members(annotation: Any) -> Iterator[Any]:
    """The types in a union. A list gives `list`, and those of its items."""
    origin, arguments = typing.get_origin(annotation), typing.get_args(annotation)
    if annotation == Verbatim or origin is None:
        yield annotation
    elif origin is typing.Annotated:
        yield from _members(arguments[0])
    elif origin in (typing.Union, types.UnionType):
        for argument in arguments:
            yield from _members(argument)
    elif origin in (list, tuple, Sequence):
        yield list
        yield from _members(arguments[0] if arguments else Any)
    else:
        yield origin
