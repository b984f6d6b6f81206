"""A linear model's weights: dense, or sparse where most features speak for few classes."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from altitude_dropout.text.features import Rows
from altitude_dropout.text.kernels import Floats, Ints
from framework import compiled


class Weights(NamedTuple):
    """A matrix W of shape (features, scores).

    Attributes:
        values: W itself or, if it is sparse, its entries feature by feature.
        width: The number of scores.
        scores: Each entry's column, if W is sparse.
        starts: Where each feature's entries start, and where the last one's end, if W is sparse.
        units: What each feature's `values` are multiplied by, if they are bytes.
    """

    values: NDArray[Any]
    width: int
    scores: Ints | None = None
    starts: Ints | None = None
    units: Floats | None = None

    @classmethod
    def of(cls, matrix: Any) -> "Weights":
        """From a `matrix` that is a NumPy array or a SciPy CSR array."""
        width = matrix.shape[1]
        if isinstance(matrix, np.ndarray):
            return cls(np.ascontiguousarray(matrix, np.float32), width)
        scores = matrix.indices.astype(np.min_scalar_type(width - 1))
        return cls(matrix.data, width, scores, matrix.indptr.astype(np.int64))

    def product(self, matrix: Rows, rows: Ints | None = None, compile_it: bool = True) -> Floats:
        """`matrix`[`rows`]·W. Unless `compile_it`, NumPy adds the same terms in the same order."""
        counts, columns, offsets, values = matrix
        rows = np.arange(len(offsets) - 1) if rows is None else rows
        if compile_it:
            from altitude_dropout.simd import product  # imports Numba

            lanes = (0,) * max(width for width in product.WIDTHS if width <= self.width)
            return compiled(product.product)(
                tuple(matrix), rows, self.values.ravel(), *self[1:], lanes
            )
        sums = np.zeros((len(rows), self.width), np.float32)
        for own, row in zip(sums, rows, strict=True):
            entries = np.arange(offsets[row], offsets[row + 1])
            entries = entries[np.argsort(self._sizes(columns[entries]) < self.width, kind="stable")]
            features = columns[entries]
            factors = values[counts[entries]] * self._units(features)
            for term in factors[:, None] * self._values(features):
                own += term
        return sums

    def of_features(self, features: Ints) -> Floats:
        """W[`features`], as a dense matrix."""
        return self._units(features)[:, None] * self._values(features)

    def _units(self, features: Ints) -> Floats:
        return np.ones(len(features), np.float32) if self.units is None else self.units[features]

    def _values(self, features: Ints) -> Floats:
        if self.scores is None or self.starts is None:
            return self.values[features].astype(np.float32)
        sizes, weights = self._sizes(features), np.zeros((len(features), self.width), np.float32)
        owners = np.repeat(np.arange(len(features)), sizes)
        entries = np.arange(len(owners)) + (self.starts[features] + sizes - sizes.cumsum())[owners]
        weights[owners, self.scores[entries]] = self.values[entries]
        return weights

    def _sizes(self, features: Ints) -> Ints:
        if self.starts is None:
            return np.full(len(features), self.width)
        return np.asarray(self.starts[features + 1] - self.starts[features])
