"""A linear model's weights: dense, or sparse where most features speak for few classes."""

from typing import Any, NamedTuple

import numpy as np

from altitude_dropout.text.features import Rows
from altitude_dropout.text.kernels import Floats, Ints, runnable


class Weights(NamedTuple):
    """A matrix W of shape (features, scores).

    Attributes:
        values: W itself or, if it is sparse, its entries feature by feature.
        width: The number of scores.
        scores: Each entry's column, if W is sparse.
        starts: Where each feature's entries start, and where the last one's end, if W is sparse.
    """

    values: Floats
    width: int
    scores: Ints | None = None
    starts: Ints | None = None

    @classmethod
    def of(cls, matrix: Any) -> "Weights":
        """From a `matrix` that is a NumPy array or a SciPy CSR array."""
        width = matrix.shape[1]
        if isinstance(matrix, np.ndarray):
            return cls(np.ascontiguousarray(matrix, np.float32), width)
        scores = matrix.indices.astype(np.min_scalar_type(width - 1))
        return cls(matrix.data, width, scores, matrix.indptr.astype(np.int64))

    def product(self, matrix: Rows, rows: Ints, compiled: bool = True) -> Floats:
        """`matrix`[`rows`]·W, by a `compiled` kernel or an interpreted one."""
        if self.scores is None or self.starts is None:
            return runnable(_dense_product, compiled)(*matrix, rows, self.values)
        sparse = runnable(_sparse_product, compiled)
        return sparse(*matrix, rows, self.values, self.scores, self.starts, self.width)

    def for_label(self, features: Ints, label: int) -> Floats:
        """How much each of `features` speaks for `label`. A lone score speaks for the second."""
        score, sign = (0, 2 * label - 1) if self.width == 1 else (label, 1)
        if self.scores is None or self.starts is None:
            return np.asarray(sign * self.values[features, score])
        sizes = self.starts[features + 1] - self.starts[features]
        owners = np.repeat(np.arange(len(features)), sizes)
        entries = np.arange(len(owners)) + (self.starts[features] + sizes - sizes.cumsum())[owners]
        found, weights = self.scores[entries] == score, np.zeros(len(features), np.float32)
        weights[owners[found]] = sign * self.values[entries[found]]
        return weights


def _dense_product(
    counts: Ints, columns: Ints, offsets: Ints, values: Floats, rows: Ints, weights: Floats
) -> Floats:
    """X[rows]·W, where an entry of X is `values`[its count]."""
    product = np.zeros((len(rows), weights.shape[1]), np.float32)
    for i, row in enumerate(rows):
        sums = product[i]
        for entry in range(offsets[row], offsets[row + 1]):
            value, own = values[counts[entry]], weights[columns[entry]]
            for score in range(len(sums)):
                sums[score] += value * own[score]
    return product


def _sparse_product(
    counts: Ints,
    columns: Ints,
    offsets: Ints,
    values: Floats,
    rows: Ints,
    weights: Floats,
    scores: Ints,
    starts: Ints,
    width: int,
) -> Floats:
    """As `_dense_product`, for a CSR matrix of `width` columns: `weights`, `scores`, `starts`."""
    product = np.zeros((len(rows), width), np.float32)
    for i, row in enumerate(rows):
        sums = product[i]
        for entry in range(offsets[row], offsets[row + 1]):
            value, column = values[counts[entry]], columns[entry]
            start, end = np.uint64(starts[column]), np.uint64(starts[column + 1])
            if end - start == np.uint64(width):  # a full row is added with vector instructions
                for score in range(width):
                    sums[score] += value * weights[start + np.uint64(score)]
            else:
                for k in range(start, end):
                    sums[scores[k]] += value * weights[k]
    return product
