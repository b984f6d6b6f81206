"""The pipeline's calibration step: all that a classifier learns from held-out texts.

The final model may have learned from those texts, so it is never asked about them. It is handed the
scores of the models that didn't.
"""

import json
import math
import random
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from framework.core.errors import UserError
from framework.tasks.base import Fold, HeldOut
from framework.tasks.classification import drift
from framework.tasks.classification.abstaining import HELD_OUT, LEVELS_SAVED, Answers
from framework.tasks.classification.calibration import Floats, Truth, best_thresholds
from framework.tasks.classification.classifier import MARGIN_SCALING, NOVELTY_RANGE, Classifier
from framework.tasks.classification.confidence import MarginScaling, NoveltyRange
from framework.tasks.classification.documents import (
    Document,
    as_labels,
    indicator_matrix,
    label_lists,
)
from framework.tasks.copies import is_blank

THRESHOLD_FOLDS = 5
FEWEST_FOR_NOVELTY = 3
POOL_SAMPLE = 2_000
MANIFEST_BYTES = 7_000  # with the settings, the run's record and the arrays' headers
# Lower accuracy on the newest rows counts if it is this large, and unlikely to be chance.
LEAST_DECLINE, DECLINE_Z = 0.02, 1.96

Folds = Sequence[Fold[Document, Classifier]]


class Scores(NamedTuple):
    """Held-out `documents`, with their uncalibrated `scores` and `novelty`, and their `folds`."""

    documents: list[Document]
    scores: NDArray[Any]
    novelty: NDArray[Any] | None
    folds: NDArray[np.intp]


@dataclass
class Predictions:
    """What the calibrated model says of some texts.

    Attributes:
        documents: The texts. Those of an unlabelled pool have no labels.
        probabilities: Shape (documents, labels).
        predicted: A label for each, or a list of them by thresholds from the other rows.
        unfamiliar: Whether each is unlike the training data.
    """

    documents: list[Document]
    probabilities: NDArray[Any]
    predicted: list[Any]
    unfamiliar: NDArray[np.bool_]

    def correct(self) -> list[bool]:
        """Whether each document got exactly its labels."""
        pairs = zip(self.documents, self.predicted, strict=True)
        return [{*document.labels} == {*as_labels(said)} for document, said in pairs]


class Calibration(NamedTuple):
    """What calibration leaves to validation.

    Attributes:
        usual: On the folds or, without labels, on a sample of the pool.
        newest: On the newest rows, if the data has dates.
        declined: Whether those are clearly worse, so that the model was calibrated on them.
    """

    usual: Predictions
    newest: Predictions | None = None
    declined: bool = False


def calibrate(model: Classifier, held_out: HeldOut[Document, Classifier]) -> Calibration:
    """Fit the probabilities and thresholds of `model`, and what `min_precision` and drift need."""
    if not held_out.folds:
        return _without_labels(model, held_out.texts)
    thresholds = model.thresholds

    def calibrated_on(scores: Scores) -> Predictions:
        model.thresholds = thresholds and list(thresholds)  # undoes an earlier call's scaling
        return _calibrated(model, scores)

    recent = held_out.newest and pooled([held_out.newest], model.labels)
    newest = calibrated_on(recent) if recent else None
    usual = reference = calibrated_on(pooled(held_out.folds, model.labels))
    if recent and newest and _is_clearly_worse(newest, usual):
        reference = calibrated_on(recent)

    truth, familiar = indicator_matrix(reference.documents, model.labels), ~reference.unfamiliar
    answers = Answers.of(reference.probabilities[familiar], truth[familiar], bool(thresholds))
    model.saved_metadata[HELD_OUT] = answers.binned()._asdict()
    figures = {"confidence": reference.probabilities.max(axis=1)}
    if NOVELTY_RANGE in model.saved_metadata:
        figures["unfamiliar"] = reference.unfamiliar
    profile = drift.profile(held_out.texts, model.labels, usual.predicted, **figures)
    model.saved_metadata[drift.PROFILE] = profile
    return Calibration(usual, newest, declined=reference is not usual)


def metadata_bytes(labels: Sequence[str]) -> int:
    """At most what is saved beside the own fields of a classifier of these `labels`."""
    held_out, profile = (8 + 4 + 4) * LEVELS_SAVED, 4 * drift.COMMON_WORDS
    per_label = sum(len(json.dumps(label)) + 8 + 8 + 4 for label in labels)  # indent, cut, count
    return MANIFEST_BYTES + held_out + profile + per_label


