"""Is a ranker's confidence the chance that an edit is right? On W-NUT 2015's test tweets, as text.

Edits of whole tokens are binned by confidence, down to 0.1. The expected calibration error is the
mean gap between a bin's confidence and its share of right edits, weighted by the bins' sizes.

Usage: normalizer_confidence.py MODEL
"""

import itertools
import sys
from typing import Any

import numpy as np
from common import corpus, markdown

import framework

BINS = (0.1, 0.3, 0.5, 0.7, 0.9, 1.0)


def outcomes(model: Any, sentences: list[framework.Sentence]) -> np.ndarray:
    """A row for each edit that `model` makes in `sentences`: its confidence, and if it is right."""
    rows = []
    all_edits = model.with_options(threshold=BINS[0]).edits([s.text for s in sentences])
    for (tokens, gold), edits in zip(sentences, all_edits, strict=True):
        starts = itertools.accumulate((len(token) + 1 for token in tokens), initial=0)
        spellings = {
            (s, token): spelling for s, token, spelling in zip(starts, tokens, gold, strict=False)
        }
        rows += [
            (
                edit.confidence,
                edit.replacement.lower() == spellings[edit.start, edit.original].lower(),
            )
            for edit in edits
            if (edit.start, edit.original) in spellings
        ]
    return np.array(rows)


def report(rows: np.ndarray) -> None:
    """Print the reliability table of `rows`, and the expected calibration error."""
    table, error = [], 0.0
    for low, high in itertools.pairwise(BINS):
        inside = rows[(rows[:, 0] > low) & (rows[:, 0] <= high)]
        confidence, right = inside.mean(axis=0)
        table.append([f"{low}–{high}", f"{len(inside):,}", f"{confidence:.1%}", f"{right:.1%}"])
        error += abs(confidence - right) * len(inside) / len(rows)
    markdown(["Confidence", "Edits", "Mean confidence", "Right"], table)
    print(f"Expected calibration error: {error:.1%}")


if __name__ == "__main__":
    report(outcomes(framework.load(sys.argv[1]), corpus("wnut2015").test))
