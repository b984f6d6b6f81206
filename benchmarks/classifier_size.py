"""Test accuracy against a saved model's size: `model.max_megabytes` beside fastText's `quantize`.

Usage: classifier_size.py [CORPUS ...]
"""

import argparse
import random
import tempfile
from pathlib import Path

from classifier_speed import scores
from classifier_systems import FastText
from common import corpus, markdown

import framework

MEGABYTES = ["null", 1, 0.3, 0.1]
CUTOFFS = [10_000, 1_000]  # the words and n-grams that fastText keeps


def compare(name: str, scratch: Path) -> None:
    splits, rows = corpus(name), []
    train = splits.train + (splits.val or [])
    train = random.Random(0).sample(train, len(train))
    texts, gold = map(list, zip(*splits.test, strict=True))

    def record(system: str, predicted: list[str], path: Path) -> None:
        files = [path] if path.is_file() else [file for file in path.rglob("*") if file.is_file()]
        megabytes = sum(file.stat().st_size for file in files) / 1e6
        rows.append([system, f"{megabytes:.2f}", f"{scores(gold, predicted)[1]:.2f}"])

    for megabytes in MEGABYTES:
        framework.save(framework.fit([f"model.max_megabytes={megabytes}"], train), scratch / "ours")
        predicted = framework.load(scratch / "ours").predict(texts)
        record(f"max_megabytes={megabytes}", predicted, scratch / "ours")
    for cutoff in CUTOFFS:
        peer = FastText(name)
        predict = peer(*map(list, zip(*train, strict=True)), quantize={"cutoff": cutoff})
        peer.model.save_model(str(scratch / "peer.ftz"))
        record(f"fastText, cutoff={cutoff}", predict(texts), scratch / "peer.ftz")
    markdown([name, "MB", "accuracy"], rows)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", nargs="*", default=["imdb", "banking77"])
    with tempfile.TemporaryDirectory() as folder:
        for corpus_name in parser.parse_args().corpora:
            compare(corpus_name, Path(folder))
