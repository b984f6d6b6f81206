"""Macro precision, recall and F1, accuracy, and calibration."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
import scipy.sparse
import torch
from numpy.typing import NDArray
from torchmetrics import Metric

Labels = str | Sequence[str]
CALIBRATION_BINS = 10


class LabelScores(Metric):
    """Macro precision, recall and F1 over the labels that are gold or predicted, and accuracy.

    A ratio of nothing counts as 0. With several labels a document, accuracy asks for the exact set.
    """

    full_state_update = False
    totals: torch.Tensor

    def __init__(self, labels: Sequence[str], **options: Any) -> None:
        super().__init__(**options)
        self.labels = list(labels)
        self.add_state("totals", torch.zeros(3 * len(labels) + 2, dtype=torch.long), "sum")

    def update(self, predicted: Sequence[Labels], gold: Sequence[Labels]) -> None:
        counts, frequencies = outcomes(predicted, gold, self.labels)
        self.totals += torch.from_numpy(frequencies @ counts).to(self.totals)

    def compute(self) -> dict[str, float]:
        return scores(self.totals.cpu().numpy())


def outcomes(
    predicted: Sequence[Labels], gold: Sequence[Labels], labels: Sequence[str]
) -> tuple[scipy.sparse.csr_array, NDArray[np.int64]]:
    """The counts of each distinct (predicted, gold) pair, and how often the pair occurs.

    A row holds: correct, predicted and gold for each label, then exact matches and documents.
    """
    index, size = {label: i for i, label in enumerate(labels)}, len(labels)
    pairs = Counter((_key(p), _key(g)) for p, g in zip(predicted, gold, strict=True))
    columns, offsets = [], [0]
    for said, right in pairs:
        for part, members in enumerate((set(said) & set(right), said, right)):
            columns += [part * size + index[label] for label in members]
        columns += [3 * size] * (said == right) + [3 * size + 1]
        offsets.append(len(columns))
    ones = np.ones(len(columns), np.int64)
    counts = scipy.sparse.csr_array((ones, columns, offsets), shape=(len(pairs), 3 * size + 2))
    return counts, np.array(list(pairs.values()), np.int64)


def per_label(totals: NDArray[Any]) -> dict[str, NDArray[Any]]:
    correct, predicted, gold = totals[:-2].reshape(3, -1)
    return {
        "precision": correct / np.maximum(predicted, 1),
        "recall": correct / np.maximum(gold, 1),
        "f1": 2 * correct / np.maximum(predicted + gold, 1),
        "predicted": predicted,
        "gold": gold,
    }


def scores(totals: NDArray[Any]) -> dict[str, float]:
    each = per_label(totals)
    present = max(np.count_nonzero(each["predicted"] + each["gold"]), 1)
    macro = {name: float(each[name].sum() / present) for name in ("precision", "recall", "f1")}
    return macro | {"accuracy": float(totals[-2] / max(totals[-1], 1))}


def reliability(confidence: NDArray[Any], correct: NDArray[Any]) -> list[tuple[float, float, int]]:
    """Mean confidence, share correct and size of each of the equally wide bins that is used."""
    bins = np.minimum((confidence * CALIBRATION_BINS).astype(int), CALIBRATION_BINS - 1)
    members = (bins == i for i in np.unique(bins))
    return [(float(confidence[m].mean()), float(correct[m].mean()), int(m.sum())) for m in members]


def calibration_error(bins: list[tuple[float, float, int]]) -> float:
    """Expected calibration error: Σ (size / total) · |confidence − share correct|."""
    return sum(size * abs(said - seen) for said, seen, size in bins) / sum(b[2] for b in bins)


def _key(labels: Labels) -> tuple[str, ...]:
    return (labels,) if isinstance(labels, str) else tuple(sorted(set(labels)))
