"""The global random generators, seeded by where training stands and not by what came before.

So a checkpoint needs no generator's state, and a skipped stage changes nothing after it. This
module never imports torch, which a model may have no use for.
"""

import random
import sys
import threading
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from importlib.machinery import ModuleSpec, PathFinder
from typing import Any

import numpy as np

_lock = threading.RLock()


def seed_of(*position: object) -> int:
    """A seed that depends on `position` alone."""
    return zlib.crc32(repr(position).encode())


def reseed(*position: object) -> None:
    """Seed the generators of Python, NumPy and torch, from any of which a plugin may draw."""
    seed = _SeedOnImport.seed = seed_of(*position)
    random.seed(seed)
    np.random.seed(seed)  # noqa: NPY002
    if torch := sys.modules.get("torch"):
        # `torch.manual_seed` formats a stack trace for each kind of GPU that the machine lacks.
        (torch if torch.accelerator.is_available() else torch.default_generator).manual_seed(seed)


@contextmanager
def restoring_generators() -> Iterator[None]:
    """Afterwards, the caller's generators go on as if nothing had drawn from them.

    They belong to the whole process, so threads take turns.
    """
    with _lock, ExitStack() as restore:
        restore.callback(random.setstate, random.getstate())
        restore.callback(np.random.set_state, np.random.get_state())  # noqa: NPY002
        if torch := sys.modules.get("torch"):
            gpus = range(torch.cuda.device_count() if torch.cuda.is_initialized() else 0)
            restore.enter_context(torch.random.fork_rng(gpus))
        else:
            sys.meta_path.insert(0, finder := _SeedOnImport())
            restore.callback(sys.meta_path.remove, finder)
        yield


class _SeedOnImport:
    """Gives torch the latest seed if a plugin first imports it in the middle of training."""

    seed = 0

    def find_spec(self, name: str, *_: Any) -> ModuleSpec | None:
        spec = PathFinder.find_spec(name) if name == "torch" else None
        if spec and spec.loader:
            execute = spec.loader.exec_module

            def execute_and_seed(torch: Any) -> None:
                execute(torch)
                torch.manual_seed(self.seed)

            vars(spec.loader)["exec_module"] = execute_and_seed
        return spec
