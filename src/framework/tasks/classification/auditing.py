"""Finding wrong labels, from the probabilities of models that didn't learn from them."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from framework.tasks.base import Fold
from framework.tasks.classification.calibrating import aligned, pooled
from framework.tasks.classification.classifier import Classifier
from framework.tasks.classification.documents import Document, indicator_matrix, label_lists
from framework.tasks.copies import text_key
from framework.tasks.similarity import similarities, trigram_vectors

DISAGREES = "the model disagrees"
CONFLICT = "a copy has another label"
UNIQUE = "no other text has this label"
LIKELY_WRONG = 0.9  # the doubt at which another label is nine times as likely as the given one
RESCALING_ROUNDS = 30
NEIGHBOURS, NEIGHBOUR_SHARE = 30, 0.1
NEIGHBOUR_CANDIDATES = 5_000  # which keeps the search linear in a large file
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
        votes = neighbour_votes([document.text for document in documents], truth & ~unique)
        probabilities = (1 - NEIGHBOUR_SHARE) * probabilities + NEIGHBOUR_SHARE * votes

    conflicts = _conflicts(copies, truth)
    for rows in copies:
        if rows[0] in conflicts:  # the other copies' labels count as much as the model does
            others = (truth[rows].sum(axis=0) - truth[rows]) / (len(rows) - 1)
            probabilities[rows] = (probabilities[rows] + others) / 2

    suggested: list[Any]
    if multilabel:
        errors = np.where(truth, 1 - relative_to_class(probabilities, truth), probabilities)
        suspicion = doubt = np.where(unique, 0.5, errors).max(axis=1)
        suggested = label_lists((probabilities >= thresholds) | unique, labels)
    else:
        given = relative_to_class(probabilities, truth)[truth]
        suspicion = np.where(unique.any(1), probabilities.max(1), 1 - given)
        other = np.where(truth, 0, probabilities).max(axis=1)
        doubt = other / (given + other)
        suggested = [labels[i] for i in probabilities.argmax(axis=1).tolist()]

    def finding(row: int) -> Finding:
        issues = {
            CONFLICT: row in conflicts,
            UNIQUE: unique[row].any(),
            DISAGREES: doubt[row] >= LIKELY_WRONG,
        }
        issue = next((name for name, holds in issues.items() if holds), "")
        clipped = max(float(suspicion[row]), 0.0)
        return Finding(row, clipped, suggested[row], issue, conflicts.get(row, []))

    return list(map(finding, np.argsort(-suspicion, kind="stable").tolist()))


def relative_to_class(probabilities: NDArray[Any], truth: NDArray[np.bool_]) -> NDArray[Any]:
    """`probabilities`, each over its label's root mean square on the documents that have it.

    A model hardly recognizes a rare class at all, so a low probability says little against a row
    unless the others of its class get more.
    """
    typical = np.sqrt((probabilities**2).sum(axis=0, where=truth) / truth.sum(axis=0))
    return np.asarray((probabilities + 1e-100) / (typical + 1e-100))


def neighbour_votes(texts: list[str], truth: NDArray[np.bool_]) -> NDArray[np.float64]:
    """For each of `texts`, each label's share among its nearest others, by their cubed cosine.

    A linear model is now and then sure of a wrong label. The neighbours rarely err with it.
    """
    vectors, votes, first = trigram_vectors(texts), np.zeros(truth.shape), 0
    others = np.random.default_rng(0).permutation(len(texts))[:NEIGHBOUR_CANDIDATES]
    labelled, count = truth[others].astype(np.float32), min(NEIGHBOURS, len(others))
    for cosines in similarities(vectors, vectors[others]):
        rows = np.arange(first, first := first + len(cosines))
        cosines[rows[:, None] == others] = 0
        cosines[cosines < np.partition(cosines, -count)[:, [-count]]] = 0
        votes[rows] = cosines**3 @ labelled
    return np.asarray(votes / np.maximum(votes.sum(axis=1, keepdims=True), 1e-100))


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


def _out_of_fold(
    documents: Sequence[Document],
    folds: Sequence[tuple[Classifier, Sequence[int]]],
    labels: list[str],
) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """The probabilities, shape (documents, labels), and the labels' thresholds.

    One of the models is calibrated on the scores of all folds. It also scores the documents that no
    fold held out, since their class has no other.
    """
    model = max((model for model, _ in folds), key=lambda model: len(model.labels))
    held_out = pooled([Fold(m, [documents[i] for i in rows]) for m, rows in folds], model.labels)
    truth = indicator_matrix(held_out.documents, model.labels)
    scored = [row for _, rows in folds for row in rows]
    unscored = sorted(set(range(len(documents))).difference(scored))
    probabilities = np.empty((len(documents), len(model.labels)))
    probabilities[scored] = model.calibrate_on_folds(held_out.scores, truth)
    probabilities[unscored] = model.probabilities([documents[row].text for row in unscored])
    thresholds = np.array([model.thresholds or [0.5] * len(model.labels)])
    return (
        aligned(probabilities, model.labels, labels, missing=0),
        aligned(thresholds, model.labels, labels, missing=0.5)[0],
    )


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
