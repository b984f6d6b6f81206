"""model=embedding on data as users have it: the later figures of docs/results/few-labels.md.

embedding.py rare [CORPUS ...]      more labels for half of the classes
embedding.py pool [CORPUS ...]      two labels a class, and unlabelled texts of a skewed mix
embedding.py off-topic              tweets, to models of 3, 8 and 77 of Banking77's classes
embedding.py cascade [CORPUS ...]   trains on all labels, and keeps the models in --folder
embedding.py speed [CORPUS ...]     times those, with the cascade and without
"""

import argparse
import random
import statistics
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from common import Stopwatch, markdown
from few_labels import accuracy, labelled, read
from sklearn.metrics import f1_score

import framework

EMBEDDING = ["model=embedding"]
ONE_FIT = [*EMBEDDING, "split.cross_validate=false"]
SOURCE_TEXTS = 5000
TIMED_TEXTS = 1500


def by_class(corpus: str, seed: int) -> dict[str, list[Any]]:
    """Each class's documents in a sample of the training split. Both are in random order."""
    train = read(corpus, "train")
    sample = random.Random(0).sample(train, min(SOURCE_TEXTS, len(train)))
    classes: dict[str, list[Any]] = {}
    for document in random.Random(seed).sample(sample, len(sample)):
        classes.setdefault(document.label, []).append(document)
    return classes


def macro_f1(predictions: Sequence[str], test: Sequence[Any]) -> float:
    return 100 * float(f1_score([each.label for each in test], predictions, average="macro"))


def scored(model: Any, test: Sequence[Any]) -> float:
    return macro_f1(model.predict([document.text for document in test]), test)


def rare(corpora: Sequence[str], draws: int) -> None:
    def score(corpus: str, counts: tuple[int, int], seed: int) -> float:
        classes = enumerate(by_class(corpus, seed).values())
        train = [each for i, documents in classes for each in documents[: counts[i % 2]]]
        return scored(framework.fit(EMBEDDING, train), read(corpus, "test"))

    def mean(corpus: str, counts: tuple[int, int]) -> str:
        return f"{statistics.mean(score(corpus, counts, seed) for seed in range(draws)):.1f}"

    rows = [[corpus, mean(corpus, (3, 3)), mean(corpus, (3, 30))] for corpus in corpora]
    markdown(["Macro F1", "3 each", "3 and 30"], rows)


def pool(corpora: Sequence[str]) -> None:
    """Ten classes. The pool has their own mix, or lacks five of them."""
    rows = []
    for corpus in corpora:
        classes = dict(list(by_class(corpus, seed=0).items())[:10])
        train = [each for documents in classes.values() for each in documents[:2]]
        test = [document for document in read(corpus, "test") if document.label in classes]
        rest = [[each.text for each in documents[2:]] for documents in classes.values()]
        pools = [None, *([text for texts in rest[:count] for text in texts] for count in (10, 5))]
        models = (framework.fit(ONE_FIT, train, unlabelled=texts) for texts in pools)
        rows.append([corpus, *(f"{scored(model, test):.1f}" for model in models)])
    markdown(["Macro F1", "No pool", "All ten classes", "Five of them"], rows)


def off_topic() -> None:
    """Twenty labels a class."""
    tweets = [document.text for document in read("tweet_emotion", "test")]
    rows = []
    for count in (3, 8, 77):
        classes = dict(list(by_class("banking77", seed=0).items())[:count])
        model = framework.fit(EMBEDDING, [d for each in classes.values() for d in each[:20]])
        own = [each.text for each in read("banking77", "test") if each.label in classes]
        strict = model.with_options(min_precision=0.9)
        shares = (
            statistics.mean(map(bool, strict.predict(tweets))),
            model.probabilities(tweets).max(axis=1).mean(),
            statistics.mean(map(bool, strict.predict(own))),
            model.assess(own).unfamiliar.mean(),
        )
        rows.append([count, *(f"{100 * share:.1f}" for share in shares)])
    columns = ["Tweets answered", "Their confidence", "In scope answered", "In scope unfamiliar"]
    markdown(["Classes", *columns], rows)


def cascade(corpora: Sequence[str], folder: Path) -> None:
    rows = []
    for corpus in corpora:
        model, test = framework.fit(EMBEDDING, read(corpus, "train")), read(corpus, "test")
        framework.save(model, folder / corpus)
        data, encoder = labelled(test), model.encoder_name.rpartition("/")[2]
        row = [corpus, encoder, f"{100 * model.cut.get('held_out_share', 0):.0f}"]
        for each in (model.ngrams, model.head, model.with_options(cascade=False), model):
            answers = each.predict(data.texts)
            row.append(f"{accuracy(answers, data):.1f} / {macro_f1(answers, test):.1f}")
        rows.append(row)
    halves = ["N-grams", "Encoder's head", "Blend", "Cascade"]
    markdown(["Accuracy / macro F1", "Encoder", "Left to the n-grams, %", *halves], rows)


def speed(corpora: Sequence[str], folder: Path) -> None:
    rows = []
    for corpus in corpora:
        texts = labelled(read(corpus, "test")).texts
        texts = random.Random(0).sample(texts, min(TIMED_TEXTS, len(texts)))
        speeds = []
        for is_on in (False, True):
            model = framework.load(folder / corpus, cascade=is_on)
            model.ngrams.predict(texts * 20)  # which loads their compiled code
            model.predict(texts[:100])
            with Stopwatch() as watch:
                model.predict(texts)
            speeds.append(len(texts) / watch.seconds)
        rows.append([corpus, *(f"{each:,.0f}" for each in speeds), f"{speeds[1] / speeds[0]:.1f}"])
    markdown(["Texts a second", "`cascade=false`", "Cascade", "Ratio"], rows)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("step", choices=["rare", "pool", "off-topic", "cascade", "speed"])
    parser.add_argument("corpora", nargs="*", default=["hwu64", "stackoverflow"])
    parser.add_argument("--draws", type=int, default=2)
    parser.add_argument("--folder", type=Path, default=Path("runs/embedding"))
    arguments = parser.parse_args()
    if arguments.step == "rare":
        rare(arguments.corpora, arguments.draws)
    elif arguments.step == "pool":
        pool(arguments.corpora)
    elif arguments.step == "off-topic":
        off_topic()
    else:
        {"cascade": cascade, "speed": speed}[arguments.step](arguments.corpora, arguments.folder)
