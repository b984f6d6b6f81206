"""The predicting half of every classifier."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from framework.core.contracts import Predictor
from framework.core.errors import UserError

if TYPE_CHECKING:
    from framework.tasks.normalization.normalizer import Normalizer


@dataclass(eq=False, kw_only=True)
class Classifier(Predictor):
    """Labels texts. A plugin implements `classify`, and may implement `evidence`."""

    task: ClassVar[str] = "classification"

    labels: list[str]
    thresholds: list[float] | None = None  # one for each label, in a multi-label model

    if TYPE_CHECKING:
        preprocess: Normalizer | None = None
    else:  # not a field: a normalizer is saved as a model of its own, inside this one
        preprocess = None

    @abstractmethod
    def classify(self, texts: list[str]) -> NDArray[np.floating[Any]]:
        """The labels' probabilities for one or more texts, shape (texts, labels)."""

    def evidence(self, text: str, label: str, count: int) -> list[tuple[str, float]]:
        """The `count` features of `text` that speak most for `label`, with their weights."""
        raise UserError("This kind of model can't explain its predictions.")

    def raw_scores(self, texts: list[str]) -> NDArray[np.floating[Any]]:
        """What `calibrate` takes: scores before any calibration, shape (texts, labels, ...)."""
        return self.classify(texts)

    def calibrate(
        self, raw_scores: NDArray[np.floating[Any]], truth: NDArray[np.bool_]
    ) -> NDArray[np.floating[Any]]:
        """Fit whatever turns raw scores into probabilities, and return those probabilities.

        After a cross-validation, the final model is called with all folds' held-out scores.

        Args:
            raw_scores: As `raw_scores` gave them, for texts that their model didn't learn from.
            truth: Shape (texts, labels): whether a text has a label.
        """
        return raw_scores

    def parts(self) -> dict[str, Any]:
        return super().parts() | ({"preprocess": self.preprocess} if self.preprocess else {})

    def predict(self, texts: Sequence[str]) -> list[Any]:
        """A label for each text, or a list of labels from a multi-label model."""
        return self.decide(self.probabilities(texts))

    def probabilities(self, texts: Sequence[str]) -> NDArray[np.floating[Any]]:
        """Shape (texts, labels), in the order of `labels`."""
        texts = self._prepared(texts)
        return self.classify(texts) if texts else np.empty((0, len(self.labels)))

    def explain(self, text: str, label: str, count: int = 8) -> list[tuple[str, float]]:
        """The features of `text` that speak most for `label`, with their weights."""
        if label not in self.labels:
            raise UserError(f"The model has no label {label!r}.")
        return self.evidence(self._prepared([text])[0], label, count)

    def decide(self, probabilities: NDArray[np.floating[Any]]) -> list[Any]:
        """The predictions that go with these probabilities."""
        if self.thresholds is None:
            return [self.labels[i] for i in probabilities.argmax(axis=1).tolist()]
        chosen = probabilities >= np.array(self.thresholds)
        return [[self.labels[i] for i in np.flatnonzero(row)] for row in chosen]

    def _prepared(self, texts: Sequence[str]) -> list[str]:
        texts = self.limits.checked(texts)
        return self.preprocess.predict(texts) if self.preprocess else texts
