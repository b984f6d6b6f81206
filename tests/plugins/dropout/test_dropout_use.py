"""The classifier as a user meets it: scripts, size, teachers, the bar, threads and installs."""

import dataclasses
import json
import os
import pickle
import random
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import yaml
from sklearn.utils import check_random_state

import framework
from altitude_corpora import poisson
from altitude_dropout.estimator import DropoutClassifier
from altitude_dropout.learner import DropoutLearner
from altitude_dropout.sharding import Shard
from altitude_dropout.text import characters, features, vocabulary
from framework import Document
from support import QUIET, ROOT, SAVED, documents, run, weights, write_csv

ONCE = ["split.cross_validate=false"]
TICKETS = [*QUIET, *ONCE, "data=file", "data.train=tickets.csv"]


def tokens(text, turkic=False):
    kinds = features.Features(1, 0, 0, False, version=features.VERSION)
    blank = features.Featurizer(characters.character_table(turkic), kinds, np.empty(0, np.int64))
    return blank.located([text])[0].split()


@pytest.mark.parametrize(
    ("text", "same"),
    [
        ("STRASSE", "straße"),
        ("SINIR", "sınır"),
        ("ΟΔΟΣ", "οδός"),
        ("مَدْرَسَةٌ", "مدرسة"),
        ("👍🏽", "👍"),
    ],
)
def test_two_ways_of_writing_a_word_are_one_token(text, same):
    assert tokens(text) == tokens(same)
    assert len(tokens(text)) == 1


def test_a_joined_emoji_and_a_flag_are_one_token_each():
    assert tokens("so👩\u200d💻🇫🇷🇩🇪") == ["so", "👩\u200d💻", "🇫🇷", "🇩🇪"]


def test_turkish_data_keeps_its_two_letters_i_apart():
    examples = [Document("sınır kapısı", "border"), Document("sinir krizi", "nerve")] * 5
    assert framework.fit(ONCE, examples).predict(["SINIR", "SİNİR"]) == ["border", "nerve"]


def test_a_released_model_keeps_its_tokenizer():
    model = framework.load(SAVED / "dropout" / "model")
    assert model._featurizer.located(["Straße مَدْرَسَةٌ"])[0].split() == ["straße", "مَدْرَسَةٌ"]


def test_a_line_of_a_million_chinese_characters_is_classified():
    examples = [Document("我很喜欢这个", "good"), Document("我很讨厌这个", "bad")] * 5
    assert framework.fit(ONCE, examples).predict(["我很讨厌这个" * 185_000]) == ["bad"]


def test_counting_in_several_passes_finds_the_same_vocabulary(monkeypatch):
    kinds = features.Features(2, 4, 2, "log", True, features.VERSION)
    blank = features.Featurizer(characters.character_table(), kinds, np.empty(0, np.int64))
    texts = [document.text for document in documents()]
    once = vocabulary.learn(blank, texts, 3, 10**6, Shard())
    monkeypatch.setattr(vocabulary, "ONE_PASS_KEYS", 0)
    monkeypatch.setattr(vocabulary, "PART_CHARACTERS", 100)
    np.testing.assert_equal(vocabulary.learn(blank, texts, 3, 10**6, Shard()), once)


def test_the_config_and_the_constructor_have_the_same_defaults():
    config = yaml.safe_load(
        (ROOT / "plugins/altitude_dropout/conf/model/dropout.yaml").read_bytes()
    )
    defaults = json.loads(json.dumps(dataclasses.asdict(DropoutLearner())))
    assert defaults == {key: config[key] for key in config.keys() - {"_target_", "task"}}


@pytest.mark.parametrize(("classes", "method"), [(2, "dual"), (20, "dual"), (3, "marginalized")])
def test_a_size_limit_holds_for_the_whole_folder(classes, method, tmp_path):
    rng = random.Random(0)
    topics = {str(i): [f"{rng.getrandbits(32):x}" for _ in range(6)] for i in range(classes)}
    examples = [
        Document(f"{text} {rng.getrandbits(64):x}", label)
        for text, label in documents(400, 0, topics)
    ]
    words = [*ONCE, "model.max_megabytes=0.06", f"model.method={method}"]
    framework.save(framework.fit(words, examples), tmp_path / "model")
    files = [file for file in (tmp_path / "model").rglob("*") if file.is_file()]
    assert 40_000 < sum(file.stat().st_size for file in files) <= 60_000
    texts, labels = zip(*documents(100, 1, topics), strict=True)
    assert framework.load(tmp_path / "model").predict(texts) == list(labels)


