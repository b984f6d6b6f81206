"""What the commands need to know of a task."""

from abc import ABC, abstractmethod
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Generic, NamedTuple, TypeVar

from framework.core.contracts import Example, Learner, TrainingData
from framework.core.limits import Limits
from framework.core.results import Evaluation
from framework.formats.source import Source
from framework.formats.tables import FileTable

Model = TypeVar("Model")


@dataclass
class Inputs:
    """A table to predict for, and how answers are given in its own format."""

    table: FileTable
    column: int
    format: str
    answer: str = "prediction"
    tokenized: bool = False


class Fold(NamedTuple, Generic[Example, Model]):
    """Labelled examples, with a model that didn't learn from them."""

    model: Model
    examples: list[Example]


class Task(ABC, Generic[Example, Model]):
    example: ClassVar[type]
    unit: ClassVar[str]  # what its examples are called
    baseline: ClassVar[str]  # the trivial rule that scores stand beside
    sample: ClassVar[str]  # a text to try a new model on

    @abstractmethod
    def read(self, source: Source) -> list[Example]:
        """The labelled examples in a file."""

    @abstractmethod
    def check(self, examples: Sequence[Example], learner: Learner[Example], limits: Limits) -> None:
        """Refuse training data from which `learner` can't learn."""

    @abstractmethod
    def describe(self, examples: Sequence[Example]) -> str:
        """A few lines on what the training data holds."""

    def stratum(self, example: Example) -> Hashable:
        """Examples are held out evenly from each stratum."""
        return None

    @abstractmethod
    def evaluate(self, model: Model, examples: Sequence[Example], detailed: bool) -> Evaluation:
        """Scores, and if `detailed` the tables that show where the model goes wrong."""

    def needs_cross_validation(self, data: TrainingData[Example]) -> bool:
        """Whether `data.val` is too small for a score to rest on. If so, override `validate`."""
        return False

    def validate(self, model: Model, folds: Sequence[Fold[Example, Model]]) -> Evaluation:
        """The validation scores, from one fold or from all those of a cross-validation.

        `model` is about to be saved. It may be calibrated on the folds, and keep their scores.
        """
        (fold,) = folds
        return self.evaluate(fold.model, fold.examples, detailed=True)

    @abstractmethod
    def inputs(self, source: Source) -> Inputs:
        """Open a file to predict for."""

    @abstractmethod
    def answer(
        self, model: Model, inputs: list[Any], detailed: bool, explain: bool
    ) -> list[dict[str, Any]]:
        """For each input, its `prediction`, and whatever else was asked for."""
