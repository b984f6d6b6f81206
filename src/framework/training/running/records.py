"""What a run writes down as it starts, by which it is resumed only as the same run."""

import hashlib
import os
from collections.abc import Iterable, Iterator
from dataclasses import asdict
from pathlib import Path
from typing import Any

import yaml

from framework import tasks
from framework.core import atomic
from framework.core.data import TrainingData
from framework.core.errors import UserError
from framework.storage import saved
from framework.storage.run_folder import FORMAT_VERSION, RunFolder
from framework.training import cache
from framework.training.config.jobs import Request

_FIXED = ("model", "seed", "preprocess", "teacher")  # what mustn't change when a run is resumed


def begin(
    folder: RunFolder,
    request: Request,
    data: TrainingData[Any],
    start: dict[str, Any],
    resuming: bool,
) -> dict[str, Any]:
    """Write config.yaml and run.json, and return the config.

    Args:
        folder: Where the run works.
        request: What the user asked for.
        data: What it learns from.
        start: More for run.json about how it was started.
        resuming: Whether `folder` holds an earlier attempt, which must be at the same run.
    """
    config = request.settings.model_dump(mode="json") | {"output_dir": str(folder.final.path)}
    fixed = _flat({key: config[key] for key in _FIXED})
    record = {
        "format_version": FORMAT_VERSION,
        "overrides": request.words,
        "choices": request.choices,
        **start,
        "objective": asdict(tasks.named(request.settings.task).objective),
        "digest": cache.digest([repr(data.held_out), *_parts(data.examples), *data.unlabelled]),
        "validation_digest": cache.digest(_parts(data.val)),
        "inputs": {key: mark for key, value in fixed.items() if (mark := _fingerprint(value))},
    }
    if resuming:
        _refuse_changes(folder, fixed, record)
    atomic.write_text(folder.path / "config.yaml", yaml.safe_dump(config, sort_keys=False))
    atomic.write_json(folder.path / "run.json", record)
    return config


def _refuse_changes(folder: RunFolder, fixed: dict[str, Any], record: dict[str, Any]) -> None:
    earlier_record = folder.record()
    config = yaml.safe_load((folder.path / "config.yaml").read_bytes())
    earlier = _flat({key: config.get(key) for key in _FIXED})
    marks = earlier_record.get("inputs", {})

    def is_same(key: str) -> bool:
        old, new = earlier[key], fixed[key]
        if key in record["inputs"] and "inputs" not in earlier_record:
            return Path(str(old)).name == Path(new).name  # all that format 1 knows of a file
        if key in record["inputs"] and key in marks:  # a file may be moved, and mustn't be changed
            return bool(marks[key] == record["inputs"][key])
        return bool(old == new) or key.endswith("epochs")

    # A setting that only one side has came with a new release, unless the other has it in parts.
    changed = [key for key in fixed if key in earlier and not is_same(key)]
    for one, other in ((earlier, fixed), (fixed, earlier)):
        changed += [key for key in one if any(each.startswith(f"{key}.") for each in other)]
    changed += ["the data"] * (earlier_record["digest"] != record["digest"])
    if changed:
        raise UserError(
            f"{folder.final.path} can't be resumed, since {' and '.join(changed)} changed. "
            "Only the epochs, the trainer, the callbacks and the logger may."
        )


def _flat(node: dict[str, Any], prefix: str = "") -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for key, value in node.items():
        nested = isinstance(value, dict) and value
        flat |= _flat(value, f"{prefix}{key}.") if nested else {f"{prefix}{key}": value}
    return flat


def _parts(examples: Iterable[Any]) -> Iterator[str]:
    for example in examples:
        for part in example:
            yield "\t".join(map(str, part)) if isinstance(part, list | tuple) else str(part)


def _fingerprint(value: Any) -> str | None:
    """If a setting names a file or a model, a digest of it; if another folder, its whole path."""
    if not isinstance(value, str) or not os.path.exists(value):
        return None
    path = Path(value)
    for file in (path, path / saved.MANIFEST, path / "model" / saved.MANIFEST):
        if file.is_file():
            with file.open("rb") as content:
                return hashlib.file_digest(content, "sha256").hexdigest()
    return str(path.resolve())
