"""Choosing the texts that are most worth labelling: uncertain ones, each typical of many others.

The most uncertain texts alone are mostly outliers and variants of one another. So they are only
candidates, among which the choice is a facility location problem, solved greedily.
"""

import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np
import scipy.sparse
from numpy.typing import NDArray

from framework import tasks
from framework.core.predictor import Predictor
from framework.tasks.copies import text_key

CANDIDATES_PER_PICK = 10
GROUP_SIZE = 5_000  # candidates whose similarities are held at once, in 100 MB
CHARACTERS_COMPARED = 600
BATCH_TEXTS = 4_000
LEAST_UNCERTAINTY = 1e-3  # so that variety still decides among texts that the model is sure of


def suggest(model: Predictor, texts: Sequence[str], count: int) -> list[int]:
    """The positions of the `count` of `texts` that `model` has most to learn from, best first.

    Blank texts and further copies of a text are never chosen, so there may be fewer.
    """
    first_copies: dict[str, int] = {}
    for position, text in enumerate(texts):
        if text.strip():
            first_copies.setdefault(text_key(text), position)
    if not first_copies:
        return []
    # Shuffled, so that among equally uncertain texts the top of the file has no advantage.
    positions = np.random.default_rng(0).permutation(list(first_copies.values()))
    task, distinct = tasks.named(model.task), [texts[i] for i in positions.tolist()]
    batches = (distinct[i : i + BATCH_TEXTS] for i in range(0, len(distinct), BATCH_TEXTS))
    uncertainty = np.concatenate([task.uncertainty(model, batch) for batch in batches])

    candidates = np.argsort(-uncertainty, kind="stable")[: CANDIDATES_PER_PICK * count]
    groups = -(-len(candidates) // GROUP_SIZE)
    chosen = []
    for group in (candidates[first::groups] for first in range(groups)):
        vectors = trigram_vectors([text_key(distinct[i]) for i in group.tolist()])
        weights = np.maximum(uncertainty[group], LEAST_UNCERTAINTY)
        picks = representatives(_similarities(vectors), weights, -(-count // groups))
        chosen.append(positions[group[picks]].tolist())
    in_turn = itertools.chain.from_iterable(itertools.zip_longest(*chosen))
    return [position for position in in_turn if position is not None][:count]


def representatives(similarity: NDArray[Any], weights: NDArray[Any], count: int) -> list[int]:
    """Up to `count` items that together resemble all, the heavy ones above all.

    Each step takes the item i with the largest wᵢ · Σⱼ wⱼ · max(sᵢⱼ − cⱼ, 0), for the `weights` w,
    the square `similarity` s, and cⱼ, the similarity of j to its nearest among those taken. Gains
    only fall, so a stale one is an upper bound, and only the leader's needs computing again.
    """
    weights = weights.astype(similarity.dtype)
    covered = np.zeros_like(weights)
    gains = weights * (similarity @ weights)
    taken: list[int] = []
    while len(taken) < min(count, len(weights)):
        leader = int(gains.argmax())
        gains[leader] = weights[leader] * (np.maximum(similarity[leader] - covered, 0) @ weights)
        if gains[leader] >= gains.max():
            taken.append(leader)
            gains[leader] = -1
            covered = np.maximum(covered, similarity[leader])
    return taken


def trigram_vectors(texts: list[str]) -> scipy.sparse.csr_array:
    """Unit vectors of the character trigrams that start each of `texts`, weighted by their IDF."""
    columns: dict[str, int] = {}
    indices, offsets = [], [0]
    for text in texts:
        padded = f" {text[:CHARACTERS_COMPARED]} "
        trigrams = dict.fromkeys(padded[i : i + 3] for i in range(len(padded) - 2))
        indices += [columns.setdefault(trigram, len(columns)) for trigram in trigrams]
        offsets.append(len(indices))
    values = (1 + np.log((1 + len(texts)) / (1 + np.bincount(indices))))[indices]
    norms = np.sqrt(np.add.reduceat(values**2, offsets[:-1]))
    values /= np.repeat(norms, np.diff(offsets))
    return scipy.sparse.csr_array((values.astype(np.float32), indices, offsets))


def _similarities(vectors: scipy.sparse.csr_array) -> NDArray[np.float32]:
    """All cosines, a few rows at a time: few are 0, so one sparse product would be far bigger."""
    size, transposed = vectors.shape[0], vectors.T.tocsr()
    cosines = np.empty((size, size), np.float32)
    for first in range(0, size, 500):
        cosines[first : first + 500] = (vectors[first : first + 500] @ transposed).toarray()
    return cosines
