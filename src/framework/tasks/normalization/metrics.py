"""W-NUT 2015's precision, recall and F1, and MultiLexNorm's error reduction rate."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

COUNTS = ("correct", "proposed", "needed", "right", "unchanged", "tokens")


def count(tokens: Sequence[str], predicted: Sequence[str], gold: Sequence[str]) -> list[int]:
    """The counts named in `COUNTS`."""
    correct = proposed = needed = right = unchanged = 0
    for token, said, truth in zip(tokens, predicted, gold, strict=True):
        right += said == truth
        unchanged += token == truth
        token, said, truth = token.lower(), said.lower(), truth.lower()
        needed += truth not in (token, "")
        proposed += said not in (token, "")
        correct += said not in (token, "") and said == truth
    return [correct, proposed, needed, right, unchanged, len(tokens)]


def scores(totals: NDArray[Any]) -> dict[str, float]:
    """Precision, recall and F1 of changes, ignoring case; accuracy and ERR, keeping it.

    A change is *needed* if the label differs from the token and isn't empty, *proposed* if the
    prediction does, and *correct* if it is proposed and equals the label. Precision is correct over
    proposed, and recall correct over needed. ERR is (accuracy − a) / (1 − a), where a is the
    accuracy of changing nothing; that equals (TP − FP) / (TP + FN).

    Args:
        totals: Sums of what `count` returns.
    """
    correct, proposed, needed, right, unchanged, tokens = np.asarray(totals).tolist()
    return {
        "precision": correct / max(proposed, 1),
        "recall": correct / max(needed, 1),
        "f1": 2 * correct / max(proposed + needed, 1),
        "accuracy": right / max(tokens, 1),
        "err": (right - unchanged) / max(tokens - unchanged, 1),
    }
