"""Module paths of earlier releases, which users' configs and programs may still name."""

import importlib
import sys
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

MOVED = {
    "framework.atomic": "framework.core.atomic",
    "framework.console": "framework.core.console",
    "framework.cores": "framework.core.threads",
    "framework.discovery": "framework.core.discovery",
    "framework.errors": "framework.core.errors",
    "framework.exhibits": "framework.core.results",
    "framework.formats.examples": "framework.tasks.files",
    "framework.limits": "framework.core.limits",
    "framework.runs": "framework.storage.run_folder",
    "framework.saved": "framework.storage.saved",
    "framework.state": "framework.core.state",
    "framework.training.loggers": "framework.training.lightning.wandb",
}


class MovedModules:
    """An import hook that answers an old path with the module at its new one."""

    def find_spec(self, name: str, *_: Any, **__: Any) -> ModuleSpec | None:
        loader: Any = self
        return ModuleSpec(name, loader) if name in MOVED else None

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        sys.modules[module.__name__] = importlib.import_module(MOVED[module.__name__])
