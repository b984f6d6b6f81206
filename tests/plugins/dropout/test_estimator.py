"""The classifier among scikit-learn's tools."""

import pickle
import random
from concurrent.futures import ThreadPoolExecutor

import numpy as np
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, MultiLabelBinarizer
from sklearn.utils import check_random_state

from altitude_dropout.estimator import DropoutClassifier
from support import documents

ONCE = ["split.cross_validate=false"]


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
    pairs = zip(documents(200), random.Random(0).sample(documents(200, 1), 200), strict=True)
    texts, labels = zip(
        *((f"{a.text} {b.text}", {a.label, b.label}) for a, b in pairs), strict=True
    )
    indicators = MultiLabelBinarizer().fit_transform(labels)
    assert DropoutClassifier().fit(texts, indicators).score(texts, indicators) > 0.9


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
