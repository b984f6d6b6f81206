"""`init_from`: starting each stage from the weights of an earlier run."""

import json
import weakref
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from framework.core import state
from framework.core.console import say
from framework.core.errors import UserError
from framework.storage.run_folder import RunFolder
from framework.training.lightning import checkpoints

if TYPE_CHECKING:
    from torch.nn import Module


@dataclass
class WarmStart:
    """The weights that `init_from` names.

    Attributes:
        source: The setting.
        run: The run that it is, or lies in.
        stages: That run's checkpoint for each of its stages.
        file: The setting, if it is a checkpoint. It goes before the run's wherever it fits.
    """

    source: Path
    run: RunFolder | None
    stages: dict[str, Path]
    file: Path | None
    _used: set[Path] = field(default_factory=set)
    _started: "weakref.WeakKeyDictionary[Module, Path]" = field(
        default_factory=weakref.WeakKeyDictionary
    )

    @classmethod
    def at(cls, source: Path) -> "WarmStart":
        """Find the checkpoints of `source`: a run, its saved model, or one checkpoint."""
        if not source.exists():
            raise UserError(f"init_from={source} doesn't exist. Give a run or a checkpoint.")
        places = [source, *source.absolute().parents[: 3 if source.is_file() else 1]]
        run = next((run for run in map(RunFolder, places) if run.has("run.json")), None)
        ours = [run.path / name for name in run.inventory.names()] if run else []
        paths = sorted(path for path in ours if path.match("checkpoints/*.ckpt"))
        # NAME.ckpt sorts before NAME.last.ckpt, which counts only if the stage didn't finish.
        stages = {path.stem.removesuffix(".last"): path for path in reversed(paths)}
        if source.is_dir() and not stages:
            reason = "its model has no weights that train by epochs" if run else "it isn't a run"
            raise UserError(
                f"init_from={source} has no checkpoints to start from: {reason}. Give the folder "
                "of a run that has checkpoints/, or a .ckpt file."
            )
        return cls(source, run, stages, source if source.is_file() else None)

    @cached_property
    def inherited(self) -> dict[str, Any]:
        """What the earlier run passed to `Run.inherit`."""
        values: dict[str, Any] = {}
        for path in filter(None, [*self.stages.values(), self.file]):
            values |= _notes(path).get("inherited", {})
        if not values and self.run and (file := self.run.model / state.VALUES).exists():
            values = json.loads(file.read_bytes())  # formats 1 and 2 have them only in the model
        return values

    def has(self, stage: str) -> bool:
        """Whether there are weights for `stage`."""
        if stage in self.stages or not self.file:
            return stage in self.stages
        return str(_notes(self.file).get("stage", self.file.stem)).startswith(stage)

    def load(self, module: "Module", stage: str, trains: bool, validates: bool) -> None:
        """Give `module` the weights that `stage` starts from.

        Args:
            module: About to be fitted.
            stage: Its stage's name.
            trains: False under `trainer.max_epochs=0`.
            validates: False for a refit, which builds on what this run has just trained.
        """
        earlier = self._started.get(module)
        if earlier and ((trains and not validates) or earlier == self.file):
            return
        own = self.stages.get(stage)
        others = [] if earlier else self.stages.values()
        reasons = []
        for path in filter(None, [self.file, *([own] if own else others)]):
            weights = checkpoints.read(path, skips_objects=True)["state_dict"]
            if reason := checkpoints.misfit(weights, module):
                reasons.append(f"{path.name} doesn't fit the stage {stage}: {reason}.")
                continue
            module.load_state_dict(weights)
            self._started[module] = path
            self._used.add(path)
            say(f"{stage}: starts from {path}.")
            return
        if own or not self._used or not (trains or earlier):
            raise UserError(
                f"Can't start from init_from={self.source}. {reasons[-1 if own else 0]} "
                "Give a whole run, with the model and the sizes that it was trained with."
            )
        if not earlier:
            say(f"{stage}: init_from has no weights for it, so it starts afresh.")

    def check_used(self, model: str) -> None:
        """After a fit, refuse a `model` that took no weights, or not those of the given file."""
        if not self._used:
            raise UserError(
                f"model={model} has nothing to start from, since none of it trains by epochs. "
                "Leave init_from out."
            )
        if self.file and self.file not in self._used:
            raise UserError(f"init_from={self.file} fits no stage of model={model}.")


def _notes(path: Path) -> dict[str, Any]:
    return dict(checkpoints.read(path, skips_objects=True).get(checkpoints.NOTES, {}))
