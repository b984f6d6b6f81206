"""The callbacks that watch a stage: the user's, early stopping, curves and the progress bar."""

import statistics
from collections.abc import Callable
from typing import Any

import torch
from pytorch_lightning import Callback, LightningModule, Trainer
from pytorch_lightning.callbacks import EarlyStopping, ProgressBar

from framework.core import console
from framework.core.errors import UserError, suggest
from framework.core.results import mode_of
from framework.training.config.building import build_nested


def build_callbacks(config: Any) -> list[Callback]:
    """New instances of the callbacks in the group `callbacks`. One set to null is left out."""
    built = build_nested("callbacks", config or {})
    if isinstance(built, Callback):
        return [built]
    named = built.items() if isinstance(built, dict) else enumerate(built)
    chosen = {name: callback for name, callback in named if callback is not None}
    for name, callback in chosen.items():
        if not isinstance(callback, Callback):
            raise UserError(
                f"callbacks.{name} needs a _target_ that subclasses "
                f"pytorch_lightning.Callback, and gives a {type(callback).__name__}."
            )
    return list(chosen.values())


class Diverged(UserError):
    """A loss or weight is no longer finite."""

    def __init__(self, stage: str, symptom: str, trainer: Trainer) -> None:
        remedy = "" if trainer.precision == "32-true" else ", or trainer.precision=32-true"
        super().__init__(
            f"Training diverged in the stage {stage}: {symptom}. No model was saved. "
            f"Try a lower learning rate{remedy}."
        )


class KeepBest(EarlyStopping):
    """Early stopping that remembers the best epoch's weights."""

    def __init__(self, monitor: str, mode: str | None, patience: int) -> None:
        if mode not in (None, "min", "max"):
            raise UserError(f'run.fit\'s mode is "min" or "max", not {mode!r}.')
        mode = mode or mode_of(monitor)
        super().__init__(monitor, patience=patience, mode=mode, check_on_train_epoch_end=True)
        self.weights: dict[str, torch.Tensor] | None = None
        self.is_fresh = False  # whether this epoch has measured the monitored metric

    def on_validation_end(self, trainer: Trainer, module: LightningModule) -> None:
        self.is_fresh = not trainer.sanity_checking

    def on_train_epoch_end(self, trainer: Trainer, module: LightningModule) -> None:
        if trainer.enable_validation and not self.is_fresh:
            return
        self.is_fresh = False
        logged = trainer.callback_metrics
        if self.monitor not in logged:
            if not trainer.enable_validation:  # as in a refit, which runs all its epochs
                return
            raise UserError(
                f"The module doesn't log {self.monitor}, which run.fit is to monitor. "
                f"{suggest(self.monitor, logged)}"
            )
        super().on_train_epoch_end(trainer, module)
        # A tie goes to the later epoch: on a small validation set, most epochs tie.
        if logged[self.monitor].cpu() == self.best_score.cpu():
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
        # Under 16-mixed the loss arrives multiplied by the gradient scaler's factor.
        scaler = getattr(trainer.precision_plugin, "scaler", None)
        value = loss.item() / (scaler.get_scale() if scaler else 1)
        if not torch.isfinite(loss) and not scaler:  # a scaler skips the step, and tries smaller
            symptom = f"the loss became {value} in epoch {trainer.current_epoch + 1}"
            raise Diverged(self.stage, symptom, trainer)
        self.losses[trainer.fit_loop.epoch_loop.batch_idx] = value

    def on_train_epoch_end(self, trainer: Trainer, module: LightningModule) -> None:
        metrics = {"train/loss": statistics.fmean(self.losses.values())} if self.losses else {}
        metrics |= {name: float(value) for name, value in trainer.callback_metrics.items()}
        self.record(self.stage, trainer.current_epoch + 1, metrics)
        self.losses.clear()


class StageBar(ProgressBar):
    """One bar for the whole stage, on standard error."""

    def __init__(self, stage: str, monitor: str) -> None:
        super().__init__()
        self.stage, self.monitor = stage, monitor
        self.bar: Any = None

    def disable(self) -> None:
        """Lightning calls this in all processes but the first, where no bar is drawn anyway."""

    def on_train_start(self, trainer: Trainer, module: LightningModule) -> None:
        steps = trainer.num_training_batches if trainer.num_training_batches < float("inf") else 0
        self.bar = console.progress(
            desc=self.stage,
            total=steps * (trainer.max_epochs or 0) or None,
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
