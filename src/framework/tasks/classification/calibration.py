"""From scores to probabilities and decisions. Scores have shape (documents, scores)."""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Truth = NDArray[np.bool_]


def log_probabilities(scores: Floats, multilabel: bool) -> Floats:
    """A sigmoid for each label if `multilabel`, else a softmax. A lone score stands against 0."""
    if multilabel:
        return -np.logaddexp(0, -scores)
    scores = scores if scores.shape[1] > 1 else np.c_[np.zeros(len(scores)), scores]
    shifted = scores - scores.max(axis=1, keepdims=True)
    logs: Floats = shifted - np.log(np.exp(shifted).sum(axis=1, keepdims=True))
    return logs


def to_probabilities(scores: Floats, multilabel: bool) -> Floats:
    return np.exp(log_probabilities(scores, multilabel))


def fit_temperature(scores: Floats, truth: Truth, multilabel: bool) -> tuple[float, float]:
    """The divisor of scores with the least log loss on held-out data, and that loss.

    A standard normal prior on its logarithm keeps a few flawless documents from giving certainty.
    """
    from scipy.optimize import minimize_scalar

    def loss(log_temperature: float) -> float:
        scaled = scores / np.exp(log_temperature)
        if multilabel:
            likelihood = log_probabilities(np.where(truth, scaled, -scaled), True).sum()
        else:
            likelihood = log_probabilities(scaled, False)[truth].sum()
        return float(log_temperature**2 / 2 - likelihood) / len(truth)

    best = minimize_scalar(loss, bounds=(-5, 8), options={"xatol": 0.01})
    return float(np.exp(best.x)), float(best.fun)


def best_thresholds(probabilities: Floats, truth: Truth) -> list[float]:
    """For each label, the cut with the best F1. A rare label takes the cut of all pooled."""
    pooled = _best_cut(probabilities.ravel(), truth.ravel())
    columns = zip(probabilities.T, truth.T, strict=True)
    return [_best_cut(scores, gold) if gold.sum() >= 10 else pooled for scores, gold in columns]


def _best_cut(probabilities: Floats, truth: Truth) -> float:
    order = np.argsort(-probabilities, kind="stable")
    ranked, following = probabilities[order], np.r_[probabilities[order][1:], 0]
    f1 = 2 * truth[order].cumsum() / (np.arange(1, len(order) + 1) + truth.sum())
    best = np.argmax(np.where(ranked > following, f1, -1))  # a cut can't part equal scores
    return float((ranked[best] + following[best]) / 2) if truth.any() else 0.5
