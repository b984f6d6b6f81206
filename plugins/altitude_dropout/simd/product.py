"""The product of a sparse matrix of features and a model's weights."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from altitude_dropout.simd.blocks import Lanes, Matrix
from altitude_dropout.simd.lanes import add_scaled, filled, load_at, prefetch, store_at
from altitude_dropout.text.kernels import Floats, Ints

WIDTHS = (1, 4, 16, 32)  # of the vectors. Each is compiled apart


def product(
    matrix: Matrix,
    rows: Ints,
    weights: NDArray[Any],
    width: int,
    scores: Ints | None,
    starts: Ints | None,
    units: Floats | None,
    lanes: Lanes,
) -> Floats:
    """`matrix`[`rows`]·W, for the fields of `Weights`. There are at most `width` `lanes`.

    Features that have all their weights are added first, with vector instructions.
    """
    counts, columns, offsets, values = matrix
    sums = np.empty((len(rows), width), np.float32)
    longest = np.diff(offsets).max() + 1 if len(rows) else 0
    firsts, factors = np.empty(longest, np.int64), np.empty(longest, np.float32)
    spans, others = np.empty((longest, 2), np.uint64), np.empty(longest, np.float32)
    for i, row in enumerate(rows):
        whole = partial = np.uint64(0)
        for entry in range(np.uint64(offsets[row]), np.uint64(offsets[row + 1])):
            column, value = np.uint32(columns[entry]), values[counts[entry]]
            value = value if units is None else value * units[column]
            start = np.int64(column) * width if starts is None else starts[column]
            size = width if starts is None else starts[column + 1] - start
            prefetch(weights, start)
            prefetch(weights, start + size - 1)
            firsts[whole], factors[whole] = start, value
            whole += np.uint64((size == width) & (value != 0))
            if scores is not None:
                prefetch(scores, start)
                spans[partial, 0], spans[partial, 1], others[partial] = start, start + size, value
                partial += np.uint64(size != width)
        for block in range(0, width, len(lanes)):
            score, total = min(block, width - len(lanes)), filled(0, lanes)  # the last may overlap
            for k in range(whole):
                total = add_scaled(total, factors[k], load_at(weights, firsts[k] + score, lanes))
            store_at(sums, i * width + score, total)
        if scores is not None:
            own = sums[i]
            for k in range(partial):
                value = others[k]
                for entry in range(spans[k, 0], spans[k, 1]):
                    own[scores[entry]] += value * np.float32(weights[entry])
    return sums
