"""Training as in the paper: learn on thinned documents, then refit the intercept on whole ones."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
import torch
from scipy.sparse import csr_array

from altitude_dropout import validation, weighting
from altitude_dropout.corpus import Corpus, Solution
from altitude_dropout.paper.modules import Batch, DropoutModule, Marginalized, Objective, Sampled
from altitude_dropout.paper.products import Sparse
from altitude_dropout.paper.recalibration import recalibrated_intercepts
from altitude_dropout.text.kernels import Floats
from framework import Run

MAX_WEIGHTS = 20_000_000  # features times scores; L-BFGS holds some twenty such arrays
CURVATURE = 0.1  # a typical p(1 − p) near the optimum, for two classes


def fit(
    corpus: Corpus, settings: Mapping[str, Any], run: Run, stage: str, earlier: Solution | None
) -> Solution:
    """Train the `stage` of `run` on `corpus`, starting from an `earlier` solution if given."""
    rows, shard, matrix = corpus.train_rows, corpus.shard, _matrix(corpus)
    costs = weighting.document_weights(corpus, settings["class_weight"])
    objective = _objective(corpus, settings)
    start = earlier.warm_start if earlier else _log_odds(corpus, costs)

    def finished(module: DropoutModule) -> Solution:
        with torch.no_grad(), torch.autocast(module.device.type, enabled=False):
            weights, intercepts = (part.cpu().float().numpy() for part in module.coefficients())
        if settings["recalibrate"]:
            # The weights aren't rescaled, so whole documents score further out than thinned ones.
            scores = corpus.scores(weights, rows)
            intercepts = recalibrated_intercepts(scores, corpus.targets[rows], costs[rows])
        return Solution(weights, intercepts, module.unscaled().detach())

    def validate(module: DropoutModule) -> dict[str, float]:
        return validation.metrics(corpus, corpus.val_scores(finished(module)))

    # Pad the indices, so that all processes get equally many batches.
    own = rows[shard.holds(rows)]
    padded = range(max(shard.gather(len(own))))

    module: DropoutModule
    if settings["method"] == "marginalized":
        module, batch_size = Marginalized(objective, start, validate, settings["tolerance"]), None
    else:
        batch_size = math.ceil(settings["batch_size"] / shard.size)
        steps = settings["epochs"] * math.ceil(len(padded) / batch_size)
        module = Sampled(objective, start, validate, settings["learning_rate"], steps)

    def collate(indices: list[int]) -> Batch:
        chosen = own[[i for i in indices if i < len(own)]]
        counts = matrix[shard.local(chosen)]
        return Batch(
            counts=Sparse.of(counts),
            transpose=None if batch_size else Sparse.of(counts.T.tocsr()),
            factors=_tensor(corpus.factors[chosen]),
            signs=_tensor(2.0 * corpus.targets[chosen] - 1),
            weights=_tensor(costs[chosen]),
        )

    run.fit(
        module,
        padded,
        range(1) if corpus.validates else None,  # one batch, in which `validate` scores all
        collate=collate,
        batch_size=batch_size,
        epochs=settings["epochs"],
        patience=settings["patience"],
        stage=stage,
        sharded=True,
    )
    return finished(module)


def _matrix(corpus: Corpus) -> csr_array:
    """In floats. It shares the columns of the corpus's own, so it mustn't be sorted."""
    counts, columns, offsets, values = corpus.matrix
    # SciPy would widen the columns to the offsets' type, doubling their memory.
    offsets = offsets.astype(np.int32 if offsets[-1] < 2**31 else np.int64)
    return csr_array((values[counts], columns, offsets), (len(offsets) - 1, len(corpus.ranks)))


def _objective(corpus: Corpus, settings: Mapping[str, Any]) -> Objective:
    rate, documents = settings["dropout_rate"], len(corpus.train_rows)
    term_weights = weighting.term_weights(corpus, settings)[:, None]
    used = term_weights > 0
    penalties = settings["l2"] / np.where(used, term_weights, 1)
    sums, squares = (corpus.totals(corpus.importances, power)[:, None] for power in (1, 2))

    # The parameters are scaled by the inverse root of an estimate of the Hessian's diagonal.
    curvature = CURVATURE * 2 / len(corpus.labels)
    spread = (1 - rate) * np.maximum(squares - sums**2 / documents, 0) + rate * sums
    diagonal = np.r_[penalties + curvature * (1 - rate) * spread + 1e-2, [[curvature * documents]]]
    scales = np.r_[used, [[True]]] / np.sqrt(diagonal)

    # The logarithm of a count can't be thinned, only deleted whole.
    noise = "blankout" if settings["counts"] == "log" else settings["noise"]
    means = sums[:, 0] / documents
    tensors = _tensor(penalties), _tensor(means), _tensor(scales)
    return Objective(rate, noise, *tensors, documents, corpus.validates)


def _log_odds(corpus: Corpus, costs: Floats) -> torch.Tensor:
    """The start: no weights, and each class's log odds as its intercept."""
    targets, costs = corpus.targets[corpus.train_rows], costs[corpus.train_rows]
    start = torch.zeros(len(corpus.ranks) + 1, targets.shape[1])
    start[-1] = _tensor(np.log((costs @ targets + 0.5) / (costs @ ~targets + 0.5)))
    return start


def _tensor(array: Any) -> torch.Tensor:
    return torch.as_tensor(array, dtype=torch.float32)
