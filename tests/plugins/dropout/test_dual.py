"""The default method, against scikit-learn and a direct minimization over real thinnings."""

import numpy as np
import pytest
import torch
from sklearn.feature_extraction.text import CountVectorizer, TfidfTransformer
from sklearn.svm import LinearSVC

import framework
from altitude_corpora import poisson
from altitude_dropout.dual import problem as dual
from altitude_dropout.paper.losses import thin
from support import documents

PLAIN = "word_ngrams=1 char_ngrams=0 pair_window=0 edges=false counts=true min_count=1 nb_power=0"
PLAIN += " idf_power=0 length_power=0 class_weight=none tolerance=0.0001 method=dual"


def topics(classes, count):
    words = {f"c{i:02}": [f"w{i}", f"w{i + 1}", f"v{i % 7}"] for i in range(classes)}
    return documents(count, topics=words)


def counted(examples):
    vectorizer = CountVectorizer(token_pattern=r"\S+")
    counts = vectorizer.fit_transform([example.text for example in examples])
    return counts, list(vectorizer.get_feature_names_out())


def trained(examples, words, settings, **options):
    settings = dict(word.split("=") for word in f"{PLAIN} {settings}".split())
    overrides = [f"model.{name}={value}" for name, value in settings.items()]
    model = framework.fit(overrides, examples, examples[:4], **options)
    intercepts, *scores = model.scores(["", *words]) / dual.LOGIT_SCALE
    return np.array(scores) - intercepts, intercepts


def svm(features, examples, l2, sample_weight=None, **options):
    """Our intercept is drawn to the label's mean. A constant feature can only do that for 0."""
    scaling = (l2 * dual.INTERCEPT_EASE) ** 0.5
    model = LinearSVC(C=1 / (2 * l2), intercept_scaling=scaling, tol=1e-8, **options)
    return model.fit(features, [example.label for example in examples], sample_weight)


def test_no_dropout_is_a_linear_svm_with_the_same_sample_weights():
    examples, weights = topics(2, 100), np.tile([0.5, 0.5, 1.5, 1.5], 25)
    counts, words = counted(examples)
    found, intercept = trained(examples, words, "dropout_rate=0 l2=3", weights=weights)
    reference = svm(counts, examples, 3, weights)
    np.testing.assert_allclose(found.T, reference.coef_, atol=2e-3)
    np.testing.assert_allclose(intercept, reference.intercept_, atol=2e-3)


def test_idf_in_the_penalty_is_idf_in_the_features():
    examples = topics(2, 100)
    counts, words = counted(examples)
    idf = TfidfTransformer().fit(counts).idf_
    squares = np.asarray(counts.power(2).sum(axis=0))[0]
    scales = idf * np.sqrt(squares.sum() / (squares @ idf**2))
    found, _ = trained(examples, words, "dropout_rate=0 l2=3 idf_power=1")
    reference = svm(counts.toarray() * scales, examples, 3)
    np.testing.assert_allclose(found.T, reference.coef_ * scales, atol=2e-3)


@pytest.mark.parametrize(
    ("examples", "noise"),
    [
        (poisson.documents(60, 60, 1.0, np.random.default_rng(0)), "blankout"),
        (topics(3, 60), "binomial"),
        (topics(18, 90), "binomial"),
    ],
    ids=["one lane", "four lanes", "two blocks"],
)
def test_it_minimizes_the_loss_of_thinned_documents(examples, noise):
    counts, words = counted(examples)
    ours = trained(examples, words, f"dropout_rate=0.4 l2=2 noise={noise}")
    labels = np.array([example.label for example in examples])
    signs = torch.tensor(2.0 * (labels[:, None] == np.unique(labels)[-len(ours[1]) :]) - 1).float()
    torch.manual_seed(0)
    thinned = thin(torch.tensor(counts.toarray()).float().repeat(150, 1, 1), 0.4, noise) / 0.6

    def loss(weights, intercepts):
        shortfalls = (1 - signs * (thinned @ weights + intercepts)).relu()
        pull = ((intercepts - signs.mean(dim=0)) ** 2).sum() / dual.INTERCEPT_EASE
        return ((shortfalls**2).mean(dim=0).sum() + 2 * (weights**2).sum() + pull) / 2

    best = [torch.zeros(part.shape, requires_grad=True) for part in ours]
    optimizer = torch.optim.LBFGS(best, max_iter=60, line_search_fn="strong_wolfe")

    def step():
        optimizer.zero_grad()
        (value := loss(*best)).backward()
        return value

    optimizer.step(step)
    reached, without_dropout = (
        loss(*(torch.tensor(part).float() for part in each)).item()
        for each in (ours, trained(examples, words, "dropout_rate=0 l2=2"))
    )
    assert reached < 1.04 * loss(*best).item() < without_dropout


def test_a_large_model_keeps_its_strongest_weights_and_nearly_its_scores(monkeypatch, tmp_path):
    examples = topics(18, 180)
    texts, words = [example.text for example in examples], ["split.cross_validate=false"]
    whole = framework.fit(words, examples)
    for limit in ("MAX_DENSE_WEIGHTS", "KEPT_WEIGHTS"):
        monkeypatch.setattr(dual, limit, whole.weights.size // 2)
    framework.save(framework.fit(words, examples), tmp_path / "sparse")
    sparse = framework.load(tmp_path / "sparse")
    assert sparse.weights.size == pytest.approx(whole.weights.size / 2, rel=0.1)
    np.testing.assert_allclose(sparse.scores(texts), whole.scores(texts), atol=0.4)
    assert sparse.explain(texts[0], "c00")[0][0] == whole.explain(texts[0], "c00")[0][0]
