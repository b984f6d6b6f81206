"""The parts of model=embedding, each against an independent computation."""

import numpy as np
import pytest
import torch
from sklearn.kernel_ridge import KernelRidge

from altitude_embedding import encoder_for
from altitude_embedding.blending import fit_blend
from altitude_embedding.encoder.defaults import ENGLISH, MULTILINGUAL, candidates_for
from altitude_embedding.encoder.embedder import Embedder
from altitude_embedding.head import ridge
from altitude_embedding.head.classifier import KernelClassifier
from altitude_embedding.head.examples import as_words, label_names, sampled
from altitude_embedding.head.ridge import Batch, Examples, KernelModule
from framework import Document, to_probabilities
from support import documents

TEXTS = [document.text for document in documents(30)] + ["", "lost", "a b c " * 100, "\ud800"]


@pytest.fixture
def examples():
    """Three classes, which only the first of two poolings tells apart."""
    rng = np.random.default_rng(0)
    classes = np.arange(60) % 3
    vectors = rng.normal(size=(60, 2, 16))
    vectors[:, 0, :3] += 3 * np.eye(3)[classes]
    weights = rng.uniform(0.5, 2, 60).astype(np.float32)
    targets = np.eye(3, dtype=np.float32)[classes]
    return Examples(vectors.astype(np.float16), targets, weights, np.zeros(60, bool))


def scikit_learn_logits(examples, kernel, train, test):
    """exp γ(a·b − 1) is exp(−γ|a − b|² / 2) for unit vectors."""
    offsets = examples.vectors - examples.vectors.astype(float).mean(axis=0)
    unit = offsets / np.linalg.norm(offsets, axis=2, keepdims=True)
    x = (unit * np.sqrt(kernel.sharpness)[:, None]).reshape(len(unit), -1)
    ridges = kernel.ridges[0] / examples.weights + ridge.LEAST_RIDGE
    model = KernelRidge(alpha=1, kernel="rbf", gamma=0.5)
    model.fit(x[train], examples.targets[train], sample_weight=1 / ridges[train])
    return kernel.scale * model.predict(x[test]) + kernel.intercept


def test_the_head_is_kernel_ridge_regression(examples):
    kernel = ridge.Kernel(np.float32([1.5, 0.2]), np.float32([0.1, 0.1]), 7.0, -2.0)
    coefficients = ridge.coefficients(examples, kernel)
    head = KernelClassifier(None, examples.vectors, kernel.sharpness, coefficients, -2, labels=[])
    expected = scikit_learn_logits(examples, kernel, slice(None), slice(None))
    assert head.logits(examples.vectors) == pytest.approx(expected, abs=2e-3)


def test_the_closed_form_equals_leaving_each_example_out(examples):
    module = KernelModule(2, multilabel=False)
    logits = module(Batch.of(examples)).detach().numpy()
    for row in (0, 17, 59):
        others = np.arange(60) != row
        expected = scikit_learn_logits(examples, module.kernel(), others, [row])[0]
        assert logits[row] == pytest.approx(expected, abs=2e-3)


def test_the_kernel_learns_which_pooling_tells(examples):
    module, batch = KernelModule(2, multilabel=False), Batch.of(examples)
    optimizer = module.configure_optimizers()
    for _ in range(10):
        optimizer.zero_grad()
        module.losses(batch).mean().backward()
        optimizer.step()
    telling, noisy = module.kernel().sharpness
    assert telling > 3 * noisy


