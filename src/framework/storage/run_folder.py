"""A run's folder: what lies where, and how a finished run takes the place of another."""

import contextlib
import json
import os
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

from framework.core.errors import UserError
from framework.core.results import Objective
from framework.storage import recognizing, saved, settings, upgrades
from framework.storage.inventory import Inventory, files_in

DRAFT = ".unfinished"  # a run that will replace the one around it
RESULTS = ("analysis.json", "metrics.json")  # the last of them marks a run as finished
WANDB_ID = "wandb/run-id.txt"
# What Lightning's callbacks and loggers write, under names that can't be claimed beforehand.
_OF_LIBRARIES = ("checkpoints/*/*.ckpt", "*/events.out.tfevents.*")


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
    def inventory(self) -> Inventory:
        """The files that the run wrote, besides its model and its W&B runs."""
        return Inventory(self.path, recognizing.run_files)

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
        return self.draft if self.draft.record() else self

    def has(self, name: str) -> bool:
        """Whether the folder holds the file or folder `name`."""
        return (self.path / name).exists()

    def read(self, name: str) -> Any:
        """The content of the JSON file `name`."""
        if not self.has(name) and self.draft.has(name):
            raise UserError(
                f"{self.path} is being replaced by a newer run. If that was cut short, finish it: "
                f"altitude train resume={self.path}"
            )
        try:
            return json.loads((self.path / name).read_bytes())
        except (OSError, ValueError) as error:
            problem = "is damaged" if self.has(name) else "is missing"
            raise UserError(f"{self.path} isn't a finished run: {name} {problem}.") from error

    def record(self) -> dict[str, Any]:
        """How the run was started, as the current format has it. Empty if there is no run."""
        try:
            record: dict[str, Any] = json.loads((self.path / "run.json").read_bytes())
            version, _ = int(record["format_version"]), record["overrides"]
        except (OSError, ValueError, KeyError, TypeError):
            return {}
        if version > upgrades.FORMAT_VERSION:
            raise UserError(f"{self.path} was written by a newer release. Upgrade Altitude.")
        for step in upgrades.since(version):
            step.record(record)
        return record

    def config(self) -> dict[str, Any]:
        """The settings that it was given, before the model chose any from the data."""
        record = self.record()
        try:
            config: dict[str, Any] = yaml.safe_load((self.path / "config.yaml").read_bytes())
            for step in upgrades.since(record["format_version"]):
                step.config(config)
            flat = settings.flattened(config)
        except (OSError, yaml.YAMLError, LookupError, TypeError, AttributeError) as error:
            raise UserError(f"{self.path / 'config.yaml'} is missing or damaged.") from error
        unedited = {
            key: entry["given"]
            for key, entry in record["left_to_data"].items()
            if flat.get(key, entry["chosen"]) == entry["chosen"]
        }
        return settings.updated(config, unedited)

    def claim(self, *names: str) -> None:
        """Record that the run is about to write `names`, or refuse if others' files have them."""
        self.final.inventory.refuse_clashes(names)
        self.inventory.claim(names)

    @contextlib.contextmanager
    def recording(self) -> Iterator[None]:
        """Afterwards, record what was claimed and what libraries wrote meanwhile.

        A user may add files to a run while it trains, but has no business in a draft.
        """
        patterns = _OF_LIBRARIES if self.final == self else ("**/*",)

        def found() -> set[str]:
            names = {name for pattern in patterns for name in files_in(self.path, pattern)}
            return {name for name in names if not name.startswith(("model/", "wandb/", "."))}

        before = found()
        try:
            yield
        finally:
            self.inventory.seal()
            self.inventory.seal(found() - before)

    def replace_final(self) -> None:
        """If this is a draft, let it take the place of the run around it.

        The draft stays whole until all of it has been copied, so after a kill it can be resumed.
        """
        final = self.final
        if final == self:
            return
        names = sorted(self.inventory.names(), key=lambda name: (name in RESULTS, name))
        final.inventory.refuse_clashes(names)
        saved.refuse_clashes(final.model, files_in(self.model))
        final.inventory.remove(RESULTS)
        saved.copy(self.model, final.model)
        final.inventory.install(self.path, names)
        self.discard()

    def discard(self) -> None:
        """Delete this draft. Its W&B runs join the earlier ones, as they may not be synced yet."""
        for logged in list(self.path.glob("wandb/*")):
            target = self.final.path / "wandb" / logged.name
            is_run = logged.is_dir() and not logged.is_symlink() and not os.path.lexists(target)
            if is_run or (logged.is_symlink() and (target.is_symlink() or not target.exists())):
                target.parent.mkdir(exist_ok=True)
                logged.replace(target)
        with contextlib.suppress(OSError):
            (self.path / "wandb").rmdir()
        self.inventory.seal()  # so that its files are still known once run.json is gone
        self.inventory.remove(["run.json"])
        saved.remove(self.model)
        self.inventory.clear()
