"""`method=dual`: weight the terms and classes, and solve the problem of `dual.py`."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import scipy.sparse

from altitude_dropout import weighting
from altitude_dropout.corpus import Corpus
from altitude_dropout.dual.problem import DualModule, Problem, State
from altitude_dropout.solution import Rule, validation_f1
from altitude_dropout.text.kernels import Ints
from framework import Run

RELATIVE_L2 = 0.33  # the default penalty, over a document's mean squared norm
LEAST_L2 = 1e-6  # likewise. Without any, a feature that dropout spares would have no bound


@dataclass
class Hinge:
    """Fits rules to a `corpus`, with the `settings` of `model=dropout`."""

    corpus: Corpus
    settings: Mapping[str, Any]

    def fit(
        self,
        run: Run,
        stage: str,
        rate: float,
        earlier: Rule | None,
        *,
        validates: bool,
        allowed: Any = None,
    ) -> Rule:
        """Train one stage.

        Args:
            run: The framework's services.
            stage: The stage's name.
            rate: δ.
            earlier: A rule to start from.
            validates: Whether the validation documents are held out, or learned from too.
            allowed: If given, a sparse matrix whose entries are the only weights to use.
        """
        corpus, settings = self.corpus, self.settings
        rows = corpus.train_rows if validates else corpus.all_rows
        usage = weighting.usage(corpus, rows)
        problem = Problem(
            corpus,
            rows,
            rate,
            settings["tolerance"],
            settings["noise"],
            self._penalties(rows, usage),
            *self._costs(rows),
            allowed=None if allowed is None else scipy.sparse.csc_array(allowed, dtype=bool),
        )
        start = State(*map(np.copy, earlier.solution)) if earlier else problem.start()
        watched = corpus.val_rows if validates else corpus.val_rows[:0]
        judge = partial(validation_f1, corpus, scaled=settings["calibrate"])
        module = DualModule(problem, start, run.seed, watched, judge)
        run.fit(
            module,
            [problem.own_rows],
            [watched] if validates else None,
            collate=lambda batch: batch[0],
            epochs=settings["epochs"],
            patience=settings["patience"],
            stage=stage,
            sharded=True,
        )
        state = module.state()
        return Rule(*problem.rule(state, usage.frequencies), usage.frequencies, state)

    def _penalties(self, rows: Ints, usage: weighting.Usage) -> Any:
        settings = self.settings
        terms = (settings[name] for name in ("min_count", "idf_power", "nb_power"))
        squared = weighting.squared_scales(self.corpus, rows, usage, *terms)
        norm = float(usage.squares[squared > 0].sum(dtype=np.float64)) / len(rows)
        l2 = RELATIVE_L2 * norm if settings["l2"] is None else max(settings["l2"], LEAST_L2 * norm)
        return np.divide(np.float32(l2), squared, np.full_like(squared, np.inf), where=squared > 0)

    def _costs(self, rows: Ints) -> tuple[Any, Any]:
        """A class's weight counts for its own score, as in LIBLINEAR. Two classes share one."""
        corpus = self.corpus
        weights = weighting.class_weights(corpus, rows, self.settings["class_weight"])
        if corpus.targets.shape[1] == 1:
            return corpus.importances * (corpus.truth @ weights), np.ones(1, np.float32)
        return corpus.importances, weights
