"""A stage's Trainer, which shares the run's loggers and processes with the other stages."""

from collections.abc import Mapping
from typing import Any
from unittest import mock

from lightning_fabric.plugins.environments.lightning import LightningEnvironment
from lightning_fabric.utilities import registry
from pytorch_lightning import Trainer
from pytorch_lightning.loggers.logger import DummyLogger

from framework.core import discovery
from framework.training.lightning.tracking import Tracker
from framework.training.lightning.wandb import Wandb


class StageTrainer(Trainer):
    """Logs through a `StageLogger` for each of the tracker's loggers.

    There is always one, since callbacks such as `LearningRateMonitor` refuse to run without.
    """

    def __init__(self, stage: str, tracker: Tracker, **arguments: Any) -> None:
        loggers = tracker.loggers or [DummyLogger()]
        adapters: list[Any] = [StageLogger(logger, stage, tracker, self) for logger in loggers]
        # Each Trainer would scan all installed packages anew, which takes longer than a small fit.
        with mock.patch.object(registry, "entry_points", discovery.entry_points, create=True):
            super().__init__(logger=adapters, **arguments)

    @property
    def logger(self) -> Any:
        """A module's `self.logger` is the run's own, so that it has the class that it expects."""
        first: Any = self.loggers[0]
        return first.native if isinstance(first, StageLogger) else first

    @logger.setter
    def logger(self, logger: Any) -> None:
        self.loggers = [logger]


class StageLogger:
    """The run's logger in all but three things.

    It stays open when the stage ends, its failures don't end the run, and metrics go under
    STAGE_steps/, since every stage counts its steps from 0.
    """

    def __init__(self, logger: Any, stage: str, tracker: Tracker, trainer: Trainer) -> None:
        self.logger, self.stage, self.tracker, self.trainer = logger, stage, tracker, trainer
        self.native = logger.for_modules if isinstance(logger, Wandb) else logger

    def __getattr__(self, name: str) -> Any:
        if name == "native":  # not set yet, while a copy is made
            raise AttributeError(name)
        return getattr(self.native, name)

    def log_metrics(self, metrics: Mapping[str, float], step: int | None = None) -> None:
        # What a module logs in validation is among the stage's curves already.
        repeated = {"epoch", *(self.trainer.callback_metrics if self.trainer.validating else ())}
        fresh = {name: value for name, value in metrics.items() if name not in repeated}
        if fresh:
            step = self.trainer.global_step if step is None else step
            named = {f"{self.stage}_steps/{k}": v for k, v in (fresh | {"step": step}).items()}
            self.tracker.attempt(self.logger, lambda logger: logger.log_metrics(named, step))

    def log_hyperparams(self, params: Any, *_: Any, **__: Any) -> None:
        """A module's own would overwrite the run's config in some loggers."""

    def save(self) -> None:
        self.tracker.attempt(self.logger, lambda logger: logger.save())

    def finalize(self, status: str) -> None:
        self.save()


class SingleProcess(LightningEnvironment):
    """Ignores the ranks that an outer launcher has left among the environment variables."""

    def local_rank(self) -> int:
        return 0

    def node_rank(self) -> int:
        return 0

    def teardown(self) -> None:
        """Lightning's would delete the caller's WORLD_SIZE."""
