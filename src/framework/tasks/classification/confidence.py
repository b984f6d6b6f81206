"""Two corrections that every classifier's probabilities get, once training has fitted them.

Neither changes which labels a text is given, only how sure the model says that it is.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from framework.tasks.classification.calibration import Floats, Truth, to_probabilities

UNFAMILIAR_TRUST = 0.2  # the share of its lead over chance that an unfamiliar text's label keeps


class NoveltyRange(NamedTuple):
    """Confidence falls as a text's novelty rises from `start`. Past `limit`, it is unfamiliar."""

    start: float
    limit: float

    @classmethod
    def fit(cls, novelty: NDArray[Any], share: float, least: float) -> "NoveltyRange":
        """From `least` on, such that `share` of the texts like those of `novelty` is unfamiliar."""
        from scipy.special import stdtrit

        size, ranks = len(novelty), np.array([max(1 - 1.5 * share, 0), 1 - share])
        # Weibull's positions make that hold on average also in a small sample.
        levels = np.quantile(novelty, ranks, method="weibull")
        if share * (size + 1) < 1:  # too many would pass even its maximum: take Student's bound
            spread = novelty.std(ddof=1) * np.sqrt(1 + 1 / size)
            levels = np.maximum(levels, novelty.mean() + stdtrit(size - 1, ranks) * spread)
        return cls(*np.maximum(levels, least).tolist())

    def discount(
        self, probabilities: NDArray[Any], novelty: NDArray[Any], thresholds: list[float] | None
    ) -> NDArray[Any]:
        """`probabilities`, moved towards chance, or in a multi-label model down to `thresholds`."""
        rows = np.flatnonzero(novelty > self.start)
        excess = np.minimum((novelty[rows] - self.start) / max(self.limit - self.start, 1e-12), 1)
        trust = 1 - (1 - UNFAMILIAR_TRUST) * excess[:, None]
        own = probabilities[rows]
        floor = 1 / own.shape[1] if thresholds is None else np.minimum(own, thresholds)
        discounted = probabilities.copy()
        discounted[rows] = floor + trust * (own - floor)
        return discounted


class MarginScaling(NamedTuple):
    """Platt scaling of a multi-label model's margins, fitted on the labels that it gives.

    A rare label gets a low threshold, and is mostly right when it passes that. A temperature can't
    show this, since it is fitted on all pairs of text and label, which are nearly all negative.
    With the threshold's log odds t and the margin m = logit(p) − t, the new log odds are

        bias + carried · t + above · max(m, 0) + below · min(m, 0).

    Attributes:
        thresholds: The labels' thresholds before scaling.
        bias: The log odds at a threshold of one half.
        carried: How much of a threshold's own log odds is kept.
        above: The slope for labels that are given.
        below: The slope for the others.
    """

    thresholds: Floats
    bias: float = 0.0
    carried: float = 1.0
    above: float = 1.0
    below: float = 1.0

    @classmethod
    def fit(
        cls, probabilities: NDArray[Any], truth: Truth, cuts: Floats, thresholds: list[float]
    ) -> "MarginScaling":
        """For a model with `thresholds`, from held-out `probabilities` and `truth`.

        `cuts` has their shape, and holds thresholds that weren't chosen on the same row.
        """
        offsets = _logit(cuts)
        margins = _logit(probabilities) - offsets
        given = margins >= 0
        features = np.c_[np.ones(given.sum()), offsets[given], margins[given]]
        bias, carried, above = _logistic_fit(features, 0.0, truth[given], [0, 1, 1])
        start = bias + carried * offsets[~given]
        (below,) = _logistic_fit(margins[~given, None], start, truth[~given], [1])
        return cls(np.array(thresholds), bias, carried, above, below)

    def scale(self, probabilities: NDArray[Any], cuts: Floats | None = None) -> Floats:
        """The new `probabilities`, whose margins are from `cuts`, or else from the thresholds."""
        offsets = _logit(self.thresholds if cuts is None else cuts)
        margins = _logit(probabilities) - offsets
        slopes = np.where(margins < 0, self.below, self.above)
        return to_probabilities(self.bias + self.carried * offsets + slopes * margins, True)


def _logit(probabilities: NDArray[Any]) -> Floats:
    clipped = np.clip(probabilities.astype(np.float64), 1e-15, 1 - 1e-15)
    return np.log(clipped / (1 - clipped))


def _logistic_fit(features: Floats, offset: Any, truth: Truth, prior: list[float]) -> list[float]:
    """Weights of least log loss, under a unit normal `prior`. The last, a slope, stays positive."""
    from scipy.optimize import minimize
    from scipy.special import expit

    def loss(weights: Floats) -> tuple[float, Floats]:
        logits, distance = features @ weights + offset, weights - prior
        value = np.logaddexp(0, np.where(truth, -logits, logits)).sum() + distance @ distance / 2
        return value, (expit(logits) - truth) @ features + distance

    bounds = [(None, None)] * (len(prior) - 1) + [(0.05, None)]
    fitted: list[float] = minimize(loss, prior, jac=True, bounds=bounds).x.tolist()
    return fitted
