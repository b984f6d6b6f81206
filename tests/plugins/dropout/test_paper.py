"""The loss and the paper's claims, against enumeration, simulation and scikit-learn."""

import itertools

import numpy as np
import pytest
import scipy.sparse
import torch
from scipy import stats
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import MultinomialNB
from sklearn.utils.class_weight import compute_sample_weight

import framework
from altitude_corpora import poisson
from altitude_dropout.paper.losses import expected_logistic_loss, thin
from altitude_dropout.paper.products import Sparse, product
from altitude_dropout.paper.recalibration import recalibrated_intercepts
from support import documents

WORDS = [f"w{number}" for number in range(1, 501)]
CORPUS = poisson.documents(300, 150, 1.0, np.random.default_rng(0))
TEXTS, LABELS = zip(*CORPUS, strict=True)
COUNTS = CountVectorizer(vocabulary=WORDS).transform(TEXTS)
NO_VALIDATION = "+trainer.limit_val_batches=0"


def trained(*settings, corpus=CORPUS):
    words = ["experiment=dropout_paper", "model.tolerance=1e-7", *(f"model.{s}" for s in settings)]
    intercept, *scores = framework.fit([*words, NO_VALIDATION], corpus, corpus[:4]).scores(
        ["", *WORDS]
    )[:, 0]
    return np.array(scores) - intercept, intercept


def cosine(first, second):
    return first @ second / np.linalg.norm(first) / np.linalg.norm(second)


def test_no_dropout_is_logistic_regression():
    weights, intercept = trained("dropout_rate=0", "l2=2")
    reference = LogisticRegression(C=1 / 2, tol=1e-9, max_iter=5000).fit(COUNTS, LABELS)
    np.testing.assert_allclose(weights, reference.coef_[0], atol=3e-3)
    assert intercept == pytest.approx(reference.intercept_[0], abs=0.05)


def test_the_weights_turn_toward_naive_bayes_as_dropout_grows():
    bayes = np.diff(MultinomialNB(alpha=1e-3).fit(COUNTS, LABELS).feature_log_prob_, axis=0)[0]
    cosines = [cosine(trained(f"dropout_rate={rate}")[0], bayes) for rate in (0.1, 0.9, 0.999)]
    assert cosines == sorted(cosines)
    assert cosines[0] < 0.9 < 0.99 < cosines[-1]


@pytest.mark.parametrize("noise", ["binomial", "blankout"])
def test_the_fast_path_finds_what_sampling_finds(noise):
    shared = ["dropout_rate=0.5", "l2=1", f"noise={noise}"]
    fast, sampled = trained(*shared)[0], trained(*shared, "method=sampled", "epochs=300")[0]
    assert cosine(fast, sampled) > 0.98
    assert np.linalg.norm(fast) == pytest.approx(np.linalg.norm(sampled), rel=0.15)


@pytest.mark.parametrize("noise", ["binomial", "blankout"])
@pytest.mark.parametrize("rate", [0, 0.3, 0.8])
def test_both_losses_against_exact_enumeration(noise, rate):
    counts, weights = np.array([3, 1, 2, 4]), np.array([0.5, -0.7, 0.3, 0.2])
    if noise == "binomial":
        outcomes = np.array(list(itertools.product(*(range(n + 1) for n in counts))))
        chances = stats.binom.pmf(outcomes, counts, 1 - rate).prod(axis=1)
    else:
        kept = np.array(list(itertools.product((0, 1), repeat=4)))
        outcomes, chances = kept * counts, stats.bernoulli.pmf(kept, 1 - rate).prod(axis=1)
    exact = chances @ np.logaddexp(0, -outcomes @ weights)

    variance = rate * (1 - rate) * weights**2 @ (counts if noise == "binomial" else counts**2)
    moments = map(torch.tensor, ((1 - rate) * weights @ counts, variance, 1.0))
    assert expected_logistic_loss(*moments).item() == pytest.approx(
        exact, rel=0.03 if rate else 1e-6
    )
    torch.manual_seed(0)
    draws = thin(torch.tensor(counts).float().repeat(50_000, 1), rate, noise).numpy()
    assert np.logaddexp(0, -draws @ weights).mean() == pytest.approx(exact, rel=0.01)


