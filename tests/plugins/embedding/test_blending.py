"""The blend and the cascade, on made-up scores whose true probabilities are known."""

import numpy as np
import pytest
from sklearn.metrics import f1_score

from altitude_embedding.blending import fit_blend
from altitude_embedding.cascade import fit_cascade
from framework import to_probabilities


def labelled(logits, multilabel):
    rng, chances = np.random.default_rng(1), to_probabilities(logits, multilabel)
    return rng.random(chances.shape) < chances if multilabel else rng.multinomial(1, chances) > 0


@pytest.mark.parametrize("multilabel", [False, True])
def test_the_blend_recovers_the_weights_that_made_the_labels(multilabel):
    scores = np.random.default_rng(0).normal(size=(6000, 4, 2)) * [2, 0.1]
    truth, alike = labelled(scores @ [0.6, 9.0] - 1, multilabel), np.ones(6000)
    blend = fit_blend(scores, truth, alike, multilabel, None)
    assert blend.weights == pytest.approx([0.6, 9.0], rel=0.08)
    assert not multilabel or blend.intercept == pytest.approx(-1, abs=0.08)
    assert fit_blend(scores, truth, alike, multilabel, 0.0).weights[1] == 0


@pytest.mark.parametrize("knowing", [0, 1])
def test_a_half_that_knows_nothing_leaves_the_answer_to_the_other(knowing):
    scores = np.random.default_rng(0).normal(size=(1060, 3, 2)) * 3
    truth = labelled(scores[..., knowing], False)
    blend = fit_blend(scores[:60], truth[:60], np.ones(60), False, None)
    right = [
        np.mean(logits.argmax(axis=1) == truth.argmax(axis=1))
        for logits in (scores @ blend.weights, scores[..., knowing])
    ]
    assert right[0] > right[1] - 0.02


@pytest.mark.parametrize("thresholds", [None, [0.5] * 4])
def test_the_cascade_loses_little_on_new_texts(thresholds):
    rng, multilabel = np.random.default_rng(0), thresholds is not None
    scores = rng.normal(size=(21_000, 4, 2)) * [1, 8]
    logits, ngrams, novelty = scores.sum(axis=2), scores[..., 1], rng.random(len(scores))
    truth, held = labelled(logits, multilabel), slice(1000)
    line = fit_blend(scores[held], truth[held], np.ones(1000), multilabel, None).ngrams
    blended = to_probabilities(logits[held], multilabel)
    given = ngrams[held], novelty[held], line, blended, truth[held], thresholds
    cascade, careful = (fit_cascade(*given, examples) for examples in (5000, 500))
    assert careful.min_margin > cascade.min_margin
    alone, answered = cascade.apply(ngrams, novelty)

    def f1(logits):
        given = logits > 0 if multilabel else logits == logits.max(axis=1, keepdims=True)
        return f1_score(truth, given, average="micro")

    assert 0.5 < answered.mean() < 0.9
    assert not answered[novelty > 0.95].any()
    assert f1(np.where(answered[:, None], alone, logits)) > f1(logits) - 0.005
    few = slice(50)
    assert (
        fit_cascade(ngrams[few], novelty[few], line, blended[few], truth[few], None, 5000) is None
    )
