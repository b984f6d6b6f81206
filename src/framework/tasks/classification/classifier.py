"""The predicting half of every classifier."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from framework.core.errors import UserError
from framework.core.options import Options
from framework.core.predictor import Predictor
from framework.tasks.classification import abstaining
from framework.tasks.classification.options import ClassifierOptions
from framework.tasks.examples import texts_for


@dataclass(eq=False, kw_only=True)
class Classifier(Predictor):
    """Labels texts. A plugin implements `classify`, and may implement `evidence`.

    Attributes:
        labels: The classes, in the order of the probabilities' columns.
        thresholds: In a multi-label model, the probability from which each label is given.
        preprocess: A normalizer that runs before the classifier.
    """

    task: ClassVar[str] = "classification"
    options_model: ClassVar[type[Options]] = ClassifierOptions

    labels: list[str]
    thresholds: list[float] | None = None
    preprocess: Predictor | None = field(default=None, init=False)

    @abstractmethod
    def classify(self, texts: list[str]) -> NDArray[np.floating[Any]]:
        """The labels' probabilities for one or more `texts`, shape (texts, labels)."""

    def evidence(self, text: str, label: str, count: int) -> list[tuple[str, float]]:
        """The `count` features of `text` that speak most for `label`, with their weights."""
        raise UserError("This kind of model can't explain its predictions.")

    def uncalibrated_scores(self, texts: list[str]) -> NDArray[np.floating[Any]]:
        """The scores of `texts` that `calibrate_on_folds` takes, shape (texts, labels, ...)."""
        return self.classify(texts)

    def calibrate_on_folds(
        self, raw_scores: NDArray[np.floating[Any]], truth: NDArray[np.bool_]
    ) -> NDArray[np.floating[Any]]:
        """Fit whatever turns raw scores into probabilities, and return those probabilities.

        After a cross-validation, the final model is called with all folds' held-out scores. A
        multi-label model may set its `thresholds` here.

        Args:
            raw_scores: The `uncalibrated_scores` of texts that their model didn't learn from.
            truth: Shape (texts, labels): whether a text has a label.
        """
        return raw_scores

    def adjust(self, **options: Any) -> None:
        """Set `options`: those of `ClassifierOptions`, and the plugin's own."""
        super().adjust(**options)
        self.prediction_options = abstaining.resolved(
            self.prediction_options,
            options.keys() - self.adjustable,
            self.saved_metadata,
            multilabel=self.thresholds is not None,
        )

    def predict(self, texts: Sequence[str], **options: Any) -> list[Any]:
        """A label for each text, or a list of labels from a multi-label model.

        Args:
            texts: What to classify: strings, or a data frame with the columns of training.
            **options: For this call alone: `threshold`, `min_precision`, `fallback` and
                `at_least_one`. A text without an answer gets the fallback, or an empty label.
        """
        if "top" in options:
            raise UserError("predict gives one answer a text. For more: top_labels(texts, count).")
        model = self.with_options(**options) if options else self
        texts = texts_for(self, texts)
        return model.answers_for(texts, model.probabilities(texts))

    def top_labels(
        self, texts: Sequence[str], count: int | None = None
    ) -> list[list[tuple[str, float]]]:
        """The `count` likeliest labels for each of `texts` with their probabilities, best first.

        `count` defaults to the option `top`, or else to all labels.
        """
        options = (
            self.prediction_options if count is None else ClassifierOptions.checked({"top": count})
        )
        return likeliest(self.probabilities(texts), self.labels, options.top)

    def probabilities(self, texts: Sequence[str]) -> NDArray[np.floating[Any]]:
        """The probabilities for `texts`: shape (texts, labels), in the order of `labels`."""
        texts = self._prepared(texts)
        return self.classify(texts) if texts else np.empty((0, len(self.labels)))

    def explain(self, text: str, label: str, count: int = 8) -> list[tuple[str, float]]:
        """Up to `count` features of `text` that speak most for `label`, with their weights."""
        if label not in self.labels:
            raise UserError(f"The model has no label {label!r}.")
        return self.evidence(self._prepared([text])[0], label, count)

    def decide(self, probabilities: NDArray[np.floating[Any]]) -> list[Any]:
        """The predictions that go with `probabilities`, when no answer is withheld."""
        if self.thresholds is None:
            return [self.labels[i] for i in probabilities.argmax(axis=1).tolist()]
        chosen = probabilities >= np.array(self.thresholds)
        return [[self.labels[i] for i in np.flatnonzero(row)] for row in chosen]

    def answers_for(self, texts: list[str], probabilities: NDArray[np.floating[Any]]) -> list[Any]:
        """What `predict` gives for `texts`, when their `probabilities` are known already."""
        options, decided = self.prediction_options, self.decide(probabilities)
        answers = abstaining.withhold(options, decided, probabilities, self.labels, texts)
        return abstaining.with_fallback(options, answers, multilabel=self.thresholds is not None)

    def _prepared(self, texts: Sequence[str]) -> list[str]:
        texts = texts_for(self, texts)
        return self.preprocess.predict(texts) if self.preprocess else texts


def likeliest(
    probabilities: NDArray[np.floating[Any]], labels: list[str], count: int | None
) -> list[list[tuple[str, float]]]:
    """For each row of `probabilities`, its `count` likeliest `labels` with theirs, best first."""
    columns = np.argsort(-probabilities, axis=1, kind="stable")[:, :count]
    values = np.take_along_axis(probabilities, columns, axis=1)
    return [
        [(labels[column], value) for column, value in zip(*row, strict=True)]
        for row in zip(columns.tolist(), values.tolist(), strict=True)
    ]
