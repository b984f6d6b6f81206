"""The `Run` that models are given. It imports Lightning only once a model calls `fit`."""

import json
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, TypeVar

from framework.core import console
from framework.core.errors import UserError
from framework.core.learner import Learner
from framework.core.predictor import Predictor
from framework.core.results import Table
from framework.core.run import Arrays, Value
from framework.training.cache import Cache
from framework.training.config.building import build_nested
from framework.training.config.settings import Settings
from framework.training.lightning import processes
from framework.training.lightning.checkpoints import CheckpointFolder
from framework.training.lightning.hardware import Hardware
from framework.training.lightning.seeding import reseed, restoring_generators
from framework.training.lightning.tracking import Tracker
from framework.training.lightning.warm_start import WarmStart

if TYPE_CHECKING:
    from pytorch_lightning import Callback, LightningModule

Model = TypeVar("Model", bound=Predictor)


@dataclass
class Stages:
    """Implements `framework.Run`, which documents the methods that a learner may call.

    Attributes:
        seed: The setting `seed`.
        hardware: The settings under `trainer`.
        callbacks: The settings under `callbacks`, which are built anew for each stage.
        warm_start: The weights of `init_from`.
        tracker: Where curves go.
        checkpoints: Where the stages are saved, if anywhere.
        cache: What folds and jobs share.
        fold: The name of an `unrecorded` fit, with a dot.
        scratch: A folder for the stages that aren't saved, while the run is `active`.
        recorded: What learners passed to `record`, by dotted names such as `ngrams.penalty`.
        inherited: Likewise for `inherit`. Every checkpoint keeps it.
        tables: Those that were shown.
        attachments: The columns and rows of those that are to be saved, by their files' names.
    """

    seed: int
    hardware: Hardware
    callbacks: Any = None
    warm_start: WarmStart | None = None
    tracker: Tracker = field(default_factory=Tracker)
    checkpoints: CheckpointFolder | None = None
    cache: Cache = field(default_factory=Cache)
    fold: str = ""
    scratch: Path = Path()
    recorded: dict[str, Any] = field(default_factory=dict)
    inherited: dict[str, Any] = field(default_factory=dict)
    tables: list[Table] = field(default_factory=list)
    attachments: dict[str, tuple[list[str], list[list[Any]]]] = field(default_factory=dict)
    _prefix: str = ""
    _names: set[str] = field(default_factory=set)
    _on_cpu: set[str] = field(default_factory=set)

    @classmethod
    def checked(cls, settings: Settings, learner: Learner[Any], model: str) -> "Stages":
        """Refuse `settings` that can't work here, or with `learner`, whose option is `model`."""
        hardware = Hardware.checked(settings.trainer, learner.capabilities, model)
        if hardware.config["max_epochs"] == 0 and not settings.init_from:
            raise UserError("trainer.max_epochs=0 trains nothing, so it needs init_from=RUN.")
        _build_callbacks(settings.callbacks)
        warm_start = WarmStart.at(settings.init_from) if settings.init_from else None
        return cls(settings.seed, hardware, settings.callbacks, warm_start)

    @property
    def rank(self) -> int:
        return self.hardware.rank

    @property
    def world_size(self) -> int:
        return self.hardware.world_size

    @property
    def device(self) -> str:
        return self.hardware.device

    @property
    def precision(self) -> str:
        return str(self.hardware.config["precision"])

    @property
    def needs_trainer(self) -> bool:
        return bool(not self.fold or self.callbacks or self.warm_start or self.hardware.is_custom)

    def fit(
        self,
        module: "LightningModule",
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
        callbacks: Sequence["Callback"] = (),
        sharded: bool = False,
    ) -> None:
        from framework.training.lightning.batches import StageData
        from framework.training.lightning.fitting import Stage, check_module

        check_module(module)
        name = self.fold + self._prefix + stage
        if name in self._names:
            raise UserError(
                f"Two stages are named {name}. Give run.fit another `stage`, or give an inner "
                "learner `run.scope(NAME)`."
            )
        self._names.add(name)
        if (cap := self.hardware.config["max_epochs"]) is not None:
            epochs = min(epochs, cap)
        data = StageData(train, val, collate, batch_size, sharded, f"{self.seed}/{name}")
        if self.warm_start:
            self.warm_start.load(module, self._prefix + stage, epochs > 0, data.validates)
        watching = [*callbacks, *_build_callbacks(self.callbacks)]
        Stage(self, name, data, epochs, patience, monitor, mode, watching).fit(module)
        module.cpu().eval()
        reseed(self.seed, name)  # what follows is the same whether or not the stage was skipped

    def log(self, stage: str, step: int, metrics: dict[str, float]) -> None:
        self.tracker.point(self._prefix + stage, step, metrics, step)

    def record(self, **settings: Any) -> None:
        for name, value in settings.items():
            self.recorded[self._prefix + name] = _as_json(name, value)

    def inherit(
        self, name: str, value: Value, merge: Callable[[Value, Value], Value] | None = None
    ) -> Value:
        name = self._prefix + name
        if self.warm_start and name in self.warm_start.inherited:
            earlier = self.warm_start.inherited[name]
            value = merge(earlier, value) if merge else earlier
        self.inherited[name] = _as_json(name, value)
        return value

    def starts_trained(self, stage: str) -> bool:
        return bool(self.warm_start and self.warm_start.has(self._prefix + stage))

    def on_cpu(self, what: str) -> "Stages":
        if what not in self._on_cpu and self.hardware.expects_gpu:
            console.say(f"{what} can't use a GPU, so the CPU is used.")
        elif what not in self._on_cpu and self.precision != "32-true":
            console.say(f"{what} has its own precision, so trainer.precision has no effect on it.")
        self._on_cpu.add(what)
        return replace(self, hardware=self.hardware.on_cpu())

    def cached(self, key: Sequence[str], compute: Callable[[], Arrays]) -> Arrays:
        return self.cache.get(key, compute)

    def show(self, table: Table) -> None:
        console.say(console.render(table.masked()))  # what is said is kept in train.log
        self.tables.append(table)

    def attach(self, name: str, columns: list[str], rows: list[list[Any]]) -> None:
        self.attachments[name] = columns, rows

    def scope(self, name: str) -> "Stages":
        return replace(self, _prefix=f"{self._prefix}{name}.")

    def gather(self, value: Any) -> list[Any]:
        return processes.gather(value, self.world_size)

    def unrecorded(self, name: str) -> "Stages":
        reseed(self.seed, name)
        fold = replace(self, fold=f"{name}.", tracker=Tracker(), checkpoints=None)
        return replace(fold, recorded={}, tables=[], attachments={}, inherited={})

    def placed(self, model: Model) -> Model:
        """`model` for scoring: a copy on this run's GPU if it can use one, and else itself."""
        if not model.can_use_gpu() or self.device == "cpu":
            return model
        return model.with_options(device=self.device)

    @contextmanager
    def active(self) -> Iterator[None]:
        """Seed the process for training. Its generators are shared, so threads take turns."""
        # The folder outlasts a stage, since a learner may load its best checkpoint.
        with restoring_generators(), tempfile.TemporaryDirectory(prefix="altitude-") as scratch:
            self.scratch = Path(scratch)
            reseed(self.seed)
            yield


def _build_callbacks(config: Any) -> list["Callback"]:
    """New instances of the callbacks in the group `callbacks`. One set to null is left out."""
    if not config:
        return []
    from pytorch_lightning import Callback

    built = build_nested("callbacks", config)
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


def _as_json(name: str, value: Any) -> Any:
    """`value` in plain types. NumPy's and torch's become numbers and lists."""
    try:
        return json.loads(json.dumps(value, default=lambda array: array.tolist()))
    except AttributeError as error:
        raise UserError(f"{name} can't be recorded, since it isn't JSON: {value!r}.") from error
