"""The classifier as a user meets it: its settings, teachers, curves, threads and installs."""

import dataclasses
import json
import os
import random
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import yaml

import framework
from altitude_dropout.learner import DropoutLearner
from framework import Document
from framework.training.pipeline import cross_validate
from support import QUIET, ROOT, documents, run, weights, write_csv

ONCE = ["split.cross_validate=false"]
TICKETS = [*QUIET, *ONCE, "data=file", "data.train=tickets.csv"]


def test_the_config_and_the_constructor_have_the_same_defaults():
    config = yaml.safe_load(
        (ROOT / "plugins/altitude_dropout/conf/model/dropout.yaml").read_bytes()
    )
    defaults = json.loads(json.dumps(dataclasses.asdict(DropoutLearner())))
    assert defaults == {key: config[key] for key in config.keys() - {"_target_", "task"}}


@pytest.mark.parametrize("method", ["dual", "marginalized", "sampled"])
def test_each_epoch_logs_the_scores_of_the_model_so_far(method, tmp_path):
    rng = random.Random(0)
    noisy = [(text, label if rng.random() < 0.6 else "other") for text, label in documents(200)]
    write_csv(tmp_path / "tickets.csv", noisy)
    result = framework.train([*TICKETS, f"model.method={method}", "model.epochs=8", "refit=false"])
    last = json.loads((result.path / "curves.jsonl").read_text().splitlines()[-1])
    for name in ("val/precision", "val/recall", "val/f1"):
        assert 0.2 < last[name] == pytest.approx(result.metrics[name]) != 1


@pytest.mark.parametrize("method", ["dual", "marginalized", "sampled"])
def test_a_refit_logs_its_scores_on_training_data(method, tmp_path):
    write_csv(tmp_path / "tickets.csv", documents())
    result = framework.train([*TICKETS, f"model.method={method}", "model.epochs=10"])
    last = json.loads((result.path / "curves.jsonl").read_text().splitlines()[-1])
    assert last["stage"] == "refit"
    assert last["train/precision"] == last["train/recall"] == last["train/f1"] == 1


def test_sampling_that_was_cut_short_resumes_to_the_same_weights(tickets):
    words = [*TICKETS, "model.method=sampled", "model.batch_size=16", "model.epochs=4"]
    unbroken, short = framework.train(words), framework.train([*words, "trainer.max_epochs=2"])
    resumed = framework.train([f"resume={short.path}", "trainer.max_epochs=4"])
    np.testing.assert_allclose(*(weights(r.model)["weights"] for r in (resumed, unbroken)), 1e-4)


def test_sampling_learns_on_when_resumed_for_more_epochs(tickets):
    words = [*TICKETS, "model.method=sampled", "model.batch_size=16", "refit=false"]
    first = framework.train([*words, "model.epochs=2"])
    before = weights(first.model)["weights"]
    after = weights(framework.train([f"resume={first.path}", "model.epochs=4"]).model)["weights"]
    assert np.linalg.norm(after - before) > 0.1 * np.linalg.norm(before)


@pytest.mark.parametrize("method", ["dual", "marginalized"])
def test_a_learning_rate_monitor_works(method, tickets):
    result = framework.train([*TICKETS, f"model.method={method}", "callbacks=lr_monitor"])
    assert '"lr-' in (result.path / "curves.jsonl").read_text()


def test_a_fold_learns_the_same_with_and_without_a_trainer():
    splits = framework.Splits(documents(60))
    plain, driven = (
        cross_validate(["split.folds=2", *words], splits)[0][0]
        for words in ([], ["trainer.max_epochs=100"])
    )
    assert driven.top_features
    assert not plain.top_features
    np.testing.assert_array_equal(plain.weights, driven.weights)


def test_few_labels_bring_one_mention_of_the_embedding_model(tmp_path, capsys):
    for count, mentions in ((24, 1), (300, 0)):
        write_csv(tmp_path / "tickets.csv", documents(count))
        framework.train([*QUIET, "data=file", "data.train=tickets.csv", "split.folds=2"])
        assert capsys.readouterr().err.count("model=embedding") == mentions


@pytest.mark.parametrize("method", ["dual", "marginalized"])
def test_a_student_learns_words_that_only_its_teacher_knew(method, classifier):
    few = [Document("card", "card lost"), Document("spy", "007"), Document("latte", "café")] * 3
    pool = [document.text for document in documents(150, seed=3)]
    words = [*ONCE, f"teacher={classifier}", f"model.method={method}"]
    student = framework.fit(words, few, unlabelled=pool)
    assert student.predict(["wallet", "martini", "beans"]) == ["card lost", "007", "café"]


def test_threads_share_a_model(classifier):
    batches = [[document.text for document in documents(200, seed)] for seed in range(8)]
    expected = list(map(framework.load(classifier).probabilities, batches))
    with ThreadPoolExecutor(4) as pool:
        found = list(pool.map(framework.load(classifier).probabilities, batches))
    np.testing.assert_array_equal(found, expected)


def test_predicting_needs_neither_scipy_nor_torch(classifier):
    program = (
        "import sys; sys.modules.update(scipy=None, torch=None); import framework;"
        "model = framework.load(sys.argv[1]);"
        "print(model.predict(['spy']), set(model.predict(['secret agent'] * 1000)))"
    )
    assert run([sys.executable, "-c", program, classifier]).stdout == "['007'] {'007'}\n"


@pytest.mark.slow
def test_kernels_run_where_numba_has_no_place_for_its_cache():
    """Permissions don't bind root, so Numba is told to look only where it may not write."""
    program = (
        "import framework, numba, numpy, pytest;"
        "from altitude_dropout.text.vocabulary import _range_sizes as kernel;"
        "pytest.raises(RuntimeError, numba.njit, kernel, cache=True);"
        "print(framework.compiled(kernel)(numpy.arange(3)).sum())"
    )
    variables = {"NUMBA_CACHE_LOCATOR_CLASSES": "UserProvidedCacheLocator", "NUMBA_CACHE_DIR": ""}
    assert run([sys.executable, "-c", program], env=os.environ | variables).stdout == "3\n"


def test_a_common_label_has_its_own_threshold_and_a_rare_one_leans_on_the_others():
    truth = np.zeros((1000, 4), bool)
    truth[:400, 0] = truth[:400, 1] = truth[0, 2] = True
    probabilities = np.where(truth, [0.9, 0.45, 0.99, 0], [0.7, 0.05, 0.05, 0.05])
    high, low, rare, unseen = framework.best_thresholds(probabilities, truth)
    assert (high, low, unseen) == pytest.approx((0.8, 0.25, 0.25), abs=0.01)
    assert unseen < rare < 0.35  # alone it would be cut at 0.52


@pytest.mark.parametrize("setting", ["tolerance=0.1", "l2=30", "recalibrate=false", "method=null"])
def test_the_default_method_is_dual_whatever_else_is_set(setting, tickets):
    result = framework.train([*TICKETS, f"model.{setting}"])
    assert '"train/change"' in (result.path / "curves.jsonl").read_text()


@pytest.mark.parametrize(
    ("old", "method"),
    [
        ({"method": None, "l2": None}, "dual"),
        ({"method": None, "l2": 0}, "marginalized"),
        ({"method": None, "recalibrate": False}, "marginalized"),
        ({"method": "dual", "tolerance": 0.1}, "dual"),
    ],
)
def test_an_old_run_keeps_the_method_that_it_had(old, method):
    assert DropoutLearner.upgrade_settings(old, 2) == old | {"method": method, "min_char_ngrams": 2}
