"""95% intervals for a classifier's scores, which cover also when classes have only a row or two.

The percentile bootstrap doesn't. A macro average over rare classes is biased low, resampling adds
the same bias again, and a flawless sample gives an interval of no width.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from framework.tasks import bootstrap

Z = 1.96


def wilson(share: Any, trials: Any) -> tuple[Any, Any]:
    """Wilson's interval for a `share` p of successes in n `trials`, for numbers or arrays.

    (p + z²/2n ± z·√(p(1 − p)/n + z²/4n²)) / (1 + z²/n)
    """
    centre = share + Z**2 / (2 * trials)
    spread = Z * np.sqrt(share * (1 - share) / trials + (Z / (2 * trials)) ** 2)
    scale = 1 + Z**2 / trials
    return np.maximum((centre - spread) / scale, 0), np.minimum((centre + spread) / scale, 1)


def intervals(
    outcomes: Any,
    frequencies: NDArray[np.int64],
    scores: Callable[[NDArray[Any]], dict[str, float]],
) -> dict[str, tuple[float, float]]:
    """For each of `scores`, where it would lie on unlimited data of the same classes.

    A score p gets Wilson's interval for p(1 − p) / (its bootstrap variance) trials, but for no
    more than its counts hold. The upper end is then raised by the bias of a macro average.
    `outcomes` and `frequencies` are as `metrics.outcomes` returns them.
    """
    totals = frequencies @ outcomes
    resampled = bootstrap.resample(outcomes, frequencies, scores)
    estimates = scores(totals)
    most_trials, biases = _trials(totals), _biases(totals, estimates)
    found = {}
    for name, score in estimates.items():
        trials, variance = most_trials[name], resampled[name].var()
        if 0 < score < 1 and variance > 0:
            trials = min(trials, score * (1 - score) / variance)
        low, high = wilson(score, trials)
        high = min(high + biases.get(name, 0), 1)
        found[name] = (min(float(low), score), max(float(high), score))  # against rounding
    return found


def _class_counts(totals: NDArray[Any]) -> NDArray[Any]:
    """Correct, predicted and gold, shape (3, classes that are gold or predicted)."""
    counts = totals[:-2].reshape(3, -1)
    present = counts.any(axis=0)
    return counts[:, present] if present.any() else np.array([[0], [1], [1]])


def _trials(totals: NDArray[Any]) -> dict[str, float]:
    """A mean of C shares, each of n trials, is as precise as one share of C² / Σ 1/n trials."""
    correct, predicted, gold = _class_counts(totals)
    either = predicted + gold - correct
    macro = {"precision": predicted, "recall": gold, "f1": either}
    trials = {name: len(n) ** 2 / (1 / np.maximum(n, 1)).sum() for name, n in macro.items()}
    return trials | {"micro_f1": either.sum(), "accuracy": totals[-1]}


def _biases(totals: NDArray[Any], estimates: dict[str, float]) -> dict[str, float]:
    """How far each macro average may lie below its value on unlimited data.

    A class without predictions has a precision of 0, and one without documents a recall of 0,
    where more data would give about the others' mean. F1 is 2J / (1 + J), for the share J that is
    correct among a class's n predicted or gold documents. That is concave, so to second order the
    estimate falls short by 2J(1 − J) / ((1 + J)³ n).
    """
    correct, predicted, gold = _class_counts(totals)
    jaccard = estimates["f1"] / (2 - estimates["f1"])
    shortfall = 2 * jaccard * (1 - jaccard) / (1 + jaccard) ** 3
    biases = {"f1": float(np.mean(shortfall / (predicted + gold - correct)))}
    for name, denominators in (("precision", predicted), ("recall", gold)):
        undefined = int((denominators == 0).sum())
        biases[name] = estimates[name] * undefined / max(len(denominators) - undefined, 1)
    return biases
