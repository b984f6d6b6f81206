"""Weighing the encoder's scores against the n-grams', on texts that neither learned from.

Each half is calibrated alone before the two are mixed. So a half that knows nothing, such as an
encoder that reads only a preamble, has flat logits, and leaves the answer to the other.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Truth = NDArray[np.bool_]

# The priors, which decide when few texts are held out.
USUAL_SHARE = 0.2  # of the n-grams
SHARE_WIDTH = 1.0  # of its log odds
SCALE_WIDTH = 0.5  # of the logarithm of a factor on calibrated logits
NGRAM_SPREAD = 1.5  # the standard deviation of the n-grams' logits
CALIBRATION_WIDTH = 1.0  # of the logarithm of a factor on either half's logits


class Line(NamedTuple):
    """Turns one half's scores into calibrated logits: `slope` × scores + `intercept`."""

    slope: float
    intercept: float


class Blend(NamedTuple):
    """Logits = scores · `weights` + `intercept`.

    Attributes:
        weights: Of the encoder's scores, and of the n-grams'.
        intercept: Shared by the labels.
        share: The n-grams' part of the mix.
        ngrams: Their calibration where they answer alone.
    """

    weights: list[float]
    intercept: float
    share: float
    ngrams: Line


def fit_blend(
    scores: Floats, truth: Truth, row_weights: Floats, multilabel: bool, share: float | None
) -> Blend:
    """The blend of least log loss.

    Args:
        scores: The encoder's logits and the n-grams' scores, shape (texts, labels, 2).
        truth: Whether each text has each label.
        row_weights: Each text's weight in the loss.
        multilabel: Whether each label has a sigmoid, rather than all one softmax.
        share: The n-grams' part of the mix, if it isn't to be fitted.
    """
    from scipy.optimize import minimize
    from scipy.special import expit, log_expit, log_softmax, logit

    def most_probable(logits_of: Callable[[Floats], Floats], size: int) -> Floats:
        """The `size` parameters of `logits_of`, each under a standard normal prior."""

        def loss(parameters: Floats) -> float:
            logits = logits_of(parameters)
            if multilabel:
                likelihoods = log_expit(np.where(truth, logits, -logits)).sum(axis=1)
            else:
                likelihoods = (log_softmax(logits, axis=1) * truth).sum(axis=1)
            return float(parameters @ parameters / 2 - likelihoods @ row_weights) / len(truth)

        best = minimize(loss, np.zeros(size), method="L-BFGS-B", bounds=[(-10, 10)] * size)
        return np.asarray(best.x)

    means = scores.mean(axis=(0, 1))

    def calibrated(half: int, slope: float) -> Line:
        def line(parameters: Floats) -> Line:
            factor = slope * np.exp(CALIBRATION_WIDTH * parameters[0])
            return Line(float(factor), float(means[0] - factor * means[half] + parameters[1]))

        return line(
            most_probable(lambda p: line(p).slope * scores[..., half] + line(p).intercept, 2)
        )

    ngrams = scores[..., 1]
    spread = (ngrams if multilabel else ngrams - ngrams.mean(axis=1, keepdims=True)).std()
    lines = calibrated(0, 1.0), calibrated(1, NGRAM_SPREAD / max(spread, 1e-6))
    slopes, intercepts = np.array(lines).T

    def mixed(parameters: Floats) -> Blend:
        odds, log_scale, shift = parameters
        part = float(expit(logit(USUAL_SHARE) + SHARE_WIDTH * odds)) if share is None else share
        parts = np.exp(SCALE_WIDTH * log_scale) * np.array([1 - part, part])
        return Blend((parts * slopes).tolist(), float(parts @ intercepts + shift), part, lines[1])

    return mixed(most_probable(lambda p: scores @ mixed(p).weights + mixed(p).intercept, 3))
