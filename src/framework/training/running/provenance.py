"""What a run was made from: versions, commits, and digests of its data and input files."""

import contextlib
import functools
import importlib.metadata
import os
import platform
import subprocess
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from packaging.requirements import Requirement

from framework.core import discovery
from framework.core.data import Splits, TrainingData
from framework.core.extras import DISTRIBUTION
from framework.storage import inventory, saved
from framework.storage.settings import flattened
from framework.training import cache
from framework.training.config.types import type_of

_NOT_FOR_TRAINING = ("dev", "benchmarks", "cluster", "serve")  # extras
_NOT_OF_A_JOB = ("output_dir", "overwrite", "resume", "rerun", "logger", "report")
_NOT_INPUTS = ("output_dir", "resume", "rerun", "logger.", "callbacks.", "trainer.")


def software(config: dict[str, Any]) -> dict[str, Any]:
    """The versions of what `config` runs, and the commits of this folder and the model's code."""
    targets = [value for key, value in flattened(config).items() if key.endswith("_target_")]
    plugins = filter(None, (discovery.providing(str(target)) for target in targets))
    own = {DISTRIBUTION, *(plugin.distribution.name for plugin in plugins)}
    plugin = discovery.providing(str(config["model"].get("_target_")))
    code = plugin.conf.parent if plugin and plugin.conf else Path.cwd()
    return {
        "versions": dict(_versions(frozenset(own))),
        "commit": _commit(Path.cwd()),
        "code_commit": None if "site-packages" in code.parts else _commit(code),
    }


def data_digests(splits: Splits[Any], data: TrainingData[Any]) -> dict[str, str]:
    """A digest of each kind of data that there is, as it was read and before it was split."""
    kinds = {"train": splits.train, "val": splits.val, "test": splits.test}
    digests = {name: examples_digest(examples) for name, examples in kinds.items() if examples}
    return digests | ({"unlabelled": cache.digest(data.unlabelled)} if data.unlabelled else {})


def examples_digest(examples: Iterable[Any]) -> str:
    """Equal for equal examples in the same order."""
    return cache.digest(_parts(examples))


def split_digest(data: TrainingData[Any]) -> str:
    """Equal for equal data that is split alike."""
    return cache.digest([repr(data.held_out), *_parts(data.examples), *data.unlabelled])


def job_digest(config: dict[str, Any]) -> str:
    """Equal for two jobs that would train and score the same model, wherever their files lie."""
    inputs = {key: fingerprint(path) for key, path in input_paths(config).items()}
    flat = flattened(config) | inputs
    relevant = [key for key in sorted(flat) if key.partition(".")[0] not in _NOT_OF_A_JOB]
    return cache.digest(f"{key}={flat[key]!r}" for key in relevant)


def input_paths(config: dict[str, Any]) -> dict[str, Any]:
    """For each setting that names files or folders which exist, its value in absolute paths."""
    paths, skipped = {}, _NOT_INPUTS if config["test"] else (*_NOT_INPUTS, "data.test")
    for key, value in flattened(config).items():
        members = value if isinstance(value, list) else [value]
        if key.startswith(skipped) or not members or not all(map(_exists, members)):
            continue
        kind = type_of(key, config)
        # A plain `str` is no path just because a file has its name, such as the language `en`.
        if kind.path or (kind.text and all(set(member) & {".", "/", os.sep} for member in members)):
            absolute = list(map(os.path.abspath, members))
            paths[key] = absolute if isinstance(value, list) else absolute[0]
    return paths


def fingerprint(path: str | list[str]) -> str:
    """The digest of a file or a model. Another folder is known by its path."""
    if isinstance(path, list):
        return cache.digest(map(fingerprint, path))
    for file in (Path(path), Path(path, saved.MANIFEST), Path(path, "model", saved.MANIFEST)):
        if file.is_file():
            return inventory.digest(file)
    return os.path.realpath(path)


def _exists(value: Any) -> bool:
    return isinstance(value, str) and (os.path.isfile(value) or os.path.isdir(value))


def _parts(examples: Iterable[Any]) -> Iterator[str]:
    for example in examples:
        for part in example:
            yield "\t".join(map(str, part)) if isinstance(part, list | tuple) else str(part)


@functools.cache  # a sweep's jobs run the code that this process has imported
def _versions(distributions: frozenset[str]) -> dict[str, str]:
    versions = {"python": platform.python_version()}
    for name in sorted(distributions.union(*map(_requirements, distributions))):
        with contextlib.suppress(importlib.metadata.PackageNotFoundError):
            versions[name] = importlib.metadata.version(name)
    return versions


def _requirements(distribution: str) -> Iterator[str]:
    for requirement in map(Requirement, importlib.metadata.requires(distribution) or ()):
        extras = [e for e in ("", *_NOT_FOR_TRAINING) if _applies(requirement, e)]
        if "" in extras or not extras:
            yield requirement.name


def _applies(requirement: Requirement, extra: str) -> bool:
    return requirement.marker is None or requirement.marker.evaluate({"extra": extra})


def _commit(folder: Path) -> str | None:
    """That of the repository around `folder`, with `-dirty` if tracked files differ from it."""
    command = ["git", "--no-optional-locks", "describe", "--always", "--dirty", "--abbrev=40"]
    try:
        done = subprocess.run(
            [*command, "--exclude=*"], cwd=folder, capture_output=True, text=True, timeout=30
        )
    except (OSError, subprocess.TimeoutExpired):
        return None
    return done.stdout.strip() or None
