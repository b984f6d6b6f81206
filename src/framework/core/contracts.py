"""What a plugin implements and receives. docs/plugins.md walks through it."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, fields
from functools import cached_property
from pathlib import Path
from typing import (
    TYPE_CHECKING,
    Annotated,
    Any,
    ClassVar,
    Generic,
    Literal,
    NamedTuple,
    Protocol,
    Self,
    TypeVar,
)

import numpy as np

from framework.core import state
from framework.core.errors import UserError, suggest
from framework.core.limits import Limits
from framework.core.results import Table

if TYPE_CHECKING:
    from pytorch_lightning import Callback, LightningModule

Example = TypeVar("Example")
Choices = TypeVar("Choices")
Arrays = dict[str, np.ndarray]
# The type of a setting that the command line passes as it was typed, such as a column's name.
Verbatim = Annotated[str, "verbatim"]


@dataclass
class Splits(Generic[Example]):
    """What a data plugin's function returns.

    Attributes:
        train: The examples to learn from. Without `val`, part of them is held out.
        val: The examples to choose settings on.
        test: The examples to score the final model on.
        groups: A key for each of `train`. Examples with one key stay on one side of every split.
        metadata: JSON that the saved model keeps as `saved_metadata`, such as its text columns.
    """

    train: list[Example]
    val: list[Example] | None = None
    test: list[Example] | None = None
    groups: list[str] | None = None
    metadata: dict[str, Any] = field(default_factory=dict)


class SoftLabels(NamedTuple):
    """Texts as a teacher labelled them.

    Attributes:
        texts: The texts, none of which has a true label.
        labels: The names of the columns of `probabilities`.
        probabilities: Shape (texts, labels).
    """

    texts: list[str]
    labels: list[str]
    probabilities: np.ndarray


@dataclass
class TrainingData(Generic[Example]):
    """What a model learns from.

    Attributes:
        examples: The labelled examples, in their files' order.
        held_out: For each example, whether it is for validation.
        weights: Each example's weight in the loss, for a learner that `takes_weights`.
        unlabelled: Texts without labels, for a learner that is `semi_supervised`.
        soft_labels: A teacher's probabilities, for a learner that is `teachable`.
    """

    examples: list[Example]
    held_out: list[bool]
    weights: list[float] | None = None
    unlabelled: Sequence[str] = ()
    soft_labels: SoftLabels | None = None

    @cached_property
    def train(self) -> list[Example]:
        """The examples to learn from."""
        return [e for e, held in zip(self.examples, self.held_out, strict=True) if not held]

    @cached_property
    def val(self) -> list[Example]:
        """The examples to choose settings on."""
        return [e for e, held in zip(self.examples, self.held_out, strict=True) if held]


class Run(Protocol):
    """The framework's services to a model in training.

    Attributes:
        seed: The setting `seed`.
        rank: This process's number among those of a distributed run, from 0.
        world_size: How many processes train together.
        device: Where stages train: "cpu", "cuda" or "mps".
    """

    seed: int

    @property
    def rank(self) -> int: ...

    @property
    def world_size(self) -> int: ...

    @property
    def device(self) -> str: ...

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
        """Train `module` with a fresh Trainer, and leave it on the CPU in evaluation mode.

        Args:
            module: What to train. All that it logs becomes a curve.
            train: A list of items, a DataLoader, or a LightningDataModule.
            val: A list of items or a DataLoader, unless `train` is a LightningDataModule.
            epochs: At most this many; `trainer.max_epochs` may lower it.
            collate: Turns a list of items into a batch. By default, torch's `default_collate`.
            batch_size: For lists of items. Without it, all items make one batch.
            patience: Stop after this many epochs without a better `monitor`, and keep the best
                epoch's weights.
            monitor: The name of a metric that `module` logs.
            mode: Whether `monitor` should fall or rise. By default a name that ends in `loss` or
                `error` should fall, and any other rise.
            stage: A name for the stage's curves and checkpoints, used once in a run.
            callbacks: Lightning callbacks for this stage, beside those of the config.
            sharded: The data is this process's own share already, and isn't dealt out again.
                Every process must then have equally many batches.
        """

    def log(self, stage: str, step: int, metrics: dict[str, float]) -> None:
        """Add `metrics` at `step` to the curves of a `stage` that another library trains."""

    def cached(self, key: Sequence[str], compute: Callable[[], Arrays]) -> Arrays:
        """The result of `compute`, which folds and a sweep's jobs share if their `key` is equal."""

    def show(self, table: Table) -> None:
        """Print `table`, and put it in the report."""

    def scope(self, name: str) -> "Run":
        """This run, for a learner inside another: its stages are called `name`.STAGE."""

    def gather(self, value: Any) -> list[Any]:
        """Every process's `value`, in order of rank. All processes must call it together."""


