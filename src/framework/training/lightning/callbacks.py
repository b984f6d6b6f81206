"""The callbacks that watch a stage: early stopping, curves and the progress bar."""

import math
from typing import Any

import torch
from pytorch_lightning import Callback, LightningModule, Trainer
from pytorch_lightning.callbacks import ProgressBar

from framework.core import console
from framework.core.errors import UserError, suggest
from framework.core.results import mode_of
from framework.training.lightning.tracking import Tracker


class Diverged(UserError):
    """A loss or weight is no longer finite."""

    def __init__(self, stage: str, symptom: str, trainer: Trainer) -> None:
        remedy = "" if trainer.precision == "32-true" else ", or trainer.precision=32-true"
        super().__init__(
            f"Training diverged in the stage {stage}: {symptom}. No model was saved. "
            f"Try a lower learning rate{remedy}."
        )


class KeepBest(Callback):
    """Remembers the weights of the best validation, and stops `patience` epochs after it."""

    def __init__(self, monitor: str, mode: str | None, patience: int) -> None:
        if mode not in (None, "min", "max"):
            raise UserError(f'run.fit\'s mode is "min" or "max", not {mode!r}.')
        self.monitor, self.mode, self.patience = monitor, mode or mode_of(monitor), patience
        self.sign = 1 if self.mode == "max" else -1
        self.best_score, self.wait_count = -self.sign * math.inf, 0
        self.weights: dict[str, torch.Tensor] | None = None
        self.gains: list[bool] = []  # for each of this epoch's validations
        self.is_due = False  # whether a validation has just ended the epoch

    @property
    def state_key(self) -> str:
        return self._generate_state_key(monitor=self.monitor, mode=self.mode)

    def on_validation_end(self, trainer: Trainer, module: LightningModule) -> None:
        # A monitor that is logged at the end of the training epoch is read there.
        if not trainer.sanity_checking and not trainer.is_last_batch:
            self._compare(trainer, module)
        self.is_due = not trainer.sanity_checking and trainer.is_last_batch

    def on_train_epoch_end(self, trainer: Trainer, module: LightningModule) -> None:
        if self.is_due or not trainer.enable_validation:
            self._compare(trainer, module)
        if self.gains:
            self.wait_count = 0 if any(self.gains) else self.wait_count + 1
            is_over = self.wait_count >= self.patience
            trainer.should_stop |= trainer.strategy.reduce_boolean_decision(is_over, all=False)
        self.gains, self.is_due = [], False

    def state_dict(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in ("wait_count", "best_score", "weights")}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        vars(self).update(state, best_score=float(state["best_score"]))

    def _compare(self, trainer: Trainer, module: LightningModule) -> None:
        logged = trainer.callback_metrics
        if self.monitor not in logged:
            if trainer.enable_validation and self.is_due:
                raise UserError(
                    f"The module doesn't log {self.monitor}, which run.fit is to monitor. "
                    f"{suggest(self.monitor, logged)}"
                )
            return  # as in a refit, which runs all its epochs
        score = float(logged[self.monitor])
        gain = self.sign * (score - self.best_score)
        self.gains.append(gain > 0)
        if gain >= 0:  # a tie goes to the later weights: on a small validation set, most tie
            self.best_score = score
            self.weights = {k: v.detach().cpu().clone() for k, v in module.state_dict().items()}


class Curves(Callback):
    """Records the mean loss and the logged metrics after each validation and each epoch.

    Between those points the loss is summed on its device, since reading it would make every step
    wait for the GPU. So that is also when a loss that isn't finite is refused.
    """

    def __init__(self, stage: str, tracker: Tracker) -> None:
        self.stage, self.tracker = stage, tracker
        self.points = 0
        self.loss: torch.Tensor | None = None  # a step's last: a line search tries wild points
        self.total: torch.Tensor | float = 0.0
        self.steps = 0
        self.recorded: dict[str, torch.Tensor] = {}

    def on_before_backward(self, trainer: Trainer, _: LightningModule, loss: torch.Tensor) -> None:
        self.loss = loss.detach().float()
        if scaler := getattr(trainer.precision_plugin, "scaler", None):  # as under 16-mixed
            self.loss = self.loss / scaler.scale(torch.ones_like(self.loss))

    def on_train_batch_end(self, *_: Any, **__: Any) -> None:
        if self.loss is not None:
            self.total, self.steps, self.loss = self.total + self.loss, self.steps + 1, None

    def on_validation_start(self, trainer: Trainer, module: LightningModule) -> None:
        self._mean_loss(trainer)  # or validation code would stumble on the NaNs first

    def on_validation_end(self, trainer: Trainer, module: LightningModule) -> None:
        if not trainer.sanity_checking and not trainer.is_last_batch:
            done = trainer.fit_loop.epoch_loop.batch_idx + 1
            self._record(trainer, trainer.current_epoch + done / trainer.num_training_batches)

    def on_train_epoch_end(self, trainer: Trainer, module: LightningModule) -> None:
        self._record(trainer, trainer.current_epoch + 1)

    def state_dict(self) -> dict[str, Any]:
        return {"points": self.points}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.points = state["points"]

    def _record(self, trainer: Trainer, epoch: float) -> None:
        # Lightning keeps a metric until it is logged again, and an old value is no new point.
        logged = dict(trainer.callback_metrics)
        fresh = {k: float(v) for k, v in logged.items() if v is not self.recorded.get(k)}
        self.points = max(self.points, trainer.current_epoch) + 1
        self.tracker.point(self.stage, epoch, self._mean_loss(trainer) | fresh, self.points)
        self.total, self.steps, self.recorded = 0.0, 0, logged

    def _mean_loss(self, trainer: Trainer) -> dict[str, float]:
        if not self.steps:
            return {}
        if math.isfinite(mean := float(self.total) / self.steps):
            return {"train/loss": mean}
        if getattr(trainer.precision_plugin, "scaler", None):
            return {}  # it skipped that step, and goes on with a smaller scale
        symptom = f"the loss became {mean} in epoch {trainer.current_epoch + 1}"
        raise Diverged(self.stage, symptom, trainer)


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