def test_self_training_finds_the_clusters_that_few_labels_miss():
    rng = np.random.default_rng(0)
    classes = np.arange(1000) % 4
    vectors = (rng.normal(size=(1000, 1, 64)) + 3.5 * np.eye(64)[classes, None]).astype(np.float16)
    ones, targets = np.ones(12, np.float32), np.eye(4, dtype=np.float32)[classes[:12]]
    few, pool, test = (
        Examples(vectors[:12], targets, ones, ones < 0),
        vectors[12:600],
        vectors[600:],
    )
    kernel = KernelModule(1, multilabel=False).kernel()

    def head(examples, coefficients):
        return KernelClassifier(None, examples, kernel.sharpness, coefficients, 0, labels=[])

    alone = head(few.vectors, ridge.coefficients(few, kernel))
    trained = head(vectors[:600], ridge.self_trained(few, pool, alone.logits(pool), kernel, False))
    before, after = (
        np.mean(h.logits(test).argmax(axis=1) == classes[600:]) for h in (alone, trained)
    )
    assert before < 0.85 and after > 0.93


@pytest.mark.parametrize("multilabel", [False, True])
def test_the_blend_recovers_the_weights_that_made_the_labels(multilabel):
    rng = np.random.default_rng(0)
    scores = rng.normal(size=(6000, 4, 2)) * [2, 0.1]
    chances = to_probabilities(scores @ [0.6, 9.0] - 1, multilabel)
    if multilabel:
        truth = rng.random(chances.shape) < chances
    else:
        truth = rng.multinomial(1, chances).astype(bool)
    weights, intercept, share = fit_blend(scores, truth, multilabel, None)
    assert weights == pytest.approx([0.6, 9.0], rel=0.08)
    assert share == pytest.approx(0.9 / (1.2 + 0.9), abs=0.03)
    assert not multilabel or intercept == pytest.approx(-1, abs=0.08)
    assert fit_blend(scores, truth, multilabel, 0.0)[0][1] == 0


def test_the_quantized_graph_agrees_with_torch(tiny_encoder):
    """Torch's path is the one that a GPU takes."""
    embedder = Embedder(str(tiny_encoder), max_tokens=32)
    exact = embedder.with_torch(TEXTS, "cpu", "32-true")
    cosines = (embedder.encoder.embed(TEXTS) * np.float32(exact)).sum(axis=2)
    assert cosines.min() > 0.998


@pytest.mark.gpu
@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA GPU")
def test_a_gpu_gives_the_same_vectors(tiny_encoder):
    embedder = Embedder(str(tiny_encoder), max_tokens=32)
    exact = embedder.with_torch(TEXTS, "cuda", "32-true")
    assert embedder.encoder.embed(TEXTS) == pytest.approx(exact, abs=0.02)


def test_a_vector_is_the_same_in_any_batch(tiny_encoder, monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "2")
    encoder = encoder_for([], str(tiny_encoder), max_tokens=500)  # more than it has positions for
    alone = np.concatenate([encoder.embed([text]) for text in TEXTS])
    assert np.array_equal(encoder.embed(TEXTS), alone)


@pytest.mark.parametrize("label", ["lost_card", "LostCard", "LOST-CARD", "lost: card"])
def test_a_label_reads_as_words(label):
    assert as_words(label) == "lost card"


def test_labels_without_a_word_are_no_examples():
    labelled = [Document("text", label) for label in ("0", "B", "c1", "top_up", "退款")]
    assert label_names(labelled) == [Document("top up", "top_up"), Document("退款", "退款")]


def test_a_sample_keeps_rare_classes_and_groups_of_a_class():
    skewed = [Document(str(i), "rare" if i < 3 else "common") for i in range(100)]
    assert sampled(skewed, 10)[:3] == [0, 1, 2]
    many = [Document(str(i), str(i % 50)) for i in range(500)]
    assert len({many[row].label for row in sampled(many, 20, together=5)}) == 4


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("@bank my card hasnt arrived, where is it?? https://t.co/xq7", ENGLISH),
        ("Metformin attenuates hepatic output in patients", ENGLISH + MULTILINGUAL),
        ("Meine Karte ist noch nicht angekommen, was soll ich tun?", MULTILINGUAL),
        ("No me ha llegado la tarjeta, ¿qué hago ahora?", MULTILINGUAL),
        ("我的卡还没有到", MULTILINGUAL),
    ],
)
def test_the_default_encoders_follow_the_language(text, expected):
    assert candidates_for([text]) == expected
