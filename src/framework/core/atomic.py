"""Writing that a kill or a full disk can't leave half done: build aside, then rename."""

import ctypes
import json
import os
import secrets
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from framework.core.errors import UserError

PARTIAL = ".partial-"  # starts the name of what a kill may leave behind


@contextmanager
def replacing(target: Path) -> Iterator[Path]:
    """A path at which to make a file or folder, which replaces `target` if the block succeeds."""
    target = Path(os.path.realpath(target))  # write through a link, rather than over it
    draft = partial_path(target)
    with _cleaning_up(draft, target):
        target.parent.mkdir(parents=True, exist_ok=True)
        yield draft
        for path in draft.rglob("*") if draft.is_dir() else [draft]:
            if path.is_file() and not path.is_symlink() and os.access(path, os.W_OK):
                with path.open("rb+") as file:
                    os.fsync(file.fileno())
        if target.exists():
            shutil.copymode(target, draft)
        if draft.is_dir() and target.is_dir():
            _exchange(draft, target)
        else:
            os.replace(draft, target)
        _sync_names(target.parent)


@contextmanager
def scratch(folder: Path) -> Iterator[Path]:
    """A new folder inside `folder`, which is deleted afterwards."""
    path = partial_path(folder / "scratch")
    with _cleaning_up(path, folder):
        path.mkdir(parents=True)
        yield path


def partial_path(target: Path) -> Path:
    """An unused name beside `target`, for something that is being written."""
    return target.with_name(PARTIAL + secrets.token_hex(4))


def link_or_copy(source: str | Path, target: str | Path) -> None:
    """Copy a file that is only ever replaced and never changed, for which a link will do."""
    try:
        os.link(source, target)
    except OSError:
        shutil.copy(source, target)


def write_text(target: Path, text: str) -> None:
    """Replace the file `target` with `text`, in UTF-8."""
    with replacing(target) as draft:
        draft.write_text(text, encoding="utf-8", errors="backslashreplace")


def write_json(target: Path, value: Any) -> None:
    """Replace the file `target` with `value`, as JSON."""
    write_text(target, json.dumps(value, indent=2, ensure_ascii=False) + "\n")


def set_aside(folder: Path) -> Path:
    """Where `folder` waits while it is replaced, on file systems that can't swap in one step."""
    return folder.with_name(f".{folder.name}.previous")


@contextmanager
def _cleaning_up(draft: Path, target: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        problem = error.strerror or error
        raise UserError(f"Can't write {target}: {problem}. What was there is unchanged.") from error
    finally:
        if draft.is_dir():
            shutil.rmtree(draft, ignore_errors=True)
        elif draft.exists():
            draft.unlink()


def _sync_names(folder: Path) -> None:
    """Keep a power cut from undoing a rename in `folder`."""
    with suppress(OSError):  # Windows and some network drives can't, and the rename is done
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def _exchange(draft: Path, target: Path) -> None:
    if sys.platform != "win32":
        libc, paths = ctypes.CDLL(None), (os.fsencode(draft), os.fsencode(target))
        here, swap = -100, 2  # AT_FDCWD; RENAME_EXCHANGE on Linux and RENAME_SWAP on macOS
        if hasattr(libc, "renameat2") and not libc.renameat2(here, paths[0], here, paths[1], swap):
            return
        if hasattr(libc, "renamex_np") and not libc.renamex_np(*paths, swap):
            return
    previous = set_aside(target)
    if os.path.lexists(previous):
        raise UserError(f"{previous} is in the way of replacing {target}. Move it.")
    target.rename(previous)
    draft.rename(target)
    previous.rename(draft)
