import csv
import random
import unicodedata

import numpy as np
import pytest

import framework
from framework import Document
from support import QUIET, ROOT, TOPICS, documents

ONCE = ["split.cross_validate=false", "test=false"]


def test_blank_text_gets_a_finite_answer_and_unicode_forms_the_same(classifier):
    model = framework.load(classifier)
    assert np.isfinite(model.probabilities(["", " \n"])).all()
    composed, decomposed = model.probabilities(
        [unicodedata.normalize(form, "CRÈME") for form in ("NFC", "NFD")]
    )
    np.testing.assert_array_equal(composed, decomposed)
    assert model.predict(["CRÈME"]) == ["café"]


def test_top_features_are_the_classes_own_words(classifier):
    for label, phrases in framework.load(classifier).top_features.items():
        assert set(phrases[0][0].split()) & set(TOPICS[label])


def test_a_pair_of_words_decides_what_neither_can_alone():
    texts = {"card it lost": "a", "pin it found": "a", "card it found": "b", "pin it lost": "b"}
    model = framework.fit(
        [*ONCE, "model.pair_window=4"], [Document(*item) for item in texts.items()] * 10
    )
    assert model.predict(["lost my new card", "found my new card"]) == ["a", "b"]
    assert model.explain("lost my new card", "a")[0][0] == "lost … card"


def two_topic_documents(count, seed):
    pairs = zip(
        documents(count, seed),
        random.Random(seed).sample(documents(count, seed + 1), count),
        strict=True,
    )
    return [Document(f"{a.text} {b.text}", tuple(sorted({a.label, b.label}))) for a, b in pairs]


def test_several_labels_with_thresholds_from_validation():
    model, unseen = framework.fit([], two_topic_documents(300, 0)), two_topic_documents(60, 7)
    predictions = model.predict([document.text for document in unseen])
    assert np.mean([tuple(p) == d.label for p, d in zip(predictions, unseen, strict=True)]) > 0.9
    assert model.thresholds != [0.5] * 3
    with pytest.raises(framework.UserError, match="several labels"):
        framework.fit(["model=naive_bayes"], unseen)


def test_class_weights_decide_an_ambiguous_text():
    examples = (
        [Document("maybe", "a")] * 30
        + [Document("maybe", "b")] * 10
        + [Document("surely", "a")] * 60
    )
    answers = [
        framework.fit([*ONCE, f"model.class_weight={w}"], examples).predict(["maybe"])
        for w in ("none", "balanced", "{b:9}")
    ]
    assert answers == [["a"], ["b"], ["b"]]


def test_calibration_lowers_the_calibration_error():
    words = [
        *QUIET,
        "data.length=100",
        "data.topic_mean=0.3",
        "model.dropout_rate=0",
        "model.l2=0.01",
        "model.method=marginalized",
    ]
    errors = [
        framework.train([*words, f"model.calibrate={on}"]).metrics["test/calibration_error"]
        for on in (True, False)
    ]
    assert errors[0] < 0.1 < errors[1]


def test_auto_shows_what_it_tried_and_takes_the_best():
    result = framework.train(
        [*QUIET, "data.length=100", "data.train_size=300", *ONCE, "model.dropout_rate=auto"]
    )
    tried = result.read("analysis.json")["splits"]["val"]["tables"][-1]["rows"]
    assert [row[0] for row in tried] == [0.95, 0.9, 0.8, 0.6, 0.4, 0.2, 0]
    assert result.metrics["val/f1"] == pytest.approx(max(row[1] for row in tried))


def test_a_refit_learns_a_class_that_only_validation_had():
    train = two_topic_documents(120, 0)
    val = [*two_topic_documents(30, 3), Document("kroner from oslo", ("007", "nkr"))]
    assert "nkr" not in framework.fit([], train, val).labels
    refitted = framework.fit(["refit=true"], train, val)
    assert "nkr" in refitted.predict(["kroner from oslo"])[0]


def tickets_of(**counts):
    with (ROOT / "examples" / "tickets.csv").open(encoding="utf-8") as file:
        rows = [Document(row["text"], row["label"]) for row in csv.DictReader(file)]
    by_label = {label: [row for row in rows if row.label == label] for label in counts}
    train = [row for label, count in counts.items() for row in by_label[label][:count]]
    return train, [row for row in rows if row not in train]


@pytest.mark.parametrize("model", ["dropout", "naive_bayes"])
def test_more_examples_of_other_classes_dont_bury_a_rare_one(model):
    def found(others):
        train, rest = tickets_of(billing=3, delivery=others, account=others)
        trained = framework.fit(f"model={model}", train, train[::3])
        return trained.predict([text for text, label in rest if label == "billing"]).count(
            "billing"
        )

    assert found(20) >= 0.6 * found(3) > 0


@pytest.mark.parametrize("model", ["dropout", "naive_bayes"])
def test_heavier_examples_win_more_new_texts(model):
    train, rest = tickets_of(billing=8, delivery=8, account=8)
    answers = [
        framework.fit(
            f"model={model}",
            train,
            train[::3],
            weights=[heavy if label == "billing" else 1 for _, label in train],
        ).predict([text for text, _ in rest])
        for heavy in (0.2, 1, 5)
    ]
    light, plain, heavy = (each.count("billing") for each in answers)
    assert light < plain < heavy


@pytest.mark.parametrize("model", ["dropout", "naive_bayes"])
def test_unrelated_texts_are_more_novel_than_any_of_the_topics(model):
    trained = framework.fit([*ONCE, f"model={model}"], documents())
    unrelated = ["", "👍", "qwrtp zxcvb", "what is the tallest mountain", "how do I boil an egg"]
    related = [document.text for document in documents(60, seed=5)]
    novelty = [trained.classify_with_novelty(texts)[1] for texts in (unrelated, related)]
    assert novelty[0].min() > novelty[1].max()


def test_the_default_corpus_is_learned_with_the_default_settings():
    sizes = ["data.train_size=200", "data.test_size=200", "data.length=300", "data.topic_mean=3"]
    assert framework.train([*QUIET, *ONCE, *sizes, "test=true"]).metrics["test/accuracy"] > 0.85
