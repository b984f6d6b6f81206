"""Confidence intervals for scores that are functions of counts summed over examples."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

RESAMPLES = 500


def intervals(
    outcomes: Any,
    frequencies: NDArray[np.int64],
    scores: Callable[[NDArray[Any]], dict[str, float]],
) -> dict[str, tuple[float, float]]:
    """95% percentile intervals of `scores(total counts)` when the examples are resampled.

    `outcomes`, of shape (kinds, counts) and dense or sparse, holds the counts of each distinct kind
    of example, and `frequencies` how often it occurs. Resampling is then one multinomial draw.
    """
    size = frequencies.sum()
    draws = np.random.default_rng(0).multinomial(size, frequencies / size, RESAMPLES)
    samples = [scores(totals) for totals in draws @ outcomes]
    bounds = {name: np.quantile([s[name] for s in samples], [0.025, 0.975]) for name in samples[0]}
    return {name: (float(low), float(high)) for name, (low, high) in bounds.items()}
