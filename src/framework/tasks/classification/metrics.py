"""Precision, recall, F1, accuracy and calibration, in NumPy.

Scores are functions of *totals*, a vector of counts summed over documents: correct, predicted and
gold for each label, then exact matches and documents. A ratio of nothing counts as 0.
"""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
import scipy.sparse
from numpy.typing import NDArray

Labels = str | Sequence[str]
CALIBRATION_BINS = 10


def counts(
    predicted: Sequence[Labels], gold: Sequence[Labels], labels: Sequence[str]
) -> scipy.sparse.csr_array:
    """What each document adds to the totals, given its `predicted` and `gold` among `labels`."""
    index, size = {label: i for i, label in enumerate(labels)}, len(labels)
    columns, offsets = [], [0]
    for said, right in zip(map(label_set, predicted), map(label_set, gold), strict=True):
        for part, members in enumerate((said & right, said, right)):
            columns += [part * size + index[label] for label in members]
        columns += [3 * size] * (said == right) + [3 * size + 1]
        offsets.append(len(columns))
    ones = np.ones(len(columns), np.int64)
    return scipy.sparse.csr_array((ones, columns, offsets), shape=(len(gold), 3 * size + 2))


def outcomes(
    predicted: Sequence[Labels], gold: Sequence[Labels], labels: Sequence[str]
) -> tuple[scipy.sparse.csr_array, NDArray[np.int64]]:
    """The `counts` of each distinct pair of `predicted` and `gold`, and how often it occurs."""
    pairs = Counter(zip(map(label_set, predicted), map(label_set, gold), strict=True))
    said, right = ([tuple(pair[side]) for pair in pairs] for side in (0, 1))
    return counts(said, right, labels), np.array(list(pairs.values()), np.int64)


def per_label(totals: NDArray[Any]) -> dict[str, NDArray[Any]]:
    """Each label's precision, recall and F1, and the counts in `totals` that they come from."""
    correct, predicted, gold = totals[:-2].reshape(3, -1)
    return {
        "precision": correct / np.maximum(predicted, 1),
        "recall": correct / np.maximum(gold, 1),
        "f1": 2 * correct / np.maximum(predicted + gold, 1),
        "correct": correct,
        "predicted": predicted,
        "gold": gold,
    }


def scores(totals: NDArray[Any], multilabel: bool = False) -> dict[str, float]:
    """Macro averages over the labels that are gold or predicted in `totals`, and accuracy.

    With several labels a document, accuracy asks for the exact set. `multilabel` adds micro F1.
    """
    each = per_label(totals)
    occurrences = each["predicted"] + each["gold"]
    present = max(np.count_nonzero(occurrences), 1)
    found = {name: float(each[name].sum() / present) for name in ("precision", "recall", "f1")}
    if multilabel:
        found["micro_f1"] = float(2 * each["correct"].sum() / max(occurrences.sum(), 1))
    return found | {"accuracy": float(totals[-2] / max(totals[-1], 1))}


def reliability(confidence: NDArray[Any], correct: NDArray[Any]) -> list[tuple[float, float, int]]:
    """Mean `confidence`, share `correct` and size of each of the equally wide bins that is used."""
    bins = np.minimum((confidence * CALIBRATION_BINS).astype(int), CALIBRATION_BINS - 1)
    members = (bins == i for i in np.unique(bins))
    return [(float(confidence[m].mean()), float(correct[m].mean()), int(m.sum())) for m in members]


def calibration_error(bins: list[tuple[float, float, int]]) -> float:
    """Expected calibration error: Σ (size / total) · |confidence − share correct| over `bins`."""
    total = sum(size for _, _, size in bins)
    return sum(size * abs(said - seen) for said, seen, size in bins) / max(total, 1)


def label_set(labels: Labels) -> frozenset[str]:
    """A label, or several `labels`, as a set."""
    return frozenset([labels] if isinstance(labels, str) else labels)
