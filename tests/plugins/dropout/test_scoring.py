"""A model's scores, against their definition and whatever way they are computed."""

import numpy as np
import pytest
import scipy.sparse

from altitude_dropout import LinearClassifier
from altitude_dropout.saving import packing
from altitude_dropout.text import characters, features

TEXTS = ["banana bandana", "ban ban ban", "", "an unknown ไทย 字", "nana " * 70, "nana " * 9_000]


def random_model(counts, width, sparse):
    kinds = features.Features(2, 5, 3, counts, True, version=features.VERSION)
    table, rng = characters.character_table(), np.random.default_rng(0)
    keys = np.unique(features.Featurizer(table, kinds, np.empty(0, np.int64)).keys(TEXTS[:2]))
    weights = rng.normal(size=(len(keys), width)).astype(np.float32)
    stored = packing._dense(weights, np.arange(len(keys)))
    if sparse:
        weights[::2, 1::2] = 0
        stored = packing._sparse(scipy.sparse.csr_array(weights), quantize=False)
    model = LinearClassifier(
        labels=list(map(str, range(max(width, 2)))),
        character_runs=characters.packed(table),
        features=kinds._asdict(),
        typical_length=50,
        length_power=0.5,
        vocabulary=keys,
        intercepts=np.ones(width, np.float32),
        **stored,
    )
    return model, weights


@pytest.mark.parametrize(
    ("counts", "width", "sparse"),
    [
        ("log", 1, False),
        ("log", 7, False),
        (True, 18, False),
        (False, 18, False),
        ("log", 18, True),
    ],
)
def test_scores_are_the_sum_of_the_features_weights(counts, width, sparse, monkeypatch):
    model, weights = random_model(counts, width, sparse)
    monkeypatch.setattr(features, "INTERPRETED_CHARACTERS", -1)
    together = model.scores(TEXTS)
    for text, scores in zip(TEXTS, together, strict=True):
        keys = model._featurizer.keys([text])
        found, times = np.unique(keys[np.isin(keys, model.vocabulary)], return_counts=True)
        values = {"log": 1 + np.log(times.clip(max=255)), True: times, False: times > 0}[counts]
        values = values / np.sqrt(len(keys) / 50 + 0.1)
        expected = values @ weights[model.vocabulary.searchsorted(found)] + 1
        rounding = 0.03 * np.linalg.norm(values) if width > 16 else 1e-3
        np.testing.assert_allclose(scores, expected, atol=rounding)

    monkeypatch.setattr(features, "INTERPRETED_CHARACTERS", np.inf)
    interpreted_alone = [model.scores([text])[0] for text in TEXTS[:-1]]
    np.testing.assert_array_equal(interpreted_alone, together[:-1])
