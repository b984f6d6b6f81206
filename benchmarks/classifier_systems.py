"""The classifiers that are compared. As a script, it trains and tests one, for its peak memory.

Usage: classifier_systems.py SYSTEM FOLDER, where FOLDER holds what `write` wrote.
"""

import functools
import json
import os
import sys
import tempfile
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from common import Stopwatch, run

Label = str | list[str]
Predict = Callable[[list[str]], list[Label]]
Train = Callable[[list[str], list[Any]], Predict]

SHORT_CHARACTERS = 400


def altitude(words: list[str], _: str) -> Train:
    import framework

    def train(texts: list[str], labels: list[Any]) -> Predict:
        labels = [label if isinstance(label, str) else tuple(label) for label in labels]
        documents = list(map(framework.Document, texts, labels))
        return framework.fit([*words, "trainer=cpu"], documents).predict

    _load_altitude()
    return train


@functools.cache
def _load_altitude() -> None:
    """No system's imports are timed. Ours are lazy, as are the compiled kernels."""
    import framework

    texts = [f"w{number} v{number % 7} and so on" for number in range(1200)]
    for classes in (2, 4, 14, 20, 40):
        labels = [str(number % classes) for number in range(len(texts))]
        framework.fit("split.cross_validate=false", texts, labels=labels).predict(texts)


def scikit_learn(corpus: str) -> Train:
    from sklearn.feature_extraction.text import TfidfVectorizer
    from sklearn.multiclass import OneVsRestClassifier
    from sklearn.pipeline import make_pipeline, make_union
    from sklearn.preprocessing import MultiLabelBinarizer
    from sklearn.svm import LinearSVC

    def train(texts: list[str], labels: list[Any]) -> Predict:
        weighting = {"sublinear_tf": True, "min_df": 2}
        features = TfidfVectorizer(ngram_range=(1, 2), **weighting)
        if sum(map(len, texts)) < SHORT_CHARACTERS * len(texts):
            lengths = (1, 2) if corpus.endswith("_zh") else (2, 5)
            parts = TfidfVectorizer(analyzer="char_wb", ngram_range=lengths, **weighting)
            features = make_union(features, parts)
        svm = LinearSVC(C=0.5, class_weight="balanced", random_state=0)
        if isinstance(labels[0], str):
            return make_pipeline(features, svm).fit(texts, labels).predict
        binarizer = MultiLabelBinarizer()
        model = make_pipeline(features, OneVsRestClassifier(svm))
        model.fit(texts, binarizer.fit_transform(labels))
        return lambda new: binarizer.inverse_transform(model.predict(new))

    return train


class FastText:
    """fastText at settings that suit the `corpus`, with texts tokenized as its own scripts do."""

    def __init__(self, corpus: str) -> None:
        import fasttext

        self.library, self.corpus = fasttext, corpus

    def __call__(self, texts: list[str], labels: list[Any], quantize: Any = None) -> Predict:
        self.multilabel = not isinstance(labels[0], str)
        settings = {"wordNgrams": 2, "lr": 1.0, "epoch": 25, "thread": os.cpu_count(), "verbose": 0}
        settings |= {"loss": "ova"} if self.multilabel else {}
        settings |= {
            "imdb": {"epoch": 5, "lr": 0.5},
            "langid205": {"minn": 2, "maxn": 4, "dim": 32, "wordNgrams": 1},
        }.get(self.corpus, {})
        label_lists = labels if self.multilabel else [[label] for label in labels]
        self.names = sorted({label for each in label_lists for label in each})
        marks = {name: f"__label__{number} " for number, name in enumerate(self.names)}
        with tempfile.NamedTemporaryFile("w", encoding="utf-8") as file:
            for each, line in zip(label_lists, self.tokenized(texts), strict=True):
                file.write(f"{''.join(map(marks.get, each))}{line}\n")
            file.flush()
            self.model = self.library.train_supervised(file.name, **settings)
            if quantize:
                self.model.quantize(input=file.name, retrain=True, qnorm=True, **quantize)
        return self.predict

    def predict(self, texts: list[str]) -> list[Label]:
        options = {"k": -1, "threshold": 0.5} if self.multilabel else {}
        found = self.model.predict(self.tokenized(texts), **options)[0]
        named = [[self.names[int(mark.removeprefix("__label__"))] for mark in row] for row in found]
        return named if self.multilabel else [row[0] for row in named]

    def tokenized(self, texts: list[str]) -> list[str]:
        """Several times as fast as a regular expression. Chinese is split into characters."""
        lines = [text.lower().replace("\n", " ") for text in texts]
        for mark in '.,!?()":;':
            lines = [line.replace(mark, f" {mark} ") for line in lines]
        return list(map(" ".join, lines)) if self.corpus.endswith("_zh") else lines


SYSTEMS: dict[str, Callable[[str], Train]] = {
    "dropout": functools.partial(altitude, ["model=dropout"]),
    "no-folds": functools.partial(altitude, ["model=dropout", "split.cross_validate=false"]),
    "embedding": functools.partial(altitude, ["model=embedding"]),
    "scikit-learn": scikit_learn,
    "fastText": FastText,
}


def write(folder: Path, train: Iterable[Any], test: Iterable[Any]) -> None:
    """Put (text, label) pairs into `folder`, whose name is the corpus's."""
    folder.mkdir(exist_ok=True)
    for split, documents in (("train", train), ("test", test)):
        with (folder / f"{split}.jsonl").open("w") as file:
            for text, label in documents:
                print(json.dumps({"text": text, "label": label}), file=file)


def measured(system: str, folder: Path) -> dict[str, Any]:
    """Run `system`, for its seconds of `training` and `predicting`, `predictions` and `peak`."""
    process = run([sys.executable, __file__, system, folder])
    return json.loads(process.output) | {"peak": process.megabytes}


def _read(path: Path) -> tuple[list[str], list[Label]]:
    with path.open() as file:
        rows = list(map(json.loads, file))
    return [row["text"] for row in rows], [row["label"] for row in rows]


if __name__ == "__main__":
    folder = Path(sys.argv[2])
    system = SYSTEMS[sys.argv[1]](folder.name)
    examples, (test_texts, _) = _read(folder / "train.jsonl"), _read(folder / "test.jsonl")
    with Stopwatch() as training:
        predict = system(*examples)
    with Stopwatch() as predicting:
        predictions = list(predict(test_texts))
    times = {"training": training.seconds, "predicting": predicting.seconds}
    print(json.dumps(times | {"predictions": predictions}))
