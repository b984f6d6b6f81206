"""From a rule over a corpus's columns to a classifier that stands alone."""

from typing import Any

import numpy as np
import scipy.sparse

from altitude_dropout.classifier import LinearClassifier
from altitude_dropout.corpus import Corpus
from altitude_dropout.saving import compression
from altitude_dropout.saving.naming import top_features
from altitude_dropout.solution import Calibration, Rule
from altitude_dropout.text import characters


def classifier(
    corpus: Corpus, rule: Rule, calibration: Calibration, calibrates: bool, quantize: bool = False
) -> LinearClassifier:
    """Make the classifier, without the features that have no weight.

    Args:
        corpus: What `rule` was learned from.
        rule: The weights and intercepts.
        calibration: The temperature and thresholds.
        calibrates: Whether a cross-validation may set the temperature anew.
        quantize: Whether to keep a byte of each weight, and half of each key.
    """
    weights = scipy.sparse.csr_array(rule.weights) if quantize else rule.weights
    dense = isinstance(weights, np.ndarray)
    used = (weights.any(axis=1) if dense else np.diff(weights.indptr) > 0)[corpus.ranks]
    vocabulary, weights = corpus.featurizer.vocabulary[used], weights[corpus.ranks[used]]
    stored = (
        {"weights": weights.astype(np.float32, copy=False)} if dense else _sparse(weights, quantize)
    )
    return LinearClassifier(
        labels=corpus.labels,
        thresholds=calibration.thresholds,
        character_runs=characters.to_runs(corpus.featurizer.table),
        features=corpus.featurizer.features._asdict(),
        typical_length=corpus.typical_length,
        length_power=corpus.length_power,
        vocabulary=(vocabulary >> 32).astype(np.int32) if quantize else vocabulary,
        intercepts=rule.intercepts.astype(np.float32),
        temperature=calibration.temperature,
        calibrates=calibrates,
        top_features=top_features(corpus, rule),
        **stored,
    )


def _sparse(weights: scipy.sparse.csr_array, quantize: bool) -> dict[str, Any]:
    """The classifier's fields for these `weights`."""
    width, values, steps = weights.shape[1], weights.data, None
    if quantize:
        values, steps = compression.quantized(values, weights.indices, width)
    if width == 1:  # every feature has its one weight
        return {"weights": values[:, None], "steps": steps}
    index = compression.index_type(width)
    layout = {"sizes": np.diff(weights.indptr), "scores": weights.indices}
    sparsity = {name: array.astype(index) for name, array in layout.items()}
    return {"weights": values, "steps": steps, "sparsity": sparsity}
