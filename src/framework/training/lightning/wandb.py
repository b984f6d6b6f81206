"""`logger=wandb`. docs/how-to/lightning.md says what is sent.

It is the default logger, so it doesn't import Lightning until a module asks for `self.logger`.
"""

import os
import re
from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

import pydantic

from framework.core import atomic
from framework.core.results import Table
from framework.storage.run_folder import WANDB_ID, RunFolder

_LINKS = ("latest-run", "debug.log", "debug-internal.log")  # which W&B replaces unasked
_OF_LABELS = ("bars", "confusion", "calibration")  # the kinds of table that quote no texts


class Wandb:
    """One W&B run for a job.

    A setting that is None comes from W&B's environment variable, or else has the default below.

    Args:
        save_dir: The run's folder.
        mode: By default offline.
        name: By default the settings that vary in the sweep, or else the name of the run's folder.
        group: By default the name of the sweep's folder.
        project: By default "altitude".
        log_model: Whether to log the saved model as an artifact.
        log_texts: Whether to send those of the report's tables that quote the data.
        **options: For `wandb.init`.
    """

    @pydantic.validate_call(config=pydantic.ConfigDict(coerce_numbers_to_str=True))
    def __init__(
        self,
        save_dir: Path,
        mode: Literal["offline", "online", "disabled"] | None = None,
        name: str | None = None,
        group: str | None = None,
        project: str | None = None,
        log_model: bool = False,
        log_texts: bool = False,
        **options: Any,
    ) -> None:
        self.folder = RunFolder(save_dir)
        record = self.folder.record()
        self.sweep = record.get("sweep")
        place = "/".join(filter(None, [self.sweep, self.folder.name]))
        self._experiment: Any = None
        self.sends_model, self.sends_texts = log_model, log_texts
        self.is_callers = False
        self.axes: set[str] = set()
        defaults = {
            ("mode", "WANDB_MODE"): "offline",
            ("project", "WANDB_PROJECT"): "altitude",
            ("name", "WANDB_NAME"): " ".join(record.get("varied") or [place]),
            ("group", "WANDB_RUN_GROUP"): self.sweep,
            ("dir", "WANDB_DIR"): str(save_dir.absolute()),  # its service may run elsewhere
        }
        given = {"mode": mode, "name": name, "group": group, "project": project, **options}
        # An argument of `wandb.init` beats a variable, so only what is meant to is passed.
        self.arguments: dict[str, Any] = {
            key: value for (key, variable), value in defaults.items() if not os.getenv(variable)
        }
        self.folder.claim(WANDB_ID)
        if self.folder.has(WANDB_ID):  # an earlier attempt at this job has logged
            self.arguments |= {"id": (save_dir / WANDB_ID).read_text("utf-8"), "resume": "allow"}
        self.arguments |= {key: value for key, value in given.items() if value not in (None, [])}
        self.is_online = self.arguments.get("mode", os.getenv("WANDB_MODE")) == "online"

    @property
    def experiment(self) -> Any:
        """The W&B run. A single job logs into its caller's, if one is open."""
        import wandb

        if self._experiment is None and wandb.run is not None and not self.sweep:
            self._experiment, self.is_callers = wandb.run, True
        if self._experiment is None:
            if not os.access(Path.home(), os.W_OK):  # where W&B would stage tables and models
                for variable in ("WANDB_DATA_DIR", "WANDB_CACHE_DIR", "WANDB_CONFIG_DIR"):
                    os.environ.setdefault(variable, str(self.folder.path.absolute() / "wandb/home"))
            links = [self.folder.final.path / "wandb" / name for name in _LINKS]
            quiet = wandb.Settings(
                silent=True,
                console="off",
                x_disable_stats=not self.is_online,
                symlink=all(link.is_symlink() or not link.exists() for link in links),
            )
            beside = {"reinit": "create_new"} if wandb.run is not None else {}
            arguments: dict[str, Any] = {"settings": quiet, **beside, **self.arguments}
            self._experiment = wandb.init(**arguments)
            atomic.write_text(self.folder.path / WANDB_ID, self._experiment.id)
        return self._experiment

    @cached_property
    def for_modules(self) -> Any:
        """Lightning's own logger on the same run, with its `watch`, `log_image` and so on."""
        from pytorch_lightning.loggers import WandbLogger

        run = self.experiment
        return WandbLogger(run.name, self.folder.path, run.id, project=run.project, experiment=run)

    def log_hyperparams(self, params: dict[str, Any]) -> None:
        """Add `params` to the run's config."""
        self.experiment.config.update(params, allow_val_change=True)

    def log_metrics(self, metrics: Mapping[str, float], step: int | None = None) -> None:
        """Log `metrics`, with the one named STAGE/epoch or STAGE/step as the others' axis."""
        for axis in {name for name in metrics if name.endswith(("/epoch", "/step"))} - self.axes:
            self.experiment.define_metric(f"{axis.rpartition('/')[0]}/*", step_metric=axis)
            self.axes.add(axis)
        self.experiment.log(dict(metrics))

    def log_tables(self, tables: list[Table]) -> None:
        """Log the report's `tables`: unless `log_texts`, only those of labels and numbers."""
        shown = [t for t in tables if self.sends_texts or t.kind in _OF_LABELS or all(t.numeric())]
        if shown:
            self.experiment.log({_key(table): _panel(table) for table in shown})

    def log_saved_model(self, model: Path) -> None:
        """If `log_model`, log the folder `model` as an artifact."""
        if self.sends_model:
            self.experiment.log_artifact(str(model), f"model-{self.experiment.id}", type="model")

    def save(self) -> None:
        """W&B's service writes as it goes."""

    def finalize(self, status: str) -> None:
        # Left open, the run would take in the next job of a sweep.
        if self._experiment is not None and not self.is_callers:
            self._experiment.finish(exit_code=int(status != "success"))


def _key(table: Table) -> str:
    return "report/" + "_".join(re.sub(r"\W", "", word) for word in table.title.lower().split())


def _panel(table: Table) -> Any:
    import wandb

    rows = [[" ".join(c) if isinstance(c, list) else c for c in row] for row in table.rows]
    logged = wandb.Table(columns=list(table.columns), data=rows, allow_mixed_types=True)
    if table.kind == "calibration":
        return wandb.plot.line(logged, table.columns[0], table.columns[1], title=table.title)
    if table.kind == "bars":
        return wandb.plot.bar(logged, table.columns[0], table.percent[-1], table.title)
    return logged
