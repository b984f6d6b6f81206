"""Learning from unlabelled texts: each one's scores move toward those of the texts around it.

In every round a text keeps a share of its first scores, which came from the labels and the names,
and the classes keep the mix that those gave. So the pool can move a boundary to where texts are
few, but can't erase a class, or trade classes of tone for its own clusters of topics.
"""

from typing import NamedTuple

import numpy as np
import scipy.linalg
import scipy.sparse
from scipy.special import expit, softmax

from altitude_embedding.encoder.model import Vectors
from altitude_embedding.head.kernel import TINY, Floats, Regression, centre_of, directions

ROUNDS = 8
RIDGE = 2.0
NEIGHBOURS = 10
NEIGHBOUR_SHARE = 0.75  # of what a text takes from the pool; the rest is from kernel regression
POOL_SHARE = 0.65  # of a text's scores, if the pool is large
TEXTS_PER_CLASS = 3  # a pool of so many gets half of that share
SHARPNESS = 2.0  # the standard deviation of logits where they label the pool
BALANCING_STEPS = 8


class Pool:
    """Unlabelled texts, with what it takes to predict each from the others.

    Args:
        vectors: Their sentence vectors, shape (texts, encoders, width).
    """

    def __init__(self, vectors: Vectors) -> None:
        size, encoders, _ = vectors.shape
        self.vectors = vectors
        self.sharpness = np.full(encoders, 1 / encoders, np.float32)
        unit = directions(vectors, centre_of(vectors)).reshape(size, -1)
        cosines = unit @ unit.T
        cosines /= encoders
        self._graph = _neighbour_graph(cosines)
        system = np.exp(np.subtract(cosines, 1, out=cosines), out=cosines)
        system[np.diag_indices(size)] += RIDGE
        self._inverse = scipy.linalg.inv(system, overwrite_a=True, check_finite=False)

    def regressed(self, targets: Floats) -> tuple[Floats, Floats]:
        """The coefficients of kernel ridge regression on `targets`, and its leave-one-out fit."""
        coefficients = self._inverse @ targets
        return coefficients, targets - coefficients / self._inverse.diagonal()[:, None]

    def averaged(self, targets: Floats) -> Floats:
        """The mean of `targets` over each text's neighbours."""
        return np.asarray(self._graph @ targets)


class Correction(NamedTuple):
    """What the pool makes of logits: `factors` × logits + `regression`(text) + `offsets`."""

    factors: Floats
    regression: Regression
    offsets: Floats


def self_trained(pool: Pool, logits: Floats, counts: Floats, multilabel: bool) -> Correction:
    """The correction that the `pool` suggests.

    Args:
        pool: The unlabelled texts.
        logits: Theirs by the labels and names alone, shape (texts, labels).
        counts: How many labelled texts each class has.
        multilabel: Whether each label has a sigmoid, rather than all one softmax.
    """
    size, classes = logits.shape
    trust = size / (size + TEXTS_PER_CLASS * classes)
    share = POOL_SHARE * trust
    # A name may lie near all texts, or near none, so classes with few texts are evened out. Among
    # few classes, though, uneven scores mostly tell that one class is the commonest.
    evening = trust * max(1 - 2.5 / classes, 0) / (1 + counts) * (not multilabel)

    means, spreads = logits.mean(axis=0), logits.std(axis=0) + TINY
    factors = (spreads.mean() / spreads) ** (evening / 2)
    centred, spreads = (logits - means) * factors, spreads * factors
    levels = means - evening * (means - means.mean())
    mix = (classes * _standard_softmax(centred + levels).mean(axis=0)) ** (1 - 0.7 * evening)

    scores = centred + levels
    for _ in range(ROUNDS):
        targets = expit(scores) if multilabel else _standard_softmax(scores, mix)
        targets -= targets.mean(axis=0)
        coefficients, fitted = pool.regressed(targets)
        nearby = pool.averaged(targets)
        stretch = _stretch(fitted, spreads)
        smooth = NEIGHBOUR_SHARE * nearby * _stretch(nearby, spreads)
        smooth += (1 - NEIGHBOUR_SHARE) * fitted * stretch
        scores = (1 - share) * centred + share * smooth + levels

    # A new text has no place in the graph, so the regression takes the neighbours' share too.
    scores = (1 - share) * centred + share * fitted * stretch + levels
    offsets = levels - (1 - share) * factors * means
    if not multilabel:
        offsets += (
            _balancing(scores * (SHARPNESS / _spread(scores)), mix) * _spread(scores) / SHARPNESS
        )
    regression = Regression(
        pool.vectors, pool.sharpness, np.float32(share) * stretch * coefficients
    )
    return Correction((1 - share) * factors, regression, offsets)


def _neighbour_graph(cosines: Floats) -> scipy.sparse.csr_array:
    """Each text's weights on its nearest texts and on those it is nearest to, which sum to 1."""
    size = len(cosines)
    count = min(NEIGHBOURS + 1, size)  # with the text itself
    nearest = np.array([np.argpartition(row, -count)[-count:].copy() for row in cosines])
    rows = np.repeat(np.arange(size), count)
    edges = (rows != nearest.ravel()).astype(np.float32)
    graph = scipy.sparse.csr_array((edges, (rows, nearest.ravel())), shape=(size, size))
    graph += graph.T
    return scipy.sparse.diags_array(1 / np.maximum(graph.sum(axis=1), 1)) @ graph


def _stretch(scores: Floats, spreads: Floats) -> Floats:
    """Factors that bring the columns of `scores` halfway to `spreads`, and their whole to it."""
    own = scores.std(axis=0) + TINY
    factors = np.sqrt(spreads / own)
    return np.asarray(factors * np.linalg.norm(spreads) / np.linalg.norm(own * factors))


def _spread(scores: Floats) -> float:
    return float((scores - scores.mean(axis=1, keepdims=True)).std()) + TINY


def _standard_softmax(scores: Floats, mix: Floats | None = None) -> Floats:
    """Probabilities of a fixed sharpness, with the classes in proportion to `mix`."""
    logits = scores * (SHARPNESS / _spread(scores))
    return np.asarray(softmax(logits if mix is None else logits + _balancing(logits, mix), axis=1))


def _balancing(logits: Floats, mix: Floats) -> Floats:
    """Offsets to `logits` that bring the classes into proportion to `mix`, by Sinkhorn's method."""
    odds, factors = softmax(logits, axis=1), np.ones_like(mix)
    for _ in range(BALANCING_STEPS):
        shares = factors * (1 / (odds @ factors) @ odds) / len(odds)
        factors *= (mix / mix.sum() + TINY) / (shares + TINY)
    return np.asarray(np.log(factors))
