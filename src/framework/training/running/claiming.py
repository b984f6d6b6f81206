"""Taking a folder for a run: one training at a time, and without losing what the folder holds.

A run that replaces another, or goes on from a finished one, works in a draft folder inside it.
The old run stays whole until the new one has finished.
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
from framework.storage import inventory, saved
from framework.storage.run_folder import RESULTS, WANDB_ID, RunFolder
from framework.storage.sweep_folder import INDEX
from framework.training.config.settings import Settings

RUNS = Path("runs")
RECORDS = ("run.json", "config.yaml", "curves.jsonl", "train.log")  # written from the start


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


def check(folder: RunFolder, settings: Settings) -> None:
    """Refuse a folder in which a run would replace a model unasked, or anyone else's file."""
    if folder.path.exists() and not folder.path.is_dir():
        raise UserError(f"output_dir={folder.path} is a file. Choose a folder.")
    if folder.inventory.holds(INDEX):
        raise UserError(f"{folder.path} holds a sweep. Add -m, or choose another output_dir.")
    if saved.exists(folder.model) and not (settings.overwrite or settings.resume):
        raise UserError(
            f"{folder.path} already holds a model. Choose another output_dir, or add "
            "overwrite=true."
        )
    for each in (folder, folder.draft) if _needs_draft(folder, bool(settings.resume)) else [folder]:
        each.inventory.refuse_clashes([*RECORDS, *results(settings)])
        saved.refuse_clashes(each.model)


def results(settings: Settings) -> list[str]:
    """The files that a run writes at its end, besides the model."""
    return [*RESULTS, "report.html"] if settings.report else [*RESULTS]


@contextlib.contextmanager
def locked(path: Path) -> Iterator[None]:
    """Hold the folder at `path`, or refuse. The system frees the lock of a killed process."""
    file = path / ".lock"
    if file.is_symlink() or file.is_dir() or (file.exists() and file.stat().st_size):
        raise inventory.clash(file)  # ours is empty, and locking may truncate it
    lock = FileLock(file)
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
    if resuming:
        _remember_wandb_run(folder.latest())
    if not _needs_draft(folder, resuming):
        return folder
    draft = folder.draft
    if not (resuming and draft.record()):
        if draft.path.exists():
            draft.discard()
        if resuming:
            _carry_on(folder, draft)
    return draft


def _needs_draft(folder: RunFolder, resuming: bool) -> bool:
    finished = saved.exists(folder.model) and folder.has(RESULTS[-1])
    if resuming:
        return finished or folder.latest() != folder
    return saved.exists(folder.model) or bool(folder.latest().record())


def _carry_on(finished: RunFolder, draft: RunFolder) -> None:
    """Copy what a run needs to go on. Its record comes last, since that marks a draft as usable."""
    spent = {*RESULTS, "report.html"}
    names = sorted(set(finished.inventory.names()) - spent, key=lambda name: name == "run.json")
    with draft.inventory.writing(*names):
        for name in names:
            # A checkpoint is only ever replaced, while the other files are appended to.
            copy = atomic.link_or_copy if name.endswith(".ckpt") else shutil.copy
            with atomic.replacing(draft.path / name) as target:
                copy(finished.path / name, target)


def _remember_wandb_run(folder: RunFolder) -> None:
    """Format 1 has the id of its W&B run only in the name of a log."""
    logs = sorted(folder.path.glob("wandb/*run-*/run-*.wandb"))
    if logs and not folder.has(WANDB_ID) and folder.record()["format_version"] == 1:
        with folder.inventory.writing(WANDB_ID):
            atomic.write_text(folder.path / WANDB_ID, logs[-1].stem.removeprefix("run-"))
