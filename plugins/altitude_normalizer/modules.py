"""The two networks, as LightningModules."""

from typing import Any

import torch
from pytorch_lightning import LightningModule
from torch import Tensor, nn
from torch.nn import functional
from torchmetrics import Metric

from altitude_normalizer.window import SENTINEL, Window

Batch = tuple[Tensor, Tensor, Tensor]  # tokens' ids (n, width), gold spellings' ids, weights (n,)
WARM_UP = 0.05  # of a stage's steps
BETAS = (0.9, 0.98)


class ChangeScores(Metric):
    """Precision, recall and F1 of the proposed changes, and accuracy, over weighted tokens."""

    full_state_update = False
    totals: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.add_state("totals", torch.zeros(5), dist_reduce_fx="sum")

    def update(self, proposed: Tensor, needed: Tensor, right: Tensor, weights: Tensor) -> None:
        outcomes = torch.stack([proposed & right, proposed, needed, right, torch.ones_like(right)])
        self.totals += (outcomes * weights).sum(dim=1)

    def compute(self) -> dict[str, Tensor]:
        correct, proposed, needed, right, tokens = self.totals
        ratios = {
            "precision": correct / proposed,
            "recall": correct / needed,
            "f1": 2 * correct / (proposed + needed),
            "accuracy": right / tokens,
        }
        return {name: ratio.nan_to_num(0) for name, ratio in ratios.items()}


class WindowNetwork(LightningModule):
    """Character embeddings, concatenated; ReLU layers with dropout; a linear output.

    It starts without hidden layers and gains one at each `grow`, for layer-wise pre-training.
    """

    monitor: str

    def __init__(
        self, window: Window, embedding: int, units: int, dropout_rate: float, outputs: int
    ) -> None:
        super().__init__()
        self.units, self.dropout_rate = units, dropout_rate
        self.embedding = nn.Embedding(window.symbols, embedding)
        # Most of a window is sentinels. Started at random, they drown the few letters, and the
        # flagger needs many times the epochs. The sentinel is still learned.
        nn.init.zeros_(self.embedding.weight[SENTINEL])
        self.hidden = nn.ModuleList()
        self.output = nn.Linear(window.width * embedding, outputs)
        self.scores = ChangeScores()
        self.schedule(learning_rate=0.0, steps=None, batch_size=1)

    def grow(self) -> None:
        layer = nn.Linear(self.output.in_features, self.units)
        if self.hidden:  # near the identity, so that the output layer stays valid
            layer.weight.data = torch.eye(self.units) + 0.1 * layer.weight.data
        else:
            self.output = nn.Linear(self.units, self.output.out_features)
        self.hidden.append(layer)

    def schedule(self, learning_rate: float, steps: int | None, batch_size: int) -> None:
        """Prepare a stage. Over `steps`, the rate rises briefly and falls to 0; None keeps it."""
        self.learning_rate, self.steps, self.batch_size = learning_rate, steps, batch_size

    def forward(self, ids: Tensor) -> Tensor:
        hidden = self.embedding(ids).flatten(1)
        for layer in self.hidden:
            hidden = functional.relu(layer(hidden))
            if self.training and self.dropout_rate:
                # On a CPU, uniform numbers are drawn several times as fast as nn.Dropout's.
                kept = torch.rand(hidden.shape, device=hidden.device) >= self.dropout_rate
                hidden = hidden * (kept / (1 - self.dropout_rate))
        logits: Tensor = self.output(hidden)
        return logits.float()

    def losses(self, logits: Tensor, ids: Tensor, gold: Tensor) -> Tensor:
        raise NotImplementedError

    def outcomes(self, logits: Tensor, ids: Tensor, gold: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """For each token, whether a change is proposed, one is needed, and the output is right."""
        raise NotImplementedError

    def training_step(self, batch: Batch) -> Tensor:
        ids, gold, weights = batch
        logits = self(ids)
        if not self.trainer.enable_validation:  # a refit has only these examples to be scored on
            self.scores.update(*self.outcomes(logits.detach(), ids, gold), weights)
        # DDP averages gradients, so this is the whole batch's loss however unevenly it is shared.
        # A product with `@` would be cast to 16 bits under mixed precision, and could overflow.
        total = (self.losses(logits, ids, gold) * weights).sum()
        return total * self.trainer.world_size / self.batch_size

    def validation_step(self, batch: Batch) -> None:
        ids, gold, counts = batch
        self.scores.update(*self.outcomes(self(ids), ids, gold), counts)

    def on_validation_epoch_end(self) -> None:
        self._log_scores("val")

    def on_train_epoch_end(self) -> None:
        if not self.trainer.enable_validation:
            self._log_scores("train")

    def _log_scores(self, split: str) -> None:
        self.log_dict({f"{split}/{k}": v for k, v in self.scores.compute().items()}, sync_dist=True)
        self.scores.reset()

    def configure_optimizers(self) -> Any:
        # The fused step is faster, but under mixed precision Lightning can't clip before it.
        fused = not self.trainer.gradient_clip_val
        optimizer = torch.optim.AdamW(self.parameters(), self.learning_rate, BETAS, fused=fused)

        def factor(step: int) -> float:
            if self.steps is None:
                return 1.0
            rising = (step + 1) / (WARM_UP * self.steps)
            return max(0.0, min(1.0, rising, (1 - step / self.steps) / (1 - WARM_UP)))

        scheduler = torch.optim.lr_scheduler.LambdaLR(optimizer, factor)
        return {
            "optimizer": optimizer,
            "lr_scheduler": {"scheduler": scheduler, "interval": "step"},
        }


class NormalizerNetwork(WindowNetwork):
    """One softmax over the alphabet for each position of the window."""

    monitor = "val/accuracy"

    def __init__(self, window: Window, embedding: int, units: int, dropout_rate: float) -> None:
        super().__init__(window, embedding, units, dropout_rate, window.width * window.symbols)

    def losses(self, logits: Tensor, ids: Tensor, gold: Tensor) -> Tensor:
        """The negative log-likelihood of each gold spelling, summed over the positions."""
        characters = logits.view(gold.numel(), -1)
        losses = functional.cross_entropy(characters, gold.flatten(), reduction="none")
        return losses.view_as(gold).sum(1)

    def outcomes(self, logits: Tensor, ids: Tensor, gold: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """As in W-NUT's scores, an empty spelling, which ends a merge, is no change."""
        output = logits.view(*gold.shape, -1).argmax(dim=2)
        proposed = _differ(ids, output) & (output[:, 0] != SENTINEL)
        return proposed, _differ(ids, gold) & (gold[:, 0] != SENTINEL), ~_differ(output, gold)


class FlaggerNetwork(WindowNetwork):
    """Two outputs: keep, and normalize."""

    monitor = "val/f1"

    def __init__(self, window: Window, embedding: int, units: int, dropout_rate: float) -> None:
        super().__init__(window, embedding, units, dropout_rate, outputs=2)

    def losses(self, logits: Tensor, ids: Tensor, gold: Tensor) -> Tensor:
        return functional.cross_entropy(logits, _differ(ids, gold).long(), reduction="none")

    def outcomes(self, logits: Tensor, ids: Tensor, gold: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        flagged, needed = logits.argmax(dim=1).bool(), _differ(ids, gold)
        return flagged, needed, flagged == needed


def _differ(first: Tensor, second: Tensor) -> Tensor:
    return (first != second).any(dim=1)
