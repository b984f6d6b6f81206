"""Learning from unlabelled texts: each one's scores move toward those of the texts around it.

A round labels the pool softly, and scores each text by its neighbours' labels and by its angle to
each class's centroid. A linear function then carries the result over to new texts, so a model
keeps none of the pool's vectors.

In every round a text keeps a share of its first scores, which came from the labels and the names,
and the classes are held near a mix. So the pool can move a boundary to where texts are few, but
can't erase a class, or trade classes of tone for its own clusters of topics.
"""

from typing import NamedTuple

import numpy as np
import scipy.linalg
import scipy.sparse
from numpy.typing import NDArray
from scipy.special import entr, expit, softmax

from altitude_embedding.encoder.model import Vectors
from altitude_embedding.head.kernel import TINY, Floats, Linear, centre_of, directions

ROUNDS = 6
NEIGHBOURS = 20  # at most, and no more than half of an average class
POOL_SHARE = 0.72  # of a text's scores, at most. It is halved by each of the next three:
HALVING_TEXTS = 3  # so few unlabelled texts a class
HALVING_CLASSES = 2  # so few classes, which are then seldom topics
HALVING_LABELS = 30  # so many labelled texts a class
EVENNESS_POWER = 3
UNEVEN_CLASSES = 4  # up to so many, high scores tell that a class is common, and aren't evened out
EVENING_RANGE = (0.6, 0.75)  # of the mix's evenness, over which evening out sets in
SHARPNESS = 3.0  # the standard deviation of logits where they label the pool
BALANCING_STEPS = 5
BALANCING_POWER = 0.8  # below 1, a class that the pool clearly lacks may stay small
BLOCK_TEXTS = 1024


class Pool:
    """Unlabelled texts, seen from their centre.

    Args:
        vectors: Their sentence vectors, shape (texts, encoders, width).
    """

    def __init__(self, vectors: Vectors) -> None:
        self.centre = centre_of(vectors)
        self.unit = directions(vectors, self.centre).reshape(len(vectors), -1)
        self._nearest = _nearest(self.unit)
        gram = self.unit.T @ self.unit
        gram[np.diag_indices_from(gram)] += gram.diagonal().mean() + TINY
        self._factor = scipy.linalg.cho_factor(gram)

    def graph(self, neighbours: int) -> scipy.sparse.csr_array:
        """Each text's weights on its nearest texts and on those it is nearest to. They sum to 1."""
        nearest = self._nearest[:, :neighbours]
        size, count = nearest.shape
        edges = np.ones(nearest.size, np.float32), (np.arange(size).repeat(count), nearest.ravel())
        graph = scipy.sparse.csr_array(edges, shape=(size, size))
        graph += graph.T
        return scipy.sparse.diags_array(1 / graph.sum(axis=1)) @ graph

    def centroids(self, targets: Floats) -> Floats:
        """The direction of each class, by the texts' `targets`. Shape (features, labels)."""
        sums = self.unit.T @ targets
        return np.asarray(sums / (np.linalg.norm(sums, axis=0) + TINY))

    def regression(self, targets: Floats) -> Floats:
        """The weights of ridge regression on `targets`, shape (features, labels)."""
        centred = targets - targets.mean(axis=0)
        return np.asarray(scipy.linalg.cho_solve(self._factor, self.unit.T @ centred))


