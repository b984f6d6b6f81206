"""Fitting a model into `max_megabytes`, by pruning its weights and quantizing those that stay.

A compressed model keeps half of each feature's key, and a byte for each weight.
"""

import json
from typing import Any

import numpy as np
import scipy.sparse

from altitude_dropout.corpus import Corpus
from altitude_dropout.text import characters
from altitude_dropout.text.kernels import Floats, Ints
from framework import UserError, metadata_bytes

KEY_BYTES = 4
HEADER_BYTES = 1_500  # a bound on the classifier's small fields, and on its files' headers
LABEL_BYTES = 40  # a label's intercept, step and threshold
NAME_BYTES, NAME_SHARE = 1_000, 0.03  # at most, for a label's top features and for all labels'
LEAST_BYTES = 1_000
FLOAT_SCORES = (
    16  # with more, a feature's weights would fill several cache lines, so they are bytes
)


def name_bytes(megabytes: float | None, corpus: Corpus) -> int:
    """How many bytes of `megabytes` each label of `corpus` gets for its top features."""
    if megabytes is None:
        return NAME_BYTES
    return min(NAME_BYTES, int(NAME_SHARE * megabytes * 1e6 / len(corpus.labels)))


def budget(megabytes: float, corpus: Corpus) -> int:
    """How many bytes of `megabytes` are left for the keys and weights of a model of `corpus`."""
    rest = metadata_bytes(corpus.labels) + HEADER_BYTES
    rest += characters.packed(corpus.featurizer.table).nbytes
    rest += 2 * len(json.dumps(corpus.labels))  # in `labels`, and again in `top_features`
    rest += (LABEL_BYTES + name_bytes(megabytes, corpus)) * len(corpus.labels)
    if megabytes * 1e6 < rest + LEAST_BYTES:
        raise UserError(
            f"model.max_megabytes={megabytes:g} leaves no room for weights: this model's labels "
            f"and metadata may take {rest / 1e6:.3f} MB. Allow more."
        )
    return int(megabytes * 1e6) - rest


def plain_bytes(weights: Any) -> int:
    """How much of the `budget` dense or CSR `weights` take, uncompressed."""
    width = weights.shape[1]
    weight, feature = (1, 8 + 4) if width > FLOAT_SCORES else (4, 8)
    if isinstance(weights, np.ndarray):
        return int(np.count_nonzero(weights.any(axis=1)) * (feature + weight * width))
    index, features = index_type(width).itemsize, np.diff(weights.indptr) > 0
    return int(features.sum() * (feature + index) + weights.nnz * (weight + index))


def index_type(scores: int) -> np.dtype[Any]:
    """The least type that holds a score's number, or a count of `scores`."""
    return np.min_scalar_type(scores)


def pruned(weights: Any, frequencies: Floats, size: int) -> scipy.sparse.csr_array:
    """The `weights` that add most to the scores, as many as take `size` bytes when compressed.

    A weight adds w² times its feature's entry of `frequencies` to the scores' sum of squares.
    """
    entries = scipy.sparse.coo_array(weights)
    features, scores = entries.coords
    order = np.argsort(-(entries.data**2) * frequencies[features], kind="stable")[:size]
    index = index_type(weights.shape[1]).itemsize if weights.shape[1] > 1 else 0
    costs = np.full(len(order), 1 + index)
    costs[np.unique(features[order], return_index=True)[1]] += KEY_BYTES + index
    kept = order[costs.cumsum() <= size]
    return scipy.sparse.csr_array(
        (entries.data[kept], (features[kept], scores[kept])), weights.shape
    )


def quantized(values: Floats, scores: Ints, width: int) -> tuple[Ints, Floats]:
    """`values` as bytes, and a unit's worth in each of the `width` columns that `scores` name."""
    largest = np.full(width, 1e-30, np.float32)
    np.maximum.at(largest, scores, np.abs(values))
    steps = largest / np.float32(127)
    return np.rint(values / steps[scores]).astype(np.int8), steps


def in_bytes(values: Floats, starts: Ints) -> tuple[Ints, Floats]:
    """`values` as bytes, and each feature's unit, where `starts` are as in `Weights`. A kernel."""
    rounded, units = np.empty(len(values), np.int8), np.empty(len(starts) - 1, np.float32)
    bits = values.view(np.int32)  # which order sizes as floats do, and unlike them are vectorized
    for feature in range(len(units)):
        entries, largest = range(np.uint64(starts[feature]), np.uint64(starts[feature + 1])), 0
        for entry in entries:
            largest = max(largest, bits[entry] & 0x7FFFFFFF)
        units[feature] = unit = np.float32(np.int32(largest).view(np.float32) / 127 + 1e-30)
        for entry in entries:
            rounded[entry] = np.rint(values[entry] / unit)
    return rounded, units
