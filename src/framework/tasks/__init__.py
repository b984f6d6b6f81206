"""The kinds of problem. All that differs between them is found through `named`."""

from typing import TYPE_CHECKING, Any

from framework.core import discovery
from framework.core.errors import UserError, suggest

if TYPE_CHECKING:
    from framework.tasks.base import Task

ENTRY_POINT_GROUP = "altitude.tasks"

_loaded: dict[str, "Task[Any, Any]"] = {}


def named(name: str) -> "Task[Any, Any]":
    """The task that an installed package offers under `name`."""
    if name not in _loaded:
        points = discovery.entry_points(ENTRY_POINT_GROUP)
        found = list(points.select(name=name))
        if not found:
            raise UserError(f"There is no task {name}. {suggest(str(name), points.names)}")
        if len(found) > 1:
            packages = " and ".join(point.module for point in found)
            raise UserError(f"The task {name} is provided by {packages}. Uninstall one of them.")
        try:
            task = found[0].load()
        except Exception as error:
            raise discovery.broken(f"behind the task {name}", error) from error
        _loaded[name] = task() if isinstance(task, type) else task
    return _loaded[name]
