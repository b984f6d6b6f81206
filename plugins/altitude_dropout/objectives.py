"""What the optimizer is to minimize, and in which coordinates."""

from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from altitude_dropout.calibration import Floats
from altitude_dropout.corpus import Corpus
from altitude_dropout.kernels import Ints
from altitude_dropout.modules import Objective
from framework import UserError

CURVATURE = 0.1  # a typical p(1 − p) near the optimum, for two classes


def relevance(in_class: NDArray[Any], overall: NDArray[Any], smoothing: float) -> NDArray[Any]:
    """The size of each feature's naive Bayes log-count ratio, for the class where it is largest.

    r = log (p / ‖p‖₁) − log (q / ‖q‖₁), for smoothed counts p within the class and q outside it
    (Wang and Manning, 2012). Shapes: (features, scores) and (features, 1), giving (features, 1).
    """
    inside, outside = in_class + smoothing, overall - in_class + smoothing
    ratios = np.log(inside / outside * (outside.sum(axis=0) / inside.sum(axis=0)))
    sizes: NDArray[Any] = np.abs(ratios).max(axis=1, keepdims=True)
    return sizes


def document_weights(corpus: Corpus, rows: Ints, class_weight: str | dict[str, float]) -> Floats:
    """Shape (documents,). A document with several labels has the mean of their weights."""
    sizes = corpus.truth[rows].sum(axis=0)
    if isinstance(class_weight, dict):
        for label in class_weight.keys() - set(corpus.labels):
            raise UserError(f"model.class_weight names {label!r}, which is no class of the data.")
        weights = np.array([class_weight.get(label, 1.0) for label in corpus.labels])
    else:
        weights = sizes.mean() / sizes if class_weight == "balanced" else np.ones(len(sizes))
    labels = corpus.truth.sum(axis=1)
    return np.where(labels > 0, corpus.truth @ weights / np.maximum(labels, 1), 1.0)


def objective(
    corpus: Corpus,
    rows: Ints,
    dropout_rate: float,
    noise: str,
    l2: float,
    nb_power: float,
    min_count: int,
) -> Objective:
    """To divide a feature's penalty by s² is to scale it by s, with the counts left whole."""
    in_class, overall = corpus.totals(rows)
    used = overall >= min_count
    penalties = np.full_like(overall, l2)
    if nb_power:
        smoothing = min(max(len(rows) / len(corpus.labels) / 2500, 1), 4)
        squared = (relevance(in_class, overall, smoothing) ** nb_power + 1e-2) ** 2
        penalties *= (overall * squared).sum() / max(overall.sum(), 1) / squared

    # The parameters are scaled by the inverse root of the Hessian's diagonal, roughly known.
    curvature, keep = CURVATURE * 2 / len(corpus.labels), 1 - dropout_rate
    spread = overall
    if corpus.featurizer.features.counts:  # else a value is its own square, and most are rare
        squares = corpus.totals(rows, corpus.squares)[1]
        spread = keep * np.maximum(squares - overall**2 / len(rows), 0) + dropout_rate * overall
    diagonal = np.r_[penalties + curvature * keep * spread + 1e-2, [[curvature * len(rows)]]]
    arrays = (penalties, overall[:, 0] / len(rows), np.r_[used, [[True]]] / np.sqrt(diagonal))
    tensors = (torch.from_numpy(array.astype(np.float32, copy=False)) for array in arrays)
    penalty, means, scales = tensors
    return Objective(dropout_rate, noise, penalty, means, scales, len(rows), corpus.multilabel)
