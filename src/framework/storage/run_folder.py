"""A run's folder: what lies where, and how a finished run takes the place of another."""

import json
import os
import shutil
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from framework.core import atomic
from framework.core.errors import UserError
from framework.core.results import Objective

FORMAT_VERSION = 2
DRAFT = ".unfinished"  # a run that will replace the one around it
FINISHED_DRAFT = ".finished"  # the same, from its end until all of it has been moved out
_REPLACED = ("report.html", "curves.jsonl", "checkpoints", "csv", "tensorboard", "wandb/run-id.txt")


@dataclass(frozen=True)
class RunFolder:
    """A run, as `framework.train` returns it.

    Attributes:
        path: Its folder.
    """

    path: Path

    @property
    def model(self) -> Path:
        """The saved model, for `framework.load`."""
        return self.path / "model"

    @property
    def metrics(self) -> dict[str, float]:
        """The scores, by names such as `val/f1` and `test/accuracy`."""
        scores: dict[str, float] = self.read("metrics.json")
        return scores

    @property
    def checkpoints(self) -> Path:
        """The folder from which it is resumed."""
        return self.path / "checkpoints"

    @property
    def name(self) -> str:
        """What the run is called."""
        return self.final.path.absolute().name

    @property
    def objective(self) -> Objective:
        """The score that it is ranked by."""
        return Objective(**self.record().get("objective", {}))

    @property
    def draft(self) -> "RunFolder":
        """Where a run that is to replace this one works."""
        return RunFolder(self.path / DRAFT)

    @property
    def final(self) -> "RunFolder":
        """Where this run lies once it has finished."""
        return RunFolder(self.path.parent) if self.path.name == DRAFT else self

    def latest(self) -> "RunFolder":
        """The run that was started last in this folder: the draft, if there is one."""
        drafts = (RunFolder(self.path / name) for name in (DRAFT, FINISHED_DRAFT))
        return next((draft for draft in drafts if draft.has("run.json")), self)

    def has(self, name: str) -> bool:
        """Whether the folder holds the file or folder `name`."""
        return (self.path / name).exists()

    def read(self, name: str) -> Any:
        """The content of the JSON file `name`."""
        if self.has(FINISHED_DRAFT):
            raise UserError(
                f"{self.path} is being replaced by a newer run. If that was cut short, finish it: "
                f"altitude train resume={self.path}"
            )
        return self._json(name)

    def record(self) -> dict[str, Any]:
        """How the run was started: its overrides, its sweep, and digests of its data."""
        record = dict(self._json("run.json")) if self.has("run.json") else {}
        if record.get("format_version", 1) > FORMAT_VERSION:
            raise UserError(f"{self.path} was written by a newer release. Upgrade Altitude.")
        return record

    def remove(self, *names: str) -> None:
        """Delete those of the files and folders `names` that exist."""
        for path in (self.path / name for name in names):
            if path.is_dir() and not path.is_symlink():
                shutil.rmtree(path)
            else:
                path.unlink(missing_ok=True)

    def replace_final(self) -> None:
        """If this is a draft, let it take the place of the run around it."""
        if self.final != self:
            stale = [
                name for name in _REPLACED if not self.has(name) and self.final.has("run.json")
            ]
            atomic.write_json(self.path / "stale.json", stale)
            self.path.rename(self.path.with_name(FINISHED_DRAFT))
            self.final.finish_replacing()

    def finish_replacing(self) -> None:
        """Move a finished draft out into this folder, which may also hold the user's own files.

        That takes several renames. Until the last, `read` refuses, and after a kill a second call
        does the rest.
        """
        draft = RunFolder(self.path / FINISHED_DRAFT)
        if draft.has("stale.json"):
            self.remove(*draft._json("stale.json"))
            draft.remove("stale.json")
        for source in list(draft.path.iterdir()) if self.has(FINISHED_DRAFT) else ():
            if source.name == "wandb" and self.has("wandb"):  # earlier runs may not be synced yet
                for logged in source.iterdir():
                    _move(logged, self.path / "wandb" / logged.name)
            else:
                _move(source, self.path / source.name)
        if self.has(FINISHED_DRAFT):
            shutil.rmtree(draft.path.rename(atomic.partial_path(draft.path)))

    def _json(self, name: str) -> Any:
        try:
            return json.loads((self.path / name).read_bytes())
        except (OSError, ValueError) as error:
            problem = "is damaged" if self.has(name) else "is missing"
            raise UserError(f"{self.path} isn't a finished run: {name} {problem}.") from error


def _move(source: Path, target: Path) -> None:
    if source.is_symlink() or not (source.is_dir() and target.is_dir()):
        os.replace(source, target)
        return
    # `source` stays until `target` has been swapped, so a model can be loaded at any moment.
    with atomic.replacing(target) as copy:
        shutil.copytree(source, copy, symlinks=True, copy_function=atomic.link_or_copy)
