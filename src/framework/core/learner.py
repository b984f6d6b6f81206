"""A model's training half."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, fields
from typing import Annotated, Any, Generic, TypeVar

from framework.core.data import Example, TrainingData
from framework.core.predictor import Predictor
from framework.core.run import Run

Choices = TypeVar("Choices")
# The type of a setting that the command line passes as it was typed, such as a column's name.
Verbatim = Annotated[str, "verbatim"]


@dataclass(frozen=True)
class Cost:
    """Roughly how long a fit takes on two cores, which decides whether to cross-validate.

    Attributes:
        fixed: Seconds, whatever the data.
        per_example: Further seconds for each example.
        per_character: For each character of their texts.
        per_example_and_class: For each example, times the number of classes.
        per_character_and_class: For each character, times that number.
    """

    fixed: float = 0.0
    per_example: float = 0.0
    per_character: float = 0.0
    per_example_and_class: float = 0.0
    per_character_and_class: float = 0.0

    def seconds(self, examples: int, characters: int, classes: int) -> float:
        """For so many `examples`, with so many `characters` and `classes` in all."""
        per_example = self.per_example + self.per_example_and_class * classes
        per_character = self.per_character + self.per_character_and_class * classes
        return self.fixed + per_example * examples + per_character * characters

    def __add__(self, other: "Cost") -> "Cost":
        return Cost(**{name: value + getattr(other, name) for name, value in vars(self).items()})


@dataclass(frozen=True)
class Capabilities:
    """What a learner can do, and at what cost. It declares each as an attribute of its own.

    Attributes:
        multilabel: It takes documents that have several labels.
        takes_weights: It uses `TrainingData.weights`.
        semi_supervised: It learns from `TrainingData.unlabelled`.
        teachable: It learns from `TrainingData.soft_labels`. Any other student is given the
            teacher's answers as further examples.
        zero_shot: It learns from `TrainingData.classes`, and so may be given no example at all.
        distributable: It may run in several processes, as under `trainer=ddp`.
        strategies: Lightning's other distributed strategies that it supports, such as "fsdp".
        precisions: The values of `trainer.precision` that it supports. If empty, any is tried.
        reusable: A `fit` leaves nothing behind but caches, so the folds of a cross-validation may
            share one learner. Otherwise each gets a new one.
        fit_cost: What a fit takes. The default suits a slow model, so only small data is
            cross-validated.
    """

    multilabel: bool = False
    takes_weights: bool = False
    semi_supervised: bool = False
    teachable: bool = False
    zero_shot: bool = False
    distributable: bool = False
    strategies: tuple[str, ...] = ()
    precisions: tuple[str, ...] = ()
    reusable: bool = False
    fit_cost: Cost = Cost(per_example=0.02)


class Learner(ABC, Generic[Example]):
    """A model's training half, which is built from `conf/model/NAME.yaml`.

    It declares its `Capabilities` as attributes, such as `multilabel = True`.
    """

    @property
    def capabilities(self) -> Capabilities:
        """What it has declared, with the defaults for the rest."""
        declared = (field.name for field in fields(Capabilities) if hasattr(self, field.name))
        return Capabilities(**{name: getattr(self, name) for name in declared})

    @abstractmethod
    def fit(self, data: TrainingData[Example], run: Run) -> Predictor:
        """Learn from `data.train`, choosing settings on `data.val`, with the services of `run`."""

    def refit(self, data: TrainingData[Example], run: Run) -> Predictor | None:
        """Learn from all `data.examples` as the latest `fit` in `run` chose. None if of no use."""
        return None

    def validation_notes(self) -> list[str]:
        """What a reader of the validation scores should know, for the terminal and the report."""
        return []

    @classmethod
    def upgrade_settings(cls, settings: dict[str, Any], format_version: int) -> dict[str, Any]:
        """The `settings` of a run of an earlier `format_version`, as this release spells them."""
        return settings


class WrappingLearner(Learner[Example]):
    """A learner around an `inner` one, to which it passes all that it doesn't override."""

    def __init__(self, inner: Learner[Example]) -> None:
        self.inner = inner

    @property
    def capabilities(self) -> Capabilities:
        return self.inner.capabilities

    def fit(self, data: TrainingData[Example], run: Run) -> Predictor:
        return self.inner.fit(data, run)

    def refit(self, data: TrainingData[Example], run: Run) -> Predictor | None:
        return self.inner.refit(data, run)

    def validation_notes(self) -> list[str]:
        return self.inner.validation_notes()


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
