"""Term and class weighting.

To multiply a feature by s is to divide its L2 penalty by s², and dropout doesn't see a feature's
scale at all. So terms are weighted through their penalties: the matrix keeps its whole counts,
and a saved model needs no table of scales.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np

from altitude_dropout.corpus import Corpus
from altitude_dropout.text.kernels import FAMILY_MASK, Family, Floats
from framework import UserError, compiled

# A word has a dozen character n-grams and as many pairs, which together shouldn't drown it out.
FAMILY_SCALES = {
    Family.WORD: 1.0,
    Family.PHRASE: 1.0,
    Family.PAIR: 0.55,
    Family.CHARACTERS: 0.5,
    Family.EDGE: 1.0,
}


def term_weights(corpus: Corpus, settings: Mapping[str, Any]) -> Floats:
    """s², shape (features,), for s = family's scale · idf^`idf_power` · |log ratio|^`nb_power`.

    s is 0 for a feature in fewer than `min_count` training documents of `corpus`. The scales leave
    the matrix's norm as it is. Those three names are among the `settings`.
    """
    frequencies, squares = corpus.usage
    families = np.empty(len(corpus.ranks), np.int8)
    families[corpus.ranks] = corpus.featurizer.vocabulary & FAMILY_MASK
    scales = np.array([FAMILY_SCALES[family] for family in Family], np.float32)[families]
    idf = 1 + np.log((1 + len(corpus.train_rows)) / (1 + frequencies))  # as in scikit-learn
    scales *= idf ** settings["idf_power"]
    if settings["nb_power"]:
        scales *= _log_ratios(corpus) ** settings["nb_power"] + 0.01
    known = frequencies >= settings["min_count"]
    squared = scales**2 * known
    norm = (squared * squares).sum(dtype=np.float64)
    return np.asarray(squared * np.float32(squares[known].sum(dtype=np.float64) / max(norm, 1e-30)))


def class_weights(corpus: Corpus, setting: str | dict[str, float]) -> Floats:
    """The weight of each label of `corpus`, under the `setting` of `class_weight`."""
    if isinstance(setting, dict):
        for label in setting.keys() - set(corpus.labels):
            raise UserError(f"model.class_weight names {label!r}, which is no class of the data.")
        return np.array([setting.get(label, 1) for label in corpus.labels], np.float32)
    sizes = np.maximum(corpus.truth[corpus.train_rows].sum(axis=0), 1)
    weights = sizes.mean() / sizes if setting == "balanced" else np.ones(len(sizes))
    return np.asarray(weights, np.float32)


def document_weights(corpus: Corpus, setting: str | dict[str, float]) -> Floats:
    """Each document's own weight, times the mean of its labels' `class_weights`."""
    weights, labels = class_weights(corpus, setting), corpus.truth.sum(axis=1)
    means = np.where(labels > 0, corpus.truth @ weights / np.maximum(labels, 1), 1.0)
    return np.asarray(means * corpus.importances, np.float32)


def _log_ratios(corpus: Corpus) -> Floats:
    """The size of each feature's naive Bayes log-count ratio, for the class where it is largest.

    r = log (p / ‖p‖₁) − log (q / ‖q‖₁), for the smoothed number p of a class's documents that have
    the feature, and q of the others (Wang and Manning, 2012).
    """
    shard, rows, frequencies = corpus.shard, corpus.train_rows, corpus.usage.frequencies
    sizes = shard.assembled(np.diff(corpus.matrix.offsets), np.arange(len(corpus.texts)))[rows]
    smoothing = 2 / len(corpus.labels) ** 0.5  # the more classes, the smaller the counts in each
    pseudocounts = smoothing * len(frequencies)
    ratios, total = np.ones_like(frequencies), sizes.sum()
    for members in corpus.truth.T:
        inside = sizes[members[rows]].sum()
        odds = np.float32((inside + pseudocounts) / (total - inside + pseudocounts))
        own = corpus.totals(members, power=0)
        compiled(_raise_ratios)(own, frequencies, odds, np.float32(smoothing), ratios)
    return np.log(ratios)


def _raise_ratios(
    own: Floats, frequencies: Floats, odds: np.float32, smoothing: np.float32, ratios: Floats
) -> None:
    """Raise `ratios` to those of a class with its `own` frequencies and `odds`.

    A ratio below 1 counts as its inverse, and that of a feature that the class lacks not at all.
    """
    for i in range(len(ratios)):
        inside, outside = own[i] + smoothing, (frequencies[i] - own[i] + smoothing) * odds
        ratio = max(inside, outside) / min(inside, outside)
        ratios[i] = max(ratios[i], ratio * np.float32(own[i] > 0))
