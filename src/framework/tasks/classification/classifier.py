"""The predicting half of every classifier."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from framework.core.errors import UserError, suggest
from framework.core.predictor import Predictor
from framework.tasks.classification.abstaining import OPTIONS, DecisionRule
from framework.tasks.examples import texts_for

if TYPE_CHECKING:
    from framework.tasks.normalization.normalizer import Normalizer


@dataclass(eq=False, kw_only=True)
class Classifier(Predictor):
    """Labels texts. A plugin implements `classify`, and may implement `evidence`.

    Attributes:
        labels: The classes, in the order of the probabilities' columns.
        thresholds: In a multi-label model, the probability from which each label is given.
        preprocess: A normalizer that runs before the classifier.
        decision_rule: When it withholds an answer, as `framework.load` or `adjust` set it.
    """

    task: ClassVar[str] = "classification"

    labels: list[str]
    thresholds: list[float] | None = None

    decision_rule = DecisionRule()

    if TYPE_CHECKING:
        preprocess: Normalizer | None = None
    else:  # not a field: a normalizer is saved as a model of its own, inside this one
        preprocess = None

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

    def nested_predictors(self) -> dict[str, Any]:
        return super().nested_predictors() | (
            {"preprocess": self.preprocess} if self.preprocess else {}
        )

    def adjust(self, **options: Any) -> None:
        """Set `options`: those of `DecisionRule`, and the plugin's own, which win a shared name."""
        known = {*OPTIONS, *self.adjustable}
        for name in options.keys() - known:
            raise UserError(f"This model has no option {name}. {suggest(name, known)}")
        own = {name: options.pop(name) for name in self.adjustable if name in options}
        if options:
            multilabel = self.thresholds is not None
            self.decision_rule = self.decision_rule.updated(
                options, self.saved_metadata, multilabel
            )
        super().adjust(**own)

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
        rule = self.decision_rule if count is None else DecisionRule(top=count)
        return likeliest(self.probabilities(texts), self.labels, rule.top)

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
        rule = self.decision_rule
        answers = rule.apply(self.decide(probabilities), probabilities, self.labels, texts)
        return rule.with_fallback(answers, multilabel=self.thresholds is not None)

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
