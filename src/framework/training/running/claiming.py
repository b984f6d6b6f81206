"""Taking a folder for a run: one training at a time, and without losing what the folder holds.

A run that replaces a finished one, or goes on from it, works in a draft folder inside it. The old
run stays whole until the new one has finished.
"""

import contextlib
import itertools
import shutil
import time
from collections.abc import Iterator
from pathlib import Path

from filelock import FileLock, Timeout

from framework.core import atomic
from framework.core.errors import UserError
from framework.storage import saved
from framework.storage.run_folder import RunFolder

RUNS = Path("runs")
_CARRIED_ON = ("run.json", "config.yaml", "curves.jsonl", "wandb", "tensorboard")
_OF_AN_ATTEMPT = ("checkpoints", "curves.jsonl", "wandb/run-id.txt")


def new_folder(suffix: str) -> Path:
    """A new, empty folder under runs/, even if another process wants one in the same second."""
    stem = f"{time.strftime('%Y-%m-%d_%H-%M-%S')}_{suffix}"
    RUNS.mkdir(exist_ok=True)
    for number in itertools.count(1):
        path = RUNS / (stem if number == 1 else f"{stem}-{number}")
        with contextlib.suppress(FileExistsError):
            path.mkdir()
            break
    return path


def refuse_to_overwrite(path: Path, overwrite: bool) -> None:
    """Refuse a folder that holds a model, unless to `overwrite` it, or anything that isn't ours."""
    folder = RunFolder(path)
    if path.exists() and not path.is_dir():
        raise UserError(f"output_dir={path} is a file. Choose a folder.")
    if not saved.is_replaceable(folder.model):
        raise UserError(f"{folder.model} exists and isn't a model. Choose another output_dir.")
    if (folder.model / saved.MANIFEST).exists() and not overwrite:
        raise UserError(
            f"{path} already holds a model. Choose another output_dir, or add overwrite=true."
        )
    foreign = [name for name in ("config.yaml", "metrics.json", "report.html") if folder.has(name)]
    if foreign and not folder.has("run.json") and not overwrite:
        raise UserError(
            f"{path} holds a {foreign[0]}. Choose another output_dir, or add overwrite=true."
        )


@contextlib.contextmanager
def locked(path: Path) -> Iterator[None]:
    """Hold the folder at `path`, or refuse. The system frees the lock of a killed process."""
    lock = FileLock(path / ".lock")
    try:
        path.mkdir(parents=True, exist_ok=True)
        lock.acquire(timeout=0)
    except Timeout:
        raise UserError(
            f"Another training is writing to {path}. Wait for it, or choose another output_dir."
        ) from None
    except OSError as error:
        raise UserError(
            f"Can't write {path}: {error.strerror}. Choose another output_dir."
        ) from error
    try:
        yield
    finally:
        lock.release()


def working_folder(folder: RunFolder, resuming: bool) -> RunFolder:
    """Where a run writes until it has finished, made ready. `folder` must be locked."""
    folder.finish_replacing()
    draft = folder.draft
    if resuming and draft.has("run.json"):
        return draft
    shutil.rmtree(draft.path, ignore_errors=True)
    if not (folder.has("metrics.json") or (folder.model / saved.MANIFEST).exists()):
        if not resuming and folder.record():
            folder.remove(*_OF_AN_ATTEMPT)
        return folder
    draft.path.mkdir()
    if resuming:
        _carry_on(folder, draft)
    return draft


def _carry_on(finished: RunFolder, draft: RunFolder) -> None:
    """Copy what a run needs to go on. Its record comes last, since that marks a draft as usable."""
    if finished.checkpoints.is_dir():
        shutil.copytree(finished.checkpoints, draft.checkpoints, copy_function=atomic.link_or_copy)
    for name in filter(finished.has, reversed(_CARRIED_ON)):
        source, target = finished.path / name, draft.path / name
        if source.is_dir():
            shutil.copytree(source, target, symlinks=True)
        else:
            shutil.copy(source, target)
