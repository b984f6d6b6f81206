"""Finding plugins and their config options without importing them."""

import functools
import importlib
import importlib.metadata
import importlib.util
import os
import sys
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType
from typing import Any

from framework.core.errors import UserError

ENTRY_POINT_GROUP = "altitude.plugins"


@dataclass(frozen=True)
class Plugin:
    """An entry point called `name`, for the importable `package` of a `distribution`."""

    name: str
    package: str
    distribution: importlib.metadata.Distribution

    @property
    def conf(self) -> Path | None:
        """The plugin's config folder, or None if its package is gone."""
        return _package_folder(self.package, "conf")

    def load(self) -> ModuleType:
        try:
            return importlib.import_module(self.package)
        except Exception as error:
            raise broken(self.name, error) from error


def broken(name: str, error: BaseException) -> UserError:
    """The error for a plugin whose import raised `error`."""
    return UserError(f"The plugin {name} can't be imported: {type(error).__name__}: {error}")


def entry_points(group: str) -> importlib.metadata.EntryPoints:
    """Those of `group`. Packages are scanned again only if a folder of `sys.path` has changed."""
    folders = [folder for folder in sys.path if os.path.exists(folder or ".")]
    marks = tuple((os.path.abspath(f), os.stat(f or ".").st_mtime_ns) for f in folders)
    found: importlib.metadata.EntryPoints = _scan(marks).select(group=group)
    return found


@functools.lru_cache(maxsize=1)
def _scan(marks: tuple[tuple[str, int], ...]) -> Any:
    return importlib.metadata.entry_points()


def installed() -> list[Plugin]:
    """The plugins, by name."""
    points = entry_points(ENTRY_POINT_GROUP)
    return [Plugin(p.name, p.module, p.dist) for p in sorted(points, key=str) if p.dist]


def providing(module: str) -> Plugin | None:
    """The plugin whose package holds `module`."""
    return next((p for p in installed() if f"{module}.".startswith(f"{p.package}.")), None)


def core_conf() -> Path:
    folder = _package_folder("altitude_conf")
    assert folder, "altitude_conf is part of this distribution"
    return folder


def options_in(conf: Path | None) -> list[tuple[str, str]]:
    """The (group, option) pairs in a config folder."""
    files = sorted(conf.glob("*/**/*.yaml")) if conf else []
    return [(file.parent.relative_to(conf or "").as_posix(), file.stem) for file in files]


def options() -> dict[str, dict[str, list[str]]]:
    """For each group and option, the plugins that provide it. More than one is a clash."""
    found: dict[str, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
    for name, conf in [("altitude", core_conf()), *((p.name, p.conf) for p in installed())]:
        for group, option in options_in(conf):
            found[group][option].append(name)
    return {group: dict(providers) for group, providers in found.items()}


def _package_folder(package: str, *parts: str) -> Path | None:
    # Looking up a dotted name would import its parents, so only the top is looked up.
    top, *below = package.split(".")
    spec = importlib.util.find_spec(top)
    if spec is None or not spec.submodule_search_locations:
        return None
    return Path(next(iter(spec.submodule_search_locations)), *below, *parts)
