"""The learning curve when `altitude suggest` picks the rows to label, beside random picks.

    python benchmarks/suggesting.py [CORPUS ...]

Both start from the same random rows of the training set, and the rest of it is the pool.
"""

import argparse

import numpy as np
from common import corpus, markdown, save
from matplotlib.figure import Figure

import framework
from framework import Document
from framework.inference.suggesting import suggest
from framework.tasks.classification.task import TASK

CORPORA = ("banking77", "hwu64", "trec50", "tweet_emotion")
SIZES = (200, 400, 600, 800, 1000)


def curves(name: str, seed: int) -> dict[str, list[float]]:
    """Test macro F1 at each of `SIZES`, for both ways of picking."""
    splits = corpus(name)
    order = np.random.default_rng(seed).permutation(len(splits.train))
    shuffled = [splits.train[i] for i in order]

    def fitted(documents: list[Document]) -> framework.Classifier:
        return framework.fit(["split.cross_validate=false"], documents)

    def f1(model: framework.Classifier) -> float:
        return 100 * TASK.evaluate(model, splits.test, detailed=False).scores["f1"]

    labelled, pool = shuffled[: SIZES[0]], shuffled[SIZES[0] :]
    model = fitted(labelled)
    suggested = [f1(model)]
    for size in SIZES[1:]:
        chosen = suggest(model, [document.text for document in pool], size - len(labelled))
        labelled += [pool.pop(i) for i in sorted(chosen, reverse=True)]
        model = fitted(labelled)
        suggested.append(f1(model))
    at_random = suggested[:1] + [f1(fitted(shuffled[:size])) for size in SIZES[1:]]
    return {"suggest": suggested, "random": at_random}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", nargs="*", default=CORPORA)
    parser.add_argument("--seeds", type=int, default=3)
    arguments = parser.parse_args()
    figure, rows = Figure((2.8 * len(arguments.corpora), 3), layout="constrained"), []
    panels = figure.subplots(1, len(arguments.corpora), squeeze=False)[0]
    for name, axes in zip(arguments.corpora, panels, strict=True):
        runs = [curves(name, seed) for seed in range(arguments.seeds)]
        for way in runs[0]:
            scores = np.array([run[way] for run in runs])
            axes.plot(SIZES, scores.mean(axis=0), marker="o", label=way)
            axes.fill_between(SIZES, scores.min(axis=0), scores.max(axis=0), alpha=0.2)
            rows.append([name, way, *(f"{score:.1f}" for score in scores.mean(axis=0))])
        axes.set(title=name, xlabel="labelled rows")
    panels[0].set(ylabel="test macro F1")
    panels[0].legend()
    markdown(["Corpus", "Picks", *(f"{size:,} rows" for size in SIZES)], rows)
    save(figure, "suggest")


if __name__ == "__main__":
    main()
