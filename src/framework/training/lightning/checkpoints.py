"""A run's checkpoints: when they are saved, and which of them a resumed run can use.

A finished stage leaves NAME.ckpt with its weights. One that might go on, having been interrupted or
having run out of epochs, leaves NAME.last.ckpt with its whole state.
"""

import pickle
import signal
import time
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import torch
from pytorch_lightning import Callback, LightningModule, Trainer
from pytorch_lightning.plugins.io import TorchCheckpointIO

from framework.core import atomic, console, interruption

CHECKPOINT_SECONDS = 30
GRACE_SECONDS = 10  # how long a signal waits for the epoch's end, from which resuming is exact


@dataclass
class CheckpointFolder:
    """The checkpoints of a run's stages, which come one after another.

    Attributes:
        path: The folder.
        resuming: Whether it holds an earlier attempt that the stages so far have agreed with.
    """

    path: Path
    resuming: bool
    _finished: list[str] = field(default_factory=list)

    def last(self, stage: str) -> Path:
        return self.path / f"{stage}.last.ckpt"

    def restore(self, module: LightningModule, stage: str, epochs: int) -> bool:
        """Load the stage's weights, if an earlier attempt finished it."""
        saved = self._read(self.path / f"{stage}.ckpt", module)
        if saved is None or (not saved["stopped_early"] and saved["epochs"] < epochs):
            return False
        module.load_state_dict(saved["state_dict"])
        self._finished.append(stage)
        console.say(f"{stage}: already finished, skipping.")
        return True

    def start(self, module: LightningModule, stage: str) -> Path | None:
        """The checkpoint that the stage goes on from, if any. Those of later stages are stale."""
        start = self.last(stage) if self._read(self.last(stage), module) else None
        if self.resuming and console.is_main_process():
            if not start and any(self.path.glob(f"{stage}.*ckpt")):
                console.say(f"{stage}: its checkpoint doesn't fit the model, so it starts again.")
            valid = {f"{name}{end}" for name in self._finished for end in (".ckpt", ".last.ckpt")}
            for path in self.path.glob("*.ckpt"):
                if path != start and path.name not in valid:
                    path.unlink()
        self.resuming = False
        return start

    def finish(self, module: LightningModule, stage: str, trainer: Trainer) -> None:
        """Record the stage's final weights."""
        self._finished.append(stage)
        if trainer.is_global_zero:
            outcome = {"epochs": trainer.current_epoch, "stopped_early": trainer.should_stop}
            checkpoint = outcome | {"state_dict": module.state_dict()}
            AtomicCheckpointIO().save_checkpoint(checkpoint, self.path / f"{stage}.ckpt")
            if trainer.should_stop:
                self.last(stage).unlink(missing_ok=True)

    def _read(self, path: Path, module: LightningModule) -> dict[str, Any] | None:
        """A checkpoint whose weights fit `module`. An upgraded plugin's may not."""
        if not (self.resuming and path.exists()):
            return None
        try:
            saved: dict[str, Any] = torch.load(path, "cpu", weights_only=True)
        except pickle.UnpicklingError:
            console.say(f"{path.name} holds more than tensors and plain values, so it isn't read.")
            return None
        return saved if _shapes(saved["state_dict"]) == _shapes(module.state_dict()) else None


class SaveProgress(Callback):
    """Saves the training state now and then, at the last epoch, and before yielding to a signal.

    A signal is held back until the state is saved, and then goes to the handler that it had before
    the Trainer started: ours, which stops the run, or submitit's, which requeues it.
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        self.saved_at = time.monotonic()
        self.signals: list[int] = []
        self.signalled_at = 0.0
        self.is_saving = False
        numbers = [signal.SIGINT, signal.SIGTERM]
        numbers += [signal.SIGUSR2] if interruption.under_submitit() else []
        handlers = {number: signal.getsignal(number) for number in numbers}
        self.handlers = {number: each for number, each in handlers.items() if callable(each)}

    def on_train_start(self, trainer: Trainer, module: LightningModule) -> None:
        # Only now, since Lightning has just installed its own. It restores the earlier ones.
        interruption.install(self._hold_back, self.handlers)

    def on_train_batch_start(self, trainer: Trainer, *_: Any) -> None:
        overdue = bool(self.signals) and time.monotonic() - self.signalled_at > GRACE_SECONDS
        if _any_process(trainer, overdue):
            self._save(trainer, signalled=True)

    def on_train_epoch_end(self, trainer: Trainer, module: LightningModule) -> None:
        if trainer.should_stop:
            return  # the stage is over, and its weights are about to be saved
        signalled = _any_process(trainer, bool(self.signals))
        due = _any_process(trainer, time.monotonic() - self.saved_at > CHECKPOINT_SECONDS)
        if signalled or due or trainer.current_epoch + 1 == trainer.max_epochs:
            self._save(trainer, signalled)

    def on_save_checkpoint(
        self, trainer: Trainer, module: LightningModule, checkpoint: dict[str, Any]
    ) -> None:
        if self.is_saving:  # resuming has the config, and won't unpickle a path or a partial
            checkpoint.pop("hyper_parameters", None)
            checkpoint.pop("datamodule_hyper_parameters", None)

    def pass_signals_on(self) -> None:
        while self.signals:
            number = self.signals.pop(0)
            self.handlers[signal.Signals(number)](number, None)

    def _save(self, trainer: Trainer, signalled: bool) -> None:
        self.is_saving = True
        trainer.save_checkpoint(self.path, weights_only=False)
        self.is_saving, self.saved_at = False, time.monotonic()
        if signalled and not self.signals:  # another process was
            interruption.interrupt(signal.SIGTERM)
        self.pass_signals_on()

    def _hold_back(self, number: int, frame: Any) -> None:
        # A terminal signals a whole process group, and a launcher passes the signal on: an echo
        # within a second is no second Ctrl-C.
        if not self.signals:
            self.signalled_at = time.monotonic()
        elif number in self.signals and time.monotonic() - self.signalled_at > 1:
            self.handlers[signal.Signals(number)](number, frame)
        if number not in self.signals:
            self.signals.append(number)


class AtomicCheckpointIO(TorchCheckpointIO):
    """Writes a checkpoint whole or not at all."""

    def save_checkpoint(self, checkpoint: dict[str, Any], path: Any, *_: Any, **__: Any) -> None:
        with atomic.replacing(Path(path)) as draft, draft.open("wb") as file:
            try:
                torch.save(checkpoint, file)
            except RuntimeError as error:  # how torch reports a full disk
                raise OSError("the disk may be full") from error


def _shapes(state: dict[str, Any]) -> dict[str, Any]:
    return {name: getattr(value, "shape", None) for name, value in state.items()}


def _any_process(trainer: Trainer, decision: bool) -> bool:
    return trainer.strategy.reduce_boolean_decision(decision, all=False)
