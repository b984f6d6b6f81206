"""Weighing the encoder's scores against the n-grams', on texts that neither learned from."""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]

# The priors, which decide when few texts are held out.
USUAL_SHARE = 0.15
SHARE_WIDTH = 0.7  # of its log odds
SCALE_WIDTH = 0.5  # of its logarithm


def fit_blend(
    scores: Floats, truth: NDArray[np.bool_], multilabel: bool, share: float | None
) -> tuple[list[float], float, float]:
    """The blend of least log loss: logits = scores · weights + intercept.

    The n-grams' scores are first brought to the mean and spread of the encoder's logits. The two
    are then mixed by `share`, and scaled.

    Args:
        scores: The encoder's logits and the n-grams' scores, shape (texts, labels, 2).
        truth: Whether each text has each label.
        multilabel: Whether each label has a sigmoid, rather than all one softmax.
        share: The n-grams' part of the mix, if it isn't to be fitted.

    Returns:
        The two weights, the intercept, and the n-grams' share.
    """
    from scipy.optimize import minimize
    from scipy.special import expit, log_expit, log_softmax, logit

    means = scores.mean(axis=(0, 1))
    centred = scores - (means if multilabel else scores.mean(axis=1, keepdims=True))
    spreads = np.maximum(centred.std(axis=(0, 1)), 1e-6)

    def blend(parameters: Floats) -> tuple[Floats, float, float]:
        odds, log_scale, shift = parameters
        part = float(expit(logit(USUAL_SHARE) + SHARE_WIDTH * odds)) if share is None else share
        weights = (
            np.exp(SCALE_WIDTH * log_scale) * np.array([1 - part, part]) * spreads[0] / spreads
        )
        return weights, float(means[0] - weights @ means + shift), part

    def loss(parameters: Floats) -> float:
        weights, intercept, _ = blend(parameters)
        logits = scores @ weights + intercept
        if multilabel:
            likelihood = log_expit(np.where(truth, logits, -logits)).sum()
        else:
            likelihood = log_softmax(logits, axis=1)[truth].sum()
        return float(parameters @ parameters / 2 - likelihood) / len(truth)

    best = minimize(loss, np.zeros(3), method="L-BFGS-B", bounds=[(-10, 10)] * 3)
    weights, intercept, part = blend(best.x)
    return weights.tolist(), intercept, part
