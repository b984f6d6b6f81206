"""A run's checkpoints, and which of them a resumed run can use.

A finished stage leaves NAME.ckpt with its weights. One that might go on, having been interrupted or
having run out of epochs, leaves NAME.last.ckpt with its whole state. Each names the checkpoint of
the stage before it, so when that stage is trained further, the later ones are known to be stale.
"""

import pickle
import secrets
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from framework.core import atomic, console
from framework.core.errors import UserError
from framework.storage.run_folder import RunFolder

if TYPE_CHECKING:
    from torch.nn import Module

NOTES = "altitude"  # the key of our entries in a checkpoint


@dataclass
class CheckpointFolder:
    """The checkpoints of a run's stages, which come one after another.

    Attributes:
        run: The folder of the run.
        resuming: Whether it holds an earlier attempt that the stages so far have agreed with.
        previous: The id of the latest finished stage's checkpoint. Formats 1 and 2 have none.
    """

    run: RunFolder
    resuming: bool
    previous: str | None = None

    def final(self, stage: str) -> Path:
        return self.run.checkpoints / f"{stage}.ckpt"

    def last(self, stage: str) -> Path:
        return self.run.checkpoints / f"{stage}.last.ckpt"

    def restore(self, module: "Module", stage: str, epochs: int) -> bool:
        """Claim the stage's files, and load its weights if an earlier attempt finished it."""
        if console.is_main_process():
            paths = self.final(stage), self.last(stage)
            self.run.claim(*(path.relative_to(self.run.path).as_posix() for path in paths))
        saved = self._usable(self.final(stage), module)
        if saved is None or (not saved["stopped_early"] and saved["epochs"] < epochs):
            return False
        module.load_state_dict(saved["state_dict"])
        self.previous = saved.get("id")
        console.say(f"{stage}: already finished, skipping.")
        return True

    def start(self, module: "Module", stage: str) -> Path | None:
        """The checkpoint that the stage goes on from, if any."""
        start = self.last(stage) if self._usable(self.last(stage), module) else None
        self.resuming = False
        return start

    def finish(self, module: "Module", stage: str, outcome: dict[str, Any]) -> None:
        """Record the stage's final weights, with its `epochs`, `stopped_early` and notes."""
        self.previous = secrets.token_hex(8)
        if console.is_main_process():
            final = outcome | {"id": self.previous, "state_dict": module.state_dict()}
            write(self.final(stage), final)
            if outcome["stopped_early"]:
                self.last(stage).unlink(missing_ok=True)

    def _usable(self, path: Path, module: "Module") -> dict[str, Any] | None:
        if not (self.resuming and path.exists()):
            return None
        try:
            saved = read(path)
        except UserError as error:
            console.say(f"{error} Its stage starts again.")
            return None
        if saved.get(NOTES, {}).get("after") != self.previous:
            return None
        if misfit(saved["state_dict"], module):  # as after an upgrade of the plugin
            console.say(f"{path.name} doesn't fit the model, so its stage starts again.")
            return None
        return saved


def read(path: Path, skips_objects: bool = False) -> dict[str, Any]:
    """A checkpoint, with its weights on the CPU under `state_dict`. Nothing in it is executed.

    Args:
        path: The file.
        skips_objects: Objects such as `save_hyperparameters` may leave are ignored, not refused.
    """
    from torch import serialization

    try:
        names = serialization.get_unsafe_globals_in_checkpoint(path) if skips_objects else []
        with serialization.safe_globals([(_Skipped, name) for name in names]):
            saved = serialization.load(path, "cpu", weights_only=True)
    except (pickle.UnpicklingError, RuntimeError, EOFError, LookupError, ValueError) as error:
        raise UserError(
            f"{path} isn't read: it is damaged, or holds more than tensors and plain values."
        ) from error
    if not isinstance(saved, dict):
        raise UserError(f"{path} holds a {type(saved).__name__}, and not a checkpoint.")
    return saved if "state_dict" in saved else {"state_dict": saved}


def write(path: Path, checkpoint: dict[str, Any]) -> None:
    """Save `checkpoint` whole or not at all."""
    import torch

    with atomic.replacing(path) as draft, draft.open("wb") as file:
        try:
            torch.save(checkpoint, file)
        except RuntimeError as error:  # how torch reports a full disk
            raise OSError("the disk may be full") from error


def misfit(weights: dict[str, Any], module: "Module") -> str | None:
    """The first reason why `module` can't take `weights`, if there is one."""
    given, wanted = _shapes(weights), _shapes(module.state_dict())
    for name in {**wanted, **given}:
        if name not in given:
            return f"it lacks the model's {name}"
        if name not in wanted:
            return f"the model lacks its {name}"
        if given[name] != wanted[name]:
            return f"its {name} has the shape {given[name]}, and the model's {wanted[name]}"
    return None


class _Skipped:
    """Stands in for any class or function that a checkpoint names, and does nothing."""

    def __init__(self, *_: Any) -> None:
        pass

    def __setstate__(self, _: Any) -> None:
        pass


def _shapes(state: dict[str, Any]) -> dict[str, list[int]]:
    return {name: list(getattr(value, "shape", ())) for name, value in state.items()}
