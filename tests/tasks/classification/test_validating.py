"""A classifier's validation scores, above all on small data."""

from dataclasses import dataclass
from datetime import datetime

import numpy as np
import pytest

import framework
from echo import Echo
from framework import Document, TrainingData
from framework.core.learner import Cost
from framework.tasks.base import Fold, HeldOut
from framework.tasks.classification.task import TASK


def test_labels_spelled_otherwise_than_in_training_are_shown():
    examples = [Document("0.9 0.1", "0"), Document("0.1 0.9", "1")]
    (note,) = TASK.evaluate(Echo(labels=["0.0", "1.0"]), examples, False).notes
    assert "knows none" in note
    assert "has '0', '1', and the model has '0.0', '1.0'" in note


def validated(model, folds, detailed=False, **more):
    held_out = HeldOut(folds, [e.text for fold in folds for e in fold.examples], **more)
    held_out.calibration = TASK.calibrate(model, held_out)
    return TASK.validate(model, held_out, detailed)


@pytest.mark.parametrize(
    ("rows", "classes", "seconds", "expected"),
    [
        (200, 2, 20, True),
        (200, 2, 600, False),
        (1500, 150, 20, True),
        (5700, 4, 1.5, True),
        (5700, 4, 20, False),
        (50_000, 3, 1, False),
    ],
)
def test_the_cost_of_a_fit_decides_on_cross_validation(rows, classes, seconds, expected):
    examples = [Document("", str(i % classes)) for i in range(rows)]
    data = TrainingData(examples, [i < rows // 10 for i in range(rows)])
    assert TASK.needs_cross_validation(data, 5, Cost(fixed=seconds)) == expected


def test_folds_are_pooled_by_label_and_the_final_model_is_never_asked():
    @dataclass(eq=False)
    class Final(Echo):
        def classify(self, texts):
            raise AssertionError("it has learned from these texts")

        def calibrate_on_folds(self, raw_scores, truth):
            self.seen = raw_scores.tolist(), truth.tolist()
            return raw_scores

    folds = [
        Fold(Echo(labels=["c", "a"]), [Document("0.7 0.3", "c"), Document("1 0", "b")]),
        Fold(Echo(labels=["a", "b", "c"]), [Document("0.1 0.8 0.1", "b")]),
    ]
    final = Final(labels=["a", "b", "c"])
    evaluation = validated(final, folds, True)
    scores, truth = final.seen
    assert scores == [[0.3, 0, 0.7], [0, 0, 1], [0.1, 0.8, 0.1]]
    assert truth == [[0, 0, 1], [0, 1, 0], [0, 1, 0]]
    assert evaluation.scores["accuracy"] == 2 / 3
    assert "2-fold cross-validation" in evaluation.method
    assert final.saved_metadata["held_out"]["correct"].tolist() == [False, True, True]


@pytest.mark.parametrize("parts", [1, 5])
def test_no_row_is_scored_with_thresholds_chosen_on_it(parts):
    @dataclass(eq=False)
    class Tuned(Echo):
        def calibrate_on_folds(self, raw_scores, truth):
            self.thresholds = framework.best_thresholds(raw_scores, truth)
            return raw_scores

    rng, labels = np.random.default_rng(0), list(map(str, range(60)))

    def noise(size):
        texts = [" ".join(map(str, row)) for row in rng.random((size, 60))]
        return [Document(text, tuple(rng.choice(labels, 6, replace=False))) for text in texts]

    model, examples = Tuned(labels=labels, thresholds=[0.5] * 60), noise(150)
    plain = Echo(labels=labels, thresholds=[0.5] * 60)
    reported = validated(model, [Fold(plain, examples[i::parts]) for i in range(parts)]).scores
    optimistic, true = (TASK.evaluate(model, e, False).scores for e in (examples, noise(1500)))
    assert optimistic["micro_f1"] > true["micro_f1"]
    assert abs(reported["f1"] - true["f1"]) < (optimistic["f1"] - true["f1"]) / 2


def test_a_small_file_is_cross_validated_and_the_report_says_so(tickets, tmp_path):
    words = ["logger=none", "trainer=cpu", "data=file", f"data.train={tickets}"]
    run = framework.train([*words, f"output_dir={tmp_path}/run"])
    report = (tmp_path / "run" / "report.html").read_text("utf-8")
    assert "5-fold cross-validation over all 90" in report
    assert "Precision against coverage" in report
    assert len(framework.load(run.model).saved_metadata["held_out"]["correct"]) > 85  # the familiar


@pytest.mark.parametrize(("lost", "gained", "declined"), [(8, 0, True), (30, 22, False)])
def test_a_small_decline_counts_if_the_same_rows_show_it(lost, gained, declined):
    @dataclass(eq=False)
    class Older(Echo):
        def classify(self, texts):
            return np.array([[0.1, 0.9] if text in wrong else [0.9, 0.1] for text in texts])

    examples = [Document(f"0.9 0.1 {i}" if i % 5 else f"0.1 0.9 {i}", "a") for i in range(1000)]
    model, newest, day = Echo(labels=["a", "b"]), examples[800:], [datetime(2024, 1, 1)]
    missed = [e.text for e in newest if e.text.startswith("0.1")]
    wrong = missed[gained:] + [e.text for e in newest if e.text not in missed][:lost]
    dates = {"times": day * 1000, "newest_times": day * 200}
    recent = Fold(Older(labels=["a", "b"]), newest)
    scores = validated(model, [Fold(model, examples)], newest=recent, **dates).scores
    assert scores["accuracy"] == (0.76 if declined else 0.8)
