"""A model's training half."""

from abc import ABC, abstractmethod
from typing import Annotated, ClassVar, Generic, TypeVar

from framework.core.data import Example, TrainingData
from framework.core.predictor import Predictor
from framework.core.run import Run

Choices = TypeVar("Choices")
# The type of a setting that the command line passes as it was typed, such as a column's name.
Verbatim = Annotated[str, "verbatim"]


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
