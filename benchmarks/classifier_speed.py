"""`model=dropout` beside scikit-learn and fastText on eleven corpora: scores, time and memory.

Usage: classifier_speed.py [CORPUS ...] [--repeats N] [--systems NAME ...]
"""

import argparse
import random
import statistics
import tempfile
from pathlib import Path
from typing import Any

from classifier_systems import SYSTEMS, measured, write
from common import corpus, markdown
from sklearn.metrics import accuracy_score, f1_score
from sklearn.preprocessing import MultiLabelBinarizer

CORPORA = [
    *("imdb", "polarity", "reuters90", "csldcp_zh", "tweet_emotion", "afrisenti_hausa"),
    *("banking77", "hwu64", "clinc150_oos", "trec50", "langid205"),
]
COLUMNS = ["corpus", "system", "macro F1", "accuracy", "training, s", "texts a second", "peak MB"]


def scores(gold: list[Any], predicted: list[Any]) -> tuple[float, float]:
    """Macro F1 and accuracy, in percent. For several labels a text, micro F1 takes its place."""
    if isinstance(gold[0], str):
        second = accuracy_score(gold, predicted)
    else:
        binarizer = MultiLabelBinarizer().fit([*gold, *predicted])
        gold, predicted = binarizer.transform(gold), binarizer.transform(predicted)
        second = f1_score(gold, predicted, average="micro")
    return 100 * f1_score(gold, predicted, average="macro", zero_division=0), 100 * second


def compare(folder: Path, systems: list[str], repeats: int) -> dict[str, list[float]]:
    """Each system's figures on the corpus that `folder` is named for, as in `COLUMNS`."""
    splits = corpus(folder.name)
    train = splits.train + (splits.val or [])
    write(folder, random.Random(0).sample(train, len(train)), splits.test)  # fastText needs that
    gold, figures = [document.label for document in splits.test], {}
    for system in systems:
        runs = [measured(system, folder) for _ in range(repeats)]
        training, predicting, peak = (
            statistics.median(run[name] for run in runs)
            for name in ("training", "predicting", "peak")
        )
        quality = scores(gold, runs[0]["predictions"])
        figures[system] = [*quality, training, len(gold) / predicting, peak]
    return figures


def summarize(results: dict[str, dict[str, list[float]]]) -> None:
    leads, ratios = {}, {}
    for name, figures in results.items():
        ours, svm, fast = (figures[system] for system in SYSTEMS)
        leads[name], ratios[name] = ours[0] - max(svm[0], fast[0]), svm[2] / ours[2]
    rows = [[name, f"{leads[name]:+.2f}", f"{ratios[name]:.1f}"] for name in results]
    means = statistics.fmean(leads.values()), statistics.geometric_mean(ratios.values())
    rows.append(["mean", f"{means[0]:+.2f}", f"{means[1]:.1f} (geometric)"])
    markdown(["corpus", "macro F1 over the better peer", "times as fast as scikit-learn"], rows)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", nargs="*", default=CORPORA)
    parser.add_argument("--repeats", type=int, default=1)
    parser.add_argument("--systems", nargs="+", choices=SYSTEMS, default=list(SYSTEMS))
    arguments = parser.parse_args()
    results, formats = {}, (".2f", ".2f", ".2f", ",.0f", ",.0f")
    with tempfile.TemporaryDirectory() as scratch:
        toy = [(f"w{number} v{number % 7}", str(number % 4)) for number in range(1200)]
        write(Path(scratch, "toy"), toy, toy)
        measured("Altitude", Path(scratch, "toy"))  # Numba compiles once an installation
        for name in arguments.corpora:
            results[name] = compare(Path(scratch, name), arguments.systems, arguments.repeats)
            rows = [
                [name, system, *map(format, row, formats)] for system, row in results[name].items()
            ]
            markdown(COLUMNS, rows)
    if set(arguments.systems) == set(SYSTEMS):
        summarize(results)
