"""Learning from unlabelled texts: each one's scores move toward those of the texts around it.

A round labels the pool softly, and scores each text by its neighbours' labels and by its angle to
each class's centroid. A linear function then carries the result over to new texts, so a model
keeps none of the pool's vectors.

In every round a text keeps a share of its first scores, which came from the labels and the names,
and a class that has few texts in the pool keeps most of them. So the pool can move a boundary to
where texts are few, but can't erase a class, or trade classes of tone for its own topics.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import scipy.linalg
import scipy.sparse

from altitude_embedding.encoder.model import Vectors
from altitude_embedding.head.class_mix import Exclusive, Independent
from altitude_embedding.head.kernel import TINY, Floats, Linear, directions

ROUNDS = 6
NEIGHBOURS = 20  # at most, and no more than half of an average class
SKEWED_SHARE = 0.6  # of a text's scores, at most, where the mix is skewed. These halve the share:
HALVING_CLASSES = 2  # so few classes, which are then seldom topics
HALVING_LABELS = 30  # so many labelled texts a class
HALVING_SIZE = 0.2  # for one class, so small a part of an average class's texts, and one more
WHITENING_RIDGE = 0.3  # times the mean variance
WHITENED_WEIGHT = 3  # beside the plain centroids
ANALOGY_RIDGE = 0.3
ANALOGY_WEIGHT = 0.5  # beside the neighbours and the centroids together
FULL_RELIANCE = 0.85  # a pool less large and even than this gets only a part of its correction
BLOCK_TEXTS = 1024


class Correction(NamedTuple):
    """What the pool makes of logits: `factors` × logits + `linear`(text) + `offsets`."""

    factors: Floats
    linear: Linear
    offsets: Floats


def self_trained(vectors: Vectors, logits: Floats, counts: Floats, multilabel: bool) -> Correction:
    """The correction that a pool of unlabelled texts suggests.

    Args:
        vectors: Their sentence vectors, shape (texts, encoders, width).
        logits: Theirs by the labels and names alone, shape (texts, labels).
        counts: How many labelled texts each class has.
        multilabel: Whether each label has a sigmoid, rather than all one softmax.
    """
    size, classes = logits.shape
    mix = Independent(logits) if multilabel else Exclusive(logits, counts)
    # The plain mean would lie inside a dominant class, which then had no direction.
    centre = np.tensordot(mix.weights / mix.weights.sum(), vectors, axes=1)
    unit = directions(vectors, centre).reshape(size, -1)
    graph = _graph(unit, int(np.clip(size / classes / 2, 3, NEIGHBOURS)))
    halvings = (1 + HALVING_CLASSES / classes) * (1 + float(counts.mean()) / HALVING_LABELS)
    most = mix.trust * (SKEWED_SHARE + (1 - SKEWED_SHARE) * mix.evenness) / halvings

    def standardized(scores: Floats) -> Floats:
        return scores / mix.spread(scores)

    def shares(targets: Floats) -> Floats:
        """Of the pool in each class's scores. One that it lacks has a centroid of strays."""
        sizes = targets.sum(axis=0)
        return np.asarray(most * sizes / (sizes + 1 + HALVING_SIZE * sizes.mean()))

    whitened = _whitening(unit)
    names, targets = _normalized(whitened(mix.first)), mix.targets(mix.first)
    for _ in range(ROUNDS):
        centroids, share = _normalized(unit.T @ targets), shares(targets)
        nearby = standardized(graph @ mix.contrasts(targets)) + standardized(unit @ centroids)
        analogous = standardized(unit @ _by_analogy(names, centroids))
        nearby = standardized(nearby) + ANALOGY_WEIGHT * analogous
        targets = mix.targets(standardized((1 - share) * mix.first + share * nearby))

    # A new text has no place in the graph, so whitened centroids take the neighbours' part.
    parts = _normalized(unit.T @ targets), whitened(targets)
    plain, discriminant = (each / mix.spread(unit @ each) for each in parts)
    weights, share = plain + WHITENED_WEIGHT * discriminant, shares(targets)
    weights *= share / mix.spread(unit @ weights)
    scores = (1 - share) * mix.first + unit @ weights
    stretch = mix.scale / mix.spread(scores)  # the result is as sure of itself as the logits were
    offsets = mix.scale * mix.offsets(standardized(scores)) - stretch * (1 - share) * mix.bias

    # A few texts decide the boundaries of a small or skewed pool, so the first logits stay a hedge.
    part = min(mix.trust * (1 + mix.evenness) / 2 / FULL_RELIANCE, 1)
    factors = 1 - part + part * (1 - share) * stretch / mix.scale
    linear = Linear(centre, np.asarray(part * stretch * weights, np.float32))
    return Correction(np.asarray(factors), linear, np.asarray(part * offsets))


def _normalized(columns: Floats) -> Floats:
    return np.asarray(columns / (np.linalg.norm(columns, axis=0) + TINY))


def _whitening(unit: Floats) -> Callable[[Floats], Floats]:
    """From targets to the classes' centroids where the vectors `unit` vary alike in all directions.

    They are ridge regression's weights, but of one length there, so that no class wins by its size.
    """
    gram = unit.T @ unit
    gram[np.diag_indices_from(gram)] += WHITENING_RIDGE * gram.diagonal().mean() + TINY
    factor = scipy.linalg.cho_factor(gram)

    def centroids(targets: Floats) -> Floats:
        sums = unit.T @ targets
        weights = scipy.linalg.cho_solve(factor, sums)
        return np.asarray(weights / (np.sqrt((weights * sums).sum(axis=0)) + TINY))

    return centroids


def _by_analogy(names: Floats, centroids: Floats) -> Floats:
    """Each class's centroid as the others predict it. Both have the shape (features, labels).

    The texts of `alarm query` differ from that name much as those of `email query` do from theirs.
    This is the leave-one-out prediction of a ridge regression from the names to those differences,
    so a class that has taken the wrong texts doesn't confirm itself.
    """
    differences = centroids - (names * centroids).sum(axis=0).mean() * names
    inverse = np.linalg.inv(names.T @ names + ANALOGY_RIDGE * np.eye(names.shape[1], dtype="f"))
    return _normalized(centroids - differences @ inverse / inverse.diagonal())


def _graph(unit: Floats, neighbours: int) -> scipy.sparse.csr_array:
    """Each text's weights on its nearest texts and on those it is nearest to. They sum to 1."""
    size, nearest = len(unit), []
    for start in range(0, size, BLOCK_TEXTS):
        distances = -unit[start : start + BLOCK_TEXTS] @ unit.T
        np.fill_diagonal(distances[:, start:], np.inf)
        nearest.append(np.argpartition(distances, neighbours, axis=1)[:, :neighbours].ravel())
    edges = np.arange(size).repeat(neighbours), np.concatenate(nearest)
    graph = scipy.sparse.csr_array((np.ones(size * neighbours, np.float32), edges), (size, size))
    graph += graph.T
    return scipy.sparse.diags_array(1 / graph.sum(axis=1)) @ graph
