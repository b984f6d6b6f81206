"""The head's mathematics, against independent computations on made-up vectors."""

import numpy as np
import pytest
from sklearn.kernel_ridge import KernelRidge
from sklearn.metrics import f1_score, recall_score

from altitude_embedding import as_words
from altitude_embedding.head import ridge
from altitude_embedding.head.module import Batch, KernelModule
from altitude_embedding.head.names import has_word
from altitude_embedding.head.ridge import Examples, Kernel
from altitude_embedding.head.sampling import sampled
from altitude_embedding.head.self_training import self_trained
from framework import Document

KERNEL = Kernel.initial([1])


def clusters(classes, distance, seed=0):
    """For each of `classes`, a vector of one pooling near that class's own point."""
    noise = np.random.default_rng(seed).normal(size=(len(classes), 1, 64))
    return (noise + distance * np.eye(64)[classes, None]).astype(np.float16)


def examples_of(vectors, classes, weights=None, multilabel=False):
    truth = np.eye(max(classes) + 1, dtype=np.float32)[classes]
    weights = np.ones(len(classes)) if weights is None else weights
    return Examples(vectors, truth, np.float32(weights), multilabel, names=None)


@pytest.fixture
def examples():
    """Three labels, which only the first of two poolings tells apart."""
    rng = np.random.default_rng(0)
    classes = np.arange(60) % 3
    vectors = rng.normal(size=(60, 2, 16))
    vectors[:, 0, :3] += 3 * np.eye(3)[classes]
    return examples_of(vectors.astype(np.float16), classes, rng.uniform(0.5, 2, 60), True)


def scikit_learn_outputs(examples, kernel, train, test):
    """exp γ(a·b − 1) is exp(−γ|a − b|² / 2) for unit vectors."""
    offsets = examples.vectors - examples.vectors.astype(float).mean(axis=0)
    unit = offsets / np.linalg.norm(offsets, axis=2, keepdims=True)
    x = (unit * np.sqrt(kernel.sharpness)[:, None]).reshape(len(unit), -1)
    ridges = kernel.ridge / examples.weights + ridge.MIN_RIDGE
    model = KernelRidge(alpha=1, kernel="rbf", gamma=0.5)
    model.fit(x[train], examples.truth[train], sample_weight=1 / ridges[train])
    return model.predict(x[test])


def test_the_head_is_kernel_ridge_regression(examples):
    kernel = Kernel(np.float32([1.5, 0.2]), ridge=0.1)
    expected = scikit_learn_outputs(examples, kernel, slice(None), slice(None))
    assert ridge.on_texts(examples, kernel)(examples.vectors) == pytest.approx(expected, abs=1e-3)


def test_the_closed_form_equals_leaving_each_example_out(examples):
    kernel = Kernel.initial([2])
    logits = KernelModule(kernel, list("abc"), True)(Batch.of(examples)).detach().numpy()
    for row in (0, 17, 59):
        (output,) = scikit_learn_outputs(examples, kernel, np.arange(60) != row, [row])
        assert logits[row] == pytest.approx(kernel.scale * output + kernel.intercept, abs=2e-3)


def test_the_kernel_learns_which_pooling_tells(examples):
    module = KernelModule(Kernel(np.float32([0.5, 0.5])), list("abc"), multilabel=False)
    optimizer, batch = module.configure_optimizers(), Batch.of(examples)
    for _ in range(10):
        optimizer.zero_grad()
        module.loss(batch).backward()
        optimizer.step()
    telling, noisy = module.learned().sharpness
    assert telling > 3 * noisy


def test_more_examples_of_some_classes_dont_crowd_out_the_others():
    truth = np.arange(2000) % 10
    test = clusters(truth, 4, seed=1)

    def f1(counts):
        classes = np.repeat(np.arange(10), counts)
        regression = ridge.on_texts(examples_of(clusters(classes, 4), classes), KERNEL)
        return f1_score(truth, regression(test).argmax(axis=1), average="macro")

    assert f1([3, 30] * 5) > f1([3] * 10) + 0.02


def test_a_class_whose_examples_weigh_more_is_given_more():
    classes, test = np.arange(40) % 2, clusters(np.arange(1000) % 2, 2, seed=1)

    def share(weights):
        examples = examples_of(clusters(classes, 2), classes, np.array(weights)[classes])
        return ridge.on_texts(examples, KERNEL)(test).argmax(axis=1).mean()

    assert share([0.2, 1.8]) > share([1, 1]) + 0.1 > share([1.8, 0.2]) + 0.2