@dataclass(eq=False)
class Predictor(ABC):
    """A model's predicting half. Subclass your task's base, such as `Classifier`, as a dataclass.

    Fields that are NumPy arrays, dicts of them, other predictors, lists or dicts of those, or JSON
    are saved and loaded for you. The plugin's package exports the class, and imports neither
    Lightning nor Hydra to do so. Threads share a predictor, so predicting mustn't change it.

    Attributes:
        task: The name of its task.
        adjustable: The attributes that `framework.load` and `--set` may change.
        requirements: The packages that it needs in order to predict, for `altitude export`.
        limits: Bounds on the texts that it takes.
    """

    task: ClassVar[str]
    adjustable: ClassVar[tuple[str, ...]] = ()
    requirements: ClassVar[tuple[str, ...]] = ()
    limits = Limits()

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        if "__repr__" not in vars(cls):  # else @dataclass writes one that prints every weight
            cls.__repr__ = cls.__repr__  # type: ignore[method-assign]

    def __repr__(self) -> str:
        labels = getattr(self, "labels", None)
        return f"<{type(self).__name__}: {self.task}{f', {len(labels)} labels' if labels else ''}>"

    @cached_property
    def saved_metadata(self) -> dict[str, Any]:
        """JSON and arrays that the framework saves beside the plugin's own fields."""
        return {}

    @abstractmethod
    def predict(self, texts: Sequence[str]) -> list[Any]:
        """One answer for each of `texts`."""

    def nested_predictors(self) -> dict[str, Any]:
        """The attributes that hold other predictors, which are saved as models of their own."""
        values = {field.name: getattr(self, field.name, None) for field in fields(self)}
        return {name: value for name, value in values.items() if _holds_predictors(value)}

    def save(self, folder: Path) -> None:
        """Write the fields, except `nested_predictors`, into the existing `folder`."""
        names = [field.name for field in fields(self) if field.name not in self.nested_predictors()]
        state.write(folder, {name: getattr(self, name) for name in names})

    @classmethod
    def load(cls, folder: Path, **parts: Any) -> Self:
        """Read what `save` wrote into `folder`. `parts` are the fields that hold predictors."""
        return cls(**state.read(folder), **parts)

    def adjust(self, **options: Any) -> None:
        """Change how the model predicts, without retraining. `options` are of `adjustable`."""
        for name, value in options.items():
            if name not in self.adjustable:
                raise UserError(
                    f"This model has no option {name}. {suggest(name, self.adjustable)}"
                )
            setattr(self, name, value)

    def with_options(self, **options: Any) -> Self:
        """A copy that shares the weights, and predicts with `options` as `adjust` takes them."""
        copy = object.__new__(type(self))  # copy.copy would drop what __getstate__ leaves out
        vars(copy).update(vars(self), saved_metadata=self.saved_metadata)
        copy.adjust(**options)
        return copy

    def analyze(self, examples: Sequence[Any]) -> list[Table]:
        """The model's own tables on labelled `examples`, for the report and `altitude evaluate`."""
        return []


class Learner(ABC, Generic[Example]):
    """A model's training half, which is built from `conf/model/NAME.yaml`.

    Attributes:
        distributable: It may run in several processes, as under `trainer=ddp`.
        strategies: Lightning's other distributed strategies that it supports, such as "fsdp".
        precisions: The values of `trainer.precision` that it supports. If empty, any is tried.
        multilabel: It takes documents that have several labels.
        takes_weights: It heeds `TrainingData.weights`.
        semi_supervised: It learns from `TrainingData.unlabelled`.
        teachable: It learns from `TrainingData.soft_labels`. Any other student is given the
            teacher's answers as further examples.
        reusable: A `fit` leaves nothing behind but caches, so the folds of a cross-validation may
            share one learner. Otherwise each gets a new one.
    """

    distributable: ClassVar[bool] = False
    strategies: ClassVar[tuple[str, ...]] = ()
    precisions: ClassVar[tuple[str, ...]] = ()
    multilabel: ClassVar[bool] = False
    takes_weights: ClassVar[bool] = False
    semi_supervised: ClassVar[bool] = False
    teachable: ClassVar[bool] = False
    reusable: ClassVar[bool] = False

    @abstractmethod
    def fit(self, data: TrainingData[Example], run: Run) -> Predictor:
        """Learn from `data.train`, choosing settings on `data.val`, with the services of `run`."""

    def refit(self, data: TrainingData[Example], run: Run) -> Predictor | None:
        """Learn from all `data.examples` as the latest `fit` in `run` chose. None if of no use."""
        return None

    def validation_notes(self) -> list[str]:
        """What a reader of the validation scores should know, for the terminal and the report."""
        return []


class SelectingLearner(Learner[Example], Generic[Example, Choices]):
    """A learner whose refit needs what it chose on validation data, which it returns as a value."""

    @abstractmethod
    def select(self, data: TrainingData[Example], run: Run) -> tuple[Predictor, Choices]:
        """Like `fit(data, run)`, but returns its choices beside the predictor."""

    @abstractmethod
    def retrain(self, data: TrainingData[Example], run: Run, choices: Choices) -> Predictor | None:
        """Like `refit(data, run)`, given the `choices` that `select` returned."""

    def fit(self, data: TrainingData[Example], run: Run) -> Predictor:
        predictor, vars(self)["_choices"] = self.select(data, run)
        return predictor

    def refit(self, data: TrainingData[Example], run: Run) -> Predictor | None:
        return self.retrain(data, run, vars(self).pop("_choices"))


def _holds_predictors(value: Any) -> bool:
    members = value.values() if isinstance(value, dict) else value
    if isinstance(value, dict | list | tuple):
        return bool(value) and all(isinstance(member, Predictor) for member in members)
    return isinstance(value, Predictor)
