"""How scores do on a corpus's `scored_rows`. They have shape (documents, scores)."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from altitude_dropout.corpus import Corpus
from framework import best_thresholds, fit_temperature, to_probabilities


class Calibration(NamedTuple):
    """What turns scores into probabilities and decisions, and their log loss on validation data."""

    temperature: float
    thresholds: list[float] | None
    log_loss: float


def calibration(corpus: Corpus, scores: NDArray[Any], calibrate: bool) -> Calibration:
    """Fit to the validation `scores` of `corpus`. Unless `calibrate`, the temperature is 1."""
    if not corpus.validates:
        return Calibration(1.0, [0.5] * len(corpus.labels) if corpus.multilabel else None, np.nan)
    truth = corpus.truth[corpus.scored_rows] & corpus.learned
    temperature, log_loss = fit_temperature(scores, truth, corpus.multilabel)
    temperature, thresholds = temperature if calibrate else 1.0, None
    if corpus.multilabel:
        thresholds = best_thresholds(to_probabilities(scores / temperature, True), truth)
    return Calibration(temperature, thresholds, log_loss)


def metrics(corpus: Corpus, scores: NDArray[Any]) -> dict[str, float]:
    """Macro precision, recall and F1, and accuracy, of the `scores` of `corpus`."""
    from framework import LabelScores  # imports torch, which naive Bayes does without

    truth = corpus.truth[corpus.scored_rows]
    if corpus.multilabel:
        probabilities = to_probabilities(scores.astype(np.float64), True)
        predicted = probabilities >= best_thresholds(probabilities, truth & corpus.learned)
    else:
        best = scores.argmax(axis=1) if scores.shape[1] > 1 else scores[:, 0] > 0
        predicted = best[:, None] == np.arange(len(corpus.labels))
    metric = LabelScores(corpus.labels, sync_on_compute=False)  # each process has all the scores
    metric.update(_named(predicted, corpus.labels), _named(truth, corpus.labels))
    split = "val" if corpus.validates else "train"
    return {f"{split}/{name}": value for name, value in metric.compute().items()}


def _named(indicators: NDArray[np.bool_], labels: list[str]) -> list[list[str]]:
    named: list[list[str]] = [[] for _ in indicators]
    for row, column in np.argwhere(indicators).tolist():
        named[row].append(labels[column])
    return named
