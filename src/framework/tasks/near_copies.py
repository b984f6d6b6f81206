"""Finding texts that differ in little, such as a ticket number or a greeting.

Two texts are near-copies if the Jaccard similarity of their words, weighted by IDF, is high. It is
estimated by weighted MinHash: each word draws an exponential time at the
rate of its weight, and two texts agree on their earliest word with about that probability. Only
texts that agree on a whole band of draws are compared, so the work is linear.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import chain, count

import numpy as np
from numpy.typing import NDArray

from framework.tasks.copies import text_key
from framework.tasks.words import text_words

SIMILARITY = 0.75
DRAWS, BANDS = 48, 16
DRAWS_AT_ONCE = 8
# A word that a single text has is often a name or a typo, and tells a model nothing about others.
UNIQUE_WORD_WEIGHT = 0.5


def near_copies(texts: Sequence[str]) -> list[int]:
    """A number for each of `texts`, which it shares with its near-copies, and with theirs."""
    numbers: dict[tuple[str, ...], int] = {}
    templates = [
        numbers.setdefault(tuple(text_words(text)) or (text_key(text),), len(numbers))
        for text in texts
    ]
    if len(numbers) < 2:
        return templates
    clusters = connected(len(numbers), _similar_pairs(_signatures(list(numbers))))
    return [clusters[template] for template in templates]


def connected(size: int, pairs: Iterable[Sequence[int]]) -> list[int]:
    """For each of `size` items, one member of its component in the graph of `pairs`."""
    parents = list(range(size))

    def root(item: int) -> int:
        while parents[item] != item:
            parents[item] = parents[parents[item]]
            item = parents[item]
        return item

    for first, second in pairs:
        parents[root(first)] = root(second)
    return list(map(root, range(size)))


def _signatures(texts: list[tuple[str, ...]]) -> NDArray[np.float32]:
    """The time of each text's earliest word in each draw, shape (texts, draws)."""
    distinct = list(map(dict.fromkeys, texts))
    index: defaultdict[str, int] = defaultdict(count().__next__)
    ids = np.fromiter(map(index.__getitem__, chain.from_iterable(distinct)), np.intp)
    counts = np.bincount(ids)
    weights = np.where(counts == 1, UNIQUE_WORD_WEIGHT, np.log((len(texts) + 1) / counts))
    # With the longest texts first, those that have a k-th word are a slice.
    sizes = np.array(list(map(len, distinct)))
    order = np.argsort(-sizes)
    starts = (sizes.cumsum() - sizes)[order]
    kth_words = [ids[starts[: np.count_nonzero(sizes > k)] + k] for k in range(sizes.max())]
    random, signatures = np.random.default_rng(0), np.empty((len(texts), DRAWS), np.float32)
    for part in np.split(signatures, DRAWS // DRAWS_AT_ONCE, axis=1):
        draws = random.standard_exponential((DRAWS_AT_ONCE, len(index)))
        times = np.divide(draws, weights, out=draws).T.astype(np.float32, order="C")
        earliest = times[kth_words[0]]
        for words in kth_words[1:]:
            own = earliest[: len(words)]
            np.minimum(own, times.take(words, axis=0), out=own)
        part[order] = earliest
    return signatures


def _similar_pairs(signatures: NDArray[np.float32]) -> list[list[int]]:
    """Pairs of rows that are neighbours when sorted by some band, and agree on most draws."""
    found = []
    for band in np.split(signatures, BANDS, axis=1):
        keys = band.sum(axis=1, dtype=np.float64)
        order = np.argsort(keys, kind="stable")
        pairs = np.c_[order[1:], order[:-1]][np.diff(keys[order]) == 0]
        agreement = (signatures[pairs[:, 0]] == signatures[pairs[:, 1]]).mean(axis=1)
        found.append(pairs[agreement >= SIMILARITY])
    unique: list[list[int]] = np.unique(np.concatenate(found), axis=0).tolist()
    return unique
