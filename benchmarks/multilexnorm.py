"""ERR of the ranker and of lookup on the twelve MultiLexNorm sets, with one config for all.

A set is scored on its dev file, or, if it has none, by five-fold cross-validation.

Usage: multilexnorm.py [LANGUAGE ...]
"""

import statistics
import sys
from typing import Any, get_args

from common import Stopwatch, markdown

import framework
from altitude_corpora.normalization import Language, multilexnorm

FOLDS = 5


def score(model: str, pairs: list[tuple[list[Any], list[Any]]]) -> tuple[float, float]:
    """ERR over all held-out sentences, and the longest time that training took."""
    metric, times = framework.NormalizationScores(), []
    for train, held_out in pairs:
        with Stopwatch() as watch:  # neither model chooses anything on validation data
            predictor = framework.fit([f"model={model}"], train, train[:1])
        times.append(watch.seconds)
        for sentence, output in zip(
            held_out, predictor.predict_tokens([s.tokens for s in held_out]), strict=True
        ):
            metric.update(sentence.tokens, output, sentence.gold)
    return metric.compute()["err"], max(times)


if __name__ == "__main__":
    rows = []
    for language in sys.argv[1:] or get_args(Language):
        splits = multilexnorm(language, with_test=False)
        folds = [
            ([s for i, s in enumerate(splits.train) if i % FOLDS != k], splits.train[k::FOLDS])
            for k in range(FOLDS)
        ]
        held = [(splits.train, splits.val)] if splits.val else folds
        (lookup, _), (ranker, seconds) = score("lookup", held), score("ranker", held)
        print(f"{language}: {ranker:.1%}", file=sys.stderr)
        rows.append(
            [
                language,
                "dev" if splits.val else "cross-validated",
                100 * lookup,
                100 * ranker,
                f"{seconds:.0f}",
            ]
        )
    rows.append(["mean", "", *(statistics.fmean(row[i] for row in rows) for i in (2, 3)), ""])
    shown = [[f"{cell:.1f}" if isinstance(cell, float) else cell for cell in row] for row in rows]
    markdown(["set", "scored on", "lookup", "ranker", "training, s"], shown)
