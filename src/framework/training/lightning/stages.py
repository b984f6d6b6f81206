"""The `Run` that models are given."""

import json
import logging
import shutil
import tempfile
import warnings
import weakref
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

import torch
from lightning_fabric.utilities.rank_zero import rank_zero_only
from lightning_fabric.utilities.warnings import PossibleUserWarning
from pytorch_lightning import Callback, LightningModule
from pytorch_lightning.callbacks import ModelCheckpoint

from framework.core import console
from framework.core.errors import UserError
from framework.core.results import Table
from framework.core.run import Arrays, Value
from framework.training.cache import Cache
from framework.training.lightning.batches import StageData
from framework.training.lightning.callbacks import build_callbacks
from framework.training.lightning.checkpoints import CheckpointFolder
from framework.training.lightning.fitting import Stage, fit_stage
from framework.training.lightning.hardware import Hardware
from framework.training.lightning.processes import Processes
from framework.training.lightning.seeding import reseed, restoring_generators
from framework.training.lightning.tracking import Tracker


@dataclass
class Stages:
    """Implements `framework.Run`, which documents the methods that a learner may call.

    Attributes:
        seed: The setting `seed`.
        hardware: The settings under `trainer`.
        callbacks: The settings under `callbacks`, which are built anew for each stage.
        processes: Those that train together.
        tracker: Where curves go.
        checkpoints: Where the stages are saved, if anywhere.
        cache: What folds and jobs share.
        tables: Those that were shown.
        recorded: What learners passed to `record`, by dotted names such as `ngrams.penalty`.
    """

    seed: int
    hardware: Hardware
    callbacks: Any = None
    processes: Processes = field(default_factory=Processes)
    tracker: Tracker = field(default_factory=Tracker)
    checkpoints: CheckpointFolder | None = None
    cache: Cache = field(default_factory=Cache)
    tables: list[Table] = field(default_factory=list)
    recorded: dict[str, Any] = field(default_factory=dict)
    _inherited: dict[str, Any] = field(default_factory=dict)
    _on_cpu: set[str] = field(default_factory=set)
    _prefix: str = ""
    _is_recorded: bool = True
    _names: set[str] = field(default_factory=set)

    @property
    def rank(self) -> int:
        return self.processes.rank

    @property
    def world_size(self) -> int:
        return self.processes.world_size

    @property
    def device(self) -> str:
        return str(self.hardware.config["accelerator"])

    @property
    def precision(self) -> str:
        return str(self.hardware.config["precision"])

    def fit(
        self,
        module: LightningModule,
        train: Any,
        val: Any = None,
        *,
        epochs: int,
        collate: Callable[[list[Any]], Any] | None = None,
        batch_size: int | None = None,
        patience: int | None = None,
        monitor: str = "val/f1",
        mode: Literal["min", "max"] | None = None,
        stage: str = "fit",
        callbacks: Sequence[Callback] = (),
        sharded: bool = False,
    ) -> None:
        if not isinstance(getattr(module, "_orig_mod", module), LightningModule):  # if compiled
            raise UserError(
                f"run.fit takes a LightningModule of the package pytorch_lightning, which "
                f"{type(module).__name__} isn't. In place of `import lightning as L`, write "
                "`import pytorch_lightning as L`."
            )
        name = self._prefix + stage
        if name in self._names:
            raise UserError(
                f"Two stages are named {name}. Give run.fit another `stage`, or give an inner "
                "learner `run.scope(NAME)`."
            )
        self._names.add(name)
        epochs = min(epochs, self.hardware.config["max_epochs"] or epochs)
        if not (self.checkpoints and self.checkpoints.restore(module, name, epochs)):
            data = StageData(train, val, collate, batch_size, sharded, f"{self.seed}/{name}")
            hooks = [*callbacks, *build_callbacks(self.callbacks)]
            self._place_checkpoints(hooks, name)
            asked = Stage(name, data, epochs, patience, monitor, mode, hooks)
            fit_stage(module, asked, self.hardware, self.processes, self.tracker, self.checkpoints)
        module.cpu().eval()
        reseed(self.seed, name)  # what follows is the same whether or not the stage was skipped

    def log(self, stage: str, step: int, metrics: dict[str, float]) -> None:
        self.tracker.epoch(self._prefix + stage, step, metrics)

    def record(self, **settings: Any) -> None:
        for name, value in settings.items():
            self.recorded[self._prefix + name] = _as_json(name, value)

    def inherit(self, name: str, value: Value) -> Value:
        self._inherited[self._prefix + name] = _as_json(name, value)
        return value

    def on_cpu(self, what: str) -> "Stages":
        if self.device == "cpu":
            return self
        if what not in self._on_cpu:
            self._on_cpu.add(what)
            console.say(f"{what} can't use a GPU, so the CPU is used.")
        cpu = {"accelerator": "cpu", "devices": self.hardware.processes, "precision": "32-true"}
        return replace(self, hardware=replace(self.hardware, config=self.hardware.config | cpu))

    def cached(self, key: Sequence[str], compute: Callable[[], Arrays]) -> Arrays:
        return self.cache.get(key, compute)

    def show(self, table: Table) -> None:
        console.say(console.render(table))
        self.tables.append(table)

    def scope(self, name: str) -> "Stages":
        return replace(self, _prefix=f"{self._prefix}{name}.")

    def gather(self, value: Any) -> list[Any]:
        return self.processes.gather(value)

    def unrecorded(self, name: str) -> "Stages":
        """A `scope` that leaves no curves, checkpoints or tables, as for a fold."""
        reseed(self.seed, name)
        scope = replace(self.scope(name), tables=[], recorded={}, _inherited={})
        return replace(scope, tracker=Tracker(), checkpoints=None, _is_recorded=False)

    @contextmanager
    def active(self) -> Iterator[None]:
        """Set the process up for training, and put it back as it was afterwards.

        The generators, warning filters and rank belong to the whole process, so runs in threads
        take turns. Denormal numbers are flushed, since they slow a converging network severalfold.
        """
        loggers = [logging.getLogger(name) for name in ("pytorch_lightning", "lightning_fabric")]
        guard: Any = rank_zero_only
        with restoring_generators(), warnings.catch_warnings():
            warnings.simplefilter("ignore", PossibleUserWarning)
            warnings.filterwarnings("ignore", module="pytorch_lightning|lightning_fabric")
            levels, rank = [logger.level for logger in loggers], guard.rank
            for logger in loggers:
                logger.setLevel(logging.ERROR)
            guard.rank = self.rank  # Lightning took it from RANK, which may be a stray
            deterministic = torch.get_deterministic_debug_mode()  # a Trainer may set it
            torch.set_flush_denormal(True)
            reseed(self.seed)
            try:
                yield
            finally:
                torch.set_flush_denormal(False)
                if torch.get_deterministic_debug_mode() != deterministic:
                    torch.set_deterministic_debug_mode(deterministic)
                guard.rank = rank
                for logger, level in zip(loggers, levels, strict=True):
                    logger.setLevel(level)

    def _place_checkpoints(self, callbacks: list[Callback], stage: str) -> None:
        """Lightning would put all stages' in one folder, and the folds' among the final model's."""
        for each in callbacks:
            if isinstance(each, ModelCheckpoint) and not (each.dirpath and self._is_recorded):
                folder = self.checkpoints.path if self.checkpoints else self._scratch
                each.dirpath = str(folder / stage)

    @cached_property
    def _scratch(self) -> Path:
        """A folder that outlasts a stage, since a learner may load its best checkpoint."""
        folder = tempfile.mkdtemp(prefix="altitude-")
        weakref.finalize(self, shutil.rmtree, folder, ignore_errors=True)
        return Path(folder)


def _as_json(name: str, value: Any) -> Any:
    """`value` in plain types. NumPy's and torch's become numbers and lists."""
    try:
        return json.loads(json.dumps(value, default=lambda array: array.tolist()))
    except AttributeError as error:
        raise UserError(f"{name} can't be recorded, since it isn't JSON: {value!r}.") from error
