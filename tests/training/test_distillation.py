"""Teachers and students. The pool has words that the labelled texts lack, and the teacher knows."""

import json
import shutil
from dataclasses import dataclass
from unittest.mock import Mock

import numpy as np
import pytest

import framework
from framework import Document, Learner, TrainingData, UserError
from framework.training.distillation import with_teacher
from support import QUIET, TOPICS, documents, write_csv

ONE_FIT = ["trainer=cpu", "split.cross_validate=false"]
FEW = documents(12, topics={label: words[:1] for label, words in TOPICS.items()})
POOL = [document.text for document in documents(150, seed=1)]
UNSEEN = documents(30, seed=2, topics={label: words[1:] for label, words in TOPICS.items()})
TEXTS, LABELS = [d.text for d in UNSEEN], [d.label for d in UNSEEN]


@dataclass
class Recording(Learner):
    """Keeps the data of each fit, and returns a given model."""

    model: object = None
    teachable: bool = True

    def __post_init__(self):
        self.seen = []

    def fit(self, data, run):
        self.seen.append(data)
        return self.model


@pytest.mark.parametrize("student", ["dropout", "naive_bayes"])
def test_a_student_learns_what_only_the_teacher_knew(student, classifier):
    words = [f"model={student}", *ONE_FIT]
    alone = framework.fit(words, FEW)
    taught = framework.fit([*words, f"teacher={classifier}"], FEW, unlabelled=POOL)
    assert taught.predict(TEXTS) == LABELS != alone.predict(TEXTS)


def test_a_student_needs_nothing_of_its_teacher_and_qualifies_its_scores(classifier, cli, tmp_path):
    teacher = shutil.copytree(classifier, tmp_path / "teacher")
    write_csv(tmp_path / "few.csv", FEW)
    (tmp_path / "pool.txt").write_text("\n".join(POOL[:70]), "utf-8")
    records = (json.dumps({"id": i, "text": text}) for i, text in enumerate(POOL[70:]))
    (tmp_path / "pool.jsonl").write_text("\n".join(records))
    words = ["data=file", "data.train=few.csv", "unlabelled=[pool.txt,pool.jsonl]"]
    cli("train", *QUIET, *ONE_FIT, *words, "teacher=teacher", "report=true", "output_dir=run")
    shutil.rmtree(teacher)
    assert framework.load("run").predict(TEXTS) == LABELS
    assert "If the saved teacher learned" in (tmp_path / "run" / "report.html").read_text("utf-8")


def test_a_student_gets_probabilities_and_no_validation_text(classifier):
    student, held_out = Recording(), [True] * 3 + [False] * 9
    pool = [*POOL, POOL[0], " ", FEW[0].text.upper()]
    data = TrainingData(FEW, held_out, unlabelled=pool)
    with_teacher(student, classifier, data).fit(data, run=Mock())
    (given,) = student.seen
    assert (given.examples, given.held_out, given.soft_labels.texts) == (FEW, held_out, POOL)
    expected = framework.load(classifier).probabilities(POOL)
    assert given.soft_labels.probabilities == pytest.approx(expected, abs=1e-6)


def test_a_saved_teacher_labels_the_pool_once_for_all_folds(classifier, monkeypatch):
    kind = type(framework.load(classifier))
    asked, answer = [], kind.probabilities
    monkeypatch.setattr(kind, "probabilities", lambda m, t: asked.append(t) or answer(m, t))
    words = ["model=naive_bayes", "split.cross_validate=true", f"teacher={classifier}"]
    framework.fit(words, FEW, unlabelled=POOL)
    assert asked.count(POOL) == 1


def test_another_student_gets_decisions_and_is_validated_on_true_labels(classifier):
    student = Recording(teachable=False)
    data = TrainingData(FEW, [True] * 3 + [False] * 9, unlabelled=POOL)
    with_teacher(student, classifier, data).fit(data, run=Mock())
    (given,) = student.seen
    assert given.val == FEW[:3]
    assert given.train == FEW[3:] + documents(150, seed=1)


def test_no_folds_teacher_has_learned_from_that_fold(tiny_encoder):
    """The labels are random, so that a score well above chance could only come from a leak."""
    rng = np.random.default_rng(0)
    texts = [
        " ".join("".join(rng.choice(list("abcdefgh"), 6)) for _ in range(4)) for _ in range(60)
    ]
    noise = [Document(text, "ab"[i % 2]) for i, text in enumerate(texts)]
    pool = [f"{text} {ending}" for text in texts for ending in ("the", "my", "so")]
    words = ["experiment=distilled", f"teacher.encoder={tiny_encoder}", "teacher.epochs=1"]
    model = framework.fit([*words, "trainer=cpu", "split.folds=2"], noise, unlabelled=pool)
    assert np.mean(np.array(model.predict(texts)) == [d.label for d in noise]) > 0.9
    assert model.saved_metadata["validation_scores"]["accuracy"] < 0.7
    assert type(model).__name__ == "LinearClassifier"


def test_a_student_learns_several_labels():
    def tagged(examples):
        return [
            Document(text, (label, "drink") if label == "café" else (label,))
            for text, label in examples
        ]

    framework.save(framework.fit(ONE_FIT, tagged(documents())), "teacher")
    student = framework.fit([*ONE_FIT, "teacher=teacher"], tagged(FEW), unlabelled=POOL)
    assert student.top_labels(["espresso beans milk"], 2)[0][1][0] in ("café", "drink")
    assert student.predict(["espresso beans milk"]) == [["café", "drink"]]


@pytest.mark.parametrize(
    ("teacher", "examples", "pool", "message"),
    [
        ("lookup", FEW, POOL, "is a model for normalization"),
        ("nowhere", FEW, POOL, "not a saved model"),
        ("classifier", [*FEW, *[Document("tea", "tea")] * 2], POOL, "Only the data has 'tea'"),
        ("classifier", [Document(t, (y,)) for t, y in FEW], POOL, "gives a text one label"),
        ("classifier", FEW, None, "needs texts to label"),
        ("classifier", FEW, ["", " "], "has no texts to label"),
        ("classifier", FEW, [FEW[0].text], "are in the labelled data too"),
        (None, FEW, POOL, "doesn't learn from unlabelled texts"),
    ],
)
def test_what_cant_work_is_refused_before_training(
    teacher, examples, pool, message, classifier, lookup, monkeypatch
):
    monkeypatch.setattr("framework.training.pipeline.Pipeline.train", None)
    path = {"classifier": classifier, "lookup": lookup, None: "null"}.get(teacher, teacher)
    with pytest.raises(UserError, match=message):
        framework.fit([*ONE_FIT, f"teacher={path}"], examples, unlabelled=pool)
