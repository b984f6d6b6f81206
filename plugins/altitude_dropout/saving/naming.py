"""Each class's strongest features, in words. A feature is a hash, so it takes a text to name it."""

from typing import Any

import numpy as np
import scipy.sparse

from altitude_dropout.compiling import compiled
from altitude_dropout.corpus import Corpus
from altitude_dropout.solution import Rule
from altitude_dropout.text.features import chunks, phrase
from altitude_dropout.text.kernels import FAMILY_MASK, Family, Ints

TOP_FEATURES = 12
CANDIDATES = 20_000  # the most frequent words and phrases; a rarer one says little about a class
SEARCHED_CHARACTERS = 20_000  # of a text


def top_features(corpus: Corpus, rule: Rule) -> dict[str, list[tuple[str, float]]]:
    """For each label of `corpus`, the words and phrases that do most for it under `rule`.

    They are ranked by weight · √frequency, and come with their weights.
    """
    families = corpus.featurizer.vocabulary & FAMILY_MASK
    columns = np.sort(corpus.ranks[np.isin(families, (Family.WORD, Family.PHRASE))])[:CANDIDATES]
    weights = rule.weights[columns]
    if weights.shape[1] == 1:
        weights = (np if isinstance(weights, np.ndarray) else scipy.sparse).hstack(
            [-weights, weights]
        )
    speaking = scipy.sparse.csc_array(weights * (weights > 0))
    strengths = speaking.data * np.sqrt(rule.frequencies[columns])[speaking.indices]
    best = []
    for start, end in zip(speaking.indptr, speaking.indptr[1:], strict=False):
        entries = start + _largest(strengths[start:end], TOP_FEATURES)
        best.append((columns[speaking.indices[entries]], speaking.data[entries].astype(float)))
    names = _names(corpus, np.concatenate([found for found, _ in best]))
    return {
        label: [
            (names[column], round(weight, 4))
            for column, weight in zip(found.tolist(), values.tolist(), strict=True)
            if column in names
        ]
        for label, (found, values) in zip(corpus.labels, best, strict=True)
    }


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
