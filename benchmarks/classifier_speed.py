"""`model=dropout` beside its peers: scores, and the time to train and to predict.

Usage: classifier_speed.py [CORPUS|development|held-out ...] [--systems NAME ...] [--turns N]
"""

import argparse
import random
import statistics
from collections import defaultdict
from typing import Any

import numpy as np
from classifier_systems import SYSTEMS
from common import Stopwatch, corpus, markdown
from sklearn.metrics import accuracy_score, f1_score
from sklearn.preprocessing import MultiLabelBinarizer

CORPORA = [
    *("imdb", "polarity", "reuters90", "csldcp_zh", "tweet_emotion", "afrisenti_hausa"),
    *("banking77", "hwu64", "clinc150_oos", "trec50", "langid205"),
]
# No default of model=dropout may be chosen on these, not even on their training data.
HELD_OUT = ["stackoverflow", "dbpedia", "yahoo_small", "financial_phrasebank", "nyt_headlines"]
GROUPS = {"development": CORPORA, "held-out": HELD_OUT}
COLUMNS = ["corpus", "system", "macro F1", "accuracy", "training, s", "texts a second"]
PREDICTIONS, PREDICTING_SECONDS = 3, 0.3  # at least, in a turn. A small test set takes milliseconds


def scores(gold: list[Any], predicted: list[Any]) -> tuple[float, float]:
    """Macro F1 and accuracy, in percent. For several labels a text, micro F1 takes its place."""
    if isinstance(gold[0], str):
        second = accuracy_score(gold, predicted)
    else:
        binarizer = MultiLabelBinarizer().fit([*gold, *predicted])
        gold, predicted = binarizer.transform(gold), binarizer.transform(predicted)
        second = f1_score(gold, predicted, average="micro")
    return 100 * f1_score(gold, predicted, average="macro", zero_division=0), 100 * second


def compare(name: str, systems: list[str], turns: int) -> dict[str, float]:
    """Print the figures of `systems` on the corpus `name`, and return their macro F1.

    The systems take `turns`, and each figure is a median.
    """
    splits = corpus(name)
    train = splits.train + (splits.val or [])
    train = random.Random(0).sample(train, len(train))  # fastText needs that
    examples = [list(column) for column in zip(*train, strict=True)]
    texts, gold = map(list, zip(*splits.test, strict=True))
    figures = defaultdict(list)
    for system in systems * turns:
        learn, seconds = SYSTEMS[system](name), []
        with Stopwatch() as training:
            predict = learn(*examples)
        while len(seconds) < PREDICTIONS or sum(seconds) < PREDICTING_SECONDS:
            with Stopwatch() as predicting:
                predicted = list(predict(texts))
            seconds.append(predicting.seconds)
        rate = len(texts) / statistics.median(seconds)
        figures[system].append([*scores(gold, predicted), training.seconds, rate])
    medians = {system: np.median(each, axis=0) for system, each in figures.items()}
    rows = [
        [name, system, *(f"{figure:.2f}" for figure in others), f"{rate:,.0f}"]
        for system, (*others, rate) in medians.items()
    ]
    markdown(COLUMNS, rows)
    return {system: each[0] for system, each in medians.items()}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", nargs="*", default=list(GROUPS))
    parser.add_argument(
        "--systems", nargs="+", choices=SYSTEMS, default=["dropout", "scikit-learn", "fastText"]
    )
    parser.add_argument("--turns", type=int, default=1)
    arguments = parser.parse_args()
    means = []
    for group in arguments.corpora:
        results = [
            compare(name, arguments.systems, arguments.turns) for name in GROUPS.get(group, [group])
        ]
        f1 = (statistics.fmean(each[system] for each in results) for system in arguments.systems)
        means.append([group, *(f"{mean:.2f}" for mean in f1)])
    markdown(["mean macro F1", *arguments.systems], means)