def test_the_product_is_the_dense_one_and_its_gradients_match_finite_differences():
    counts = scipy.sparse.csr_array(COUNTS[:3, :12], dtype=np.float32)
    matrices = Sparse.of(counts), Sparse.of(counts.T.tocsr())

    def loss(weights):
        mean, variance = 0.5 * product(*matrices, weights), 0.25 * product(*matrices, weights**2)
        return expected_logistic_loss(mean, variance, torch.tensor(-1.0))

    start = torch.linspace(-1, 1, 36, dtype=torch.float64).view(12, 3)
    np.testing.assert_allclose(product(*matrices, start), counts.toarray() @ start.numpy())
    assert torch.autograd.gradcheck(loss, start.requires_grad_())


def test_the_intercept_is_recalibrated_on_whole_documents():
    rows = [i for i, label in enumerate(LABELS) if label == "0" or i % 4 == 0]
    skewed, ones = [CORPUS[i] for i in rows], sum(LABELS[i] == "1" for i in rows)

    def expected_ones(recalibrate):
        weights, intercept = trained(
            "dropout_rate=0.99", f"recalibrate={recalibrate}", corpus=skewed
        )
        return stats.logistic.cdf(COUNTS[rows] @ weights + intercept).sum()

    assert expected_ones(True) == pytest.approx(ones, abs=0.05)
    assert expected_ones(False) != pytest.approx(ones, abs=0.5)


def test_recalibration_finds_the_middle_of_a_wide_gap():
    scores, targets = (
        np.array([[-300.0], [-20], [100], [900]]),
        np.array([[0], [0], [1], [1]], bool),
    )
    assert recalibrated_intercepts(scores, targets, np.ones(4)) == pytest.approx([-40], abs=0.01)


@pytest.mark.parametrize("examples", [CORPUS, documents()], ids=["two classes", "three"])
def test_naive_bayes_matches_scikit_learn(examples):
    texts, labels = zip(*examples, strict=True)
    counts = CountVectorizer(token_pattern=r"\S+").fit_transform(texts)
    ours = framework.fit(["model=naive_bayes", "model.calibrate=false"], examples, examples[:4])
    balanced = compute_sample_weight("balanced", labels)
    expected = MultinomialNB().fit(counts, labels, balanced).predict_proba(counts)
    np.testing.assert_allclose(ours.probabilities(texts), expected, atol=1e-4)


def test_theorem_1_in_simulation():
    torch.manual_seed(0)
    weights, rate, exponents = torch.linspace(-1, 1.3, 20), 0.5, []
    for intensity in (0.5, 4, 9):
        whole = torch.poisson(torch.full((200_000, 20), float(intensity)))
        errors = [
            (x @ weights < 0).float().mean().item() for x in (whole, thin(whole, rate, "binomial"))
        ]
        z = (intensity * weights.sum() / (intensity * weights @ weights).sqrt()).item()
        assert errors == pytest.approx(stats.norm.cdf([-z, -z * (1 - rate) ** 0.5]), rel=0.2)
        exponents.append(np.log(errors[0]) / np.log(errors[1]))
    assert 1 < exponents[0] < exponents[1] < exponents[2] < 1 / (1 - rate)


@pytest.mark.parametrize(("second_topic", "holds"), [([1.0, 3.0], True), ([2.0, 6.0], False)])
def test_proposition_4_holds_just_when_lengths_are_equal(second_topic, holds):
    torch.manual_seed(0)
    labels = torch.randint(2, (400_000,))
    whole = torch.poisson(torch.tensor([[2.5, 1.5], second_topic])[labels])
    posteriors = [
        labels[(x == torch.tensor([1, 2])).all(1)].float().mean().item()
        for x in (whole, thin(whole, 0.5, "binomial"))
    ]
    assert (abs(posteriors[0] - posteriors[1]) < 0.015) == holds
