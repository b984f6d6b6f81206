"""Resampling examples, for scores that are functions of counts summed over them.

`outcomes`, of shape (kinds, counts) and dense or sparse, holds the counts of each distinct kind of
example, and `frequencies` how often it occurs. A resample is then one multinomial draw.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

RESAMPLES = 500
Scores = Callable[[NDArray[Any]], dict[str, float]]


def resample(
    outcomes: Any, frequencies: NDArray[np.int64], scores: Scores
) -> dict[str, NDArray[np.float64]]:
    """The values of `scores(total counts)` over resamples of the examples. The seed is fixed."""
    size, random, by_count = frequencies.sum(), np.random.default_rng(0), outcomes.T
    draws = (random.multinomial(size, frequencies / size) for _ in range(RESAMPLES))
    samples = [scores(by_count @ draw) for draw in draws]
    return {name: np.array([sample[name] for sample in samples]) for name in samples[0]}


def intervals(
    outcomes: Any, frequencies: NDArray[np.int64], scores: Scores
) -> dict[str, tuple[float, float]]:
    """95% percentile intervals of `scores(total counts)` when the examples are resampled."""
    samples = resample(outcomes, frequencies, scores)
    bounds = {name: np.quantile(values, [0.025, 0.975]) for name, values in samples.items()}
    return {name: (float(low), float(high)) for name, (low, high) in bounds.items()}
