"""Fitting a model into `max_megabytes`, by pruning its weights and quantizing those that stay.

A compressed model keeps half of each feature's key, and a byte for each weight.
"""

from typing import Any

import numpy as np
import scipy.sparse

from altitude_dropout.corpus import Corpus
from altitude_dropout.text import characters
from altitude_dropout.text.kernels import Floats, Ints
from framework import UserError

KEY_BYTES = 4
# Generous bounds on the rest of a model's folder.
FIXED_BYTES = 5_000  # settings, and the files' headers
LABEL_BYTES = 600  # a label's top features, intercept and threshold
ANSWER_BYTES = 9  # a held-out answer, which the framework keeps for abstaining
CROSS_VALIDATED_DOCUMENTS = 3_000  # up to here, every document may give such an answer


def budget(megabytes: float, corpus: Corpus) -> int:
    """How many bytes of `megabytes` are left for the keys and weights of a model of `corpus`."""
    small = len(corpus.texts) <= CROSS_VALIDATED_DOCUMENTS
    answers = (corpus.truth if small else corpus.truth[corpus.val_rows]).sum()
    names = sum(len(label.encode("unicode_escape")) for label in corpus.labels)
    rest = FIXED_BYTES + characters.to_runs(corpus.featurizer.table).nbytes
    rest += LABEL_BYTES * len(corpus.labels) + 3 * names
    rest += ANSWER_BYTES * int(answers) * (3 if corpus.multilabel else 1)
    if megabytes * 1e6 < rest + 1_000:
        raise UserError(
            f"model.max_megabytes={megabytes:g} leaves no room for weights: this model's tokenizer "
            f"and labels may take {rest / 1e6:.3f} MB. Allow more."
        )
    return int(megabytes * 1e6) - rest


def plain_bytes(weights: Any) -> int:
    """What the dense or CSR `weights` and their keys take, uncompressed."""
    if isinstance(weights, np.ndarray):
        return int(np.count_nonzero(weights.any(axis=1)) * (8 + 4 * weights.shape[1]))
    index = index_type(weights.shape[1]).itemsize
    return int(np.count_nonzero(np.diff(weights.indptr)) * (8 + index) + weights.nnz * (4 + index))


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
