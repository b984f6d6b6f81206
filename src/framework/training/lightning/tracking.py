"""Where curves and scores go: the run's folder, and Lightning loggers that are allowed to fail."""

import json
import sys
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from pytorch_lightning import Trainer
from pytorch_lightning.loggers import WandbLogger
from pytorch_lightning.loggers.logger import DummyLogger

from framework.core.console import say
from framework.core.results import Table


class Tracker:
    """Records a run. A logger that fails is dropped with a notice: it mustn't cost the model.

    Args:
        curves: The file of JSON lines from which the report draws its curves.
        loggers: Lightning loggers. Those with `log_tables` or `log_saved_model` get those too.
    """

    def __init__(self, curves: Path | None = None, loggers: list[Any] | None = None) -> None:
        self.curves, self.loggers = curves, loggers or []
        self.callers_run = getattr(sys.modules.get("wandb"), "run", None)

    def start(self, config: dict[str, Any]) -> None:
        self._each(lambda logger: logger.log_hyperparams(config))

    def epoch(self, stage: str, epoch: int, metrics: dict[str, float]) -> None:
        """Add a point to the curves STAGE/NAME, whose axis is STAGE/epoch."""
        if self.curves:
            with self.curves.open("a", encoding="ascii") as file:
                file.write(json.dumps({"stage": stage, "epoch": epoch} | metrics) + "\n")
        named = {f"{stage}/{name}": value for name, value in (metrics | {"epoch": epoch}).items()}
        self._each(lambda logger: logger.log_metrics(named, epoch))

    def results(self, metrics: dict[str, float], tables: list[Table], model: Path) -> None:
        """Record the final scores, the report's tables and the saved model."""
        self._each(lambda logger: logger.log_metrics(metrics, 0))
        self._each(lambda logger: hasattr(logger, "log_tables") and logger.log_tables(tables))
        self._each(
            lambda logger: hasattr(logger, "log_saved_model") and logger.log_saved_model(model)
        )

    def finish(self, succeeded: bool) -> None:
        def close(logger: Any) -> None:
            logger.finalize("success" if succeeded else "failed")
            # Lightning's own leaves its run open, which would take in the next job of a sweep.
            if type(logger) is WandbLogger and logger.experiment is not self.callers_run:
                logger.experiment.finish(exit_code=int(not succeeded))

        self._each(close)
        self.loggers = []

    def stage_loggers(self, stage: str) -> list["StageLogger"]:
        """The loggers for a stage's Trainer. There is always one, as callbacks may need it."""
        return [StageLogger(logger, stage, self) for logger in self.loggers or [DummyLogger()]]

    def attempt(self, logger: Any, action: Callable[[Any], object]) -> None:
        """Do `action` with `logger`, unless that has failed before."""
        if not any(logger is each for each in self.loggers):
            return
        try:
            action(logger)
        except Exception as error:
            say(f"The logger failed, so training goes on without it: {error}")
            self.loggers = [each for each in self.loggers if each is not logger]
            try:
                logger.finalize("failed")
            except Exception as second:
                say(f"Nor could it be closed: {second}")

    def _each(self, action: Callable[[Any], object]) -> None:
        for logger in self.loggers:
            self.attempt(logger, action)


class StageLogger:
    """A module's `self.logger`: the run's logger in all but three things.

    It stays open when the stage ends, its failures don't end the run, and metrics go under
    STAGE_steps/, since every stage counts its steps from 0.
    """

    def __init__(self, logger: Any, stage: str, tracker: Tracker) -> None:
        self.logger, self.stage, self.tracker = logger, stage, tracker
        self.trainer: Trainer | None = None

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        return type(self.logger)  # for `isinstance(self.logger, TensorBoardLogger)`

    def __getattr__(self, name: str) -> Any:
        if name == "logger":  # not set yet, while a copy is made
            raise AttributeError(name)
        return getattr(self.logger, name)

    def log_metrics(self, metrics: Mapping[str, float], step: int | None = None) -> None:
        assert self.trainer
        # What a module logs in validation is among the epoch's curves already.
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
