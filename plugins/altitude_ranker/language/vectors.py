"""Word vectors from co-occurrence counts. They score word pairs that training never saw."""

from dataclasses import dataclass

import numpy as np

from altitude_ranker.language.counts import Counts
from altitude_ranker.language.spelling import Array

RANK = 24


@dataclass
class Vectors:
    """A row for each of `Counts.ids`: as a bigram's first word, and as its second."""

    first: Array
    second: Array

    @classmethod
    def learn(cls, counts: Counts) -> "Vectors":
        """The truncated SVD of √n(a, b) / ((n(a) + 2)(n(b) + 2))^¼, with rows of unit length."""
        from scipy.sparse.linalg import svds

        unigrams, bigrams = counts.matrices
        size, scales = len(unigrams), (unigrams + 2) ** -0.25
        matrix = bigrams.sqrt() * scales * scales[:, None]
        if size > 10 * RANK:
            u, s, vt = svds(matrix, RANK, v0=np.ones(size))
        else:  # the iterative method fails on a matrix that is hardly larger than the rank
            u, s, vt = np.linalg.svd(matrix.toarray())
        return cls(*(_unit(side[:, :RANK] * s[:RANK]) for side in (u, vt.T)))

    def products(self, firsts: Array, seconds: Array) -> Array:
        """How well each pair of ids goes together. It is 0 if one is unknown, and so -1."""
        products = np.einsum("ij,ij->i", self.first[firsts], self.second[seconds])
        return np.where((firsts >= 0) & (seconds >= 0), products.astype(float), 0)


def _unit(rows: Array) -> Array:
    scaled: Array = rows / (np.linalg.norm(rows, axis=1, keepdims=True) + 1e-3)
    return scaled.astype(np.float32)
