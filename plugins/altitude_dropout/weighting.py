"""Term and class weighting for the default method.

To multiply a feature by s is to divide its L2 penalty by s², and dropout doesn't see a feature's
scale at all. So terms are weighted through their penalties: the matrix keeps its whole counts,
and a saved model needs no table of scales.
"""

import functools
from typing import NamedTuple

import numpy as np

from altitude_dropout.compiling import compiled
from altitude_dropout.corpus import Corpus
from altitude_dropout.dual import kernels as dual_kernels
from altitude_dropout.simd.blocks import Blocks
from altitude_dropout.text.kernels import FAMILY_MASK, Family, Floats, Ints
from framework import UserError

# A word has a dozen character n-grams and as many pairs, which together shouldn't drown it out.
FAMILY_SCALES = {
    Family.WORD: 1.0,
    Family.PHRASE: 1.0,
    Family.PAIR: 0.55,
    Family.CHARACTERS: 0.5,
    Family.EDGE: 1.0,
}


class Usage(NamedTuple):
    """How the training documents use each feature.

    Attributes:
        frequencies: How many documents have it.
        squares: Σ (value · the document's length factor)².
    """

    frequencies: Floats
    squares: Floats


def usage(corpus: Corpus, rows: Ints) -> Usage:
    """The features' use in the `rows` of `corpus`."""
    table = np.zeros((2 * len(corpus.ranks), 1), np.float32)
    _add_up(corpus, rows, np.ones_like(corpus.factors), corpus.factors**2, table)
    return Usage(*table.reshape(-1, 2).T.copy())


def squared_scales(
    corpus: Corpus, rows: Ints, used: Usage, min_count: int, idf_power: float, nb_power: float
) -> Floats:
    """s², shape (features,), for s = family's scale · idf^`idf_power` · |log ratio|^`nb_power`.

    s is 0 for a feature in fewer than `min_count` of the `rows` of `corpus`. The scales leave the
    matrix's norm as it is, given how the features are `used`.
    """
    families = np.empty(len(corpus.ranks), np.int8)
    families[corpus.ranks] = corpus.featurizer.vocabulary & FAMILY_MASK
    scales = np.array([FAMILY_SCALES[family] for family in Family], np.float32)[families]
    scales *= idf(used.frequencies, len(rows)) ** idf_power
    if nb_power:
        scales *= log_ratios(corpus, rows, used.frequencies) ** nb_power + 0.01
    known = used.frequencies >= min_count
    squared = scales**2 * known
    norm = (squared * used.squares).sum(dtype=np.float64)
    return squared * np.float32(used.squares[known].sum(dtype=np.float64) / max(norm, 1e-30))


def idf(frequencies: Floats, documents: int) -> Floats:
    """1 + log((1 + `documents`) / (1 + `frequencies`)), as in scikit-learn."""
    return np.asarray(1 + np.log((1 + documents) / (1 + frequencies)))


def log_ratios(corpus: Corpus, rows: Ints, frequencies: Floats) -> Floats:
    """The size of each feature's naive Bayes log-count ratio, for the class where it is largest.

    r = log (p / ‖p‖₁) − log (q / ‖q‖₁), for the smoothed number p of a class's documents that have
    the feature, and q of the others (Wang and Manning, 2012). `frequencies` are p + q, unsmoothed,
    in the `rows` of `corpus`.
    """
    shard, labels = corpus.shard, len(corpus.labels)
    sizes = shard.assembled(np.diff(corpus.matrix.offsets), np.arange(len(corpus.texts)))[rows]
    smoothing = 2 / labels**0.5  # the more classes, the smaller the counts in each
    pseudocounts = smoothing * len(frequencies)
    blocks = Blocks(len(frequencies), labels, in_order=shard.size > 1)

    def largest(block: int, table: Floats) -> Floats:
        members, ratios = blocks.columns(corpus.truth, block), np.ones_like(frequencies)
        inside = (sizes[:, None] * members[rows]).sum(axis=0)
        odds = (inside + pseudocounts) / (sizes.sum() - inside + pseudocounts)
        _add_up(corpus, rows, members, members, table)
        compiled(dual_kernels.raise_ratios)(table, frequencies, odds, smoothing, ratios)
        return ratios

    ratios: Floats = functools.reduce(np.maximum, blocks.map(largest))
    return np.log(ratios)


def class_weights(corpus: Corpus, rows: Ints, setting: str | dict[str, float]) -> Floats:
    """Each label's weight under the `setting` of `class_weight`, for the `rows` of `corpus`."""
    if isinstance(setting, dict):
        for label in setting.keys() - set(corpus.labels):
            raise UserError(f"model.class_weight names {label!r}, which is no class of the data.")
        return np.array([setting.get(label, 1) for label in corpus.labels], np.float32)
    sizes = np.maximum(corpus.truth[rows].sum(axis=0), 1)
    weights = sizes.mean() / sizes if setting == "balanced" else np.ones(len(sizes))
    return np.asarray(weights, np.float32)


def _add_up(corpus: Corpus, rows: Ints, firsts: Floats, seconds: Floats, table: Floats) -> None:
    """Fill a table as `dual_kernels.add_up` does: `firsts` where x > 0, and `seconds` times x²."""
    matrix, shard, lanes = corpus.matrix, corpus.shard, (0,) * table.shape[1]
    presence = tuple(matrix._replace(values=np.ones_like(matrix.values)))
    add_up, own = compiled(dual_kernels.add_up), rows[shard.holds(rows)]
    add_up(presence, matrix.values**2, own, shard.size, firsts, seconds, table, lanes)
    shard.summed(table)
