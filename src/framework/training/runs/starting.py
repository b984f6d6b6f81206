"""Taking a folder for a run: without losing what it holds, and resuming only the same run."""

import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import yaml

from framework.core import atomic
from framework.models import saved
from framework.core.contracts import TrainingData
from framework.core.errors import UserError
from framework.reports.folder import RunFolder
from framework.training.runs import cache

RUN_FORMAT_VERSION = 1


def refuse_to_overwrite(path: Path, overwrite: bool) -> None:
    folder = RunFolder(path)
    if path.exists() and not path.is_dir():
        raise UserError(f"output_dir={path} is a file. Choose a folder.")
    if folder.model.exists() and not (folder.model / saved.MANIFEST).exists():
        if not folder.model.is_dir() or any(folder.model.iterdir()):
            raise UserError(f"{folder.model} exists and isn't a model. Choose another output_dir.")
    elif folder.model.exists() and not overwrite:
        raise UserError(
            f"{path} already holds a model. Choose another output_dir, or add overwrite=true."
        )
    foreign = [name for name in ("config.yaml", "metrics.json", "report.html") if folder.has(name)]
    if foreign and not folder.has("run.json") and not overwrite:
        raise UserError(
            f"{path} holds a {foreign[0]}. Choose another output_dir, or add overwrite=true."
        )


def begin(
    folder: RunFolder,
    config: dict[str, Any],
    start: dict[str, Any],
    data: TrainingData[Any],
    resuming: bool,
) -> None:
    """Write down the run's settings, how it was started, and a digest of what it learns from."""
    parts = (
        p if isinstance(p, str) else "\t".join(p) for example in data.examples for p in example
    )
    digest = cache.digest([repr(data.held_out), *parts])
    if resuming:
        earlier = yaml.safe_load((folder.path / "config.yaml").read_bytes())
        changed = list(_changes(earlier, {key: config[key] for key in ("model", "seed")}))
        changed += ["the data"] * (folder.record()["digest"] != digest)
        if changed:
            raise UserError(
                f"{folder.path} can't be resumed, since {' and '.join(changed)} changed. "
                "Only the epochs, the trainer and the logger may."
            )
    elif folder.record():
        shutil.rmtree(folder.checkpoints, ignore_errors=True)
        (folder.path / "curves.jsonl").unlink(missing_ok=True)
    record = {"format_version": RUN_FORMAT_VERSION, **start, "digest": digest}
    atomic.write_text(folder.path / "config.yaml", yaml.safe_dump(config, sort_keys=False))
    atomic.write_json(folder.path / "run.json", record)


def _changes(earlier: dict[str, Any], now: dict[str, Any], prefix: str = "") -> Iterator[str]:
    """A setting that only one side has came with a new release, and a file may have been moved."""
    for key in sorted(earlier.keys() & now.keys()):
        old, new = earlier[key], now[key]
        if isinstance(old, dict) and isinstance(new, dict):
            yield from _changes(old, new, f"{prefix}{key}.")
        elif Path(str(old)).name != Path(str(new)).name and not key.endswith("epochs"):
            yield prefix + key
