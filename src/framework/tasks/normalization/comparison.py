"""Two normalizers on the same sentences."""

from collections import Counter

import numpy as np

from framework.core.results import Table
from framework.tasks.base import Fold
from framework.tasks.comparison import Comparison, Flip, change_of, paired_differences
from framework.tasks.normalization import metrics
from framework.tasks.normalization.normalizer import Normalizer
from framework.tasks.normalization.sentences import Sentence

Side = Fold[Sentence, Normalizer]


def compare(old: Side, new: Side) -> Comparison:
    """The paired scores of `old` and `new`, each token's change, and the flipped sentences."""
    sentences = new.examples
    before, after = (
        side.model.predict_tokens([s.tokens for s in sentences]) for side in (old, new)
    )
    counts, flips = [], []
    fixed: Counter[tuple[str, str]] = Counter()
    broken: Counter[tuple[str, str]] = Counter()
    for row, ((tokens, gold), was, now) in enumerate(zip(sentences, before, after, strict=True)):
        counts.append(metrics.count(tokens, was, gold) + metrics.count(tokens, now, gold))
        if was == now:
            continue
        aligned = list(zip(tokens, gold, was, now, strict=True))
        gains = [
            (token, right) for token, right, first, second in aligned if first != right == second
        ]
        losses = [
            (token, right) for token, right, first, second in aligned if first == right != second
        ]
        fixed.update(gains)
        broken.update(losses)
        written = (" ".join(filter(None, spellings)) for spellings in (was, now, gold))
        flips.append(Flip(row, change_of(len(gains), len(losses)), *written))

    pairs = sorted(
        fixed.keys() | broken.keys(), key=lambda pair: (fixed[pair] - broken[pair], pair)
    )
    rows = [[*pair, fixed[pair], broken[pair], fixed[pair] - broken[pair]] for pair in pairs]
    columns = ["token", "gold", "fixed", "broken", "difference"]
    outcomes, frequencies = np.unique(counts, axis=0, return_counts=True)
    return Comparison(
        scores=paired_differences(outcomes, frequencies, metrics.scores),
        flips=flips,
        breakdown=Table("Changes per token", columns, rows, "Largest loss first."),
    )
