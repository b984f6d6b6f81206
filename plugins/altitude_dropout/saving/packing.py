"""From a solution over a corpus's columns to a classifier that stands alone."""

from itertools import compress
from typing import Any

import numpy as np
import scipy.sparse
from numpy.typing import NDArray

from altitude_dropout.classifier import LinearClassifier
from altitude_dropout.corpus import Corpus, Solution
from altitude_dropout.saving import compression
from altitude_dropout.saving.naming import top_features
from altitude_dropout.text import characters
from altitude_dropout.text.kernels import Ints
from altitude_dropout.validation import Calibration
from framework import compiled


def classifier(
    corpus: Corpus,
    solution: Solution,
    calibration: Calibration,
    calibrates: bool,
    megabytes: float | None = None,
    with_names: bool = True,
) -> LinearClassifier:
    """Make the classifier, without the features that have no weight or classes that had no example.

    Args:
        corpus: What `solution` was learned from.
        solution: The weights and intercepts.
        calibration: The temperature and thresholds.
        calibrates: Whether held-out scores may set the temperature anew.
        megabytes: The model's size limit, if it has one.
        with_names: Whether to find its top features.
    """
    weights, intercepts, _, quantize = solution
    labels, thresholds = corpus.labels, calibration.thresholds
    if 2 <= corpus.learned.sum() < len(labels):
        weights, intercepts = weights[:, corpus.learned], intercepts[corpus.learned]
        labels = list(compress(labels, corpus.learned))
        thresholds = thresholds and list(compress(thresholds, corpus.learned))
    name_bytes = compression.name_bytes(megabytes, corpus)
    named = top_features(corpus, weights, labels, name_bytes) if with_names else {}
    if quantize:
        weights = scipy.sparse.csr_array(weights)
        weights.eliminate_zeros()
    dense = isinstance(weights, np.ndarray)
    used = (weights.any(axis=1) if dense else np.diff(weights.indptr) > 0)[corpus.ranks]
    vocabulary, columns = corpus.featurizer.vocabulary[used], corpus.ranks[used]
    stored = _dense(weights, columns) if dense else _sparse(weights[columns], quantize)
    return LinearClassifier(
        labels=labels,
        thresholds=thresholds,
        character_runs=characters.packed(corpus.featurizer.table),
        features=corpus.featurizer.features._asdict(),
        typical_length=corpus.typical_length,
        length_power=corpus.length_power,
        vocabulary=(vocabulary >> 32).astype(np.int32) if quantize else vocabulary,
        intercepts=intercepts.astype(np.float32),
        temperature=calibration.temperature,
        calibrates=calibrates,
        top_features=named,
        **stored,
    )


def _dense(weights: NDArray[Any], columns: Ints) -> dict[str, Any]:
    """The classifier's fields for the `weights` of the features in these `columns`."""
    values, width = np.asarray(weights, np.float32, "C"), weights.shape[1]
    if width <= compression.FLOAT_SCORES:
        return {"weights": values.take(columns, axis=0)}
    starts = np.arange(len(values) + 1) * width
    rounded, units = compiled(compression.in_bytes)(values.ravel(), starts)
    return {"weights": rounded.reshape(-1, width).take(columns, axis=0), "units": units[columns]}


def _sparse(weights: scipy.sparse.csr_array, quantize: bool) -> dict[str, Any]:
    """The classifier's fields for these `weights`."""
    width, values, steps, units = weights.shape[1], weights.data, None, None
    if quantize:
        values, steps = compression.quantized(values, weights.indices, width)
    elif width > compression.FLOAT_SCORES:
        values, units = compiled(compression.in_bytes)(values, weights.indptr.astype(np.int64))
    if width == 1:  # every feature has its one weight
        return {"weights": values[:, None], "steps": steps}
    index = compression.index_type(width)
    layout = {"sizes": np.diff(weights.indptr), "scores": weights.indices}
    sparsity = {name: array.astype(index) for name, array in layout.items()}
    return {"weights": values, "steps": steps, "units": units, "sparsity": sparsity}
