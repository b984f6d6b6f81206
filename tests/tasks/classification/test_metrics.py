import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binomtest
from sklearn import metrics as reference
from sklearn.preprocessing import MultiLabelBinarizer
from torchmetrics import Metric

from framework import LabelScores, NormalizationScores
from framework.tasks import bootstrap
from framework.tasks.classification import metrics
from framework.tasks.classification.intervals import intervals


def test_a_worked_example():
    metric = LabelScores(["a", "b"])
    metric.update(list("abbb"), list("aabb"))
    each = metrics.per_label(metric.totals.numpy())
    assert isinstance(metric, Metric)
    assert each["recall"].tolist() == [0.5, 1]
    assert each["f1"] == pytest.approx([2 / 3, 0.8])


@given(st.lists(st.tuples(st.sampled_from("abcd"), st.sampled_from("abcd")), min_size=1))
def test_label_scores_match_scikit_learn_however_they_are_batched(pairs):
    metric = LabelScores("abcde")
    for said, right in pairs:
        metric.update([said], [right])
    predicted, gold = zip(*pairs, strict=True)
    expected = reference.precision_recall_fscore_support(
        gold, predicted, average="macro", zero_division=0
    )
    assert list(metric.compute().values()) == pytest.approx(
        [*expected[:3], reference.accuracy_score(gold, predicted)]
    )


@given(st.lists(st.tuples(*[st.lists(st.sampled_from("abc"), unique=True)] * 2)))
def test_several_labels_match_scikit_learn(pairs):
    predicted, gold = zip(*pairs, (["a"], ["a", "b", "c"]), strict=True)
    metric = LabelScores("abc")
    metric.update(predicted, gold)
    truth, said = map(MultiLabelBinarizer(classes=list("abc")).fit_transform, (gold, predicted))
    assert metric.compute()["f1"] == pytest.approx(reference.f1_score(truth, said, average="macro"))
    assert metric.compute()["accuracy"] == pytest.approx(reference.accuracy_score(truth, said))
    micro = metrics.scores(metric.totals.numpy(), multilabel=True)["micro_f1"]
    assert micro == pytest.approx(reference.f1_score(truth, said, average="micro"))


def test_wnut_ignores_case_and_empty_forms_and_err_does_not():
    tokens = ["u", "r", "Ok", "note", "book", "hi", "lol"]
    predicted = ["You", "our", "Ok", "notebook", "", "high", "lol"]
    gold = ["you", "are", "ok", "notebook", "", "hi", "lol"]
    metric = NormalizationScores()
    metric.update(tokens, predicted, gold)
    expected = {"precision": 2 / 4, "recall": 2 / 3, "f1": 4 / 7, "accuracy": 3 / 7, "err": 1 / 5}
    assert metric.compute() == pytest.approx(expected)


@given(st.lists(st.tuples(*[st.sampled_from(["a", "A", "b", ""])] * 3)))
def test_err_is_true_less_false_positives_over_needed(triples):
    triples = [*triples, ("a", "a", "b")]
    true = sum(token != gold == said for token, said, gold in triples)
    false = sum(token == gold != said for token, said, gold in triples)
    metric = NormalizationScores()
    metric.update(*zip(*triples, strict=True))
    assert metric.compute()["err"] == pytest.approx(
        (true - false) / sum(t != g for t, _, g in triples)
    )


def test_calibration_error():
    bins = metrics.reliability(np.array([0.95, 0.95, 0.55, 0.55]), np.array([1, 0, 1, 0]))
    assert metrics.calibration_error(bins) == pytest.approx((0.45 + 0.05) / 2)


def test_the_bootstrap_agrees_with_the_binomial_interval():
    outcomes = metrics.outcomes(["a"] * 1000, ["a"] * 800 + ["b"] * 200, "ab")
    half = 1.96 * (0.8 * 0.2 / 1000) ** 0.5
    found = bootstrap.intervals(*outcomes, metrics.scores)["accuracy"]
    assert found == pytest.approx((0.8 - half, 0.8 + half), abs=0.005)


def simulated_labels(rng, prior, recalls, size, stratified):
    """A classifier that is right with each class's recall, and else names another by the prior."""
    classes = len(prior)
    gold = np.arange(size) % classes if stratified else rng.choice(classes, size, p=prior)
    predicted, wrong = gold.copy(), rng.random(size) >= recalls[gold]
    while wrong.any():
        predicted[wrong] = rng.choice(classes, wrong.sum(), p=prior)
        wrong &= predicted == gold
    return predicted, gold


@pytest.mark.parametrize(
    ("prior", "recalls", "size", "stratified", "widest"),
    [
        pytest.param(np.ones(77), (0.7, 0.7), 77, True, 0.35, id="one row a class"),
        pytest.param(np.ones(300), (0.95, 0.4), 600, True, 0.15, id="two rows a class"),
        pytest.param(1 / np.arange(1, 51), (0.9, 0.5), 500, False, 0.22, id="skewed"),
        pytest.param(np.array([50, 1]), (0.999, 0.8), 250, False, 0.35, id="a rare class"),
        pytest.param(np.ones(4), (0.8, 0.8), 1000, False, 0.055, id="plenty"),
    ],
)
def test_the_interval_of_macro_f1_covers(prior, recalls, size, stratified, widest, monkeypatch):
    monkeypatch.setattr(bootstrap, "RESAMPLES", 40)
    rng, prior = np.random.default_rng(0), prior / prior.sum()
    recalls, labels = np.linspace(*recalls, len(prior)), list(map(str, range(len(prior))))
    plenty = simulated_labels(rng, prior, recalls, 200_000, stratified)
    truth = reference.f1_score(*plenty, average="macro")
    bounds = []
    for _ in range(100):
        sample = simulated_labels(rng, prior, recalls, size, stratified)
        outcomes = metrics.outcomes(*(part.astype(str).tolist() for part in sample), labels)
        bounds.append(intervals(*outcomes, metrics.scores)["f1"])
    low, high = np.transpose(bounds)
    assert np.mean((low <= truth) & (truth <= high)) >= 0.9
    assert np.mean(high - low) < widest


def test_a_flawless_small_sample_leaves_doubt():
    found = intervals(*metrics.outcomes("abcabcabc", "abcabcabc", "abc"), metrics.scores)
    expected = binomtest(9, 9).proportion_ci(method="wilson")
    assert found["f1"] == found["accuracy"] == pytest.approx(tuple(expected), abs=1e-4)