class Correction(NamedTuple):
    """What the pool makes of logits: `factors` × logits + `linear`(text) + `offsets`."""

    factors: Floats
    linear: Linear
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
    trust = size / (size + HALVING_TEXTS * classes)

    def spread(scores: Floats) -> Floats:
        """The standard deviation: of each label if they are apart, and else between labels."""
        centred = scores - scores.mean(axis=0)
        own = centred.std(axis=0) if multilabel else np.sqrt(centred.var(axis=1).mean())
        return np.asarray(own + TINY)

    def standardized(scores: Floats) -> Floats:
        return np.asarray((scores - scores.mean(axis=0)) / spread(scores))

    first, scale, means = standardized(logits), spread(logits), logits.mean(axis=0)
    evening = trust * _evening(softmax(SHARPNESS * logits / scale, axis=1).mean(axis=0), counts)
    evening *= not multilabel
    levels = (means - evening * (means - means.mean())) / scale
    mix = (classes * softmax(SHARPNESS * (first + levels), axis=1).mean(axis=0)) ** (1 - evening)
    share = trust * _share(mix, counts)

    def offsets_for(scores: Floats) -> Floats:
        return np.asarray(levels if multilabel else levels + _balancing(scores + levels, mix))

    def labelled(scores: Floats) -> Floats:
        shifted = scores + offsets_for(scores)
        soft = expit(scale * shifted) if multilabel else softmax(SHARPNESS * shifted, axis=1)
        return np.asarray(soft, np.float32)

    graph = pool.graph(int(np.clip(size / classes / 2, 3, NEIGHBOURS)))
    targets = labelled(first)
    for _ in range(ROUNDS):
        nearby = standardized(graph @ targets) + standardized(pool.unit @ pool.centroids(targets))
        targets = labelled(standardized((1 - share) * first + share * standardized(nearby)))

    # A new text has no place in the graph, so a regression takes the neighbours' part.
    parts = pool.centroids(targets), pool.regression(targets)
    weights = np.sum([part / spread(pool.unit @ part) for part in parts], axis=0)
    weights *= share / spread(pool.unit @ weights)
    scores = (1 - share) * logits / scale + pool.unit @ weights
    stretch = scale / spread(scores)  # the result is as sure of itself as the logits were
    offsets = scale * offsets_for(standardized(scores)) - stretch * scores.mean(axis=0)
    linear = Linear(pool.centre, np.asarray(weights * stretch, np.float32))
    return Correction((1 - share) / scale * stretch, linear, offsets)


def _evening(mix: Floats, counts: Floats) -> Floats:
    """How far to even out each class's scores, by the classes' `mix` and `counts` of labels.

    A name may lie near all texts, or near none, which a few labels correct. But a very uneven mix,
    or one among few classes, mostly tells that some classes really are commoner.
    """
    among_many = max(1 - (UNEVEN_CLASSES / len(mix)) ** 2, 0)
    plausible = np.interp(_evenness(mix), EVENING_RANGE, (0, 1))
    return np.asarray(among_many * plausible / (1 + counts**2), np.float32)


def _evenness(mix: Floats) -> float:
    """The effective number of classes in `mix`, as a share of all."""
    return float(np.exp(entr(mix / mix.sum()).sum()) / len(mix))


def _share(mix: Floats, counts: Floats) -> float:
    """How much of a text's scores a large pool decides, by the classes' `mix` and `counts`.

    A class that the pool lacks gets a centroid of other classes' texts, so an uneven mix lowers it.
    """
    halvings = (1 + HALVING_CLASSES / len(mix)) * (1 + counts.mean() / HALVING_LABELS)
    return float(POOL_SHARE * _evenness(mix) ** EVENNESS_POWER / halvings)


def _nearest(unit: Floats) -> NDArray[np.intp]:
    """For each of the vectors `unit`, the rows of those nearest to it, the nearest first."""
    count, blocks = min(NEIGHBOURS, len(unit) - 1), []
    for start in range(0, len(unit), BLOCK_TEXTS):
        distances = -unit[start : start + BLOCK_TEXTS] @ unit.T
        np.fill_diagonal(distances[:, start:], np.inf)
        nearest = np.argpartition(distances, count, axis=1)[:, :count]
        order = np.take_along_axis(distances, nearest, axis=1).argsort(axis=1)
        blocks.append(np.take_along_axis(nearest, order, axis=1))
    return np.concatenate(blocks)


def _balancing(scores: Floats, mix: Floats) -> Floats:
    """Offsets to `scores` that bring the classes near the proportions `mix`, after Sinkhorn."""
    odds, factors = softmax(SHARPNESS * scores, axis=1), np.ones_like(mix)
    for _ in range(BALANCING_STEPS):
        shares = factors * (1 / (odds @ factors) @ odds) / len(odds)
        factors = (factors * (mix / mix.sum() + TINY) / (shares + TINY)) ** BALANCING_POWER
    return np.asarray(np.log(factors) / SHARPNESS)
