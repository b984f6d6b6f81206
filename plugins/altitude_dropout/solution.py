"""What a method of training returns, and how it does on validation data."""

from dataclasses import dataclass
from itertools import compress
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from altitude_dropout.corpus import Corpus
from altitude_dropout.text.kernels import Floats
from framework import LabelScores, best_thresholds, fit_temperature, to_probabilities


@dataclass
class Rule:
    """A linear rule over the columns of a corpus.

    Attributes:
        weights: Shape (features, scores): a NumPy array, or a SciPy CSR array.
        intercepts: Shape (scores,).
        frequencies: How many training documents have each feature.
        solution: The method's own form of the rule, from which its next fit may start.
    """

    weights: Any
    intercepts: NDArray[Any]
    frequencies: Floats
    solution: Any = None


class Calibration(NamedTuple):
    """What turns scores into probabilities and decisions, and their log loss on validation data."""

    temperature: float
    thresholds: list[float] | None
    log_loss: float


def calibrated(corpus: Corpus, scores: NDArray[Any], scaled: bool) -> Calibration:
    """Fit to the `scores` of the validation rows of `corpus`. Unless `scaled`, no temperature."""
    truth, scores = corpus.truth[corpus.val_rows], scores.astype(np.float64)
    temperature, log_loss = fit_temperature(scores, truth, corpus.multilabel)
    temperature, thresholds = temperature if scaled else 1.0, None
    if corpus.multilabel:
        thresholds = best_thresholds(to_probabilities(scores / temperature, True), truth)
    return Calibration(temperature, thresholds, log_loss)


def validation_f1(corpus: Corpus, scores: NDArray[Any], scaled: bool) -> float:
    """The macro F1 that the report would show for these `scores` of the validation rows.

    `corpus` and `scaled` are as for `calibrated`.
    """
    labels = corpus.labels
    predicted: list[Any]
    if corpus.multilabel:
        temperature, thresholds, _ = calibrated(corpus, scores, scaled)
        decided = to_probabilities(scores / temperature, True) >= np.array(thresholds)
        predicted = [list(compress(labels, row)) for row in decided.tolist()]
    else:
        best = scores.argmax(axis=1) if scores.shape[1] > 1 else (scores[:, 0] > 0).astype(int)
        predicted = [labels[i] for i in best.tolist()]
    known = sorted({*labels, *(label for each in corpus.val_labels for label in each)})
    metric = LabelScores(known, sync_on_compute=False)  # each process has all the scores
    metric.update(predicted, corpus.val_labels)
    return metric.compute()["f1"]
