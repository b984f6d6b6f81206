"""The record of the files that Altitude wrote in a folder. No other file is replaced or deleted.

A file is ours if the record lists it and it still has the recorded digest, so one that the user has
edited is the user's. A file that is being written is listed without a digest.
"""

import contextlib
import hashlib
import json
import os
import shutil
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from framework.core import atomic
from framework.core.errors import UserError

INVENTORY = ".altitude-files.json"
_KEY = "written_by_altitude"
_BINARY_PROBE = 8000  # git takes a file for text if so many of its first bytes hold no NUL

Entries = dict[str, str | None]


@dataclass(frozen=True)
class Inventory:
    """Our files in a folder. Names are relative to it, with forward slashes.

    Attributes:
        folder: Which may also hold anyone else's files.
        recognize: Where the folder has no record, gives the files that are ours by their content:
            their names, or a mapping of those to digests.
    """

    folder: Path
    recognize: Callable[[Path], Iterable[str]] = lambda folder: ()

    def names(self) -> list[str]:
        """Our files."""
        entries = self._entries()
        return [name for name in entries if self._is_ours(name, entries)]

    def holds(self, name: str) -> bool:
        """Whether there is a file of ours called `name`."""
        return self._is_file(name) and self._is_ours(name, self._entries())

    def is_foreign(self, name: str) -> bool:
        """Whether something that isn't ours is in the way of a file called `name`."""
        return self._obstacle(name, self._entries()) is not None

    def refuse_clashes(self, names: Iterable[str]) -> None:
        """Raise unless files called `names` can be written without loss."""
        entries = self._entries()
        for name in names:
            if obstacle := self._obstacle(name, entries):
                why = "was changed after Altitude wrote it" if name in entries else None
                raise clash(obstacle, why)

    def claim(self, names: Iterable[str]) -> None:
        """Record that `names` are about to be written, or refuse a clash."""
        names = list(names)
        self.refuse_clashes(names)
        self._update(dict.fromkeys(names))

    def seal(self, names: Iterable[str] | None = None) -> None:
        """Record `names` as we have just written them. By default, all that were claimed."""
        if names is None:
            names = [name for name, recorded in self._entries().items() if recorded is None]
        names = list(names)
        written = {name: digest(self.folder / name) for name in names if self._is_file(name)}
        self._update(dict(written), without=set(names) - written.keys())

    @contextlib.contextmanager
    def writing(self, *names: str) -> Iterator[None]:
        """Claim `names`, for the block to write."""
        self.claim(names)
        try:
            yield
        finally:
            self.seal(names)

    def remove(self, names: Iterable[str]) -> None:
        """Delete those of `names` that are ours, and the subfolders that this empties."""
        entries = self._entries()
        for name in names:
            if self._is_ours(name, entries):
                (self.folder / name).unlink()
                _remove_empty_parents(self.folder, name)

    def clear(self) -> None:
        """Delete all our files, their record, and the folder if that empties it."""
        self.remove(self.names())
        with contextlib.suppress(OSError):
            (self.folder / INVENTORY).unlink(missing_ok=True)
            self.folder.rmdir()

    def install(self, source: Path, names: list[str]) -> None:
        """Replace our files with copies of `names` in `source`. After a kill, call it again."""
        stale = set(self.names()) - set(names)
        with self.writing(*names):
            self.remove(stale)
            for name in names:
                with atomic.replacing(self.folder / name) as draft:
                    atomic.link_or_copy(source / name, draft)

    @contextlib.contextmanager
    def replacing(self) -> Iterator[Path]:
        """A scratch folder, whose files replace ours if the block succeeds."""
        with atomic.scratch(self.folder) as draft:
            yield draft
            self.install(draft, files_in(draft))

    def copy_others(self, target: Path) -> None:
        """Copy all that isn't ours into `target`, which is to replace the whole folder."""
        self.refuse_clashes(files_in(target))
        names = self.names()
        ours = {self.folder / name for name in names}
        shutil.copytree(
            self.folder,
            target,
            symlinks=True,
            ignore=lambda parent, found: [name for name in found if Path(parent, name) in ours],
            copy_function=atomic.link_or_copy,
            dirs_exist_ok=True,
        )
        for name in names:
            _remove_empty_parents(target, name)

    def _entries(self) -> Entries:
        path = self.folder / INVENTORY
        if not os.path.lexists(path):
            found = self.recognize(self.folder)
            return found if isinstance(found, dict) else dict.fromkeys(found)
        try:
            entries = json.loads(path.read_bytes())[_KEY].items()
        except (OSError, ValueError, LookupError, TypeError, AttributeError):
            raise clash(path) from None
        return {name: recorded for name, recorded in entries if is_inside(name)}

    def _update(self, changes: Entries, without: Iterable[str] = ()) -> None:
        entries = self._entries()
        if not (self.folder / INVENTORY).exists():
            entries = {name: entries[name] or digest(self.folder / name) for name in entries}
        dropped = set(without) | {name for name in entries if entries[name] and not self._has(name)}
        kept = {name: recorded for name, recorded in entries.items() if name not in dropped}
        atomic.write_json(self.folder / INVENTORY, {_KEY: kept | changes})

    def _obstacle(self, name: str, entries: Entries) -> Path | None:
        for parent in Path(name).parents:
            if self._has(parent) and not (self.folder / parent).is_dir():
                return self.folder / parent
        return self.folder / name if self._has(name) and not self._is_ours(name, entries) else None

    def _is_ours(self, name: str, entries: Entries) -> bool:
        if name not in entries or not self._is_file(name):
            return False
        recorded = entries[name]
        return recorded is None or has_digest(self.folder / name, recorded)

    def _is_file(self, name: str) -> bool:
        return (self.folder / name).is_file() and not (self.folder / name).is_symlink()

    def _has(self, name: str | Path) -> bool:
        return os.path.lexists(self.folder / name)


def clash(path: Path, why: str | None = None) -> UserError:
    """The error for someone else's file at a `path` that we need."""
    why = why or "wasn't written by Altitude"
    return UserError(f"{path} {why}, so it won't be replaced. Move it, or choose another folder.")


def files_in(folder: Path, pattern: str = "**/*") -> list[str]:
    """The names of the files in `folder` that match a glob `pattern`."""
    paths = (path for path in folder.glob(pattern) if path.is_file())
    return sorted(path.relative_to(folder).as_posix() for path in paths)


def is_inside(name: str) -> bool:
    """Whether a recorded `name` stays within its folder."""
    return not Path(name).anchor and ".." not in Path(name).parts


def digest(path: Path) -> str:
    """The SHA-256 of a file."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def has_digest(path: Path, expected: str) -> bool:
    """Whether a file has that digest, or had it before git converted its line ends."""
    if digest(path) == expected:
        return True
    with path.open("rb") as file:
        if b"\0" in (start := file.read(_BINARY_PROBE)):
            return False
        unix = (start + file.read()).replace(b"\r\n", b"\n")
    variants = (unix, unix.replace(b"\n", b"\r\n"))
    return any(hashlib.sha256(content).hexdigest() == expected for content in variants)


def _remove_empty_parents(folder: Path, name: str) -> None:
    with contextlib.suppress(OSError):
        for parent in Path(name).parents[:-1]:
            (folder / parent).rmdir()