def before_and_after_self_training(labelled, pool, truth):
    """The predictions for texts of the classes `truth`. The other two list classes too."""
    examples, test = examples_of(clusters(labelled, 3.5), labelled), clusters(truth, 3.5, seed=2)
    alone, vectors = ridge.on_texts(examples, KERNEL), clusters(pool, 3.5, seed=1)
    factors, regression, offsets = self_trained(
        vectors, KERNEL.scale * alone(vectors), examples.truth.sum(axis=0), multilabel=False
    )
    logits = KERNEL.scale * alone(test)
    return logits.argmax(axis=1), (factors * logits + regression(test) + offsets).argmax(axis=1)


def test_self_training_finds_the_clusters_that_few_labels_miss():
    classes = np.arange(600) % 4
    before, after = before_and_after_self_training(classes[:12], classes, classes)
    assert np.mean(after == classes) > np.mean(before == classes) + 0.04


def test_a_pool_that_lacks_some_classes_doesnt_erase_them():
    truth = np.arange(1000) % 10
    predictions = before_and_after_self_training(truth[:20], np.arange(800) % 5, truth)
    before, after = (f1_score(truth, each, average=None) for each in predictions)
    assert after.mean() > before.mean() - 0.01
    assert after.min() > before.min() / 2


@pytest.mark.parametrize("label", ["lost_card", "LostCard", "LOST-CARD", "lost: card"])
def test_a_label_reads_as_words(label):
    assert as_words(label) == "lost card"


def test_a_name_needs_a_word_to_count():
    assert list(filter(has_word, ["0", "B", "c1", "top_up", "退款"])) == ["top_up", "退款"]


def test_a_sample_keeps_rare_classes_and_groups_of_a_class():
    skewed = [Document(str(i), "rare" if i < 3 else "common") for i in range(100)]
    assert sampled(skewed, 10)[:3] == [0, 1, 2]
    many = [Document(str(i), str(i % 50)) for i in range(500)]
    assert len({many[row].label for row in sampled(many, 20, together=5)}) == 4


def recalls_from_names(pool, bias=KERNEL.intercept):
    """Of 12 classes, without the `pool` and with it. A name is near its class's own point."""
    truth = np.arange(3600) % 12
    names = np.eye(64, 12) + np.random.default_rng(3).normal(size=(64, 12)) / 12
    vectors, test = clusters(pool, 4), clusters(truth, 4, seed=1)
    first, logits = (np.float32(each[:, 0] @ names + bias) for each in (vectors, test))
    factors, linear, offsets = self_trained(vectors, first, np.zeros(12, np.float32), False)
    return (
        recall_score(truth, each.argmax(axis=1), average=None)
        for each in (logits, factors * logits + linear(test) + offsets)
    )


@pytest.mark.parametrize("size", [50, 260, 1000])
@pytest.mark.parametrize(
    "mix",
    [np.ones(12), 1 / np.arange(1, 13), 1 / np.arange(1, 13) ** 2, np.arange(12) % 2],
    ids=["even", "skewed", "dominated", "half absent"],
)
def test_a_pool_costs_names_at_most_a_point_on_its_own_mix_or_an_even_one(size, mix):
    shares = mix / mix.sum()
    before, after = recalls_from_names(np.random.default_rng(0).choice(12, size, p=shares))
    assert (after - before) @ shares > -0.01
    assert (after - before).mean() > -0.01


def test_a_pool_corrects_a_name_that_lies_near_all_texts():
    before, after = recalls_from_names(np.arange(600) % 12, bias=3 * np.eye(12)[5])
    assert after.mean() > before.mean() + 0.15


def test_self_training_improves_each_of_several_labels():
    def draw(size, seed):
        truth = np.random.default_rng(seed).random((size, 4)) < [0.4, 0.3, 0.2, 0.1]
        vectors = clusters(np.zeros(size, int), 0, seed) + 4 * (truth @ np.eye(4, 64))[:, None]
        names = np.eye(64, 4) + np.random.default_rng(3).normal(size=(64, 4)) / 8
        return truth, vectors, np.float32(vectors[:, 0] @ names - 2.5)

    (_, vectors, first), (truth, test, logits) = draw(600, 0), draw(2000, 1)
    factors, linear, offsets = self_trained(vectors, first, np.full(4, 3, np.float32), True)
    before, after = (
        f1_score(truth, each > 0, average=None)
        for each in (logits, factors * logits + linear(test) + offsets)
    )
    assert (after > before).all()
