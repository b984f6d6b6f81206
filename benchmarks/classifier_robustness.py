"""`model=dropout` with rare classes, and on off-topic texts. Every score is on test data.

Usage: classifier_robustness.py
"""

import random

import numpy as np
from classifier_speed import scores
from common import corpus, markdown

import framework

OFF_TOPIC_TEXTS = 400


def rare_classes(name: str) -> list[str]:
    """Macro F1 when every other class has 3 examples, and the rest 3 or 30."""
    splits, row = corpus(name), [name]
    shuffled = random.Random(0).sample(splits.train, len(splits.train))
    labels = sorted({document.label for document in shuffled})
    classes = [[document for document in shuffled if document.label == label] for label in labels]
    texts, gold = map(list, zip(*splits.test, strict=True))
    for larger in (3, 30):
        train = [each for i, own in enumerate(classes) for each in own[: larger if i % 2 else 3]]
        model = framework.fit("split.cross_validate=false", train)
        row.append(f"{scores(gold, model.predict(texts))[0]:.1f}")
    return row


def off_topic(name: str, classes: int, unrelated: list[list[str]]) -> list[str]:
    """The share answered under `min_precision=0.9`, and the mean confidence on the `unrelated`."""
    splits = corpus(name)
    labels = random.Random(0).sample(sorted({each.label for each in splits.train}), classes)
    model = framework.fit([], [each for each in splits.train if each.label in labels])
    model.adjust(min_precision=0.9)
    own = [text for text, label in splits.test if label in labels]
    by_threshold = model.classify(own).max(axis=1) >= model.decision_rule.threshold
    answered = [np.mean(list(map(bool, model.predict(texts)))) for texts in (own, *unrelated)]
    confidence = np.mean([model.probabilities(texts).max(axis=1).mean() for texts in unrelated])
    shares = (by_threshold.mean(), *answered, confidence)
    return [name, str(classes), *(f"{100 * share:.1f}" for share in shares)]


if __name__ == "__main__":
    rows = [rare_classes(name) for name in ("hwu64", "stackoverflow")]
    markdown(["macro F1", "3 each", "3 and 30"], rows)
    others = [
        [document.text for document in corpus(name).test[:OFF_TOPIC_TEXTS]]
        for name in ("tweet_emotion", "nyt_headlines")
    ]
    cases = [("banking77", 3), ("banking77", 77), ("hwu64", 3), ("hwu64", 64), ("stackoverflow", 3)]
    columns = ["in scope, by threshold alone", "in scope", "tweets", "headlines", "confidence"]
    markdown(["% answered", "classes", *columns], [off_topic(*case, others) for case in cases])
