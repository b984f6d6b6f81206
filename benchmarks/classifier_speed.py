"""`model=dropout` beside fastText and scikit-learn, from the same CSV files of raw text.

Usage: classifier_speed.py [imdb polarity banking77 tweet_emotion] [--repeats N] [--scale]
"""

import argparse
import csv
import json
import random
import statistics
import sys
import tempfile
from pathlib import Path
from typing import Any

from common import ALTITUDE, CORPORA, corpus, markdown, run
from sklearn.metrics import accuracy_score, f1_score

SYSTEM = [sys.executable, Path(__file__).with_name("classifier_systems.py")]
PEERS = ["scikit-learn", "fastText, 5 epochs"]
SHORT_TEXT_PEERS = ["scikit-learn", "scikit-learn, characters", "fastText, 25 epochs"]


def write(path: Path, documents: list[Any]) -> None:
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([("text", "label"), *documents])


def compare(name: str, folder: Path, repeats: int) -> None:
    splits = corpus(name)
    train = splits.train + (splits.val or [])
    write(folder / "train.csv", random.Random(0).sample(train, len(train)))  # fastText needs that
    write(folder / "test.csv", splits.test)
    gold = [document.label for document in splits.test]
    files = [f"data.{split}={folder / split}.csv" for split in ("train", "test")]
    command = [
        *ALTITUDE,
        "train",
        "data=file",
        *files,
        f"output_dir={folder / 'run'}",
        "overwrite=true",
    ]

    rows = []
    for system in ["Altitude", *(PEERS if name == "imdb" else SHORT_TEXT_PEERS)]:
        processes = [run([*SYSTEM, system, folder]) for _ in range(repeats)]
        training, predicting, predictions = zip(
            *(json.loads(p.output) for p in processes), strict=True
        )
        if system == "Altitude":  # its whole process is the real command, with W&B and the report
            processes = [run(command) for _ in range(repeats)]
        rows.append([
            system,
            f"{accuracy_score(gold, predictions[0]):.2%}",
            f"{f1_score(gold, predictions[0], average='macro'):.2%}",
            f"{statistics.median(training):.2f}",
            f"{len(gold) / statistics.median(predicting):,.0f}",
            f"{statistics.median(p.seconds for p in processes):.1f}",
            f"{max(p.megabytes for p in processes):,.0f}",
        ])  # fmt: skip
    markdown(
        [name, "accuracy", "macro F1", "training, s", "documents/s", "process, s", "peak MB"], rows
    )

    one_line = [*ALTITUDE, "predict", folder / "run" / "model"]
    bare = [sys.executable, "-c", "import numpy, scipy.sparse"]
    ours, theirs = (
        statistics.median(run(c, "a fine film\n").seconds for _ in range(5))
        for c in (one_line, bare)
    )
    print(f"Predicting one line: {ours:.2f} s, {ours / theirs:.1f} times a bare import.\n")


def scale(folder: Path) -> None:
    """Copies of IMDB with a tenth of the words respelled, so that the vocabulary grows too."""
    splits, rng, rows = corpus("imdb"), random.Random(0), []
    write(folder / "test.csv", splits.test[:100])
    for copies in (1, 3, 10):
        documents = [
            (
                " ".join(w + str(copy) if copy and rng.random() < 0.1 else w for w in text.split()),
                label,
            )
            for copy in range(copies)
            for text, label in splits.train
        ]
        write(folder / "train.csv", documents)
        process = run([*SYSTEM, "Altitude", folder])
        rows.append(
            [
                f"{len(documents):,}",
                f"{json.loads(process.output)[0]:.1f}",
                f"{process.megabytes:,.0f}",
            ]
        )
    markdown(["documents", "training, s", "peak MB"], rows)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", nargs="*", default=CORPORA)
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--scale", action="store_true")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        run([*ALTITUDE, "train", f"output_dir={scratch}/warm"])  # Numba compiles once an install
        if arguments.scale:
            scale(Path(scratch))
        for corpus_name in () if arguments.scale else arguments.corpora:
            compare(corpus_name, Path(scratch), arguments.repeats)
