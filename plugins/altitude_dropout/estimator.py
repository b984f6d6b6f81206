"""The dropout classifier as a scikit-learn estimator over strings. Needs the extra `sklearn`."""

import json
from collections.abc import Iterable, Sequence
from numbers import Integral
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets, type_of_target
from sklearn.utils.validation import check_consistent_length, check_is_fitted, column_or_1d

import framework


class DropoutClassifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """Takes the place of a vectorizer and a linear model. `y` may be an indicator matrix.

    Fits in several threads take turns; processes, as `n_jobs` starts by default, run side by side.

    Args:
        dropout_rate: A setting of `model=dropout`. None leaves it, like the next four, to the data.
        l2: The penalty.
        word_ngrams: The longest n-grams of words.
        char_ngrams: The longest n-grams of characters, or 0.
        class_weight: "balanced", "none", or a weight for each of some classes.
        random_state: A seed, a NumPy generator to draw one from, or None for a fresh one each fit.
        overrides: Any other settings, as on the command line.
    """

    def __init__(
        self,
        dropout_rate: float | str | None = None,
        l2: float | None = None,
        word_ngrams: int | None = None,
        char_ngrams: int | None = None,
        class_weight: str | dict[Any, float] | None = None,
        random_state: int | np.random.RandomState | np.random.Generator | None = 0,
        overrides: Sequence[str] = (),
    ) -> None:
        self.dropout_rate = dropout_rate
        self.l2 = l2
        self.word_ngrams = word_ngrams
        self.char_ngrams = char_ngrams
        self.class_weight = class_weight
        self.random_state = random_state
        self.overrides = overrides

    def fit(self, X: Iterable[str], y: Any, sample_weight: Any = None) -> Self:
        """Learn the classes `y` of the texts `X`. `sample_weight` has a weight for each text."""
        texts = _texts(X)
        check_consistent_length(texts, y, sample_weight)
        check_classification_targets(y)
        labels: list[Any]
        if type_of_target(y) == "multilabel-indicator":
            indicators = np.asarray(y.toarray() if hasattr(y, "toarray") else y)
            self.classes_ = np.arange(indicators.shape[1])
            labels = [tuple(map(str, np.flatnonzero(row))) for row in indicators]
        else:
            self.classes_, indices = np.unique(column_or_1d(y), return_inverse=True)
            labels = list(map(str, indices))
        documents = list(map(framework.Document, texts, labels))
        self.model_ = framework.fit(self._words(), documents, weights=sample_weight)
        return self

    def predict_proba(self, X: Iterable[str]) -> NDArray[np.float64]:
        """The probabilities for the texts `X`, in the order of `classes_`."""
        check_is_fitted(self)
        texts = _texts(X)
        probabilities = np.zeros((len(texts), len(self.classes_)))
        probabilities[:, list(map(int, self.model_.labels))] = self.model_.probabilities(texts)
        return probabilities

    def predict(self, X: Iterable[str]) -> NDArray[Any]:
        """A class for each of the texts `X`, or an indicator matrix."""
        probabilities = self.predict_proba(X)
        if self.model_.thresholds is None:
            return np.asarray(self.classes_[probabilities.argmax(axis=1)])
        thresholds = np.full(len(self.classes_), np.inf)
        thresholds[list(map(int, self.model_.labels))] = self.model_.thresholds
        return (probabilities >= thresholds).astype(int)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.string, tags.input_tags.two_d_array = True, False
        tags.classifier_tags.multi_label = True
        return tags

    def _words(self) -> list[str]:
        names = ("dropout_rate", "l2", "word_ngrams", "char_ngrams", "class_weight")
        given = {name: value for name in names if (value := getattr(self, name)) is not None}
        if isinstance(self.class_weight, dict):
            weights = [float(self.class_weight.get(label, 1)) for label in self.classes_.tolist()]
            given["class_weight"] = json.dumps(dict(enumerate(weights))).replace('"', "")
        words = [f"model.{name}={value}" for name, value in given.items()]
        return ["model=dropout", f"seed={_seed(self.random_state)}", *words, *self.overrides]


def _seed(random_state: Any) -> int:
    """None doesn't draw from NumPy's global generator, which is the caller's."""
    if isinstance(random_state, Integral):
        return int(random_state)
    if isinstance(random_state, np.random.RandomState):
        return int(random_state.randint(2**31 - 1))
    return int(np.random.default_rng(random_state).integers(2**31 - 1))


def _texts(X: Any) -> list[str]:
    if getattr(X, "ndim", 1) == 2:  # a table of one column
        X = column_or_1d(np.asarray(X, object))
    return framework.Limits().checked(X)
