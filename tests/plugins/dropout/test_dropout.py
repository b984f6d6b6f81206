import random
import unicodedata
from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, MultiLabelBinarizer

import framework
from altitude_dropout.estimator import DropoutClassifier
from altitude_dropout.sharding import Shard
from altitude_dropout.text import characters, features, vocabulary
from framework import Document
from support import QUIET, TOPICS, documents

ONCE = ["split.cross_validate=false", "test=false"]


def featurizer(words, chars, window):
    kinds = features.Features(words, chars, window, counts=True, version=2)
    return features.Featurizer(characters.character_table(), kinds, np.empty(0, np.int64))


@given(
    st.lists(st.text("ab é", max_size=20), min_size=1, max_size=5),
    st.integers(1, 3),
    st.sampled_from([0, 4]),
    st.sampled_from([0, 1, 3]),
)
def test_counts_match_counting_strings(texts, words, chars, window):
    def grams(text):
        tokens = text.split()
        found = [
            tuple(tokens[i : i + n])
            for n in range(1, words + 1)
            for i in range(len(tokens) - n + 1)
        ]
        for i, token in enumerate(tokens):
            found += [frozenset([token, other]) for other in tokens[i + 1 : i + 1 + window]]
            word = f" {token} "
            found += [
                word[j : j + n] for n in range(2, chars + 1) for j in range(len(word) - n + 1)
            ]
        return Counter(found)

    arrays = vocabulary.learn(featurizer(words, chars, window), texts, 1, 10**6, Shard())
    rows = np.split(arrays["counts"], arrays["offsets"][1:-1])
    assert len(arrays["vocabulary"]) == len(sum(map(grams, texts), Counter()))
    assert [sorted(row) for row in rows] == [sorted(grams(text).values()) for text in texts]


@given(st.lists(st.text(max_size=30), min_size=1, max_size=3))
def test_interpreted_and_compiled_kernels_agree(texts):
    interpreted, compiled = (featurizer(3, 4, 2).keys(texts, way)[0] for way in (False, True))
    np.testing.assert_array_equal(interpreted, compiled)


@pytest.mark.parametrize(
    "pair",
    [
        ("plan b", "plan c"),
        ("room 1", "room 2"),
        ("so 😀", "so 😡"),
        ("我很喜欢这个", "我很讨厌这个"),
        ("दिन", "दान"),
    ],
)
def test_small_differences_in_any_script_are_features(pair):
    examples = [Document(text, str(i)) for i, text in enumerate(pair)] * 5
    assert framework.fit([*ONCE, "model.char_ngrams=0"], examples).predict(pair) == ["0", "1"]


def test_blank_text_gets_a_finite_answer_and_unicode_forms_the_same(classifier):
    model = framework.load(classifier)
    assert np.isfinite(model.probabilities(["", " \n"])).all()
    composed, decomposed = model.probabilities(
        [unicodedata.normalize(form, "CRÈME") for form in ("NFC", "NFD")]
    )
    np.testing.assert_array_equal(composed, decomposed)
    assert model.predict(["CRÈME"]) == ["café"]


def test_top_features_are_the_classes_own_words(classifier):
    for label, phrases in framework.load(classifier).top_features.items():
        assert set(phrases[0][0].split()) & set(TOPICS[label])


def test_a_pair_of_words_decides_what_neither_can_alone():
    texts = {"card it lost": "a", "pin it found": "a", "card it found": "b", "pin it lost": "b"}
    model = framework.fit(
        [*ONCE, "model.pair_window=4"], [Document(*item) for item in texts.items()] * 10
    )
    assert model.predict(["lost my new card", "found my new card"]) == ["a", "b"]
    assert model.explain("lost my new card", "a")[0][0] == "lost … card"


def two_topic_documents(count, seed):
    pairs = zip(
        documents(count, seed),
        random.Random(seed).sample(documents(count, seed + 1), count),
        strict=True,
    )
    return [Document(f"{a.text} {b.text}", tuple(sorted({a.label, b.label}))) for a, b in pairs]


def test_several_labels_with_thresholds_from_validation():
    model, unseen = framework.fit([], two_topic_documents(300, 0)), two_topic_documents(60, 7)
    predictions = model.predict([document.text for document in unseen])
    assert np.mean([tuple(p) == d.label for p, d in zip(predictions, unseen, strict=True)]) > 0.9
    assert model.thresholds != [0.5] * 3
    with pytest.raises(framework.UserError, match="several labels"):
        framework.fit(["model=naive_bayes"], unseen)


def test_class_weights_decide_an_ambiguous_text():
    examples = (
        [Document("maybe", "a")] * 30
        + [Document("maybe", "b")] * 10
        + [Document("surely", "a")] * 60
    )
    answers = [
        framework.fit([*ONCE, f"model.class_weight={w}"], examples).predict(["maybe"])
        for w in ("none", "balanced", "{b:9}")
    ]
    assert answers == [["a"], ["b"], ["b"]]


def test_calibration_lowers_the_calibration_error():
    words = [
        *QUIET,
        "data.length=100",
        "data.topic_mean=0.3",
        "model.dropout_rate=0",
        "model.l2=0.01",
        "model.method=marginalized",
    ]
    errors = [
        framework.train([*words, f"model.calibrate={on}"]).metrics["test/calibration_error"]
        for on in (True, False)
    ]
    assert errors[0] < 0.1 < errors[1]


def test_auto_shows_what_it_tried_and_takes_the_best():
    result = framework.train(
        [*QUIET, "data.length=100", "data.train_size=300", *ONCE, "model.dropout_rate=auto"]
    )
    tried = result.read("analysis.json")["splits"]["val"]["tables"][-1]["rows"]
    assert [row[0] for row in tried] == [0.95, 0.9, 0.8, 0.6, 0.4, 0.2, 0]
    assert result.metrics["val/f1"] == pytest.approx(max(row[1] for row in tried))


def test_the_estimator_works_with_scikit_learns_tools():
    texts = [document.text for document in documents()]
    labels = [10 * (i % 3) for i in range(len(texts))]
    pipeline = make_pipeline(
        FunctionTransformer(lambda x: [t.upper() for t in x]),
        DropoutClassifier(class_weight={10: 2}, overrides=ONCE),
    )
    search = GridSearchCV(pipeline, {"dropoutclassifier__dropout_rate": [0.1, 0.5]}, cv=2).fit(
        texts, labels
    )
    assert search.predict(["secret agent", "latte"]).tolist() == [10, 20]
    assert (
        cross_val_score(
            DropoutClassifier(overrides=ONCE), np.array(texts), labels, cv=2, scoring="roc_auc_ovr"
        ).min()
        > 0.95
    )


def test_the_estimator_takes_an_indicator_matrix():
    texts, labels = zip(*two_topic_documents(200, 0), strict=True)
    indicators = MultiLabelBinarizer().fit_transform(labels)
    assert DropoutClassifier().fit(texts, indicators).score(texts, indicators) > 0.9
