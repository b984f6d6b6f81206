"""`method=dual`: weight the terms and classes, and solve the problem of `problem.py`."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import scipy.sparse

from altitude_dropout import weighting
from altitude_dropout.corpus import Corpus, Solution
from altitude_dropout.dual.module import DualModule
from altitude_dropout.dual.problem import Problem, State
from altitude_dropout.text.kernels import Floats
from framework import Run

RELATIVE_L2 = 0.33  # the default penalty, over a document's mean squared norm
LEAST_L2 = 1e-6  # likewise. Without any, a feature that dropout spares would have no bound
# A class with this many examples has half of each correction in `_rare_class_correction`.
FEW_FOR_WEIGHTS = 5
FEW_FOR_PRIOR = 30
FEW_CLASSES = 4  # among more, the classes' shares differ too little to decide a text


def fit(
    corpus: Corpus,
    settings: Mapping[str, Any],
    run: Run,
    stage: str,
    earlier: Solution | None,
    allowed: Any = None,
) -> Solution:
    """Train the `stage` of `run` on `corpus`, starting from an `earlier` solution if given.

    If there is a sparse matrix `allowed`, its entries are the only weights to use.
    """
    balanced = settings["class_weight"] == "balanced" and not corpus.multilabel
    factors, offsets = _rare_class_correction(corpus) if balanced else (np.ones(1), np.zeros(1))
    problem = Problem(
        corpus,
        settings["dropout_rate"],
        settings["tolerance"],
        settings["noise"],
        _penalties(corpus, settings),
        *_costs(corpus, settings["class_weight"]),
        factors,
        offsets,
        allowed=None if allowed is None else scipy.sparse.csc_array(allowed, dtype=bool),
    )
    state = State(*map(np.copy, earlier.warm_start)) if earlier else problem.start()
    if run.needs_trainer or settings["patience"]:
        run.on_cpu("The dual solver").fit(
            DualModule(problem, state, run.seed),
            range(1),
            range(1) if corpus.validates else None,
            collate=len,
            epochs=settings["epochs"],
            patience=settings["patience"],
            stage=stage,
            sharded=True,
        )
    else:  # a fold, whose epochs would take less time than a Trainer
        for epoch in range(settings["epochs"]):
            if problem.epoch(state, run.seed, epoch)[1] < problem.tolerance:
                break
    return problem.solution(state)


def _penalties(corpus: Corpus, settings: Mapping[str, Any]) -> Any:
    weights = weighting.term_weights(corpus, settings)
    norm = float(corpus.usage.squares[weights > 0].sum(dtype=np.float64)) / len(corpus.train_rows)
    l2 = RELATIVE_L2 * norm if settings["l2"] is None else max(settings["l2"], LEAST_L2 * norm)
    return np.divide(np.float32(l2), weights, np.full_like(weights, np.inf), where=weights > 0)


def _costs(corpus: Corpus, class_weight: str | dict[str, float]) -> tuple[Floats, Floats]:
    """A class's weight counts for its own score, as in LIBLINEAR. Two classes share one."""
    if corpus.targets.shape[1] == 1:
        return weighting.document_weights(corpus, class_weight), np.ones(1, np.float32)
    return corpus.importances, weighting.class_weights(corpus, class_weight)


def _rare_class_correction(corpus: Corpus) -> tuple[Any, Any]:
    """A factor and an offset for each score, which give a class with few examples its chance.

    Class weights can't do that: with more features than examples, every example is fitted whatever
    its weight. A new text's score then starts from the label's mean, 2·share − 1, and moves the
    less, the fewer examples the class has. So that move is scaled up, and the start is raised
    toward that of a typical example's class. Both fade as the class grows.
    """
    sizes = corpus.truth[corpus.train_rows].sum(axis=0)
    shares = sizes / sizes.sum()
    factors = np.sqrt(1 + FEW_FOR_WEIGHTS / np.where(sizes > 0, sizes, np.inf))
    lifts = 2 * np.maximum(shares @ shares - shares, 0) * FEW_FOR_PRIOR / (FEW_FOR_PRIOR + sizes)
    lifts *= min(1, FEW_CLASSES / len(sizes)) * (sizes > 0)
    offsets = (1 - factors) * (2 * shares - 1) + lifts
    if corpus.targets.shape[1] == 1:  # the lone score is half the difference of the two
        return factors.mean(keepdims=True), np.diff(offsets) / 2
    return factors, offsets