def test_a_size_limit_that_leaves_no_room_is_refused():
    with pytest.raises(framework.UserError, match="no room for weights"):
        framework.fit([*ONCE, "model.max_megabytes=0.001"], documents())


@pytest.mark.parametrize("method", ["dual", "marginalized"])
@pytest.mark.parametrize("several", [False, True], ids=["one label", "several"])
def test_the_bar_ends_on_the_tables_f1(method, several, tmp_path):
    rng = random.Random(0)
    noisy = [(text, label if rng.random() < 0.6 else "other") for text, label in documents(200)]
    rows = [(text, f"{label}|{rng.choice('xy')}" if several else label) for text, label in noisy]
    write_csv(tmp_path / "tickets.csv", rows)
    result = framework.train([*TICKETS, f"model.method={method}", "refit=false"])
    last = json.loads((result.path / "curves.jsonl").read_text().splitlines()[-1])
    assert 0.2 < last["val/f1"] == pytest.approx(result.metrics["val/f1"]) != 1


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


def test_sample_weights_decide_an_ambiguous_text():
    texts, labels = ["maybe", "maybe", "yes", "no"] * 20, [0, 1, 1, 0] * 20
    for favoured in (0, 1):
        heavier = [5 if label == favoured else 1 for label in labels]
        model = DropoutClassifier(overrides=ONCE).fit(texts, labels, sample_weight=heavier)
        assert model.predict(["maybe"]).tolist() == [favoured]


def test_estimators_in_threads_take_any_random_state_and_spare_the_global_one():
    texts, labels = zip(*documents(), strict=True)
    states = [None, np.random.RandomState(1), np.random.default_rng(1), np.int64(7), 2**32 - 1]
    before = pickle.dumps(check_random_state(None))

    def score(state):
        model = DropoutClassifier(random_state=state, overrides=ONCE)
        return model.fit(texts, labels).score(texts, labels)

    with ThreadPoolExecutor(3) as pool:
        assert list(pool.map(score, states)) == [1] * len(states)
    assert pickle.dumps(check_random_state(None)) == before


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
def test_it_trains_where_numba_has_no_place_for_its_cache():
    """Permissions don't bind root, so Numba is told to look only where it may not write."""
    program = (
        "import framework, numba, pytest; from altitude_dropout.text import kernels;"
        "pytest.raises(RuntimeError, numba.njit, kernels.find, cache=True);"
        "model = framework.fit('split.cross_validate=false', [('yes', 'a'), ('no', 'b')] * 9);"
        "print(model.predict(['no']))"
    )
    variables = {"NUMBA_CACHE_LOCATOR_CLASSES": "UserProvidedCacheLocator", "NUMBA_CACHE_DIR": ""}
    assert run([sys.executable, "-c", program], env=os.environ | variables).stdout == "['b']\n"


def test_a_common_label_has_its_own_threshold_and_a_rare_one_leans_on_the_others():
    truth = np.zeros((1000, 4), bool)
    truth[:400, 0] = truth[:400, 1] = truth[0, 2] = True
    probabilities = np.where(truth, [0.9, 0.45, 0.99, 0], [0.7, 0.05, 0.05, 0.05])
    high, low, rare, unseen = framework.best_thresholds(probabilities, truth)
    assert (high, low, unseen) == pytest.approx((0.8, 0.25, 0.25), abs=0.01)
    assert unseen < rare < 0.35  # alone it would be cut at 0.52


def test_word_counts_take_over_where_every_text_has_every_word():
    train, test = (poisson.documents(n, 1000, 1 / 3, np.random.default_rng(n)) for n in (300, 200))
    model = framework.fit(ONCE, train)
    assert model.features["counts"] is True
    assert np.mean([model.predict([text]) == [label] for text, label in test]) > 0.95


def test_a_released_copy_of_the_papers_experiment_keeps_the_logistic_loss():
    copy = yaml.safe_load((SAVED / "configs/experiment/dropout_paper.yaml").read_bytes())["model"]
    released = framework.fit([*ONCE, *(f"model.{k}={v}" for k, v in copy.items())], documents())
    current = framework.fit([*ONCE, "experiment=dropout_paper"], documents())
    np.testing.assert_array_equal(released.weights, current.weights)
