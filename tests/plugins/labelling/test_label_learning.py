"""The model that learns while a person labels, against scikit-learn and planted truth."""

import csv
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from scipy.stats import binomtest
from sklearn.kernel_ridge import KernelRidge
from sklearn.model_selection import LeaveOneOut, cross_val_predict

from altitude_labelling.label import advice, ridge
from altitude_labelling.label.features import Features
from altitude_labelling.label.pool import read_pool
from altitude_labelling.label.session import Session
from altitude_labelling.label.store import Store
from framework import ReadOptions, Source
from serving_support import wait_until

SIZES = [300, 60, 30, 20, 20, 20]


def topics(seed=0):
    """Texts by their classes, which are skewed, and each have words of their own."""
    rng = np.random.default_rng(seed)
    words = ["".join(rng.choice(list("abcdefghijklmnop"), 6)) for _ in range(8 * len(SIZES))]
    return {
        " ".join(rng.choice(words[8 * k : 8 * k + 8], 6)): f"class {k}"
        for k, size in enumerate(SIZES)
        for _ in range(size)
    }


def session_of(rows, header=("text",), **options):
    with open("pool.csv", "w", newline="") as file:
        csv.writer(file).writerows([header, *rows])
    pool = read_pool(Source(Path("pool.csv"), ReadOptions()), True)
    return Session(Store(pool, Path("labels.csv"), {}, options.get("multilabel", False)))


def label_next(session, truth):
    """Label as a person would who gives the model time to learn."""
    with session.lock:
        item = session.next_text("tab")
        name = session.store.add_class(truth[item["text"]])
        session.store.label(item["id"], (name,))
        session.retrain()
    wait_until(lambda: not session.overview()["learning"])
    return item


@pytest.mark.parametrize("multilabel", [False, True])
def test_ridge_and_its_held_out_scores_agree_with_scikit_learn(multilabel):
    rng = np.random.default_rng(0)
    vectors = rng.normal(size=(25, 6)).astype(np.float32)
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    truth = rng.random((20, 3)) < 0.4 if multilabel else np.eye(3, dtype=bool)[[0] * 17 + [1, 1, 2]]
    targets, weights = (truth * 1.0, np.ones(20)) if multilabel else ridge.balanced(truth)
    ours = ridge.Ridge(vectors[:20], truth, multilabel)
    theirs = KernelRidge(alpha=ridge.PENALTY, kernel="rbf", gamma=0.5)
    weighted = {"sample_weight": weights}
    held_out = cross_val_predict(theirs, vectors[:20], targets, cv=LeaveOneOut(), params=weighted)
    np.testing.assert_allclose(ours.held_out_scores, held_out, atol=1e-3)
    expected = theirs.fit(vectors[:20], targets, weights).predict(vectors[20:])
    np.testing.assert_allclose(ours.scores(vectors[20:]), expected, atol=1e-3)


def test_a_texts_vector_is_its_own_in_any_company():
    texts = ["my card was stolen", "stolen cards", "天气很好", "", "\ud800"]
    features = Features(texts)
    together = features(texts)
    np.testing.assert_array_equal(together, np.vstack([features([text]) for text in texts]))
    assert together[0] @ together[1] > 0.3 > abs(together[0] @ together[2])


def test_picks_cover_the_classes_and_the_estimate_rests_on_random_texts():
    truth = topics()
    session = session_of([(text,) for text in truth])
    asked = [label_next(session, truth) for _ in range(36)]
    assert len({item["id"] for item in asked}) == 36
    assert len({truth[item["text"]] for item in asked[:11]}) == len(SIZES)
    assert [item["scoring"] for item in asked] == ([False] * 5 + [True]) * 6
    assert all((item["suggestion"] is None) == item["scoring"] for item in asked[11:])
    assert asked[-2]["suggestion"]["labels"] == (truth[asked[-2]["text"]],)

    overview = session.overview()
    assert {c["name"]: c["count"] for c in overview["classes"]} == Counter(
        truth[item["text"]] for item in asked
    )
    last = overview["curve"][-1]
    assert (last["examples"], last["right"], last["total"]) == (30, 6, 6)
    interval = binomtest(6, 6).proportion_ci(method="wilson")
    assert (last["low"], last["high"]) == pytest.approx(interval, abs=1e-3)


def test_labels_without_a_pattern_get_the_estimate_of_chance():
    rng = np.random.default_rng(0)
    rows = [(text, rng.choice(["x", "y"]), rng.choice(["train", "val"])) for text in topics()]
    last = session_of(rows, ("text", "label", "split")).overview()["curve"][-1]
    assert last["low"] < 0.5 < last["high"] < 0.65


@pytest.mark.parametrize("multilabel", [False, True])
@pytest.mark.parametrize("examples", [3_000, 200])
def test_planted_mistakes_lead_the_review(multilabel, examples, monkeypatch):
    monkeypatch.setattr(advice, "MAX_EXAMPLES", examples)
    truth = topics()
    planted = list(truth)[5:300:60]
    rows = [(text, "class 1" if text in planted else label) for text, label in truth.items()]
    session = session_of(rows, ("text", "label"), multilabel=multilabel)
    first = session.review("", None, 0)["items"][: len(planted)]
    assert {item["text"] for item in first} == set(planted)
    assert {item["proposed"] for item in first} == {("class 0",)}
    assert session.review("", "class 3", 0)["total"] == SIZES[3]


def test_tabs_get_different_texts_until_one_is_left_and_every_text_is_asked():
    truth = dict.fromkeys([f"text number {n}" for n in range(12)], "only")
    session = session_of([(text,) for text in truth])
    other = session.next_text("other")
    assert session.next_text("other") == other
    asked = [label_next(session, truth)["text"] for _ in truth]
    assert sorted(asked) == sorted(truth)
    assert asked[-1] == other["text"]
    assert session.next_text("other") is None
