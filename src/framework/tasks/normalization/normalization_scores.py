"""The scores of normalization as a torchmetrics metric. Evaluating a model doesn't need it."""

from collections.abc import Sequence
from typing import Any

import torch
from torchmetrics import Metric

from framework.tasks.normalization.metrics import COUNTS, count, scores


class NormalizationScores(Metric):
    """Precision, recall and F1 of changes, ignoring case; accuracy and ERR, keeping it.

    `metrics.scores` defines them.

    Args:
        options: As for any `torchmetrics.Metric`.
    """

    full_state_update = False
    totals: torch.Tensor

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self.add_state("totals", torch.zeros(len(COUNTS), dtype=torch.long), "sum")

    def update(self, tokens: Sequence[str], predicted: Sequence[str], gold: Sequence[str]) -> None:
        """Count `tokens`, each with its `predicted` and its `gold` spelling."""
        self.totals += self.totals.new_tensor(count(tokens, predicted, gold))

    def compute(self) -> dict[str, float]:
        """The scores of all tokens so far, by name."""
        return scores(self.totals.cpu().numpy())
