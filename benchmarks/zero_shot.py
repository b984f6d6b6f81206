"""Learning from class names: the figures of docs/results/no-labels.md.

zero_shot.py accuracy [CORPUS ...]   from names alone, with a pool, and the student
zero_shot.py labels [CORPUS ...]     with the first few labels beside the names
zero_shot.py time                    the whole command, on 5,000 short texts
"""

import argparse
import csv
import random
import tempfile
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from common import ALTITUDE, markdown, run
from few_labels import accuracy, drawn, labelled, read

import framework
from altitude_embedding.encoder.defaults import ENGLISH

CORPORA = (
    *("stackoverflow", "banking77", "hwu64", "yahoo_small", "tweet_emotion"),
    *("financial_phrasebank", "dbpedia", "nyt_headlines"),
)
POOL_TEXTS = 5000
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
            (["experiment=zero_shot", f"model.encoder=[{','.join(ENGLISH)}]"], None),
            (["experiment=zero_shot"], pool),
            (["experiment=distilled"], pool),
        ]
    )
    scores = (accuracy(model.predict(test.texts), test) for model in models)
    return [corpus, f"{len(pool):,}", *(f"{score:.1f}" for score in scores)]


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
    parser.add_argument("step", choices=["accuracy", "labels", "time"])
    parser.add_argument("corpora", nargs="*", default=CORPORA)
    parser.add_argument("--most", type=int, default=10_000, help="score so many test texts")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        given = [(corpus, arguments.most, Path(scratch)) for corpus in arguments.corpora]
        if arguments.step == "accuracy":
            columns = ["Corpus", "Pool", "Names", "Names and pool", "Student"]
            markdown(columns, [accuracy_row(*each) for each in given])
        elif arguments.step == "labels":
            markdown(["Corpus", "1 a class", "3", "5"], [labels_row(*each) for each in given])
        else:
            time_training(Path(scratch))
