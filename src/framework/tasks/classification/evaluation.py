"""How well a classifier does."""

from collections import Counter
from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from framework.core.errors import excerpt
from framework.core.results import Evaluation, readable
from framework.tasks.classification import metrics, tables
from framework.tasks.classification.abstaining import HELD_OUT, Answers
from framework.tasks.classification.classifier import Classifier
from framework.tasks.classification.documents import Document, as_labels, indicator_matrix
from framework.tasks.classification.intervals import intervals, wilson

LABELS_LISTED = 8


def evaluate(model: Classifier, documents: Sequence[Document], detailed: bool) -> Evaluation:
    """The scores of `model` on `documents`, under its options, and if `detailed` the tables."""
    assessment = model.assess([document.text for document in documents])
    answers = model.answers(assessment)
    predicted = as_scored(model, documents, answers)
    evaluation = score(model, documents, assessment.probabilities, predicted, detailed)
    if model.decision_rule.abstains:
        _add_coverage(evaluation, model, documents, answers)
    if detailed and (held_out := model.saved_metadata.get(HELD_OUT)):
        truth, multilabel = indicator_matrix(documents, model.labels), bool(model.thresholds)
        table = tables.asked_precision(Answers(**held_out), assessment, truth, multilabel)
        evaluation.tables.append(table)
    return evaluation


def as_scored(model: Classifier, documents: Sequence[Document], answers: list[Any]) -> list[Any]:
    """`answers`, where a withheld one is no label, or the fallback if `documents` have that."""
    fallback = model.decision_rule.fallback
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
    absent_classes: bool = True,
) -> Evaluation:
    """An evaluation of answers that are known already.

    Args:
        model: Only its labels count, and whether it is multi-label.
        documents: The texts with their true labels.
        probabilities: Shape (documents, the model's labels).
        predicted: A label, or several, for each document.
        detailed: Whether to make the tables.
        bounded: Whether to compute the intervals.
        absent_classes: Whether a class that is predicted but has no document counts in the macro
            averages. It shouldn't where a split left it without one.
    """
    gold = [document.label for document in documents]
    support = Counter(label for document in documents for label in document.labels)
    unknown = sorted(support.keys() - set(model.labels))
    labels = model.labels + unknown
    multilabel = model.thresholds is not None
    scores = partial(metrics.scores, multilabel=multilabel or documents[0].multilabel)

    absent_classes = absent_classes or multilabel  # where a wrong label is no other label's miss
    counted = predicted if absent_classes else [p if p in support else () for p in predicted]
    outcomes, frequencies = metrics.outcomes(counted, gold, labels)
    totals = frequencies @ outcomes
    most_frequent = Counter(map(as_labels, gold)).most_common(1)[0][0]
    trivial, trivial_frequencies = metrics.outcomes([most_frequent] * len(gold), gold, labels)

    truth = indicator_matrix(documents, model.labels)
    answers = Answers.of(probabilities, truth, multilabel)
    if multilabel:  # over all pairs of text and label, the easy negatives would hide any error
        given = indicator_matrix([Document("", answer) for answer in predicted], model.labels)
        bins = metrics.reliability(probabilities[given], truth[given])
    else:
        bins = metrics.reliability(answers.confidence, answers.correct)
    evaluation = Evaluation(
        scores=scores(totals) | {"calibration_error": metrics.calibration_error(bins)},
        intervals=intervals(outcomes, frequencies, scores) if bounded else {},
        baseline=scores(trivial_frequencies @ trivial),
        notes=_notes(model.labels, support, unknown, absent_classes),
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
    threshold = model.decision_rule.threshold
    evaluation.notes.append(
        f"{len(documents) - len(answered):,} of {len(documents):,} documents get no answer"
        + ("" if threshold is None else f" at the threshold {readable(threshold)}")
        + ". They count as misses, unless the fallback is their true label."
    )


def _notes(known: list[str], support: Counter[str], unknown: list[str], counted: bool) -> list[str]:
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
            f"averages{', unless it was predicted: its precision is then 0' * counted}."
        )
    return notes


def listing(labels: list[str]) -> str:
    """The first few of `labels`, for a note."""
    rest = len(labels) - LABELS_LISTED
    return ", ".join(labels[:LABELS_LISTED]) + (f" and {rest:,} more" if rest > 0 else "")
