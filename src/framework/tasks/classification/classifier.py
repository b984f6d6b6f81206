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
from framework.formats.reading.cells import as_label
from framework.tasks.classification import abstaining, label_types
from framework.tasks.classification.abstaining import Assessment
from framework.tasks.classification.confidence import MarginScaling, NoveltyRange
from framework.tasks.classification.documents import label_lists
from framework.tasks.classification.options import ClassifierOptions
from framework.tasks.copies import is_blank
from framework.tasks.examples import texts_for

# The keys of the fitted corrections in a model's metadata.
NOVELTY_RANGE, MARGIN_SCALING = "novelty_range", "margin_scaling"


@dataclass(eq=False, kw_only=True)
class Classifier(Predictor):
    """Labels texts. A plugin implements `classify`, and may implement the next four methods.

    Attributes:
        labels: The classes, in the order of the probabilities' columns.
        thresholds: In a multi-label model, the probability from which each label is given.
        preprocess: A normalizer that runs before the classifier.
        unfamiliar_share: The share of ordinary texts that counts as unfamiliar.
        familiar_novelty: Up to this novelty a text is familiar, however alike the training texts.
        calibrates: Whether training may correct the probabilities that `classify` gives.
    """

    task: ClassVar[str] = "classification"
    options_model: ClassVar[type[Options]] = ClassifierOptions
    unfamiliar_share: ClassVar[float] = 0.02
    familiar_novelty: ClassVar[float] = -np.inf
    calibrates = True

    labels: list[str]
    thresholds: list[float] | None = None
    preprocess: Predictor | None = field(default=None, init=False)

    @abstractmethod
    def classify(self, texts: list[str]) -> NDArray[np.floating[Any]]:
        """The labels' probabilities for one or more `texts`, shape (texts, labels)."""

    def classify_with_novelty(
        self, texts: list[str]
    ) -> tuple[NDArray[np.floating[Any]], NDArray[np.floating[Any]] | None]:
        """What `classify` gives for `texts`, and how unlike the training data each one is.

        The novelty may have any scale: training sets the limit for an unfamiliar text from
        held-out texts. A model that can't tell gives None.
        """
        return self.classify(texts), None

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

        Training calls this on the final model, with the held-out scores of the validation split or
        of all folds. A multi-label model may set its `thresholds` here.

        Args:
            raw_scores: The `uncalibrated_scores` of texts that their model didn't learn from.
            truth: Shape (texts, labels): whether a text has a label.
        """
        return raw_scores

    @property
    def decision_rule(self) -> ClassifierOptions:
        """The options in force, with the `threshold` that `min_precision` chose."""
        options: ClassifierOptions = self.prediction_options
        return options

    def thresholds_in_force(self) -> dict[str, float]:
        """For each label, the probability below which the options never give it."""
        threshold = self.decision_rule.threshold
        if threshold is None and self.thresholds is not None:
            return dict(zip(self.labels, self.thresholds, strict=True))
        return dict.fromkeys(self.labels, threshold or 0.0)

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
                `at_least_one`. A text without an answer gets the fallback, or else an empty label:
                "", or None where the labels are numbers or Booleans.
        """
        if "top" in options:
            raise UserError("predict gives one answer a text. For more: top_labels(texts, count).")
        model = self.with_options(**options) if options else self
        return model.predictions(model.answers(model.assess(texts)))

    def top_labels(
        self, texts: Sequence[str], count: int | None = None
    ) -> list[list[tuple[Any, float]]]:
        """The `count` likeliest labels for each of `texts` with their probabilities, best first.

        `count` defaults to the option `top`, or else to all labels.
        """
        options = self.decision_rule if count is None else ClassifierOptions.checked({"top": count})
        return self.likeliest(self.probabilities(texts), options.top)

    def probabilities(self, texts: Sequence[str]) -> NDArray[np.floating[Any]]:
        """The probabilities for `texts`: shape (texts, labels), in the order of `labels`."""
        return self.assess(texts).probabilities

    def assess(self, texts: Sequence[str]) -> Assessment:
        """The `probabilities` for `texts`, and which of them are `unfamiliar` or `blank`."""
        texts, metadata = texts_for(self, texts), self.saved_metadata
        unfamiliar = np.zeros(len(texts), bool)
        if not texts:
            return Assessment(np.empty((0, len(self.labels))), unfamiliar, unfamiliar)
        probabilities, novelty = self.classify_with_novelty(self.preprocessed(texts))
        if scaling := metadata.get(MARGIN_SCALING):
            probabilities = MarginScaling(**scaling).scale(probabilities)
        if novelty is not None and (limits := metadata.get(NOVELTY_RANGE)):
            novelty_range = NoveltyRange(**limits)
            unfamiliar = novelty > novelty_range.limit
            if self.calibrates:
                probabilities = novelty_range.discount(probabilities, novelty, self.thresholds)
        blank = np.fromiter(map(is_blank, texts), bool, len(texts))
        if metadata.get("answers_blank_texts") and not self.decision_rule.abstains:
            blank[:] = False  # as the release that saved it did
        return Assessment(probabilities, unfamiliar, blank)

    def explain(self, text: str, label: Any, count: int = 8) -> list[tuple[str, float]]:
        """Up to `count` features of `text` that speak most for `label`, with their weights."""
        name = label if isinstance(label, str) else as_label(label)
        if name not in self.labels:
            raise UserError(f"The model has no label {label!r}.")
        return self.evidence(self.preprocessed(texts_for(self, [text]))[0], name, count)

    def preprocessed(self, texts: list[str]) -> list[str]:
        """`texts` as `classify` gets them."""
        return self.preprocess.predict(texts) if self.preprocess else texts

    def decide(self, probabilities: NDArray[np.floating[Any]]) -> list[Any]:
        """The names of the labels that go with `probabilities`, when no answer is withheld."""
        if self.thresholds is None:
            return [self.labels[i] for i in probabilities.argmax(axis=1).tolist()]
        return label_lists(probabilities >= np.array(self.thresholds), self.labels)

    def answers(self, assessment: Assessment) -> list[Any]:
        """What `decide` makes of `assessment` under the options, with None where withheld."""
        decided = self.decide(assessment.probabilities)
        return abstaining.withhold(self.decision_rule, decided, assessment, self.labels)

    def predictions(self, answers: list[Any]) -> list[Any]:
        """`answers` as `predict` gives them: with the fallback, and in the labels' own type."""
        fallback = self.decision_rule.fallback or ""
        restore = label_types.restorer(self.labels, self.saved_metadata)
        if self.thresholds is None:
            names = [fallback if answer is None else answer for answer in answers]
            return list(map(restore, names)) if restore else names
        lists = [answer or ([fallback] if fallback else []) for answer in answers]
        return [list(map(restore, names)) for names in lists] if restore else lists

    def likeliest(
        self, probabilities: NDArray[np.floating[Any]], count: int | None
    ) -> list[list[tuple[Any, float]]]:
        """For each row of `probabilities`, its `count` likeliest labels with theirs, best first."""
        restore = label_types.restorer(self.labels, self.saved_metadata)
        labels = list(map(restore or str, self.labels))
        columns = np.argsort(-probabilities, axis=1, kind="stable")[:, :count]
        values = np.take_along_axis(probabilities, columns, axis=1)
        return [
            [(labels[column], value) for column, value in zip(*row, strict=True)]
            for row in zip(columns.tolist(), values.tolist(), strict=True)
        ]
