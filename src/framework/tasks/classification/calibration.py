"""From scores to probabilities and decisions. Scores have shape (documents, scores)."""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Truth = NDArray[np.bool_]

PRIOR_DOCUMENTS = 4  # a label with this many takes its threshold half from them, half from the pool
LEAST_F1 = 0.1  # a label that no cut finds this well would get one that gives it to every text


def log_probabilities(scores: Floats, multilabel: bool) -> Floats:
    """Log sigmoids if `multilabel`, else a log softmax. Lone `scores` stand against 0."""
    if multilabel:
        return -np.logaddexp(0, -scores)
    scores = scores if scores.shape[1] > 1 else np.c_[np.zeros(len(scores)), scores]
    shifted = scores - scores.max(axis=1, keepdims=True)
    logs: Floats = shifted - np.log(np.exp(shifted).sum(axis=1, keepdims=True))
    return logs


def to_probabilities(scores: Floats, multilabel: bool) -> Floats:
    """The labels' probabilities, shape (documents, labels).

    Args:
        scores: Shape (documents, labels). Two classes may share one score, for the second.
        multilabel: Whether each label gets its own sigmoid, or all share a softmax.
    """
    if multilabel or scores.shape[1] == 1:
        return np.exp(log_probabilities(scores, multilabel))
    odds: Floats = scores - scores.max(axis=1, keepdims=True)
    np.exp(odds, out=odds)
    odds /= odds.sum(axis=1, keepdims=True)
    return odds


def fit_temperature(scores: Floats, truth: Truth, multilabel: bool) -> tuple[float, float]:
    """The divisor of scores with the least log loss on held-out data, and that loss.

    A standard normal prior on its logarithm keeps a few flawless documents from giving certainty.

    Args:
        scores: As for `to_probabilities`.
        truth: Shape (documents, labels): whether a document has a label.
        multilabel: As for `to_probabilities`.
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
    """For each label, the probability from which to give it, for a good macro F1.

    A rare label's own best cut is mostly noise. So it is averaged, in log odds, with the best cut
    of all labels pooled, which counts as a few documents. In the pool, as in macro F1, a rare
    label weighs about as much as a common one.

    Args:
        probabilities: Of held-out documents, shape (documents, labels).
        truth: Of the same shape: whether a document has a label.
    """
    probabilities = probabilities.astype(np.float64, copy=False)
    sizes, alike = truth.sum(axis=0), np.ones(len(truth))
    weights = np.tile(1 / (sizes + PRIOR_DOCUMENTS), len(truth))
    pooled, _ = _best_cut(probabilities.ravel(), truth.ravel(), weights)
    cuts = [_best_cut(*each, alike) for each in zip(probabilities.T, truth.T, strict=True)]
    own, f1 = np.transpose(cuts)
    share = np.where(f1 < LEAST_F1, 0, sizes / (sizes + PRIOR_DOCUMENTS))
    yes = own**share * pooled ** (1 - share)
    no = (1 - own) ** share * (1 - pooled) ** (1 - share)
    return [float(threshold) for threshold in yes / (yes + no)]


def _best_cut(probabilities: Floats, truth: Truth, weights: Floats) -> tuple[float, float]:
    """Halfway between the two probabilities where a cut has the best weighted F1, and that F1."""
    if not truth.any():
        return 0.5, 0
    # A cut below the least likely positive would only add errors.
    above = probabilities >= probabilities[truth].min()
    order = np.flatnonzero(above)[np.argsort(-probabilities[above])]
    ranked = probabilities[order]
    following = np.append(ranked[1:], probabilities.max(where=~above, initial=0))
    correct = (weights[order] * truth[order]).cumsum()
    f1 = 2 * correct / (weights[order].cumsum() + correct[-1])
    best = np.argmax(np.where(ranked > following, f1, -1))  # a cut can't separate equal scores
    return float(np.clip((ranked[best] + following[best]) / 2, 1e-12, 1 - 1e-12)), float(f1[best])
