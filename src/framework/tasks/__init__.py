"""Classification and normalization. All that differs between the two is found through `named`."""

import importlib
from typing import TYPE_CHECKING, Any

from framework.core.errors import UserError, suggest

if TYPE_CHECKING:
    from framework.tasks.base import Task

NAMES = ("classification", "normalization")


def named(name: str) -> "Task[Any, Any]":
    if name not in NAMES:
        raise UserError(f"There is no task {name}. {suggest(str(name), NAMES)}")
    task: Task[Any, Any] = importlib.import_module(f"framework.tasks.{name}.task").TASK
    return task
