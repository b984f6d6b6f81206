"""`framework.fit` and `framework.train` as guests in someone else's program."""

import random
import signal
from concurrent.futures import ThreadPoolExecutor

import hydra
import numpy as np
import pandas as pd
import pytest
import torch
from hydra.core.global_hydra import GlobalHydra

import framework
from framework import UserError
from support import QUIET, documents

BAYES = ["model=naive_bayes", "split.cross_validate=false"]
TEXTS, LABELS = map(list, zip(*documents(), strict=True))
TABLE = pd.DataFrame({"id": range(len(TEXTS)), "text": TEXTS, "label": LABELS}, range(900, 990))


@pytest.fixture(scope="module")
def expected():
    return framework.fit(BAYES, documents())


@pytest.mark.parametrize(
    ("given", "options"),
    [
        ([TABLE], {}),
        ([TABLE.set_axis(["a", "b", "c"], axis=1)], {"text_column": "b", "label_column": "c"}),
        ([TABLE.to_dict("records")], {}),
        ([list(zip(TEXTS, LABELS, strict=True))], {}),
        ([TABLE[["text", "label"]].to_numpy()], {}),
        ([TEXTS, LABELS], {}),
        ([TABLE["text"]], {"labels": TABLE["label"]}),
        ([TABLE[["text"]]], {"labels": np.array(LABELS)}),
        ([TABLE[["text"]], TABLE["label"]], {}),
        ([np.array(TEXTS)[:, None], np.array(LABELS)[:, None]], {}),
    ],
)
def test_every_form_of_data_gives_the_same_model(given, options, expected, tmp_path, capfd):
    model = framework.fit(BAYES, *given, **options)
    assert model.labels == expected.labels
    assert (model.probabilities(TEXTS) == expected.probabilities(TEXTS)).all()
    assert capfd.readouterr() == ("", "")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("number", [int, float, np.int64, np.float32])
def test_a_label_that_is_a_number_is_predicted_as_one(number):
    labels = [number(sorted(set(LABELS)).index(label)) for label in LABELS]
    for data in ([TEXTS, labels], [list(map(framework.Document, TEXTS, labels))]):
        assert framework.fit(BAYES, *data).predict(["secret agent", "latte"]) == [0, 1]


def test_pairs_train_a_normalizer():
    pairs = [(f"u r number {i}", f"you are number {i}") for i in range(20)]
    assert framework.fit(["model=lookup"], pairs).predict(["r u"]) == ["are you"]


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ([TABLE.assign(label=[*LABELS[:6], None, *LABELS[7:]])], r"(?i)row 7\b.*no label"),
        ([TEXTS, [*LABELS[:-1], float("nan")]], r"(?i)row 90\b.*no label"),
        ([[("a", "x"), ("b", "y", "z")]], r"Row 2 .* no \(text, label\) pair"),
        ([[*TEXTS[:3], None], list("abab")], "Text 4"),
        ([[float("nan"), *TEXTS[1:]], LABELS], "Text 1"),
        ([TEXTS, LABELS[1:]], "90 texts and 89 labels"),
        ([TEXTS], "no labels"),
        (["tickets.csv"], "Expected a list"),
        ([[]], "empty"),
    ],
)
def test_a_bad_row_is_named(given, message):
    with pytest.raises(UserError, match=message):
        framework.fit(BAYES, *given)


def test_a_column_in_the_overrides_counts_and_an_unknown_argument_is_refused():
    words = [*BAYES, "data=file", "data.label_column=queue"]
    assert framework.fit(words, TABLE.assign(queue=["x", "y"] * 45)).labels == ["x", "y"]
    with pytest.raises(UserError, match="no argument sample_weight"):
        framework.fit(BAYES, documents(), sample_weight=[1] * 90)


def test_the_result_is_saved_shown_and_given_a_column():
    model = framework.fit(["split.cross_validate=false"], TABLE)
    assert repr(model) == "<LinearClassifier: classification, 3 labels>"
    framework.save(model, "model")
    assert framework.load("model").predict(TABLE[["text"]]) == LABELS
    assert framework.load("model").saved_metadata["validation_scores"]["accuracy"] == 1


def test_the_callers_generators_and_signal_handlers_are_left_alone():
    def draws(between):
        for seed in (random.seed, np.random.seed, torch.manual_seed):
            seed(3)
        between()
        return random.random(), np.random.rand(), float(torch.rand(1))  # noqa: NPY002

    handlers = list(map(signal.getsignal, (signal.SIGINT, signal.SIGTERM)))
    undisturbed = draws(lambda: None)
    assert draws(lambda: framework.fit(["model.method=sampled", *BAYES[1:]], TABLE)) == undisturbed
    assert (
        draws(lambda: framework.train([*QUIET, "model=lookup", "data=chat_sample"])) == undisturbed
    )
    assert list(map(signal.getsignal, (signal.SIGINT, signal.SIGTERM))) == handlers


def test_ctrl_c_reaches_the_caller_as_usual(own_plugin):
    words = ["+callbacks.a._target_=own_plugin.learners.Signal", "+callbacks.a.names=[SIGINT]"]
    with pytest.raises(KeyboardInterrupt):
        framework.fit(["model=linear", *words], documents())


def test_threads_get_the_models_that_they_would_get_alone(own_plugin):
    def trained(seed):
        words = ["model=linear", "model.dropout=0.5", *BAYES[1:], f"seed={seed}"]
        return framework.fit(words, documents()).weights.tolist()

    with ThreadPoolExecutor(3) as pool:
        together = list(pool.map(trained, range(3)))
    assert together == list(map(trained, range(3)))
    assert together[0] != together[1]


def test_a_hydra_app_can_fit_and_train_and_go_on(tmp_path):
    (tmp_path / "app.yaml").write_text("rate: 3\n")
    with hydra.initialize_config_dir(str(tmp_path), version_base="1.3"):
        app = GlobalHydra.instance().hydra
        assert framework.fit(BAYES, TABLE).predict(["spy"]) == ["007"]
        assert framework.train([*QUIET, "model=lookup", "data=chat_sample"]).model.exists()
        assert GlobalHydra.instance().hydra is app
        assert hydra.compose("app", ["rate=4"]) == {"rate": 4}
    with hydra.initialize_config_dir(str(tmp_path), version_base="1.3"):
        assert "model" not in GlobalHydra.instance().hydra.list_all_config_groups()
