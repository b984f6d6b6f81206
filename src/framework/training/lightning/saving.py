"""When and how a Trainer saves its state."""

import signal
import time
from pathlib import Path
from typing import Any

from pytorch_lightning import Callback, LightningModule, Trainer
from pytorch_lightning.plugins.io import TorchCheckpointIO

from framework.core import interruption
from framework.training.lightning import checkpoints

CHECKPOINT_SECONDS = 30
GRACE_SECONDS = 10  # how long a signal waits for the epoch's end, from which resuming is exact
VOTE_STEPS = 20  # processes wait for each other to agree on stopping, so they do it rarely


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

    def on_train_batch_start(
        self, trainer: Trainer, module: LightningModule, batch: Any, batch_idx: int
    ) -> None:
        if trainer.world_size > 1 and batch_idx % VOTE_STEPS:
            return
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
        checkpoints.write(Path(path), checkpoint)


class Annotate(Callback):
    """Adds `notes` to every checkpoint of a stage, the user's own too."""

    def __init__(self, notes: dict[str, Any]) -> None:
        self.notes = notes

    def on_save_checkpoint(
        self, trainer: Trainer, module: LightningModule, checkpoint: dict[str, Any]
    ) -> None:
        checkpoint[checkpoints.NOTES] = self.notes


def _any_process(trainer: Trainer, decision: bool) -> bool:
    return trainer.strategy.reduce_boolean_decision(decision, all=False)
