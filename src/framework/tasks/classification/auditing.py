"""Finding wrong labels, from the probabilities of models that didn't learn from them."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from framework.tasks.classification.calibrating import aligned
from framework.tasks.classification.classifier import Classifier
from framework.tasks.classification.documents import Document, indicator_matrix
from framework.tasks.copies import text_key

DISAGREES = "the model disagrees"
CONFLICT = "a copy has another label"
UNIQUE = "no other text has this label"
LIKELY_WRONG = 0.9  # the doubt at which another label is nine times as likely as the given one
RESCALING_ROUNDS = 30
CONFUSED_SHARE = 0.1
CONFLICTS_LISTED = 10


class Finding(NamedTuple):
    """What an audit says of one document.

    Attributes:
        row: Its position among the documents.
        suspicion: From 0 to 1; higher if its label is likelier to be wrong.
        suggested: The likeliest label, or a list of labels in multi-label data.
        issue: Why it deserves a look, or "" if it doesn't.
        conflicts: The positions of its first few copies that are labelled otherwise.
    """

    row: int
    suspicion: float
    suggested: Any
    issue: str
    conflicts: list[int]


def audit(
    documents: Sequence[Document], folds: Sequence[tuple[Classifier, Sequence[int]]]
) -> list[Finding]:
    """A finding for each of `documents`, the likeliest wrong label first.

    Args:
        documents: The labelled data.
        folds: Models, each with the positions of the documents that it didn't learn from.
    """
    labels = sorted({label for document in documents for label in document.labels})
    truth, multilabel = indicator_matrix(documents, labels), documents[0].multilabel
    probabilities, thresholds = _out_of_fold(documents, folds, labels)
    copies = _copies(documents)

    # A label that one text alone has can't be learned from the others. How sure the model is of
    # another label is then all the evidence against it.
    texts_with = np.sum([truth[rows].any(axis=0) for rows in copies], axis=0)
    unique = truth & (texts_with == 1)
    probabilities[unique] = 0
    if not multilabel:
        probabilities = with_class_sizes(probabilities, (truth & ~unique).sum(axis=0))

    conflicts = _conflicts(copies, truth)
    for rows in copies:
        if rows[0] in conflicts:  # the other copies' labels count as much as the model does
            others = (truth[rows].sum(axis=0) - truth[rows]) / (len(rows) - 1)
            probabilities[rows] = (probabilities[rows] + others) / 2

    suggested: list[Any]
    if multilabel:
        suspicion = doubt = np.where(unique, 0.5, np.abs(truth - probabilities)).max(axis=1)
        chosen = (probabilities >= thresholds) | unique
        suggested = [[labels[i] for i in np.flatnonzero(row).tolist()] for row in chosen]
    else:
        given = with_confusions(probabilities)[truth]
        suspicion = np.where(unique.any(1), probabilities.max(1), 1 - given)
        doubt = _doubt(probabilities, truth)
        suggested = [labels[i] for i in probabilities.argmax(axis=1).tolist()]

    def finding(row: int) -> Finding:
        issues = {
            CONFLICT: row in conflicts,
            UNIQUE: unique[row].any(),
            DISAGREES: doubt[row] >= LIKELY_WRONG,
        }
        issue = next((name for name, holds in issues.items() if holds), "")
        return Finding(row, float(suspicion[row]), suggested[row], issue, conflicts.get(row, []))

    return list(map(finding, np.argsort(-suspicion, kind="stable").tolist()))


def with_class_sizes(probabilities: NDArray[Any], sizes: NDArray[Any]) -> NDArray[np.float64]:
    """`probabilities`, shape (documents, labels), with columns that sum to about `sizes`.

    A model that is trained for macro F1 favours rare classes, and so excuses a row that was put in
    one by mistake. Scaling columns and rows in turn (iterative proportional fitting) undoes that,
    whatever weights the model used.
    """
    scaled = probabilities.astype(np.float64)
    for _ in range(RESCALING_ROUNDS):
        scaled *= sizes / np.maximum(scaled.sum(axis=0), 1e-100)
        scaled /= np.maximum(scaled.sum(axis=1, keepdims=True), 1e-100)
    return scaled


def with_confusions(probabilities: NDArray[Any]) -> NDArray[np.float64]:
    """(1 − s)·P + s·P·C, for `probabilities` P of shape (documents, labels) and `CONFUSED_SHARE` s.

    C[j, k] is how often label k is the runner-up to j: PᵀP without its diagonal, in rows that sum
    to 1. A model's own confident mistakes fall on such neighbours, so a given label that is a
    neighbour of the predicted one is less suspect than one that is unrelated.
    """
    confusions = probabilities.T @ probabilities
    np.fill_diagonal(confusions, 0)
    confusions /= np.maximum(confusions.sum(axis=1, keepdims=True), 1e-100)
    passed_on = CONFUSED_SHARE * (probabilities @ confusions - probabilities)
    return np.asarray(passed_on + probabilities)


def _doubt(probabilities: NDArray[Any], truth: NDArray[np.bool_]) -> NDArray[np.float64]:
    """q / (p + q), for the probability p of the given label and q of the likeliest other."""
    given, other = probabilities[truth], np.where(truth, 0, probabilities).max(axis=1)
    doubt: NDArray[np.float64] = other / np.maximum(given + other, 1e-300)
    return doubt


def _out_of_fold(
    documents: Sequence[Document],
    folds: Sequence[tuple[Classifier, Sequence[int]]],
    labels: list[str],
) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """The probabilities, shape (documents, labels), and the folds' mean threshold for each label.

    A document that no fold held out, since its class has no other, is scored by the first model.
    """
    probabilities, thresholds = np.zeros((len(documents), len(labels))), []
    unscored = set(range(len(documents))).difference(*(rows for _, rows in folds))
    for model, rows in [*folds, (folds[0][0], sorted(unscored))]:
        found = model.probabilities([documents[row].text for row in rows])
        probabilities[list(rows)] = aligned(found, model.labels, labels, missing=0)
    for model, _ in folds:
        own = np.array([model.thresholds or [0.5] * len(model.labels)])
        thresholds.append(aligned(own, model.labels, labels, missing=0.5)[0])
    return probabilities, np.mean(thresholds, axis=0)


def _copies(documents: Sequence[Document]) -> list[list[int]]:
    """The positions of the documents, grouped by text. Blank texts aren't copies of each other."""
    groups: dict[str | int, list[int]] = defaultdict(list)
    for row, document in enumerate(documents):
        groups[text_key(document.text) or row].append(row)
    return list(groups.values())


def _conflicts(copies: list[list[int]], truth: NDArray[np.bool_]) -> dict[int, list[int]]:
    """For each document with copies that are labelled otherwise, the first few of those."""
    conflicts: dict[int, list[int]] = {}
    for rows in copies:
        by_labels = defaultdict(list)
        for row in rows:
            by_labels[truth[row].tobytes()].append(row)
        for own in by_labels.values() if len(by_labels) > 1 else ():
            conflicts |= dict.fromkeys(own, sorted(set(rows) - set(own))[:CONFLICTS_LISTED])
    return conflicts