def pooled(folds: Folds, labels: list[str]) -> Scores:
    """The scores of all documents of `folds`, in order, with a column for each of `labels`."""
    scores, novelty = [], []
    for model, documents in folds:
        texts = model.preprocessed([document.text for document in documents])
        own = _finite(model.uncalibrated_scores(texts))
        scores.append(aligned(own, model.labels, labels, missing=own.min(axis=(0, 1))))
        if type(model).classify_with_novelty is not Classifier.classify_with_novelty:
            novelty.append(model.classify_with_novelty(texts)[1])
    known = [each for each in novelty if each is not None]
    return Scores(
        documents=[document for fold in folds for document in fold.examples],
        scores=np.concatenate(scores),
        novelty=_finite(np.concatenate(known)) if len(known) == len(folds) else None,
        folds=np.repeat(np.arange(len(folds)), [len(fold.examples) for fold in folds]),
    )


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


def _calibrated(model: Classifier, held_out: Scores) -> Predictions:
    """Calibrate `model` on the `held_out` scores, and return what it now makes of them."""
    truth, novelty = indicator_matrix(held_out.documents, model.labels), held_out.novelty
    probabilities = _finite(model.calibrate_on_folds(held_out.scores, truth))
    if model.thresholds is None:
        predicted = model.decide(probabilities)
    else:
        cuts = _cross_fitted(model.thresholds, probabilities, truth, held_out.folds)
        predicted = label_lists(probabilities >= cuts, model.labels)
        if model.calibrates:
            scaling = MarginScaling.fit(probabilities, truth, cuts, model.thresholds)
            probabilities = scaling.scale(probabilities, cuts)
            model.thresholds = scaling.scale(scaling.thresholds).tolist()
            model.saved_metadata[MARGIN_SCALING] = scaling._asdict()
    predictions = Predictions(
        held_out.documents, probabilities, predicted, np.zeros(len(truth), bool)
    )
    if novelty is None or len(novelty) < FEWEST_FOR_NOVELTY:
        return predictions
    novelty_range = NoveltyRange.fit(novelty, model.unfamiliar_share, model.familiar_novelty)
    model.saved_metadata[NOVELTY_RANGE] = novelty_range._asdict()
    if model.calibrates:
        probabilities = novelty_range.discount(probabilities, novelty, model.thresholds)
    return replace(
        predictions, probabilities=probabilities, unfamiliar=novelty > novelty_range.limit
    )


def _cross_fitted(
    thresholds: list[float], probabilities: NDArray[Any], truth: Truth, folds: NDArray[np.intp]
) -> Floats:
    """For each row and label, a threshold that the row had no part in choosing."""
    cuts = np.tile(thresholds, (len(truth), 1))
    if len(set(thresholds)) == 1:  # a constant, which no data chose
        return cuts
    parts = folds if folds.any() else np.arange(len(truth)) % THRESHOLD_FOLDS
    for own in (parts == part for part in np.unique(parts)):
        cuts[own] = best_thresholds(probabilities[~own], truth[~own])
    return cuts


def _is_clearly_worse(newest: Predictions, usual: Predictions) -> bool:
    """By a test of two proportions, or by McNemar's on the rows that were scored both ways.

    The first finds that texts have become harder. The second is far more sensitive to what a model
    gains by learning from the same weeks as it is scored on.
    """
    new, old = newest.correct(), usual.correct()
    decline, overall = np.mean(old) - np.mean(new), np.mean([*old, *new])
    error = math.sqrt(overall * (1 - overall) * (1 / len(old) + 1 / len(new)))
    before = dict(zip(usual.documents, old, strict=True))
    pairs = zip(newest.documents, new, strict=True)
    losses = np.array([before.get(document, right) - right for document, right in pairs])
    is_paired_loss = losses.sum() > DECLINE_Z * math.sqrt(np.count_nonzero(losses))
    return bool(decline > LEAST_DECLINE and (decline > DECLINE_Z * error or is_paired_loss))


def _without_labels(model: Classifier, pool: Sequence[str]) -> Calibration:
    """The model may have learned from the `pool`, so its confidence there is no norm for drift."""
    texts = [text for text in pool if not is_blank(text)]
    texts = random.Random(0).sample(texts, min(POOL_SAMPLE, len(texts)))
    probabilities, unfamiliar, _ = model.assess(texts)
    predicted = model.decide(_finite(probabilities))
    model.saved_metadata[HELD_OUT] = {}
    if texts:
        model.saved_metadata[drift.PROFILE] = drift.profile(pool, model.labels, predicted)
    documents = [Document(text, ()) for text in texts]
    return Calibration(Predictions(documents, probabilities, predicted, unfamiliar))


def _finite(scores: NDArray[Any]) -> NDArray[Any]:
    if not np.isfinite(scores).all():
        raise UserError("The trained model's answers aren't finite, so it wasn't saved.")
    return scores
