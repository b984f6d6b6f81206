"""What a saved model holds, and how large it is."""

import random
import re

import numpy as np
import pytest

import framework
from altitude_dropout.saving import compression
from framework import Document
from support import documents

ONCE = ["split.cross_validate=false"]


@pytest.mark.parametrize(("classes", "method"), [(2, "dual"), (20, "dual"), (3, "marginalized")])
def test_a_size_limit_holds_for_the_whole_folder(classes, method, tmp_path):
    rng = random.Random(0)
    topics = {str(i): [f"{rng.getrandbits(32):x}" for _ in range(6)] for i in range(classes)}
    examples = [
        Document(f"{text} {rng.getrandbits(64):x}", label)
        for text, label in documents(400, 0, topics)
    ]
    words = [
        "split.cross_validate=true",
        "split.folds=2",
        "model.max_megabytes=0.06",
        f"model.method={method}",
    ]
    framework.save(framework.fit(words, examples), tmp_path / "model")
    files = [file for file in (tmp_path / "model").rglob("*") if file.is_file()]
    assert 30_000 < sum(file.stat().st_size for file in files) <= 60_000
    texts, labels = zip(*documents(100, 1, topics), strict=True)
    assert framework.load(tmp_path / "model").predict(texts) == list(labels)


def test_a_size_limit_that_leaves_no_room_is_refused():
    with pytest.raises(framework.UserError, match="no room for weights"):
        framework.fit([*ONCE, "model.max_megabytes=0.001"], documents())


@pytest.mark.parametrize("model", ["dropout", "naive_bayes"])
def test_the_model_is_the_same_whatever_the_addresses_and_numbers_were(model):
    def trained(secrets):
        examples = [Document(f"card {secret}", "card lost") for secret in secrets] * 12
        return framework.fit(f"model={model}", documents() + examples, documents(9, seed=1))

    first = trained(["4111111111111111", "ann@example.org", "https://example.org/reset?t=abc"])
    second = trained(["5500 0000 0000 0004", "bo.ek@example.com", "www.example.net/x"])
    np.testing.assert_array_equal(first.vocabulary, second.vocabulary)
    np.testing.assert_array_equal(first.weights, second.weights)
    assert first.top_features == second.top_features


@pytest.mark.parametrize("model", ["dropout", "naive_bayes"])
def test_a_rare_token_is_named_only_if_it_is_a_word(model, tmp_path):
    rare = [Document("tr0ub4dor kowalczyk", "private"), Document("avalanche", "private")] * 4
    common = [Document("zxqv", "jargon")] * 10
    trained = framework.fit(f"model={model}", documents() + rare + common, documents(9, seed=1))
    framework.save(trained, tmp_path / "model")
    files = [file for file in (tmp_path / "model").rglob("*") if file.is_file()]
    stored = b"".join(file.read_bytes() for file in files)
    assert re.findall(b"tr0ub4dor|kowalczyk|avalanche|zxqv", stored) == [b"zxqv", b"avalanche"]
    assert trained.predict(["kowalczyk"]) == ["private"]


def test_many_classes_get_a_byte_a_weight_and_keep_their_scores(monkeypatch):
    examples = documents(100, topics={f"c{i}": [f"w{i}", f"v{i % 7}"] for i in range(20)})
    texts, rounded = [example.text for example in examples], framework.fit(ONCE, examples)
    monkeypatch.setattr(compression, "FLOAT_SCORES", 20)
    exact = framework.fit(ONCE, examples)
    assert exact.weights.nbytes == 4 * rounded.weights.nbytes
    np.testing.assert_allclose(rounded.scores(texts), exact.scores(texts), atol=0.05)  # of ±4
