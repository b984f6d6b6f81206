"""Arrays that are computed once for the folds of a job, or for the jobs of a sweep."""

import hashlib
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path

import safetensors.numpy
from filelock import FileLock

from framework.core import atomic
from framework.core.run import Arrays


@dataclass
class Cache:
    """Keeps results in a `folder` or in `memory`. With neither, it computes each time."""

    folder: Path | None = None
    memory: dict[str, Arrays] | None = None

    def get(self, key: Iterable[str], compute: Callable[[], Arrays]) -> Arrays:
        """The result of `compute`, or of an earlier one with an equal `key`."""
        if self.folder:
            return _stored(self.folder / f"{digest(key)}.safetensors", compute)
        if self.memory is None:
            return compute()
        if (name := digest(key)) not in self.memory:
            self.memory[name] = compute()
        return {label: array.copy() for label, array in self.memory[name].items()}


def digest(parts: Iterable[str]) -> str:
    """A short name for a sequence of strings."""
    hasher = hashlib.blake2b(digest_size=20)
    for part in parts:
        hasher.update(b"%d:%b" % (len(part), part.encode("utf-8", "surrogatepass")))
    return hasher.hexdigest()


def _stored(path: Path, compute: Callable[[], Arrays]) -> Arrays:
    """Parallel jobs wait for the one that computes, and a killed one leaves no broken file."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(path.with_suffix(".lock")):
        if not path.exists():
            arrays = compute()
            with atomic.replacing(path) as draft:
                draft.write_bytes(safetensors.numpy.save(arrays))
            return arrays
    return safetensors.numpy.load_file(path)
