"""What calibration does for every classifier: unfamiliar texts, given labels, and label types."""

import json
from dataclasses import dataclass

import numpy as np
import pytest
from scipy.special import expit

import framework
from echo import Echo
from framework import Document, Fold, HeldOut, UserError
from framework.tasks.classification.abstaining import Answers
from framework.tasks.classification.task import TASK
from support import documents


@dataclass(eq=False)
class Wary(Echo):
    """A text's last number is its novelty."""

    def classify_with_novelty(self, texts):
        return self.classify(texts), np.array([float((t.split() or [0])[-1]) for t in texts])

    def evidence(self, text, label, count):
        return [(f"for {label}", 1.0)]


def calibrated(model, examples):
    TASK.calibrate(model, HeldOut([Fold(model, examples)], [e.text for e in examples]))
    return model


def easy(rng, size):
    return [Document(f"0.98 0.01 0.01 {novelty}", "a") for novelty in rng.normal(size=size)]


def test_off_topic_text_is_withheld_and_unsure_however_confident_the_model():
    rng = np.random.default_rng(0)
    model = calibrated(Wary(labels=list("abc")), easy(rng, 2000))
    usual, strange = [e.text for e in easy(rng, 2000)], "0.98 0.01 0.01 9"
    assert model.predict([strange]) == ["a"]
    assert model.probabilities([strange]).max() < 0.5
    assert model.probabilities([strange]).sum() == pytest.approx(1)
    strict = model.with_options(min_precision=0.9)
    assert strict.predict([strange]) == [""]
    assert 0.01 < strict.predict(usual).count("") / len(usual) < 0.03


def test_a_handful_of_held_out_texts_does_not_make_ordinary_ones_unfamiliar():
    rng = np.random.default_rng(0)
    models = (calibrated(Wary(labels=list("abc")), easy(rng, 6)) for _ in range(100))
    usual = [example.text for example in easy(rng, 100)]
    assert np.mean([model.assess(usual).unfamiliar for model in models]) < 0.04


def test_a_model_can_name_a_novelty_that_is_always_familiar(monkeypatch):
    monkeypatch.setattr(Wary, "familiar_novelty", 5)
    model = calibrated(Wary(labels=list("abc")), easy(np.random.default_rng(0), 500))
    assessment = model.assess(["0.98 0.01 0.01 4.9", "0.98 0.01 0.01 5.1"])
    assert assessment.unfamiliar.tolist() == [False, True]
    assert assessment.probabilities[0, 0] == 0.98


def test_records_say_why_an_answer_was_withheld():
    rng = np.random.default_rng(0)
    model = calibrated(Wary(labels=list("abc")), easy(rng, 500))
    texts = ["0.98 0.01 0.01 0", "0.98 0.01 0.01 9", "0.4 0.3 0.3 0", " "]
    records = TASK.answer(model.with_options(min_precision=0.9, fallback="?"), texts, True, False)
    assert [record["prediction"] for record in records] == ["a", "?", "?", "?"]
    assert [record.get("abstained") for record in records] == [None, True, True, True]
    assert [record.get("reason") for record in records] == [None, "unfamiliar", "unsure", "blank"]
    plain = TASK.answer(model, texts, True, False)
    assert [record.get("reason") for record in plain] == [None, None, None, "blank"]
    assert plain[1]["unfamiliar"]


def test_each_given_label_has_its_threshold_and_evidence():
    model = Wary(labels=list("abc"), thresholds=[0.95, 0.3, 0.1])
    (record,) = TASK.answer(model, ["0.9 0.4 0.2"], True, True)
    assert record["explanations"] == {"b": {"for b": 1}, "c": {"for c": 1}}
    assert model.thresholds_in_force() == {"a": 0.95, "b": 0.3, "c": 0.1}
    assert set(model.with_options(threshold=0.5).thresholds_in_force().values()) == {0.5}


