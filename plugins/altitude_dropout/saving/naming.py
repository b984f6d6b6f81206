"""Each class's strongest features, in words. A feature is a hash, so it takes a text to name it.

These names are the only plain text that a model keeps of its training data.
"""

import functools
import json
from collections.abc import Container
from typing import Any

import numpy as np
import scipy.sparse

from altitude_dropout.corpus import Corpus
from altitude_dropout.text.features import chunks, phrase
from altitude_dropout.text.kernels import FAMILY_MASK, Family, Ints
from framework import compiled

TOP_FEATURES = 12
CANDIDATES = 20_000  # the most frequent words and phrases; a rarer one says little about a class
SEARCHED_CHARACTERS = 20_000  # of a text
COMMON_DOCUMENTS = 10  # a phrase in fewer may be a name or a password


def top_features(
    corpus: Corpus, weights: Any, labels: list[str], size: int
) -> dict[str, list[tuple[str, float]]]:
    """For each of `labels`, the words and phrases of `corpus` that do most for it under `weights`.

    They are ranked by weight · √frequency, and come with their weights. A rare phrase is left out,
    unless it is made of dictionary words. A label's list takes at most `size` bytes as JSON.
    """
    families, frequencies = corpus.featurizer.vocabulary & FAMILY_MASK, corpus.usage.frequencies
    columns = np.sort(corpus.ranks[families <= Family.PHRASE])[:CANDIDATES]
    weights = weights[columns]
    weights = (weights.toarray() if scipy.sparse.issparse(weights) else weights).T
    weights = np.r_[-weights, weights] if len(weights) == 1 else weights
    best = [_largest(own * np.sqrt(frequencies[columns]), 2 * TOP_FEATURES) for own in weights]
    names = {
        column: name
        for column, name in _names(corpus, columns[np.concatenate(best)]).items()
        if frequencies[column] >= COMMON_DOCUMENTS or all(map(_is_word, name.split()))
    }
    return {
        label: _shortened(
            size,
            [
                (names[column], round(weight, 4))
                for column, weight in zip(columns[found].tolist(), own[found].tolist(), strict=True)
                if column in names and weight > 0
            ],
        )
        for label, own, found in zip(labels, weights, best, strict=True)
    }


def _shortened(size: int, features: list[tuple[str, float]]) -> list[tuple[str, float]]:
    kept = features[:TOP_FEATURES]
    while kept and len(json.dumps(kept, separators=(",", ":"))) > size:
        kept.pop()
    return kept


def _is_word(token: str) -> bool:
    """Whether `token` is an English word, or a mark or emoji, which are tokens of one character."""
    return (len(token) == 1 and not token.isalnum()) or token in _dictionary()


@functools.cache
def _dictionary() -> Container[str]:
    from simplemma.strategies import DefaultDictionaryFactory

    return DefaultDictionaryFactory().get_dictionary("en")


def _largest(values: Any, count: int) -> Ints:
    """The positions of the `count` largest `values`, largest first."""
    few = np.argpartition(-values, count)[:count] if len(values) > count else np.arange(len(values))
    return few[np.argsort(-values[few], kind="stable")]


def _names(corpus: Corpus, columns: Ints) -> dict[int, str]:
    """What `columns` read, as far as the beginnings of this process's texts tell."""
    wanted = np.zeros(len(corpus.ranks), bool)
    wanted[columns] = True
    rows = compiled(_covering)(corpus.matrix.columns, corpus.matrix.offsets, wanted.copy())
    texts, names = corpus.texts[corpus.shard.documents], {}
    for chunk in chunks([texts[row][:SEARCHED_CHARACTERS] for row in np.flatnonzero(rows)]):
        tokens, positions, spans = corpus.featurizer.located(chunk)
        found = corpus.ranks[positions]
        hits = np.flatnonzero((positions >= 0) & wanted[found])
        hits = hits[np.unique(found[hits], return_index=True)[1]]
        wanted[found[hits]] = False
        for column, span in zip(found[hits].tolist(), spans[hits].tolist(), strict=True):
            names[column] = phrase(tokens, span)
    return names


def _covering(columns: Ints, offsets: Ints, wanted: Ints) -> Ints:
    """Whether each row of a CSR matrix is the first to have one of the `wanted` columns."""
    first, missing = np.zeros(len(offsets) - 1, np.bool_), wanted.sum()
    for row in range(len(first)):
        for column in columns[offsets[row] : offsets[row + 1]]:
            if wanted[column]:
                first[row], wanted[column], missing = True, False, missing - 1
        if not missing:
            break
    return first
