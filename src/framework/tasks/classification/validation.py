"""A classifier's validation scores, from one held-out part or pooled over a cross-validation."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from framework.core.errors import UserError
from framework.core.results import Evaluation
from framework.tasks.base import Fold
from framework.tasks.classification.abstaining import HELD_OUT, Answers
from framework.tasks.classification.calibration import best_thresholds
from framework.tasks.classification.classifier import Classifier
from framework.tasks.classification.documents import Document, indicators
from framework.tasks.classification.evaluation import score

Folds = Sequence[Fold[Document, Classifier]]

_FLATTERED = (
    "If the labels' thresholds were chosen on these documents, as they usually are, the scores are "
    "somewhat flattered. Test data gives an unbiased figure."
)


def validate(model: Classifier, folds: Folds, detailed: bool) -> Evaluation:
    """Score the `folds`, and keep their held-out answers in the metadata of `model`.

    `model` may have learned from the folds' documents, so it is never asked about them. After a
    cross-validation it is calibrated on all the folds' scores. Unless `detailed`, there are no
    intervals or tables.
    """
    documents = [document for fold in folds for document in fold.examples]
    multilabel = model.thresholds is not None
    notes, cross_fit = [], False
    if len(folds) == 1:
        scorer = folds[0].model
        probabilities = _finite(scorer.probabilities([document.text for document in documents]))
        truth = indicators(documents, scorer.labels)
    else:
        scorer, thresholds = model, model.thresholds and list(model.thresholds)
        truth = indicators(documents, model.labels)
        probabilities = _finite(model.calibrate_on_folds(pooled_scores(folds, model.labels), truth))
        cross_fit = model.thresholds != thresholds
        notes.append(
            f"Too few documents could be held out, so these scores come from a {len(folds)}-fold "
            f"cross-validation over all {len(documents):,}. Its models learn from less data than "
            "the saved one, which is likely a little better."
        )
    if cross_fit:
        predicted = _cross_fitted(probabilities, truth, folds, model.labels)
        notes.append("Each fold is scored with thresholds that were chosen on the other folds.")
    else:
        predicted = scorer.decide(probabilities)
        notes += [_FLATTERED] if multilabel else []
    model.saved_metadata[HELD_OUT] = Answers.of(probabilities, truth, multilabel)._asdict()
    evaluation = score(scorer, documents, probabilities, predicted, detailed, bounded=detailed)
    evaluation.notes[:0] = notes
    return evaluation


def pooled_scores(folds: Folds, labels: list[str]) -> NDArray[Any]:
    """The raw scores of all `folds`' documents, in order, shape (documents, `labels`, ...)."""
    parts = []
    for model, documents in folds:
        texts = [document.text for document in documents]
        texts = model.preprocess.predict(texts) if model.preprocess else texts
        scores = _finite(model.uncalibrated_scores(texts))
        parts.append(aligned(scores, model.labels, labels, missing=scores.min(axis=(0, 1))))
    return np.concatenate(parts)


def aligned(
    scores: NDArray[Any], given: list[str], wanted: list[str], missing: Any
) -> NDArray[Any]:
    """`scores` with columns for the `wanted` labels, not the `given`. New ones hold `missing`."""
    if given == wanted:
        return scores
    index = {label: i for i, label in enumerate(given)}
    columns = np.array([index.get(label, -1) for label in wanted])
    result = scores[:, columns]
    result[:, columns < 0] = missing
    return result


def _cross_fitted(
    probabilities: NDArray[Any], truth: NDArray[np.bool_], folds: Folds, labels: list[str]
) -> list[list[str]]:
    """Each document's labels, under thresholds that its own fold had no part in choosing."""
    fold_of = np.repeat(np.arange(len(folds)), [len(fold.examples) for fold in folds])
    chosen = np.empty_like(truth)
    for number in range(len(folds)):
        own = fold_of == number
        chosen[own] = probabilities[own] >= best_thresholds(probabilities[~own], truth[~own])
    return [[labels[i] for i in np.flatnonzero(row)] for row in chosen]


def _finite(scores: NDArray[Any]) -> NDArray[Any]:
    if not np.isfinite(scores).all():
        raise UserError("The trained model's answers aren't finite, so it wasn't saved.")
    return scores
