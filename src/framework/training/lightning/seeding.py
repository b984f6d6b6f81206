"""The global random generators, seeded by where training stands and not by what came before.

So a checkpoint needs no generator's state, and a skipped stage changes nothing after it.
"""

import random
import threading
import zlib
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import torch

_lock = threading.RLock()


def seed_of(*position: object) -> int:
    """A seed that depends on `position` alone."""
    return zlib.crc32(repr(position).encode())


def reseed(*position: object) -> None:
    """Seed the generators of Python, NumPy and torch, from any of which a plugin may draw."""
    seed = seed_of(*position)
    random.seed(seed)
    np.random.seed(seed)  # noqa: NPY002
    torch.manual_seed(seed)


@contextmanager
def restoring_generators() -> Iterator[None]:
    """Afterwards, the caller's generators go on as if nothing had drawn from them.

    They belong to the whole process, so threads take turns.
    """
    gpus = range(torch.cuda.device_count() if torch.cuda.is_initialized() else 0)
    with _lock, torch.random.fork_rng(gpus):
        python, numpy = random.getstate(), np.random.get_state()  # noqa: NPY002
        try:
            yield
        finally:
            random.setstate(python)
            np.random.set_state(numpy)  # noqa: NPY002
