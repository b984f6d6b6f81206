"""The scores of classification as a torchmetrics Metric, for LightningModules."""

from collections.abc import Sequence
from typing import Any

import torch
from torchmetrics import Metric

from framework.tasks.classification import metrics


class LabelScores(Metric):
    """Macro precision, recall and F1 over the labels that are gold or predicted, and accuracy.

    A ratio of nothing counts as 0. With several labels a document, accuracy asks for the exact set.

    Args:
        labels: All labels that may be gold or predicted.
        **options: Those of `torchmetrics.Metric`.
    """

    full_state_update = False
    totals: torch.Tensor

    def __init__(self, labels: Sequence[str], **options: Any) -> None:
        super().__init__(**options)
        self.labels = list(labels)
        self.add_state("totals", torch.zeros(3 * len(labels) + 2, dtype=torch.long), "sum")

    def update(self, predicted: Sequence[metrics.Labels], gold: Sequence[metrics.Labels]) -> None:
        """Count a batch. `predicted` and `gold` hold a label, or several, for each document."""
        counts, frequencies = metrics.outcomes(predicted, gold, self.labels)
        self.totals += torch.from_numpy(frequencies @ counts).to(self.totals)

    def compute(self) -> dict[str, float]:
        """The scores of all that was counted."""
        return metrics.scores(self.totals.cpu().numpy())
