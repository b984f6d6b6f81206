"""What training and the commands need to know of a task."""

from abc import ABC, abstractmethod
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from statistics import fmean
from typing import Any, ClassVar, Generic, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from framework.core.data import Example, TrainingData
from framework.core.learner import Cost, Learner
from framework.core.limits import Limits
from framework.core.results import Evaluation, Objective
from framework.formats.reading.source import Source
from framework.tasks.comparison import Comparison, compare_in_blocks
from framework.tasks.examples import Inputs

Model = TypeVar("Model")


class Fold(NamedTuple, Generic[Example, Model]):
    """Labelled `examples`, with a `model` that didn't learn from them."""

    model: Model
    examples: list[Example]


@dataclass
class HeldOut(Generic[Example, Model]):
    """What a trained model is calibrated and validated on.

    Attributes:
        folds: The validation split, or all the folds of a cross-validation. Empty without labels.
        texts: All texts that the model learned from, with or without labels.
        is_given: Whether the user chose the validation split.
        newest: If the data has dates, its newest rows, with a model of the older ones.
        times: The times of the examples of `folds`, in order, if there is a `newest`.
        newest_times: Those of the examples of `newest`.
        calibration: What `Task.calibrate` returned.
    """

    folds: list[Fold[Example, Model]]
    texts: Sequence[str] = ()
    is_given: bool = False
    newest: Fold[Example, Model] | None = None
    times: list[datetime | None] = field(default_factory=list)
    newest_times: list[datetime | None] = field(default_factory=list)
    calibration: Any = None

    def method(self, unit: str) -> str:
        """How the `folds` are scored, in a sentence. Their examples are called `unit`."""
        if not self.folds:
            return f"There is no validation score: no {unit} with true labels could be held out."
        size = f"{sum(len(fold.examples) for fold in self.folds):,}"
        if len(self.folds) > 1:
            return (
                f"Scored by a {len(self.folds)}-fold cross-validation over all {size} {unit}, each "
                "by a model that didn't learn from it."
            )
        origin = "of the validation data" if self.is_given else "held out from the training data"
        return f"Scored on {size} {unit} {origin}."


class Task(ABC, Generic[Example, Model]):
    """A kind of problem. A package offers an instance through an entry point in `altitude.tasks`.

    Attributes:
        example: The type of its examples: a NamedTuple that has a `text`.
        unit: What its examples are called, in the plural.
        baseline: The trivial baseline that scores stand beside.
        sample: A text to try a new model on.
        objective: The score by which sweeps rank and search.
        definitions: What each of its scores means, in a line.
        toy_score: What any working model reaches on `toy_examples`, in that score.
    """

    example: ClassVar[type]
    unit: ClassVar[str] = "examples"
    baseline: ClassVar[str] = "baseline"
    sample: ClassVar[str] = "some text"
    objective: ClassVar[Objective] = Objective()
    definitions: ClassVar[dict[str, str]] = {}
    toy_score: ClassVar[float] = 0.9

    @abstractmethod
    def read(self, source: Source) -> list[Example]:
        """The labelled examples in `source`."""

    def check(self, examples: Sequence[Example], learner: Learner[Example], limits: Limits) -> None:
        """Refuse training `examples` that exceed `limits`, or from which `learner` can't learn."""

    def describe(self, examples: Sequence[Example]) -> str:
        """A few lines on what the training `examples` hold."""
        return ""

    def stratum(self, example: Example) -> Hashable:
        """A key for `example`. Examples are held out evenly from each stratum."""
        return None

    @abstractmethod
    def evaluate(self, model: Model, examples: Sequence[Example], detailed: bool) -> Evaluation:
        """The scores of `model` on `examples`, and if `detailed` the tables of its mistakes."""

    def needs_cross_validation(self, data: TrainingData[Example], folds: int, cost: Cost) -> bool:
        """Whether `data.val` is so small that `folds` more fits of this `cost` are worthwhile."""
        return False

    def validates_on_newest(self, data: TrainingData[Example]) -> bool:
        """Whether to score also on `data.val`, which is newer than `data.train`."""
        return False

    def calibrate(self, model: Model, held_out: HeldOut[Example, Model]) -> Any:
        """Fit the confidence of the final `model` on what was `held_out`.

        Returns whatever saves `validate` from predicting again, as `held_out.calibration`.
        """

    def validate(
        self, model: Model, held_out: HeldOut[Example, Model], detailed: bool
    ) -> Evaluation:
        """The validation scores: by default the mean of the folds'. It changes nothing.

        Args:
            model: The final model, which may have learned from the held-out examples.
            held_out: Those examples, with models that didn't.
            detailed: Whether the scores are for a report, which also shows intervals and tables.
        """
        if not (folds := held_out.folds):
            return Evaluation({}, method=held_out.method(self.unit))
        first, *others = (self.evaluate(fold.model, fold.examples, detailed) for fold in folds)
        first.method = held_out.method(self.unit)
        if not others:
            return first
        scores = {name: fmean(e.scores[name] for e in (first, *others)) for name in first.scores}
        note = f"Scores are the mean of {len(folds)} folds; all else is from the first."
        return replace(first, scores=scores, intervals={}, notes=[*first.notes, note])

    def monitor(self, model: Model) -> Any:
        """What follows how far the texts that `model` answers drift, or None if nothing can."""

    def inputs(self, source: Source) -> Inputs:
        """Open `source` to predict for."""
        return Inputs.of_texts(source)

    def answer(
        self, model: Model, inputs: list[Any], detailed: bool, explain: bool
    ) -> list[dict[str, Any]]:
        """A record for each of `inputs`, whose keys become columns of the output.

        Args:
            model: The predictor.
            inputs: Texts, or lists of tokens where `Inputs.tokens` is set.
            detailed: Whether the output is JSON lines, which can hold more than the `prediction`.
            explain: Whether `--explain` was given.
        """
        predictor: Any = model
        return [{"prediction": prediction} for prediction in predictor.predict(inputs)]

    def as_cells(self, answer: dict[str, Any]) -> dict[str, Any]:
        """A record of `answer`, as a spreadsheet's cells should show it."""
        return answer

    def compare(self, old: Fold[Example, Model], new: Fold[Example, Model]) -> Comparison:
        """The paired difference of `old` and `new` on the same rows, for `altitude compare`."""
        return compare_in_blocks(self, old, new)

    def uncertainty(self, model: Model, texts: list[str]) -> NDArray[np.float64]:
        """How unsure `model` is of each of `texts`, from 0 to 1, for `altitude suggest`."""
        return np.ones(len(texts))

    def toy_examples(self, count: int, seed: int) -> list[Example]:
        """`count` easy examples, drawn with `seed`, for `framework.testing.check_model`."""
        raise NotImplementedError(f"{type(self).__name__} has no toy_examples to check a model on")

    def check_conformance(self, model: Model, twin: Model, odd_texts: list[str]) -> None:
        """Assert what this task's models promise, beyond what all do.

        Args:
            model: Trained on `toy_examples`, saved and loaded.
            twin: Trained again with the same seed.
            odd_texts: Empty, blank and unfamiliar texts.
        """
