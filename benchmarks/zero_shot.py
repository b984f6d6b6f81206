"""Learning from class names: the figures of docs/results/no-labels.md.

zero_shot.py accuracy [CORPUS ...]   from names alone, with a pool, and the student
zero_shot.py skew [CORPUS ...]       what pools of several sizes and mixes add to the names
zero_shot.py labels [CORPUS ...]     with the first few labels beside the names
zero_shot.py time                    the whole command, on 5,000 short texts
"""

import argparse
import csv
import itertools
import random
import tempfile
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from common import ALTITUDE, markdown, run
from few_labels import accuracy, drawn, labelled, read
from numpy.typing import NDArray
from sklearn.metrics import recall_score

import framework
from altitude_embedding.encoder.defaults import ENGLISH

CORPORA = (
    *("stackoverflow", "banking77", "hwu64", "yahoo_small", "tweet_emotion"),
    *("financial_phrasebank", "dbpedia", "nyt_headlines"),
)
POOL_TEXTS = 5000
POOL_SIZES = (50, 250, 1000, POOL_TEXTS)
# A class's share of a pool, by its rank among the classes.
MIXES = {
    "Even": lambda ranks: ranks**0,
    "1 / rank": lambda ranks: ranks**-1,
    "1 / rank²": lambda ranks: ranks**-2,
    "Half absent": lambda ranks: ranks % 2,
}
BOTH_ENCODERS = f"model.encoder=[{','.join(ENGLISH)}]"
# Model-written. The other corpora have only their labels' names.
DESCRIPTIONS = {
    "positive": "good news for investors, such as rising profit, sales or orders",
    "negative": "bad news for investors, such as falling profit, losses or layoffs",
    "neutral": "factual company information with no effect on the share price",
}


def sample(corpus: str, split: str, most: int) -> list[Any]:
    documents = read(corpus, split)
    return random.Random(0).sample(documents, min(most, len(documents)))


def write(path: Path, rows: Iterable[Sequence[str]]) -> Path:
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows(rows)
    return path


def classes_of(corpus: str, folder: Path) -> str:
    """The setting that names the classes of `corpus`."""
    labels = sorted({document.label for document in read(corpus, "train")})
    rows = [("label", "description"), *((name, DESCRIPTIONS.get(name, "")) for name in labels)]
    return f"classes={write(folder / 'classes.csv', rows)}"


def accuracy_row(corpus: str, most: int, folder: Path) -> list[str]:
    classes, test = classes_of(corpus, folder), labelled(sample(corpus, "test", most))
    pool = labelled(read(corpus, "train")).texts
    models = (
        framework.fit([*words, classes], unlabelled=texts)
        for words, texts in [
            (["experiment=zero_shot", BOTH_ENCODERS], None),
            (["experiment=zero_shot"], pool),
            (["experiment=distilled"], pool),
        ]
    )
    scores = (accuracy(model.predict(test.texts), test) for model in models)
    return [corpus, f"{len(pool):,}", *(f"{score:.1f}" for score in scores)]


def skew_gains(corpus: str, most: int, folder: Path) -> dict[tuple[str, int], NDArray[np.float64]]:
    """By mix and size, the points that a pool adds on texts of its own mix and of an even one.

    A pool is smaller than its size where the training split has too few texts of some class.
    """
    words = ["experiment=zero_shot", BOTH_ENCODERS, classes_of(corpus, folder)]
    train, test = sample(corpus, "train", POOL_TEXTS), labelled(sample(corpus, "test", most))
    labels, rng = sorted(set(test.labels)), np.random.default_rng(0)
    texts = [[each.text for each in train if each.label == label] for label in labels]

    def recalls(pool: list[str] | None) -> NDArray[np.float64]:
        answers = framework.fit(words, unlabelled=pool).predict(test.texts)
        return np.asarray(100 * recall_score(test.labels, answers, labels=labels, average=None))

    alone, gains = recalls(None), {}
    for mix, size in itertools.product(MIXES, POOL_SIZES):
        shares = MIXES[mix](rng.permutation(len(labels)) + 1.0)
        counts = rng.multinomial(size, shares / shares.sum())
        taken = [own[:count] for own, count in zip(texts, counts, strict=True)]
        gain = recalls([text for own in taken for text in own]) - alone
        gains[mix, size] = np.array([np.average(gain, weights=list(map(len, taken))), gain.mean()])
    return gains


def skew(given: Sequence[tuple[str, int, Path]]) -> None:
    gains = {each[0]: skew_gains(*each) for each in given}

    def row(name: str, cases: list[NDArray[np.float64]]) -> list[str]:
        figures = *np.mean(cases, axis=0), *np.min(cases, axis=0)
        losses = (np.array(cases).min(axis=1) < -1).sum()
        return [name, *(f"{figure:+.1f}" for figure in figures), f"{losses} of {len(cases)}"]

    cases = [(corpus, *key, gain) for corpus, own in gains.items() for key, gain in own.items()]
    rows = [
        row(str(value), [case[-1] for case in cases if value in case[:-1]])
        for value in (*MIXES, *POOL_SIZES, *gains)
    ]
    columns = ["Mean, own mix", "Mean, even", "Worst, own mix", "Worst, even", "Over a point lost"]
    markdown(["Pools", *columns], rows)


def labels_row(corpus: str, most: int, folder: Path) -> list[str]:
    words = ["experiment=zero_shot", classes_of(corpus, folder), "split.cross_validate=false"]
    train, test = sample(corpus, "train", POOL_TEXTS), labelled(sample(corpus, "test", most))
    row = [corpus]
    for per_class in (1, 3, 5):
        data = drawn(train, 0, per_class)
        model = framework.fit(words, data.texts, labels=data.labels, unlabelled=data.pool)
        row.append(f"{accuracy(model.predict(test.texts), test):.1f}")
    return row


def time_training(folder: Path) -> None:
    texts = ([document.text] for document in sample("banking77", "train", POOL_TEXTS))
    pool = write(folder / "pool.csv", [["text"], *texts])
    words = ["experiment=zero_shot", classes_of("banking77", folder), f"unlabelled={pool}"]
    done = run([*ALTITUDE, "train", *words, f"output_dir={folder}/run"])
    print(f"Training: {done.seconds:.0f} s, {done.megabytes:,.0f} MB")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("step", choices=["accuracy", "skew", "labels", "time"])
    parser.add_argument("corpora", nargs="*", default=CORPORA)
    parser.add_argument("--most", type=int, default=10_000, help="score so many test texts")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        given = [(corpus, arguments.most, Path(scratch)) for corpus in arguments.corpora]
        if arguments.step == "accuracy":
            columns = ["Corpus", "Pool", "Names", "Names and pool", "Student"]
            markdown(columns, [accuracy_row(*each) for each in given])
        elif arguments.step == "skew":
            skew(given)
        elif arguments.step == "labels":
            markdown(["Corpus", "1 a class", "3", "5"], [labels_row(*each) for each in given])
        else:
            time_training(Path(scratch))
