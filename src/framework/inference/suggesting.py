"""Choosing the texts that are most worth labelling: uncertain ones, each typical of many others.

The most uncertain texts alone are mostly outliers and variants of one another. So they are only
candidates, among which the choice is a facility location problem, solved greedily.
"""

import itertools
from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from framework import tasks
from framework.core.predictor import Predictor
from framework.tasks.copies import is_blank, text_key
from framework.tasks.similarity import similarities, trigram_vectors
from framework.tasks.words import text_words

CANDIDATES_PER_PICK = 10
GROUP_SIZE = 5_000  # candidates whose similarities are held at once, in 100 MB
SELF_SIMILARITY = 0.2  # low, so that junk which resembles nothing but itself is worth little
SLOT_TRIGRAMS = 9  # of words: what three filled slots of a template change
LEAST_LETTERS = 3
BATCH_TEXTS = 4_000
LEAST_UNCERTAINTY = 1e-3  # so that variety still decides among texts that the model is sure of


def suggest(model: Predictor, texts: Sequence[str], count: int) -> list[int]:
    """The positions of the `count` of `texts` that `model` has most to learn from, best first.

    Blank texts and further copies of a text are never chosen, so there may be fewer. Texts that
    repeat a template or have a single word come last, if there are too few others.
    """
    first_copies: dict[str, int] = {}
    for position, text in enumerate(texts):
        if not is_blank(text):
            first_copies.setdefault(text_key(text), position)
    if not first_copies:
        return []
    # Shuffled, so that among equally uncertain texts the top of the file has no advantage.
    positions = np.random.default_rng(0).permutation(list(first_copies.values()))
    task, distinct = tasks.named(model.task), [texts[i] for i in positions.tolist()]
    batches = (distinct[i : i + BATCH_TEXTS] for i in range(0, len(distinct), BATCH_TEXTS))
    uncertainty = np.concatenate([task.uncertainty(model, batch) for batch in batches])

    weights = np.maximum(uncertainty, LEAST_UNCERTAINTY)
    ranked = np.argsort(-uncertainty, kind="stable").tolist()
    chosen: list[int] = []
    for candidates in _informative(distinct, ranked, CANDIDATES_PER_PICK * count):
        wanted = count - len(chosen)
        chosen += _varied(distinct, weights, candidates[: CANDIDATES_PER_PICK * wanted], wanted)
    return [int(positions[i]) for i in chosen]


def _informative(texts: list[str], ranked: list[int], count: int) -> tuple[list[int], list[int]]:
    """The first `count` of the `ranked` texts that say something new, and those passed over.

    A text is passed over if it has most of its word trigrams in common with an earlier one, or
    hardly any words. Automatic replies, or `ok` and `n/a`, would otherwise take all the places.
    """
    first_with: dict[tuple[str, ...], int] = {}
    fresh: list[int] = []
    passed_over: list[int] = []
    for position in ranked:
        words = text_words(texts[position])
        is_bare = len(words) < 2 or sum(map(len, words)) < LEAST_LETTERS
        padded = ["", "", *words, "", ""]
        trigrams = set(zip(padded, padded[1:], padded[2:], strict=False))
        sources = Counter(first_with[each] for each in trigrams if each in first_with)
        shared = max(sources.values(), default=0)
        if is_bare or len(trigrams) - shared <= min(shared, SLOT_TRIGRAMS):
            passed_over.append(position)
            continue
        fresh.append(position)
        first_with |= {each: position for each in trigrams if each not in first_with}
        if len(fresh) == count:
            break
    return fresh, passed_over


def _varied(
    texts: list[str], weights: NDArray[Any], candidates: list[int], count: int
) -> list[int]:
    """Up to `count` representatives of the `candidates`, best first."""
    groups, chosen = -(-len(candidates) // GROUP_SIZE), []
    for group in (candidates[first::groups] for first in range(groups)):
        vectors = trigram_vectors([texts[i] for i in group])
        cosines = np.concatenate(list(similarities(vectors, vectors)))
        np.fill_diagonal(cosines, SELF_SIMILARITY)
        picks = representatives(cosines, weights[group], -(-count // groups))
        chosen.append([group[pick] for pick in picks])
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
