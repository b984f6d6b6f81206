"""What a plugin implements and receives. docs/plugins.md walks through it."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Generic, Protocol, Self, TypeVar

import numpy as np

from framework import state
from framework.errors import UserError, suggest
from framework.exhibits import Table
from framework.limits import Limits

if TYPE_CHECKING:
    from pytorch_lightning import LightningModule

Example = TypeVar("Example")
Arrays = dict[str, np.ndarray]


@dataclass
class Splits(Generic[Example]):
    """What a data plugin's function returns. Without `val`, part of `train` is held out."""

    train: list[Example]
    val: list[Example] | None = None
    test: list[Example] | None = None


@dataclass
class TrainingData(Generic[Example]):
    """What a model learns from: `examples` in their files' order, some held out for validation."""

    examples: list[Example]
    held_out: list[bool]

    @cached_property
    def train(self) -> list[Example]:
        return [e for e, held in zip(self.examples, self.held_out, strict=True) if not held]

    @cached_property
    def val(self) -> list[Example]:
        return [e for e, held in zip(self.examples, self.held_out, strict=True) if held]


class Run(Protocol):
    """The framework's services to a model in training."""

    seed: int

    def fit(
        self,
        module: "LightningModule",
        train: Sequence[Any],
        val: Sequence[Any] | None,
        *,
        collate: Callable[[list[Any]], Any],
        epochs: int,
        batch_size: int | None = None,
        patience: int | None = None,
        monitor: str = "val/f1",
        stage: str = "fit",
    ) -> None:
        """Train `module` with a fresh Trainer, and leave it on the CPU in evaluation mode.

        `collate` turns a list of items into a batch; without a `batch_size` all items make one.
        With `patience`, training stops after that many epochs without a rise in the logged metric
        `monitor`, and the best epoch's weights are kept. Each `stage` needs a name of its own.
        """

    def log(self, stage: str, step: int, metrics: dict[str, float]) -> None:
        """Add a point to the curves of a stage that another library trains."""

    def cached(self, key: Sequence[str], compute: Callable[[], Arrays]) -> Arrays:
        """The result of `compute`, which the jobs of a sweep share if their `key` is equal."""

    def show(self, table: Table) -> None:
        """Print a table, and put it in the report."""


@dataclass(eq=False)
class Predictor(ABC):
    """A model's predicting half. Subclass `Classifier` or `Normalizer`, as a dataclass.

    Fields that are NumPy arrays, dicts of them, or fit JSON are saved and loaded for you. The
    plugin's package exports the class, and imports neither Lightning nor Hydra to do so.
    """

    task: ClassVar[str]
    adjustable: ClassVar[tuple[str, ...]] = ()  # attributes that `load` may set
    limits = Limits()

    @abstractmethod
    def predict(self, texts: Sequence[str]) -> list[Any]:
        """One answer for each text."""

    def save(self, folder: Path) -> None:
        state.write(folder, {field.name: getattr(self, field.name) for field in fields(self)})

    @classmethod
    def load(cls, folder: Path) -> Self:
        return cls(**state.read(folder))

    def adjust(self, **options: Any) -> None:
        """Change how the model predicts, without retraining."""
        for name, value in options.items():
            if name not in self.adjustable:
                raise UserError(
                    f"This model has no option {name}. {suggest(name, self.adjustable)}"
                )
            setattr(self, name, value)

    def analyze(self, examples: Sequence[Any]) -> list[Table]:
        """Tables of the model's own, for the report and `altitude evaluate`."""
        return []


class Learner(ABC, Generic[Example]):
    """A model's training half, which Hydra builds from `conf/model/NAME.yaml`."""

    distributable: ClassVar[bool] = False  # may run under `trainer=ddp`
    multilabel: ClassVar[bool] = False  # takes documents that have several labels

    @abstractmethod
    def fit(self, data: TrainingData[Example], run: Run) -> Predictor:
        """Learn from `data.train`, choosing settings on `data.val`."""

    def refit(self, data: TrainingData[Example], run: Run) -> Predictor | None:
        """Learn from all `data.examples` with the settings that `fit` chose, if that is of use."""
        return None
