"""How well a classifier does."""

from collections import Counter
from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from framework.core.errors import excerpt
from framework.core.results import Evaluation
from framework.tasks.classification import metrics, tables
from framework.tasks.classification.abstaining import HELD_OUT, Answers, withhold
from framework.tasks.classification.classifier import Classifier
from framework.tasks.classification.documents import Document, as_labels, indicator_matrix
from framework.tasks.classification.intervals import intervals, wilson

LABELS_LISTED = 8


def evaluate(model: Classifier, documents: Sequence[Document], detailed: bool) -> Evaluation:
    """The scores of `model` on `documents`, under its options, and if `detailed` the tables."""
    probabilities = model.probabilities([document.text for document in documents])
    answers = answers_or_none(model, documents, probabilities)
    predicted = as_scored(model, documents, answers)
    evaluation = score(model, documents, probabilities, predicted, detailed)
    if model.prediction_options.abstains:
        _add_coverage(evaluation, model, documents, answers)
    if detailed and HELD_OUT in model.saved_metadata:
        truth = indicator_matrix(documents, model.labels)
        held_out = Answers(**model.saved_metadata[HELD_OUT])
        multilabel = model.thresholds is not None
        evaluation.tables.append(tables.asked_precision(held_out, probabilities, truth, multilabel))
    return evaluation


def answers_or_none(
    model: Classifier, documents: Sequence[Document], probabilities: NDArray[Any]
) -> list[Any]:
    """The answers of `model` for `documents` with these `probabilities`; None if withheld."""
    texts = [document.text for document in documents]
    decided = model.decide(probabilities)
    return withhold(model.prediction_options, decided, probabilities, model.labels, texts)


def as_scored(model: Classifier, documents: Sequence[Document], answers: list[Any]) -> list[Any]:
    """`answers`, where a withheld one is no label, or the fallback if `documents` have that."""
    fallback = model.prediction_options.fallback
    is_class = fallback is not None and any(fallback in document.labels for document in documents)
    withheld = fallback if is_class else ()
    return [withheld if answer is None else answer for answer in answers]


def score(
    model: Classifier,
    documents: Sequence[Document],
    probabilities: NDArray[Any],
    predicted: list[Any],
    detailed: bool,
    bounded: bool = True,
) -> Evaluation:
    """An evaluation of answers that are known already.

    Args:
        model: Only its labels count, and whether it is multi-label.
        documents: The texts with their true labels.
        probabilities: Shape (documents, the model's labels).
        predicted: A label, or several, for each document.
        detailed: Whether to make the tables.
        bounded: Whether to compute the intervals.
    """
    gold = [document.label for document in documents]
    support = Counter(label for document in documents for label in document.labels)
    unknown = sorted(support.keys() - set(model.labels))
    labels = model.labels + unknown
    multilabel = model.thresholds is not None
    scores = partial(metrics.scores, multilabel=multilabel or documents[0].multilabel)

    outcomes, frequencies = metrics.outcomes(predicted, gold, labels)
    totals = frequencies @ outcomes
    most_frequent = Counter(map(as_labels, gold)).most_common(1)[0][0]
    trivial, trivial_frequencies = metrics.outcomes([most_frequent] * len(gold), gold, labels)

    truth = indicator_matrix(documents, model.labels)
    answers = Answers.of(probabilities, truth, multilabel)
    calibrated = (probabilities.ravel(), truth.ravel()) if multilabel else answers
    bins = metrics.reliability(*calibrated)
    evaluation = Evaluation(
        scores=scores(totals) | {"calibration_error": metrics.calibration_error(bins)},
        intervals=intervals(outcomes, frequencies, scores) if bounded else {},
        baseline=scores(trivial_frequencies @ trivial),
        notes=_notes(model.labels, support, unknown),
    )
    if detailed:
        evaluation.tables.append(tables.per_class(labels, totals))
        if not multilabel and not documents[0].multilabel:
            evaluation.tables.append(tables.confusions(predicted, gold))
        evaluation.tables += [
            tables.calibration(bins),
            tables.mistakes(documents, predicted, np.where(truth, 0, probabilities).max(axis=1)),
            tables.coverage(answers, truth, multilabel),
        ]
    return evaluation


def _add_coverage(
    evaluation: Evaluation, model: Classifier, documents: Sequence[Document], answers: list[Any]
) -> None:
    """Add the share of documents that got an answer, and the precision of those answers."""
    pairs = zip(answers, documents, strict=True)
    answered = [(as_labels(answer), d.labels) for answer, d in pairs if answer is not None]
    correct = [label in gold for given, gold in answered for label in given]
    for name, part, whole in (
        ("coverage", len(answered), len(documents)),
        ("precision_when_answering", sum(correct), len(correct)),
    ):
        evaluation.scores[name] = part / max(whole, 1)
        if whole:
            low, high = wilson(part / whole, whole)
            evaluation.intervals[name] = (float(low), float(high))
    threshold = model.prediction_options.threshold
    evaluation.notes.append(
        f"{len(documents) - len(answered):,} of {len(documents):,} documents get no answer"
        + ("" if threshold is None else f" at the threshold {threshold:.4g}")
        + ". They count as misses, unless the fallback is their true label."
    )


def _notes(known: list[str], support: Counter[str], unknown: list[str]) -> list[str]:
    if unknown and len(unknown) == len(support):
        here, learned = (listing(list(map(excerpt, sorted(each)))) for each in (unknown, known))
        return [
            f"The model knows none of these labels, so no answer can be right: the data has {here}"
            f", and the model has {learned}. Spell the labels as the training data does."
        ]
    notes = []
    if unknown:
        notes.append(f"Unknown to the model, so counted with a recall of 0: {listing(unknown)}.")
    if absent := [label for label in known if label not in support]:
        notes.append(
            f"No document here is {listing(absent)}: such a class is left out of the macro "
            "averages, unless it was predicted, which counts with a precision of 0."
        )
    return notes


def listing(labels: list[str]) -> str:
    """The first few of `labels`, for a note."""
    rest = len(labels) - LABELS_LISTED
    return ", ".join(labels[:LABELS_LISTED]) + (f" and {rest:,} more" if rest > 0 else "")
