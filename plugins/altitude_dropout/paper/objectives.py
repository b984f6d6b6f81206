"""What the logistic methods are to minimize, and in which coordinates."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from altitude_dropout import weighting
from altitude_dropout.corpus import Corpus
from altitude_dropout.paper.modules import Objective
from altitude_dropout.paper.products import CountMatrix, sparse_rows
from altitude_dropout.text.kernels import Floats, Ints

MAX_DENSE_WEIGHTS = 20_000_000  # features times scores; L-BFGS holds some twenty such arrays
CURVATURE = 0.1  # a typical p(1 − p) near the optimum, for two classes


@dataclass
class Counts:
    """The matrix of a `corpus` in floats, for products with torch's tensors."""

    corpus: Corpus

    @cached_property
    def plain(self) -> CountMatrix:
        """The features' values in this process's documents."""
        return self._raised_to(1)

    @cached_property
    def squares(self) -> CountMatrix:
        """The squares of those."""
        return self._raised_to(2)

    def totals(self, rows: Ints, squared: bool = False) -> tuple[Floats, Floats]:
        """Each feature's values, `squared` or not, summed over `rows` as they are weighted.

        Returns:
            The sums in each score's class, shape (features, scores), and in all, (features, 1).
        """
        corpus, shard = self.corpus, self.corpus.shard
        own = rows[shard.holds(rows)]
        members = np.c_[corpus.targets[own], np.ones(len(own))] * corpus.importances[own, None]
        matrix = (self.squares if squared else self.plain)[shard.local(own)]
        sums = matrix.times(torch.tensor(members, dtype=torch.float32), transposed=True)
        totals = shard.summed(sums.contiguous().numpy())
        return totals[:, :-1], totals[:, -1:]

    def recurring(self, rows: Ints, min_count: int) -> NDArray[np.bool_]:
        """Whether a feature's values in `rows`, unweighted, sum to `min_count`: (features, 1)."""
        shard = self.corpus.shard
        local = shard.local(rows)
        sums = self.plain[local].times(torch.ones(len(local), 1), transposed=True)
        return np.asarray(shard.summed(sums.contiguous().numpy()) >= min_count)

    def frequencies(self) -> Floats:
        """How many documents have each feature."""
        return weighting.usage(self.corpus, self.corpus.all_rows).frequencies

    def _raised_to(self, power: int) -> CountMatrix:
        counts, columns, offsets, values = self.corpus.matrix
        entries = (values**power)[counts]
        return CountMatrix(sparse_rows(entries, columns, offsets, len(self.corpus.ranks)))


def relevance(in_class: NDArray[Any], overall: NDArray[Any], smoothing: float) -> NDArray[Any]:
    """The size of each feature's naive Bayes log-count ratio, for the class where it is largest.

    r = log (p / ‖p‖₁) − log (q / ‖q‖₁), for smoothed counts p within the class and q outside it
    (Wang and Manning, 2012). Shapes: (features, scores) and (features, 1), giving (features, 1).
    """
    inside, outside = in_class + smoothing, overall - in_class + smoothing
    ratios = np.log(inside / outside * (outside.sum(axis=0) / inside.sum(axis=0)))
    sizes: NDArray[Any] = np.abs(ratios).max(axis=1, keepdims=True)
    return sizes


def document_weights(corpus: Corpus, rows: Ints, class_weight: str | dict[str, float]) -> Any:
    """Shape (documents,). A document with several labels has the mean of their class weights."""
    weights, labels = weighting.class_weights(corpus, rows, class_weight), corpus.truth.sum(axis=1)
    means = np.where(labels > 0, corpus.truth @ weights / np.maximum(labels, 1), 1.0)
    return means * corpus.importances


def noise_of(settings: Mapping[str, Any]) -> str:
    """The noise under these `settings`. A logarithm can't be thinned, only deleted whole."""
    return "blankout" if settings["counts"] == "log" else str(settings["noise"])


def objective(
    counts: Counts, rows: Ints, dropout_rate: float, settings: Mapping[str, Any]
) -> Objective:
    """To divide a feature's penalty by s² is to scale it by s, with the counts left whole."""
    corpus, (in_class, overall) = counts.corpus, counts.totals(rows)
    used = counts.recurring(rows, settings["min_count"])
    penalties, squared = np.full_like(overall, settings["l2"]), np.ones_like(overall)
    if settings["nb_power"]:
        smoothing = min(max(len(rows) / len(corpus.labels) / 2500, 1), 4)
        squared *= (relevance(in_class, overall, smoothing) ** settings["nb_power"] + 1e-2) ** 2
    if settings["idf_power"]:
        frequencies = weighting.usage(corpus, rows).frequencies[:, None]
        squared *= weighting.idf(frequencies, len(rows)) ** (2 * settings["idf_power"])
    penalties *= (overall * squared).sum() / max(overall.sum(), 1) / squared

    # The parameters are scaled by the inverse root of the Hessian's diagonal, roughly known.
    curvature, keep = CURVATURE * 2 / len(corpus.labels), 1 - dropout_rate
    spread = overall
    if corpus.featurizer.features.counts:  # else a value is its own square, and most are rare
        squares = counts.totals(rows, squared=True)[1]
        spread = keep * np.maximum(squares - overall**2 / len(rows), 0) + dropout_rate * overall
    diagonal = np.r_[penalties + curvature * keep * spread + 1e-2, [[curvature * len(rows)]]]
    arrays = (penalties, overall[:, 0] / len(rows), np.r_[used, [[True]]] / np.sqrt(diagonal))
    tensors = (torch.from_numpy(array.astype(np.float32, copy=False)) for array in arrays)
    penalty, means, scales = tensors
    return Objective(dropout_rate, noise_of(settings), penalty, means, scales, len(rows))
