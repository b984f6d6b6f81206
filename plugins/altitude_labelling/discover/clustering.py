"""Clustering texts: k-means in two views of them, then a refinement by their words.

1. Each vector is averaged with its nearest neighbours', which tightens the groups.
2. k-means runs several times. A last run, on the texts' memberships, finds what they agree on.
3. That is done in a semantic view, and in one that also weighs the words. Some classes are told by
   meaning and others by a term, such as a product's name. The better silhouette decides.
4. Texts move between the clusters by their vectors and by the words that mark a cluster.
"""

import warnings
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse
from numpy.typing import NDArray
from scipy.cluster.hierarchy import fcluster, ward
from scipy.special import softmax, xlogy
from sklearn.cluster import KMeans
from sklearn.exceptions import ConvergenceWarning
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.metrics import silhouette_score
from sklearn.neighbors import kneighbors_graph
from sklearn.preprocessing import normalize
from sklearn.utils.extmath import randomized_svd

Vectors = NDArray[np.float32]
Clusters = NDArray[np.intp]

# Chosen on the training texts of Banking77, StackOverflow and HWU64.
DIMENSIONS, WORD_DIMENSIONS = 100, 150
LEXICAL_WEIGHT = 0.7
NEIGHBOURS, SMOOTHING_ROUNDS = 15, 2
RESTARTS = 8
REFINING_ROUNDS, COSINE_WEIGHT, WORD_WEIGHT, PRIOR_TEXTS = 10, 20, 2, 3

MOST_PROPOSED, LEAST_MEAN_SIZE, NEARLY_BEST = 150, 20, 0.03
TEXTS_FOR_PROPOSING, TEXTS_FOR_SILHOUETTE = 3_000, 2_000


class Views(NamedTuple):
    """Unit vectors of the same texts, which are in random order.

    Attributes:
        semantic: From the encoder's sentence vectors.
        lexical: From those, its first layer and the texts' words.
        words: Whether each text has each word, shape (texts, words).
    """

    semantic: Vectors
    lexical: Vectors
    words: scipy.sparse.csr_array

    @classmethod
    def of(cls, sentence: Vectors, first_layer: Vectors, words: scipy.sparse.csr_array) -> "Views":
        """From an encoder's `sentence` vectors and `first_layer`, and the texts' `words`."""
        sentence = normalize(sentence - sentence.mean(axis=0))
        parts = [sentence, LEXICAL_WEIGHT * normalize(first_layer - first_layer.mean(axis=0))]
        if words.shape[1]:
            weighted = TfidfTransformer().fit_transform(words)
            parts.append(LEXICAL_WEIGHT * reduced(weighted, WORD_DIMENSIONS))
        return cls(_principal(sentence), _principal(np.hstack(parts)), words)


def cluster(views: Views, count: int) -> Clusters:
    """Each text's cluster, of `count`. Only too few distinct vectors leave one empty."""
    candidates = []
    for vectors in (views.semantic, views.lexical):
        smooth = _smoothed(vectors, count)
        clusters = _consensus(smooth, count)
        candidates.append((_silhouette(smooth, clusters), clusters))
    _, best = max(candidates, key=lambda candidate: candidate[0])
    return _refined(best, views)


def propose_count(views: Views) -> int:
    """The fewest clusters with nearly the best silhouette, among the cuts of Ward's tree."""
    vectors = views.semantic[:TEXTS_FOR_PROPOSING]
    most = int(np.clip(len(vectors) // LEAST_MEAN_SIZE, 2, MOST_PROPOSED))
    counts = np.unique(np.geomspace(2, most, 40).round().astype(int)).tolist()
    tree = ward(_smoothed(vectors, most))
    scores = np.array([_silhouette(vectors, fcluster(tree, k, "maxclust")) for k in counts])
    return int(counts[np.argmax(scores >= scores.max() - NEARLY_BEST * abs(scores.max()))])


def reduced(matrix: Any, dimensions: int) -> Vectors:
    """The rows of `matrix` in its leading singular directions, of which at most `dimensions`."""
    left, values, _ = randomized_svd(matrix, dimensions, n_iter=3, random_state=0)
    return np.asarray(left * values, np.float32)


def _smoothed(vectors: Vectors, count: int) -> Vectors:
    """`vectors` averaged with their neighbours: fewer than half a cluster, if there are `count`."""
    neighbours = int(np.clip(len(vectors) // (2 * count), 1, NEIGHBOURS))
    graph = kneighbors_graph(vectors, neighbours).astype(np.float32)
    for _ in range(SMOOTHING_ROUNDS):
        vectors = normalize(graph @ vectors + vectors)
    return vectors


def _principal(vectors: Vectors) -> Vectors:
    unit: Vectors = normalize(reduced(vectors - vectors.mean(axis=0), DIMENSIONS))
    return unit


def _consensus(vectors: Vectors, count: int) -> Clusters:
    runs = [_k_means(vectors, count, seed) for seed in range(RESTARTS)]
    memberships = scipy.sparse.hstack([_memberships(run, count) for run in runs])
    agreement = reduced(normalize(memberships, axis=0), 3 * count // 2)
    return _k_means(normalize(agreement), count, restarts=3)


def _refined(clusters: Clusters, views: Views) -> Clusters:
    """Soft k-means with a naive Bayes term, in which a word counts by how much it tells.

    A text's score for cluster c is a·cos(text, c) + b·Σ_w I(w)·log(P(c | w) / P(c)) over its words,
    where I(w) is the divergence of P(· | w) from P(·), over its value for a word of one cluster.
    """
    count = clusters.max() + 1
    shares = _memberships(clusters, count).toarray()
    for _ in range(REFINING_ROUNDS):
        prior = shares.mean(axis=0) + 1e-6
        texts_with = views.words.T @ shares + PRIOR_TEXTS * prior
        given_word = texts_with / texts_with.sum(axis=1, keepdims=True)
        lift = given_word / prior
        information = xlogy(given_word, lift).sum(axis=1, keepdims=True) / np.log(max(count, 2))
        cosines = views.semantic @ normalize(shares.T @ views.semantic).T
        evidence = views.words @ (information * np.log(lift))
        shares = softmax(COSINE_WEIGHT * cosines + WORD_WEIGHT * evidence, axis=1)
        moved = shares.argmax(axis=1)
        if len(set(moved)) < len(set(clusters)):  # the user asked for this many
            break
        clusters = moved
    return clusters


def _k_means(vectors: Vectors, count: int, seed: int = 0, restarts: int = 1) -> Clusters:
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):  # equal vectors
        model = KMeans(count, n_init=restarts, random_state=seed)
        return np.asarray(model.fit_predict(vectors), np.intp)


def _memberships(clusters: Clusters, count: int) -> scipy.sparse.csr_array:
    return scipy.sparse.eye_array(count, dtype=np.float32, format="csr")[clusters]


def _silhouette(vectors: Vectors, clusters: Clusters) -> float:
    vectors, clusters = vectors[:TEXTS_FOR_SILHOUETTE], clusters[:TEXTS_FOR_SILHOUETTE]
    if not 1 < len(set(clusters)) < len(clusters):
        return -1.0
    return float(silhouette_score(vectors, clusters, metric="cosine"))
