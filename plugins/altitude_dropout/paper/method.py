"""The paper's methods, `marginalized` and `sampled`: the expected logistic loss under dropout."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import torch

from altitude_dropout.corpus import Corpus
from altitude_dropout.paper import objectives
from altitude_dropout.paper import recalibration as calibration
from altitude_dropout.paper.modules import Batch, DropoutModule, Marginalized, Sampled
from altitude_dropout.paper.objectives import Counts
from altitude_dropout.solution import Rule, validation_f1
from altitude_dropout.text.kernels import Floats, Ints
from framework import Run


@dataclass
class Logistic:
    """Fits rules to a `corpus`, with the `settings` of `model=dropout`."""

    corpus: Corpus
    settings: Mapping[str, Any]

    def fit(
        self, run: Run, stage: str, rate: float, earlier: Rule | None, *, validates: bool
    ) -> Rule:
        """Train one stage. `run`, `stage`, `rate`, `earlier` and `validates` are as for `Hinge`."""
        corpus, settings, shard = self.corpus, self.settings, self.corpus.shard
        rows = corpus.train_rows if validates else corpus.all_rows
        objective = objectives.objective(self._counts, rows, rate, settings)
        costs = objectives.document_weights(corpus, rows, settings["class_weight"])
        start = earlier.solution if earlier else self._prior(rows, costs)

        def rule(module: DropoutModule) -> tuple[Floats, Any]:
            with torch.no_grad(), torch.autocast(module.device.type, enabled=False):
                weights, intercepts = (part.cpu().float().numpy() for part in module.rule())
            if settings["recalibrate"]:
                # The weights aren't rescaled, so whole documents score further out than thinned.
                scores, targets = corpus.scores(weights, rows), corpus.targets[rows]
                intercepts = calibration.recalibrated_intercepts(scores, targets, costs[rows])
            return weights, intercepts

        def judge(module: DropoutModule) -> float:
            weights, intercepts = rule(module)
            scores = corpus.scores(weights, corpus.val_rows) + intercepts
            return validation_f1(corpus, scores, settings["calibrate"])

        # Processes need equally many batches, so an item is a place among a process's documents,
        # which some leave empty.
        own = rows[shard.holds(rows)]
        places = max(shard.gather(len(own)))
        module: DropoutModule
        if settings["method"] == "marginalized":
            module, batch_size = Marginalized(objective, start, judge, settings["tolerance"]), None
        else:
            batch_size = math.ceil(settings["batch_size"] / shard.size)
            steps = settings["epochs"] * math.ceil(places / batch_size)
            module = Sampled(objective, start, judge, settings["learning_rate"], steps)
        run.fit(
            module,
            range(places),
            range(1) if validates else None,  # one batch, in which `judge` scores all
            collate=lambda items: self._batch(own[[i for i in items if i < len(own)]], costs),
            batch_size=batch_size,
            epochs=settings["epochs"],
            patience=settings["patience"],
            stage=stage,
            sharded=True,
        )
        return Rule(*rule(module), self._counts.frequencies(), module.solution().detach())

    @cached_property
    def _counts(self) -> Counts:
        return Counts(self.corpus)

    def _batch(self, rows: Ints, costs: Floats) -> Batch:
        corpus, counts, local = self.corpus, self._counts, self.corpus.shard.local(rows)
        blanks_counts = objectives.noise_of(self.settings) == "blankout" and self.settings["counts"]
        return Batch(
            counts=counts.plain[local],
            squares=counts.squares[local] if blanks_counts else None,
            factors=torch.tensor(corpus.factors[rows]),
            signs=torch.tensor(2.0 * corpus.targets[rows] - 1, dtype=torch.float32),
            weights=torch.tensor(costs[rows], dtype=torch.float32),
        )

    def _prior(self, rows: Ints, costs: Floats) -> torch.Tensor:
        """No weights, and each class's log odds."""
        targets = self.corpus.targets[rows]
        start = torch.zeros(len(self.corpus.ranks) + 1, targets.shape[1])
        odds = (costs[rows] @ targets + 0.5) / (costs[rows] @ ~targets + 0.5)
        start[-1] = torch.from_numpy(np.log(odds))
        return start
