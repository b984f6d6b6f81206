"""One classifier, trained and tested in a process of its own. classifier_speed.py runs this."""

import csv
import json
import os
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

from common import Stopwatch

Predict = Callable[[list[str]], list[str]]
Train = Callable[[list[str], list[str]], Predict]


def altitude() -> Train:
    import framework

    def train(texts: list[str], labels: list[str]) -> Predict:
        return framework.fit(
            ["model=dropout"], list(map(framework.Document, texts, labels))
        ).predict

    # No system's imports are timed. Ours are lazy, as are the compiled kernels: this loads them.
    words = [f"w{number}" for number in range(1000)]
    train([" ".join(words[i : i + 500]) for i in range(300)], ["a", "b"] * 150)
    return train


def scikit_learn(characters: bool = False) -> Train:
    from sklearn.feature_extraction.text import TfidfVectorizer
    from sklearn.pipeline import make_pipeline, make_union
    from sklearn.svm import LinearSVC

    def train(texts: list[str], labels: list[str]) -> Predict:
        features = TfidfVectorizer(ngram_range=(1, 2), sublinear_tf=True, min_df=2)
        if characters:
            parts = TfidfVectorizer(
                analyzer="char_wb", ngram_range=(2, 5), sublinear_tf=True, min_df=2
            )
            features = make_union(features, parts)
        svm = LinearSVC(class_weight="balanced" if characters else None)
        return make_pipeline(features, svm).fit(texts, labels).predict

    return train


def fast_text(epochs: int) -> Train:
    import fasttext

    def tokenized(texts: list[str]) -> list[str]:
        """As fastText's own scripts do, and several times as fast as a regular expression."""
        lines = [text.lower().replace("\n", " ") for text in texts]
        for mark in '.,!?()":;':
            lines = [line.replace(mark, f" {mark} ") for line in lines]
        return lines

    def train(texts: list[str], labels: list[str]) -> Predict:
        with tempfile.NamedTemporaryFile("w", encoding="utf-8") as file:
            file.writelines(map("__label__{} {}\n".format, labels, tokenized(texts)))
            file.flush()
            settings = {"wordNgrams": 2, "lr": 0.5, "thread": os.cpu_count(), "verbose": 0}
            model = fasttext.train_supervised(file.name, epoch=epochs, **settings)
        return lambda new: [
            best[0].removeprefix("__label__") for best in model.predict(tokenized(new))[0]
        ]

    return train


SYSTEMS: dict[str, Callable[[], Train]] = {
    "Altitude": altitude,
    "scikit-learn": scikit_learn,
    "scikit-learn, characters": lambda: scikit_learn(characters=True),
    "fastText, 5 epochs": lambda: fast_text(5),
    "fastText, 25 epochs": lambda: fast_text(25),
}


def read(path: Path) -> tuple[list[str], list[str]]:
    with path.open(encoding="utf-8", newline="") as file:
        rows = list(csv.reader(file))[1:]
    return [row[0] for row in rows], [row[1] for row in rows]


if __name__ == "__main__":
    system, folder = SYSTEMS[sys.argv[1]](), Path(sys.argv[2])
    examples, (test_texts, _) = read(folder / "train.csv"), read(folder / "test.csv")
    with Stopwatch() as training:
        predict = system(*examples)
    with Stopwatch() as predicting:
        predictions = list(predict(test_texts))
    print(json.dumps([training.seconds, predicting.seconds, predictions]))
