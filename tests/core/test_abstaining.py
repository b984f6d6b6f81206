"""Withholding answers, on classifiers whose probabilities are written in their texts."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
import pytest

import framework
from framework import Classifier, Document, TrainingData, UserError
from framework.tasks.base import Fold
from framework.tasks.classification.abstaining import Answers
from framework.tasks.classification.task import TASK


@dataclass(eq=False)
class Echo(Classifier):
    """The text "0.2 0.8" has those probabilities, and a blank one is sure of the first label."""

    def classify(self, texts):
        return np.array([t.split() or np.eye(len(self.labels))[0] for t in texts], float)


def calibrated(rng, size):
    """Documents of two classes, for which `Echo` is calibrated."""
    chances = rng.beta(0.4, 0.4, size).tolist()
    return [Document(f"{p} {1 - p}", "a" if rng.random() < p else "b") for p in chances]


def validated(model, examples):
    TASK.validate(model, [Fold(model, examples)], False)
    return model


def test_a_threshold_withholds_unsure_and_blank_texts_for_one_call_alone():
    model, texts = Echo(labels=["a", "b"]), ["0.9 0.1", "0.4 0.6", "0.2 0.8", " "]
    assert model.predict(texts, threshold=0.8) == ["a", "", "b", ""]
    assert model.predict(texts, threshold=0.8, fallback="?") == ["a", "?", "b", "?"]
    assert model.predict(texts, fallback="?") == ["a", "b", "b", "?"]
    assert model.predict([], threshold=0.8) == []
    assert model.predict(texts) == ["a", "b", "b", "a"]
    assert model.top_labels(texts[:2], 1) == [[("a", 0.9)], [("b", 0.6)]]


def test_options_of_a_multilabel_model():
    model, texts = Echo(labels=["a", "b"], thresholds=[0.5, 0.3]), ["0.9 0.4", "0.2 0.1", ""]
    assert model.predict(texts) == [["a", "b"], [], ["a"]]
    assert model.predict(texts, at_least_one=True) == [["a", "b"], ["a"], ["a"]]
    assert model.predict(texts, threshold=0.15) == [["a", "b"], ["a"], []]
    assert model.predict(texts, threshold=0.8, fallback="?") == [["a"], ["?"], ["?"]]


@pytest.mark.parametrize("size", [300, 3000])
def test_the_precision_asked_for_holds_on_new_data(size):
    rng = np.random.default_rng(0)
    new = np.sort(0.5 + abs(rng.beta(0.4, 0.4, 200_000) - 0.5))
    reached = []
    for _ in range(100):
        confidence = -np.sort(-rng.choice(new, size))
        threshold = Answers(confidence, rng.random(size) < confidence).threshold_for(0.9)
        reached.append(new[new >= threshold].mean() if threshold else 1)
    assert np.mean(np.array(reached) >= 0.9) >= 0.93
    assert np.median(reached) < 0.9 + 1 / np.sqrt(size)  # the margin shrinks with more data


def test_a_threshold_and_a_precision_replace_each_other():
    model = validated(Echo(labels=["a", "b"]), calibrated(np.random.default_rng(0), 1000))
    strict = model.with_options(min_precision=0.95, fallback="?")
    assert strict.predict(["0.7 0.3", "0.99 0.01"]) == ["?", "a"]
    assert strict.predict(["0.7 0.3"], threshold=0.6) == ["a"]
    assert strict.predict(["0.7 0.3"], min_precision=None) == ["a"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"threshold": 80}, "between 0 and 1, not 80"),
        ({"threshold": float("nan")}, "between 0 and 1"),
        ({"min_precision": 95}, "such as 0.95"),
        ({"min_precision": 0.999}, "50 held-out answers vouch for 0.[89]"),
        ({"min_precision": 0.6, "threshold": 0.5}, "not both"),
        ({"top": 0}, "top must be"),
        ({"top": True}, "top must be"),
        ({"fallback": ["a"]}, "as text"),
        ({"at_least_one": True}, "multi-label"),
        ({"treshold": 0.5}, "Did you mean threshold"),
    ],
)
def test_bad_options_are_refused(options, message):
    model = validated(Echo(labels=["a", "b"]), calibrated(np.random.default_rng(0), 50))
    with pytest.raises(UserError, match=message):
        model.with_options(**options)


def test_a_plugin_keeps_its_own_threshold():
    @dataclass(eq=False)
    class Private(Echo):
        threshold: float = 7.0

    @dataclass(eq=False)
    class Adjustable(Private):
        adjustable: ClassVar = ("threshold",)

    private = Private(labels=["a", "b"]).with_options(threshold=0.9)
    assert (private.threshold, private.predict(["0.6 0.4"])) == (7.0, [""])
    adjustable = Adjustable(labels=["a", "b"]).with_options(threshold=3.0, fallback="?")
    assert (adjustable.threshold, adjustable.predict(["0.6 0.4", ""])) == (3.0, ["a", "?"])


def test_evaluation_counts_withheld_answers():
    rows = [("0.9 0.1", "a"), ("0.9 0.1", "b"), ("0.1 0.9", "b"), ("0.6 0.4", "other")]
    examples, model = [Document(*row) for row in rows], Echo(labels=["a", "b"])
    scores = TASK.evaluate(model.with_options(threshold=0.8), examples, True).scores
    assert (scores["coverage"], scores["accuracy"]) == (3 / 4, 2 / 4)
    assert scores["precision_when_answering"] == 2 / 3
    caught = model.with_options(threshold=0.8, fallback="other")
    assert TASK.evaluate(caught, examples, True).scores["accuracy"] == 3 / 4
    (curve,) = (t for t in TASK.evaluate(model, examples, True).tables if t.kind == "coverage")
    assert curve.rows == [[3 / 4, 2 / 3, 0.9], [1, 2 / 4, 0.6]]


def test_labels_spelled_otherwise_than_in_training_are_shown():
    examples = [Document("0.9 0.1", "0"), Document("0.1 0.9", "1")]
    (note,) = TASK.evaluate(Echo(labels=["0.0", "1.0"]), examples, False).notes
    assert "knows none" in note
    assert "has '0', '1', and the model has '0.0', '1.0'" in note


@pytest.mark.parametrize(
    ("rows", "classes", "held", "expected"),
    [
        (200, 2, 20, True),
        (616, 77, 77, True),
        (1500, 150, 150, True),
        (1200, 2, 120, False),
        (2036, 67, 204, False),
        (6000, 2000, 2000, False),
        (2800, 1400, 1400, False),
        (50_000, 3, 30, False),
    ],
)
def test_only_small_data_is_cross_validated(rows, classes, held, expected):
    examples = [Document("", str(i % classes)) for i in range(rows)]
    data = TrainingData(examples, [i < held for i in range(rows)])
    assert TASK.needs_cross_validation(data) == expected


def test_folds_are_pooled_by_label_and_the_final_model_is_never_asked():
    @dataclass(eq=False)
    class Final(Echo):
        def classify(self, texts):
            raise AssertionError("it has learned from these texts")

        def calibrate(self, raw_scores, truth):
            self.seen = raw_scores.tolist(), truth.tolist()
            return raw_scores

    folds = [
        Fold(Echo(labels=["c", "a"]), [Document("0.7 0.3", "c"), Document("1 0", "b")]),
        Fold(Echo(labels=["a", "b", "c"]), [Document("0.1 0.8 0.1", "b")]),
    ]
    final = Final(labels=["a", "b", "c"])
    evaluation = TASK.validate(final, folds, True)
    scores, truth = final.seen
    assert scores == [[0.3, 0, 0.7], [0, 0, 1], [0.1, 0.8, 0.1]]
    assert truth == [[0, 0, 1], [0, 1, 0], [0, 1, 0]]
    assert evaluation.scores["accuracy"] == 2 / 3
    assert "2-fold cross-validation" in evaluation.notes[0]
    assert final.metadata["held_out"]["correct"].tolist() == [False, True, True]


def test_thresholds_tuned_on_noise_do_not_flatter_a_cross_validation():
    @dataclass(eq=False)
    class Tuned(Echo):
        def calibrate(self, raw_scores, truth):
            self.thresholds = framework.best_thresholds(raw_scores, truth)
            return raw_scores

    rng, labels = np.random.default_rng(0), list(map(str, range(60)))

    def noise(size):
        texts = [" ".join(map(str, row)) for row in rng.random((size, 60))]
        return [Document(text, tuple(rng.choice(labels, 6, replace=False))) for text in texts]

    model, examples = Tuned(labels=labels, thresholds=[0.5] * 60), noise(150)
    reported = TASK.validate(model, [Fold(model, examples[i::5]) for i in range(5)], False).scores
    flattered, true = (TASK.evaluate(model, e, False).scores for e in (examples, noise(1500)))
    assert flattered["micro_f1"] > true["micro_f1"]
    assert abs(reported["f1"] - true["f1"]) < (flattered["f1"] - true["f1"]) / 2
