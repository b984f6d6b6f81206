"""Withholding answers: thresholds, a precision to keep, fallbacks and the top labels."""

import csv
import io
import json
import re
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
import pytest

import framework
from echo import Echo
from framework import Document, UserError
from framework.commands import main
from framework.tasks.base import Fold, HeldOut
from framework.tasks.classification.abstaining import Answers
from framework.tasks.classification.task import TASK
from support import SAVED, documents, write_csv


def calibrated(rng, size):
    """Documents of two classes, for which `Echo` is calibrated."""
    chances = rng.beta(0.4, 0.4, size).tolist()
    return [Document(f"{p} {1 - p}", "a" if rng.random() < p else "b") for p in chances]


def validated(model, examples):
    TASK.calibrate(model, HeldOut([Fold(model, examples)], [e.text for e in examples]))
    return model


def test_a_threshold_withholds_unsure_and_blank_texts_for_one_call_alone():
    model, texts = Echo(labels=["a", "b"]), ["0.9 0.1", "0.4 0.6", "0.2 0.8", " "]
    assert model.predict(texts, threshold=0.8) == ["a", "", "b", ""]
    assert model.predict(texts, threshold=0.8, fallback="?") == ["a", "?", "b", "?"]
    assert model.predict(texts, fallback="?") == ["a", "b", "b", "?"]
    assert model.predict([], threshold=0.8) == []
    assert model.predict(texts) == ["a", "b", "b", ""]
    assert model.top_labels(texts[:2], 1) == [[("a", 0.9)], [("b", 0.6)]]


def test_options_of_a_multilabel_model():
    model, texts = Echo(labels=["a", "b"], thresholds=[0.5, 0.3]), ["0.9 0.4", "0.2 0.1", ""]
    assert model.predict(texts) == [["a", "b"], [], []]
    assert model.predict(texts, at_least_one=True) == [["a", "b"], ["a"], []]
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
        ({"threshold": 80}, "less than or equal to 1, not 80"),
        ({"threshold": float("nan")}, "a finite number"),
        ({"min_precision": 95}, "less than 1, not 95"),
        ({"min_precision": 0.999}, "50 held-out answers support 0.[89]"),
        ({"min_precision": 0.6, "threshold": 0.5}, "not both"),
        ({"top": 0}, "top should be"),
        ({"top": True}, "top should be"),
        ({"fallback": ["a"]}, "a valid string"),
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


def test_the_command_line_adds_top_labels_and_readable_evidence(cli, classifier, tmp_path):
    texts = [["so my wallet was stolen today and it is missing"], ["zzz"], [" "]]
    file = write_csv(tmp_path / "new.csv", [[i, *t] for i, t in enumerate(texts)], ["id", "text"])
    flags = ["--top", 2, "--min-precision", 0.9, "--fallback", "human", "--explain"]
    rows = list(csv.DictReader(io.StringIO(cli("predict", classifier, *flags, file))))
    assert list(rows[0])[2:7] == [
        "prediction",
        "label_1",
        "confidence_1",
        "label_2",
        "confidence_2",
    ]
    assert [row["prediction"] for row in rows] == ["card lost", "human", "human"]
    ((first, second),) = framework.load(classifier, top=2).top_labels(texts[0])
    assert (rows[0]["label_1"], rows[0]["label_2"]) == (first[0], second[0])
    assert float(rows[0]["confidence_1"]) == pytest.approx(first[1])
    assert re.match(r"(wallet|stolen|missing) \([\d.]+\); \w", rows[0]["explanation"])


def test_the_notice_on_blank_rows_says_whether_they_get_an_answer(classifier, tmp_path, capfd):
    file = write_csv(tmp_path / "new.csv", [[1, "spy"], [2, ""]], ["id", "text"])
    main(["predict", str(classifier), str(file), "--fallback", "human"])
    assert "1 rows have no text, and so get no answer" in capfd.readouterr().err


def test_evaluate_shows_precision_against_coverage(cli, classifier, tmp_path):
    file = write_csv(tmp_path / "checked.csv", [*documents(19, seed=5), ("zzz", "007")])
    printed = cli("evaluate", classifier, file)
    assert "Precision against coverage" in printed
    assert "Asking for a precision" in printed
    scores = json.loads(cli("evaluate", classifier, file, "--threshold", 0.8, "--json"))
    assert (scores["coverage"], scores["precision_when_answering"]) == (0.95, 1)


def test_models_without_held_out_scores_say_so():
    with pytest.raises(UserError, match="held-out scores, which this model lacks"):
        framework.load(SAVED / "dropout" / "model", min_precision=0.9)
    with pytest.raises(UserError, match="no option min_precision"):
        framework.load(SAVED / "lookup" / "model", min_precision=0.9)
