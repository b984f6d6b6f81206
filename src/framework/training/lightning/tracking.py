"""Where curves and scores go: the run's folder, and Lightning loggers that are allowed to fail."""

import json
import os
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

from framework.core.console import say
from framework.core.results import Table
from framework.training.lightning.processes import lightning_rank


class Tracker:
    """Records a run. A logger that fails is dropped with a notice: it mustn't cost the model.

    Attributes:
        curves: The file of JSON lines from which the report draws its curves.
        loggers: Lightning loggers. Those with `log_tables` or `log_saved_model` get those too.
    """

    def __init__(self) -> None:
        self.curves: Path | None = None
        self.loggers: list[Any] = []
        self._callers_run = getattr(sys.modules.get("wandb"), "run", None)

    def configure(self, config: dict[str, Any]) -> None:
        """Give the loggers the run's `config`: first of all, and again once it is complete."""
        if self.loggers:  # W&B would send its own telemetry and crash reports, even when offline
            os.environ.setdefault("WANDB_ERROR_REPORTING", "false")
        self._each(lambda logger: logger.log_hyperparams(config))

    def point(self, stage: str, epoch: float, metrics: dict[str, float], step: int) -> None:
        """Add point number `step` to the curves STAGE/NAME, whose axis is STAGE/epoch."""
        if self.curves:
            with self.curves.open("a", encoding="ascii") as file:
                file.write(json.dumps({"stage": stage, "epoch": epoch} | metrics) + "\n")
        named = {f"{stage}/{name}": value for name, value in (metrics | {"epoch": epoch}).items()}
        self._each(lambda logger: logger.log_metrics(named, step))

    def results(self, metrics: dict[str, float], tables: list[Table], model: Path) -> None:
        """Record the final scores, the report's tables and the saved model."""
        self._each(lambda logger: logger.log_metrics(metrics, 0))
        self._each(lambda logger: hasattr(logger, "log_tables") and logger.log_tables(tables))
        self._each(
            lambda logger: hasattr(logger, "log_saved_model") and logger.log_saved_model(model)
        )

    def finish(self, succeeded: bool) -> None:
        """Close the loggers."""

        def close(logger: Any) -> None:
            logger.finalize("success" if succeeded else "failed")
            # Lightning's own leaves its run open, which would take in the next job of a sweep.
            if (
                type(logger).__name__ == "WandbLogger"
                and logger.experiment is not self._callers_run
            ):
                logger.experiment.finish(exit_code=int(not succeeded))

        self._each(close)
        self.loggers = []

    def attempt(self, logger: Any, action: Callable[[Any], object]) -> None:
        """Do `action` with `logger`, unless that has failed before."""
        if not any(logger is each for each in self.loggers):
            return
        try:
            with lightning_rank(0):  # only the first process has loggers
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
