"""A small neural network, which gives the scorer's trees a second opinion on doubtful tokens.

Alone it is no better than they are. But it errs elsewhere, so their mean is better than either.
"""

import math
from dataclasses import dataclass

import numpy as np

from altitude_ranker.features.columns import Features
from altitude_ranker.language.spelling import Array
from altitude_ranker.trees import Rows, softmax

SURE = 0.99  # a token isn't doubtful if the trees give one of its candidates more than this
HIDDEN = 64
EPOCHS, BATCH_RUNS = 20, 64
STEPS = 500, 5_000  # the fewest and the most
LEARNING_RATE, WEIGHT_DECAY = 4e-3, 0.3
DROPOUT, NOISE = 0.1, 0.3  # of the standardized features


@dataclass
class Network:
    """One hidden layer of ReLUs, over the signed logarithms of the features.

    Attributes:
        columns: The names of the features that it was trained on.
        weights: Shape (`columns`, hidden).
        biases: Of the hidden layer.
        outputs: Each hidden unit's weight in the log odds.
        intercept: Of the log odds.
        share: Its weight in the mean with the trees.
    """

    columns: list[str]
    weights: Array
    biases: Array
    outputs: Array
    intercept: float
    share: float

    def blended(self, log_odds: Array, table: Features, sizes: Array) -> Array:
        """The trees' `log_odds` for `table`, averaged with its own in doubtful runs of `sizes`."""
        best = np.maximum.reduceat(softmax(log_odds, sizes), sizes.cumsum() - sizes)
        rows = np.flatnonzero((best <= SURE).repeat(sizes))
        columns = [table.names.index(name) for name in self.columns]
        inputs = _compressed(table.values[rows][:, columns])
        # Unlike a matrix product, einsum rounds a row alike in any batch.
        hidden = np.maximum(np.einsum("ij,jk->ik", inputs, self.weights) + self.biases, 0)
        own = np.einsum("ij,j->i", hidden, self.outputs) + self.intercept
        mean = log_odds.copy()
        mean[rows] += self.share * (own - log_odds[rows])
        return mean


def train(data: Rows, share: float, seed: int) -> Network:
    """The network that minimizes the cross-entropy of `softmax` on `data`, by AdamW.

    It gets this `share` in the mean. `seed` draws its first weights, the batches and the noise.
    """
    rng, inputs = np.random.default_rng(seed), _compressed(data.features.values)
    centre, scale = inputs.mean(axis=0), inputs.std(axis=0) + 0.05
    inputs, starts = (inputs - centre) / scale, data.sizes.cumsum() - data.sizes
    weights, biases, outputs, intercept = parameters = [
        rng.standard_normal((len(centre), HIDDEN), np.float32) / math.sqrt(len(centre)),
        np.zeros(HIDDEN, np.float32),
        rng.standard_normal(HIDDEN, np.float32) / math.sqrt(HIDDEN),
        np.zeros(1, np.float32),
    ]
    means, squares = ([np.zeros_like(each) for each in parameters] for _ in range(2))
    steps = int(np.clip(EPOCHS * len(starts) // BATCH_RUNS, *STEPS))
    for step in range(1, steps + 1):
        runs = rng.integers(len(starts), size=BATCH_RUNS)
        sizes = data.sizes[runs]
        rows = np.arange(sizes.sum()) + (starts[runs] - (sizes.cumsum() - sizes)).repeat(sizes)
        noisy = _noisy(inputs[rows], sizes, rng)
        hidden = np.maximum(noisy @ weights + biases, 0)
        errors = softmax(hidden @ outputs + intercept, sizes) - data.targets[rows]
        errors = (errors * data.weights[rows] / BATCH_RUNS).astype(np.float32)
        back = np.outer(errors, outputs) * (hidden > 0)
        gradients = noisy.T @ back, back.sum(axis=0), errors @ hidden, errors.sum()

        rate = LEARNING_RATE * min(1, 2 * (1 - step / steps))
        for each, gradient, mean, square in zip(parameters, gradients, means, squares, strict=True):
            mean += 0.1 * (gradient - mean)
            square += 0.01 * (gradient**2 - square)
            each -= rate * (mean / np.sqrt(square / (1 - 0.99**step) + 1e-14) + WEIGHT_DECAY * each)

    weights /= scale[:, None]  # so that predicting needn't standardize
    columns = list(data.features.names)
    return Network(columns, weights, biases - centre @ weights, outputs, intercept.item(), share)


def _compressed(values: Array) -> Array:
    """Counts run into the thousands, and would drown out the rates."""
    return np.ascontiguousarray(np.sign(values) * np.log1p(np.abs(values)))


def _noisy(inputs: Array, sizes: Array, rng: np.random.Generator) -> Array:
    """`inputs` with dropout and noise, alike within a run so that its rows still compare."""
    shape = len(sizes), inputs.shape[1]
    kept = (rng.random(shape, np.float32) > DROPOUT) / np.float32(1 - DROPOUT)
    noise = NOISE * rng.standard_normal(shape, np.float32)
    noisy: Array = inputs * kept.repeat(sizes, axis=0) + noise.repeat(sizes, axis=0)
    return noisy