def test_a_multilabel_model_is_calibrated_on_the_labels_that_it_gives():
    @dataclass(eq=False)
    class Tuned(Echo):
        def calibrate_on_folds(self, raw_scores, truth):
            self.thresholds = framework.best_thresholds(raw_scores, truth)
            return raw_scores

    rng, labels = np.random.default_rng(0), list("abcdefgh")

    def underconfident(size):
        logits = rng.normal(-4, 3, (size, len(labels)))
        truth, said = rng.random(logits.shape) < expit(logits), expit(logits - np.arange(8) / 2)
        texts = [" ".join(map(str, row)) for row in said]
        return texts, truth

    def gap(model):
        probabilities = model.probabilities(texts)
        given = probabilities >= model.thresholds
        return abs(probabilities[given].mean() - truth[given].mean())

    texts, truth = underconfident(1500)
    examples = [Document(t, tuple(np.array(labels)[y])) for t, y in zip(texts, truth, strict=True)]
    model = calibrated(Tuned(labels=labels, thresholds=[0.5] * 8), examples)
    before = Echo(labels=labels, thresholds=model.saved_metadata["margin_scaling"]["thresholds"])
    before.thresholds = before.thresholds.tolist()
    texts, truth = underconfident(3000)
    assert gap(before) > 0.2
    assert gap(model) < 0.04
    assert model.predict(texts) == before.predict(texts)
    examples = [Document(t, tuple(np.array(labels)[y])) for t, y in zip(texts, truth, strict=True)]
    measured = TASK.evaluate(before, examples, False).scores["calibration_error"]
    assert measured == pytest.approx(gap(before), abs=0.01)


def test_binned_answers_choose_nearly_the_same_threshold():
    rng = np.random.default_rng(0)
    confidence = -np.sort(-rng.uniform(0.5, 1, 20_000))
    answers = Answers(confidence, rng.random(20_000) < confidence)
    assert len(answers.binned().confidence) == 300
    assert 0 <= answers.binned().threshold_for(0.9) - answers.threshold_for(0.9) < 0.01


@pytest.mark.parametrize("values", [(0, 1, 2), (0.5, 1.0, 1.5), (True, False, False)])
def test_labels_come_back_in_their_type(values, cli, tmp_path):
    texts, labels = [d.text for d in documents(60)], list(values) * 20
    framework.save(framework.fit(["model=naive_bayes"], texts, labels=labels), "model")
    model = framework.load("model")
    predicted = model.predict([*texts[:3], ""])
    assert list(map(repr, predicted)) == list(map(repr, [*values, None]))
    assert repr(model.top_labels(texts[:1], 1)[0][0][0]) == repr(values[0])
    assert repr(model.predict([""], fallback=values[1])) == repr([values[1]])
    assert model.predict([""], fallback="human") == ["human"]
    assert model.explain(texts[0], values[0])
    (tmp_path / "new.txt").write_text(texts[0], "utf-8")
    record = json.loads(cli("predict", "model", "new.txt", "--format", "jsonl"))
    assert repr(record["prediction"]) == repr(values[0])


def test_without_labels_there_are_samples_and_no_scores():
    model, pool = Echo(labels=list("abc")), ["0.8 0.1 0.1 x", "0.6 0.3 0.1 y", "0.1 0.8 0.1 z", ""]
    held_out = HeldOut([], pool)
    held_out.calibration = TASK.calibrate(model, held_out)
    evaluation = TASK.validate(model, held_out, True)
    mix, samples = evaluation.tables
    assert not evaluation.scores
    assert [row[:2] for row in mix.rows] == [["a", 2], ["b", 1], ["c", 0]]
    assert [(row[0], row[2][-1]) for row in samples.rows] == [("a", "x"), ("a", "y"), ("b", "z")]
    with pytest.raises(UserError, match="min_precision needs labels"):
        model.with_options(min_precision=0.9)


def test_a_label_that_the_model_cannot_find_is_not_given_to_every_text():
    rng = np.random.default_rng(0)
    truth = np.c_[rng.random(2000) < 0.2, np.arange(2000) < 2]
    probabilities = np.c_[expit(rng.normal(8 * truth[:, 0] - 4)), rng.uniform(1e-3, 2e-3, 2000)]
    probabilities[:2, 1] = 1e-30  # their folds' models had no example of it
    given = probabilities >= framework.best_thresholds(probabilities, truth)
    assert given.sum(axis=0).tolist() == [truth[:, 0].sum(), 0]
