"""What the framework adds to every Trainer."""

import signal
import statistics
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
from pytorch_lightning import Callback, LightningModule, Trainer
from pytorch_lightning.callbacks import EarlyStopping, ProgressBar
from pytorch_lightning.plugins.io import TorchCheckpointIO

from framework.core import atomic, console, interruption
from framework.core.errors import UserError

CHECKPOINT_SECONDS = 30
GRACE_SECONDS = 10  # how long a signal waits for the epoch's end, from which resuming is exact


class KeepBest(EarlyStopping):
    """Early stopping that remembers the best epoch's weights."""

    def __init__(self, monitor: str, patience: int) -> None:
        super().__init__(monitor, patience=patience, mode="max", check_on_train_epoch_end=True)
        self.weights: dict[str, torch.Tensor] | None = None

    def on_train_epoch_end(self, trainer: Trainer, module: LightningModule) -> None:
        super().on_train_epoch_end(trainer, module)
        # A tie goes to the later epoch: on a small validation set, most epochs tie.
        if trainer.callback_metrics[self.monitor].cpu() >= self.best_score.cpu():
            self.weights = {k: v.detach().cpu().clone() for k, v in module.state_dict().items()}

    def state_dict(self) -> dict[str, Any]:
        counts = {"wait_count": self.wait_count, "best_score": self.best_score}
        return counts | {"weights": self.weights}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        vars(self).update(state)


class Curves(Callback):
    """Refuses a loss that isn't finite, and records each epoch's mean loss and logged metrics."""

    def __init__(self, stage: str, record: Callable[[str, int, dict[str, float]], None]) -> None:
        self.stage, self.record = stage, record
        self.losses: dict[int, float] = {}  # a step's last, since a line search tries wild points

    def on_before_backward(self, trainer: Trainer, _: LightningModule, loss: torch.Tensor) -> None:
        if not torch.isfinite(loss):
            raise diverged(
                self.stage, f"the loss became {loss.item()} in epoch {trainer.current_epoch + 1}"
            )
        self.losses[trainer.fit_loop.epoch_loop.batch_idx] = loss.item()

    def on_train_epoch_end(self, trainer: Trainer, module: LightningModule) -> None:
        metrics = {"train/loss": statistics.fmean(self.losses.values())} if self.losses else {}
        metrics |= {name: float(value) for name, value in trainer.callback_metrics.items()}
        self.record(self.stage, trainer.current_epoch + 1, metrics)
        self.losses.clear()


class Checkpoints(Callback):
    """Saves the training state now and then, at the last epoch, and before yielding to a signal."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.saved_at = time.monotonic()
        self.signal = 0
        self.signalled_at = 0.0

    def on_train_start(self, trainer: Trainer, module: LightningModule) -> None:
        interruption.install(self._note)  # only now, since Lightning has just installed its own

    def on_train_batch_start(self, trainer: Trainer, *_: Any) -> None:
        overdue = bool(self.signal) and time.monotonic() - self.signalled_at > GRACE_SECONDS
        if _any_process(trainer, overdue):
            trainer.save_checkpoint(self.path, weights_only=False)
            interruption.interrupt(self.signal or signal.SIGTERM)

    def on_train_epoch_end(self, trainer: Trainer, module: LightningModule) -> None:
        if trainer.should_stop:
            return  # the stage is over, and its weights are about to be saved
        signalled = _any_process(trainer, bool(self.signal))
        due = _any_process(trainer, time.monotonic() - self.saved_at > CHECKPOINT_SECONDS)
        if signalled or due or trainer.current_epoch + 1 == trainer.max_epochs:
            trainer.save_checkpoint(self.path, weights_only=False)
            self.saved_at = time.monotonic()
        if signalled:
            interruption.interrupt(self.signal or signal.SIGTERM)

    def _note(self, number: int, frame: Any) -> None:
        # A terminal signals a whole process group, and a launcher passes the signal on: an echo
        # within a second is no second Ctrl-C.
        if self.signal and time.monotonic() - self.signalled_at > 1:
            interruption.interrupt(number)
        self.signal, self.signalled_at = number, time.monotonic()


class AtomicCheckpointIO(TorchCheckpointIO):
    def save_checkpoint(self, checkpoint: dict[str, Any], path: Any, *_: Any, **__: Any) -> None:
        with atomic.replacing(Path(path)) as draft, draft.open("wb") as file:
            try:
                torch.save(checkpoint, file)
            except RuntimeError as error:  # how torch reports a full disk
                raise OSError("the disk may be full") from error


class StageBar(ProgressBar):
    """One bar for the whole stage, on standard error."""

    def __init__(self, stage: str, monitor: str) -> None:
        super().__init__()
        self.stage, self.monitor = stage, monitor
        self.bar: Any = None

    def disable(self) -> None:
        """Lightning calls this in all processes but the first, where no bar is drawn anyway."""

    def on_train_start(self, trainer: Trainer, module: LightningModule) -> None:
        steps = int(trainer.num_training_batches)
        self.bar = console.progress(
            desc=self.stage,
            total=steps * (trainer.max_epochs or 0),
            initial=steps * trainer.current_epoch,
            unit="step",
        )

    def on_train_batch_end(self, *_: Any, **__: Any) -> None:
        self.bar.update()

    def on_train_epoch_end(self, trainer: Trainer, module: LightningModule) -> None:
        if self.monitor in trainer.callback_metrics:
            score = float(trainer.callback_metrics[self.monitor])
            self.bar.set_postfix_str(f"{self.monitor} {score:.4f}", refresh=False)

    def on_train_end(self, trainer: Trainer, module: LightningModule) -> None:
        self.bar.total = self.bar.n  # stopping early is finishing
        self.bar.close()

    def on_exception(self, *_: Any) -> None:
        if self.bar is not None:
            self.bar.close()


def diverged(stage: str, symptom: str) -> UserError:
    return UserError(
        f"Training diverged in the stage {stage}: {symptom}. No model was saved. "
        "Try a lower learning rate."
    )


def _any_process(trainer: Trainer, decision: bool) -> bool:
    return trainer.strategy.reduce_boolean_decision(decision, all=False)
