"""The classifier that learns while a person labels: kernel ridge regression on label indicators.

It has a closed form, needs no tuning, takes a class with one example, and gives each example's
leave-one-out scores for free. With K the kernel matrix, Y the targets and Λ the penalties:

    coefficients A = (K + Λ)⁻¹ Y        leave-one-out scores of example i = Yᵢ − Aᵢ / (K + Λ)⁻¹ᵢᵢ
"""

from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from altitude_labelling.label.features import Vectors

Floats = NDArray[np.float32]
Scores = Floats  # (texts, classes), near 1 for a label that applies and else near 0
Indicators = NDArray[np.bool_]  # (texts, classes)

PENALTY = 0.1
SATURATION = 30  # beyond about so many examples, a class's scores shrink no less


class Ridge:
    """A model of `truth`, which has a row for each of `vectors` and two or more columns."""

    def __init__(self, vectors: Vectors, truth: Indicators, multilabel: bool) -> None:
        self._vectors, self._truth, self._multilabel = vectors, truth, multilabel
        targets, weights = (truth, np.ones(len(truth))) if multilabel else balanced(truth)
        system = _kernel(vectors @ vectors.T)
        system[np.diag_indices_from(system)] += PENALTY / weights
        inverse = np.linalg.inv(system)
        self._coefficients: Floats = np.asarray(inverse @ targets, np.float32)
        errors = self._coefficients / inverse.diagonal()[:, None]
        self.held_out_scores: Scores = np.asarray(targets - errors, np.float32)

    def scores(self, vectors: Vectors) -> Scores:
        """The scores of the texts that have `vectors`."""
        return self.scores_at(vectors @ self._vectors.T)

    def scores_at(self, similarities: Floats) -> Scores:
        """The same, from their similarities to the examples, shape (texts, examples)."""
        return _kernel(similarities) @ self._coefficients

    def decide(self, scores: Scores) -> Indicators:
        """The labels that go with `scores`."""
        if self._multilabel:
            return scores > self._threshold
        return np.asarray(np.arange(scores.shape[1]) == scores.argmax(axis=1)[:, None])

    def uncertainty(self, scores: Scores) -> Floats:
        """1 minus the lead of the best label or, with several, minus that of the closest call."""
        if self._multilabel:
            lead = 2 * abs(scores - self._threshold).min(axis=1)
        else:
            second, first = np.partition(scores, -2, axis=1)[:, -2:].T
            lead = first - second
        return np.asarray(np.clip(1 - lead, 0.01, 1))

    def suspicion(self, scores: Scores, given: Indicators) -> Floats:
        """How far `scores` speak against the labels `given`. It is positive if they disagree."""
        if self._multilabel:
            against = np.where(given, self._threshold - scores, scores - self._threshold)
            return np.asarray(against.max(axis=1))
        best_other = np.where(given, -np.inf, scores).max(axis=1)
        return np.asarray(best_other - (scores * given).sum(axis=1))

    @cached_property
    def _threshold(self) -> float:
        """That at which as many labels are given as apply, since few examples shrink all scores."""
        return float(np.quantile(self.held_out_scores, 1 - self._truth.mean()))


def balanced(truth: Indicators) -> tuple[Floats, Floats]:
    """Targets and examples' weights that make up for ridge's shrinking a rare class's scores."""
    rarity = 1 / (truth.sum(axis=0) + 1) + 1 / SATURATION
    rarity = (rarity / np.exp(np.log(rarity).mean())).astype(np.float32)
    return truth * np.sqrt(rarity), truth @ rarity


def _kernel(similarities: Floats) -> Floats:
    return np.exp(similarities - 1)  # Gaussian, since the vectors have unit length
