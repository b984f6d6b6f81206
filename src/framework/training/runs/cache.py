"""Arrays that the jobs of a sweep compute once between them."""

import hashlib
from collections.abc import Callable, Iterable
from pathlib import Path

import safetensors.numpy
from filelock import FileLock

from framework.core import atomic
from framework.core.contracts import Arrays


def digest(parts: Iterable[str]) -> str:
    hasher = hashlib.blake2b(digest_size=20)
    for part in parts:
        hasher.update(b"%d:%b" % (len(part), part.encode("utf-8", "surrogatepass")))
    return hasher.hexdigest()


def cached(folder: Path, key: Iterable[str], compute: Callable[[], Arrays]) -> Arrays:
    """Parallel jobs wait for the one that computes, and a killed one leaves no broken file."""
    path = folder / f"{digest(key)}.safetensors"
    folder.mkdir(parents=True, exist_ok=True)
    with FileLock(path.with_suffix(".lock")):
        if not path.exists():
            arrays = compute()
            with atomic.replacing(path) as draft:
                draft.write_bytes(safetensors.numpy.save(arrays))
            return arrays
    return safetensors.numpy.load_file(path)
