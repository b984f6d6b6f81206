"""The built-in options of `logger`. Any Lightning logger that takes a `save_dir` would serve."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal

import pydantic
from pytorch_lightning.loggers import WandbLogger

from framework.core.results import Table
from framework.reports.folder import RunFolder


class Wandb(WandbLogger):
    """One W&B run for a job, named after its folder and grouped by its sweep."""

    @pydantic.validate_call
    def __init__(
        self,
        save_dir: Path,
        mode: Literal["offline", "online", "disabled"],
        name: str | None,
        group: str | None,
        **options: Any,
    ) -> None:
        if mode != "online":  # read on import, and the one connection that offline mode would make
            os.environ["WANDB_ERROR_REPORTING"] = "false"
        import wandb

        sweep = RunFolder(save_dir).record().get("sweep")
        quiet = wandb.Settings(silent=True, console="off", x_disable_stats=mode != "online")
        super().__init__(
            save_dir=str(save_dir.absolute()),  # W&B's service may have started in another folder
            mode=mode,
            name=name or "/".join(filter(None, [sweep, save_dir.absolute().name])),
            group=group or sweep,
            settings=quiet,
            **options,
        )
        self._wandb_init.pop("anonymous", None)  # W&B warns of it, and Lightning always passes it
        self._stages: set[str] = set()

    def log_metrics(self, metrics: Mapping[str, float], step: int | None = None) -> None:
        for axis in {name for name in metrics if name.endswith("/epoch")} - self._stages:
            self.experiment.define_metric(axis.removesuffix("epoch") + "*", step_metric=axis)
            self._stages.add(axis)
        self.experiment.log(dict(metrics))

    def log_exhibits(self, tables: list[Table]) -> None:
        import wandb

        exhibits: dict[str, Any] = {}
        for table in tables:
            rows = [[" ".join(c) if isinstance(c, list) else c for c in row] for row in table.rows]
            logged = wandb.Table(columns=list(table.columns), data=rows, allow_mixed_types=True)
            key = "report/" + "_".join(
                "".join(filter(str.isalnum, w)) for w in table.title.lower().split()
            )
            if table.kind == "calibration":
                exhibits[key] = wandb.plot.line(
                    logged, table.columns[0], table.columns[1], title=table.title
                )
            elif table.kind == "bars":
                exhibits[key] = wandb.plot.bar(
                    logged, table.columns[0], table.percent[-1], table.title
                )
            else:
                exhibits[key] = logged
        self.experiment.log(exhibits)

    def finalize(self, status: str) -> None:
        # Left open, the run would take in the next job of a sweep.
        if self._experiment is not None:
            self._experiment.finish(exit_code=int(status != "success"))
