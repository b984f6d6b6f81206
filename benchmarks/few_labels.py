"""Learning from ten labels a class: the figures of docs/results/few-labels.md.

few_labels.py accuracy [CORPUS ...]   our models at ten a class
few_labels.py train [SYSTEM ...]      ours and their peers on Banking77, kept in --folder
few_labels.py speed [SYSTEM ...]      times those, and draws accuracy against speed
"""

import argparse
import random
import re
import statistics
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from common import Stopwatch, markdown, save
from few_labels_systems import SYSTEMS, Altitude, Data, Predict

import framework
from altitude_corpora.downloads import data_folder

CORPORA = ("banking77", "hwu64", "tweet_emotion")
PER_CLASS = 10
REPEATS = 3
PEER = "model2vec"
MIN_SECONDS = 0.5  # of a timing, for which a fast system is called many times


def read(corpus: str, split: str) -> list[Any]:
    """A split of a corpus that lies in the data folder as CSV files."""
    file = next((data_folder() / corpus).glob(f"{split}.csv*"))
    return framework.read_examples(file, "classification")


def drawn(documents: Sequence[Any], seed: int, per_class: int = PER_CLASS) -> Data:
    """So many documents of each class, and the texts of the others."""
    seen: Counter[str] = Counter()
    data = Data([], [], [])
    for text, label in random.Random(seed).sample(documents, len(documents)):
        seen[label] += 1
        if seen[label] <= per_class:
            data.texts.append(text)
            data.labels.append(label)
        else:
            data.pool.append(text)
    return data


def labelled(documents: Sequence[Any]) -> Data:
    return Data([each.text for each in documents], [each.label for each in documents], [])


def accuracy(predictions: Sequence[str], test: Data) -> float:
    return 100 * statistics.mean(map(str.__eq__, map(str, predictions), test.labels))


def compare_accuracy(corpora: Sequence[str], draws: int) -> None:
    ours = {name: each for name, each in SYSTEMS.items() if isinstance(each, Altitude)}
    for corpus in corpora:
        train, test = read(corpus, "train"), labelled(read(corpus, "test"))
        rows = []
        for name, system in ours.items():
            models = (system.fit(drawn(train, seed)) for seed in range(draws))
            scores = [accuracy(model.predict(test.texts), test) for model in models]
            each = ", ".join(f"{score:.1f}" for score in scores)
            rows.append([name, f"{statistics.mean(scores):.1f}", each])
        markdown([corpus, "Accuracy", "Draws"], rows)


def folder_of(name: str, root: Path) -> Path:
    return root / re.sub(r"\W+", "-", name)


def train(names: Sequence[str], root: Path) -> None:
    data = drawn(read("banking77", "train"), seed=0)
    for name in names:
        folder_of(name, root).mkdir(parents=True, exist_ok=True)
        SYSTEMS[name].train(data, folder_of(name, root))
        print(f"Trained {name}.", flush=True)


def compare_speed(names: Sequence[str], root: Path) -> None:
    test = labelled(read("banking77", "test"))
    results = {}
    for name in dict.fromkeys([PEER, *names]):
        predict = SYSTEMS[name].load(folder_of(name, root))
        score = accuracy(predict(test.texts), test)
        speeds = [texts_a_second(predict, test.texts) for _ in range(REPEATS)]
        results[name] = score, statistics.median(speeds)
    rows = [
        [name, f"{score:.1f}", f"{speed:,.0f}", f"{speed / results[PEER][1]:.3g}"]
        for name, (score, speed) in results.items()
    ]
    markdown(["System", "Accuracy", "Texts a second", f"Times {PEER}'s"], rows)
    plot(results)


def texts_a_second(predict: Predict, texts: list[str]) -> float:
    seconds, count = 0.0, 0
    while seconds < MIN_SECONDS:
        with Stopwatch() as watch:
            predict(texts)
        seconds, count = seconds + watch.seconds, count + len(texts)
    return count / seconds


def plot(results: dict[str, tuple[float, float]]) -> None:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(8, 4.8), layout="constrained")
    axes = figure.subplots()
    for name, (score, speed) in results.items():
        ours = isinstance(SYSTEMS[name], Altitude)
        style = {"color": "tab:blue" if ours else "dimgray"}
        axes.scatter(speed, score, s=70, marker="o" if ours else "s", zorder=3, **style)
        axes.annotate(name, (speed, score), (9, -3), textcoords="offset points", **style)
    speeds = [speed for _, speed in results.values()]
    axes.set(
        xscale="log",
        xlim=(min(speeds) / 1.6, max(speeds) * 7),
        xlabel="Texts a second",
        ylabel="Test accuracy, %",
        title="Banking77 with ten labels a class (Altitude in blue)",
    )
    axes.xaxis.set_major_formatter("{x:,.0f}")
    axes.margins(y=0.1)
    axes.grid(alpha=0.3)
    save(figure, "few-labels")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("step", choices=["accuracy", "train", "speed"])
    parser.add_argument("names", nargs="*")
    parser.add_argument("--folder", type=Path, default=Path("runs/few_labels"))
    parser.add_argument("--draws", type=int, default=3)
    arguments = parser.parse_args()
    if arguments.step == "accuracy":
        compare_accuracy(arguments.names or CORPORA, arguments.draws)
    elif arguments.step == "train":
        train(arguments.names or list(SYSTEMS), arguments.folder)
    else:
        compare_speed(arguments.names or list(SYSTEMS), arguments.folder)
