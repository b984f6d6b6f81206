"""Where curves and scores go: the run's folder, and a Lightning logger that is allowed to fail."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

from framework.core.console import say
from framework.core.results import Table


class Tracker:
    def __init__(self, curves: Path | None = None, logger: Any = None) -> None:
        self.curves, self.logger = curves, logger
        self.step = 0

    def start(self, config: dict[str, Any]) -> None:
        self._attempt(lambda: self.logger.log_hyperparams(config))

    def epoch(self, stage: str, epoch: int, metrics: dict[str, float]) -> None:
        if self.curves:
            with self.curves.open("a", encoding="ascii") as file:
                file.write(json.dumps({"stage": stage, "epoch": epoch} | metrics) + "\n")
        self.scores(
            {f"{stage}/{name}": value for name, value in (metrics | {"epoch": epoch}).items()}
        )

    def scores(self, metrics: dict[str, float]) -> None:
        self.step += 1
        self._attempt(lambda: self.logger.log_metrics(metrics, self.step))

    def tables(self, tables: list[Table]) -> None:
        if hasattr(self.logger, "log_exhibits"):
            self._attempt(lambda: self.logger.log_exhibits(tables))

    def finish(self, succeeded: bool) -> None:
        self._attempt(lambda: self.logger.finalize("success" if succeeded else "failed"))

    def _attempt(self, action: Callable[[], None]) -> None:
        if self.logger is None:
            return
        try:
            action()
        except Exception as error:  # whatever a logger does, it mustn't cost the model
            say(f"The logger failed, so training goes on without it: {error}")
            logger, self.logger = self.logger, None
            try:
                logger.finalize("failed")
            except Exception as second:
                say(f"Nor could it be closed: {second}")
