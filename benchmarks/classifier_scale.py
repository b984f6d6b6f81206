"""The classifier's peak memory as documents, classes and processes grow.

Usage: classifier_scale.py documents|classes|processes [--copies N ...]
"""

import argparse
import json
import random
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from classifier_speed import scores
from classifier_systems import measured, write
from common import ALTITUDE, corpus, markdown, run

CLASSES = 2_000


def enlarged(documents: list[Any], copies: int) -> Iterator[tuple[str, str]]:
    """Copies with a tenth of the words respelled, so that the vocabulary grows too."""
    rng = random.Random(0)
    for copy in range(copies):
        for text, label in documents:
            words = text.split(" ")
            for i in rng.sample(range(len(words)), len(words) // 10 if copy else 0):
                words[i] += str(copy)
            yield " ".join(words), label


def documents(folder: Path, copies: list[int]) -> None:
    splits, rows = corpus("imdb"), []
    for times in copies:
        write(folder, enlarged(splits.train, times), splits.test[:100])
        found = measured("dropout", folder)
        size = times * len(splits.train)
        rows.append([f"{size:,}", f"{found['training']:.1f}", f"{found['peak']:,.0f}"])
    markdown(["documents", "training, s", "peak MB"], rows)


def classes(folder: Path, _: list[int]) -> None:
    """Fifteen words of a review, and two of each label's own three."""
    reviews, rng = [text.split() for text, _ in corpus("imdb", False).train], random.Random(0)
    words = sorted({word for review in reviews[:2000] for word in review if word.isalpha()})
    topics = [rng.sample(words, 3) for _ in range(CLASSES)]

    def document(number: int, several: bool) -> tuple[str, Any]:
        labels = sorted({number % CLASSES, *rng.sample(range(CLASSES), several)})
        text = reviews[number][:15] + [w for label in labels for w in rng.sample(topics[label], 2)]
        return " ".join(text), list(map(str, labels)) if several else str(labels[0])

    rows = []
    for several in (False, True):
        train = [document(number, several) for number in range(3 * CLASSES)]
        test = [document(number, several) for number in range(3 * CLASSES, 4 * CLASSES)]
        write(folder, train, test)
        found = measured("dropout", folder)
        f1, _ = scores([label for _, label in test], found["predictions"])
        rows.append([1 + several, f"{f1:.1f}", f"{found['training']:.1f}", f"{found['peak']:,.0f}"])
    markdown(["labels a text", "macro F1", "training, s", "peak MB"], rows)


def processes(folder: Path, copies: list[int]) -> None:
    splits, rows = corpus("imdb"), []
    write(folder, enlarged(splits.train, max(copies)), splits.test)
    words = ["data=file", *(f"data.{name}={folder / name}.jsonl" for name in ("train", "test"))]
    words += ["logger=none", "report=false"]
    for count in (1, 2):
        trainer = ["trainer=ddp", "trainer.accelerator=cpu"] if count > 1 else ["trainer=cpu"]
        process = run([*ALTITUDE, "train", *words, *trainer, f"output_dir={folder / str(count)}"])
        f1 = json.loads((folder / str(count) / "metrics.json").read_bytes())["test/f1"]
        rows.append([count, f"{100 * f1:.2f}", f"{process.megabytes:,.0f}"])
    markdown(["processes", "test macro F1", "peak MB of the largest"], rows)


if __name__ == "__main__":
    experiments = {each.__name__: each for each in (documents, classes, processes)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("experiment", choices=experiments)
    parser.add_argument("--copies", type=int, nargs="+", default=[1, 3, 10], help="of IMDB")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        experiments[arguments.experiment](Path(scratch), arguments.copies)
