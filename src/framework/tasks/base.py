"""What the commands need to know of a task."""

from abc import ABC, abstractmethod
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Generic, TypeVar

from framework.contracts import Example, Learner
from framework.exhibits import Evaluation
from framework.formats.source import Source
from framework.formats.tables import FileTable
from framework.limits import Limits

Model = TypeVar("Model")


@dataclass
class Questions:
    """A table to predict for, and how answers are given in its own format."""

    table: FileTable
    column: int
    format: str
    answer: str = "prediction"
    tokenized: bool = False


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

    @abstractmethod
    def questions(self, source: Source) -> Questions:
        """Open a file to predict for."""

    @abstractmethod
    def answer(
        self, model: Model, inputs: list[Any], detailed: bool, explain: bool
    ) -> list[dict[str, Any]]:
        """For each input, its `prediction`, and whatever else was asked for."""
