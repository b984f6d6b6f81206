"""Refitting the intercepts on whole documents, as the paper does.

Scores have shape (documents, scores).
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Truth = NDArray[np.bool_]


def recalibrated_intercepts(scores: Floats, targets: Truth, weights: NDArray[Any]) -> Floats:
    """The intercepts that minimize the weighted logistic loss of `scores`, which stay as they are.

    At the optimum Σ₋ w·σ(s + b) = Σ₊ w·σ(−s − b). Newton's method runs on the logarithms of the two
    sides, which stay informative when training data is separated and both sides are nearly 0.
    """
    signs = np.where(targets, -1.0, 1.0)
    both = targets.any(axis=0) & ~targets.all(axis=0)
    positive = (scores * targets).sum(axis=0) / np.maximum(targets.sum(axis=0), 1)
    negative = (scores * ~targets).sum(axis=0) / np.maximum((~targets).sum(axis=0), 1)
    intercepts: Floats = np.where(both, -(positive + negative) / 2, 20.0 * (2 * targets[0] - 1))
    for iteration in range(100):
        errors = 1 / (1 + np.exp(np.clip(-signs * (scores + intercepts), -600, 600)))
        masses = [(weights @ (errors * side)) + 1e-300 for side in (~targets, targets)]
        slopes = [weights @ (errors * (1 - errors) * side) for side in (~targets, targets)]
        slope = slopes[0] / masses[0] + slopes[1] / masses[1] + 1e-12
        reach = 30 / (1 + iteration)  # a flat stretch would throw a full step far off
        step = np.where(both, np.clip(np.log(masses[0] / masses[1]) / slope, -reach, reach), 0)
        intercepts -= step
        if np.abs(step).max() < 1e-3:
            break
    return intercepts
