"""The two networks, as LightningModules."""

from contextlib import nullcontext
from typing import Any

import torch
from pytorch_lightning import LightningModule
from torch import Tensor, nn
from torch.nn import functional
from torchmetrics import MeanMetric
from torchmetrics.classification import BinaryF1Score

from altitude_normalizer.window import SENTINEL, Window

Batch = tuple[Tensor, Tensor, Tensor]  # tokens' ids (n, width), gold forms' ids, weights (n,)
WARM_UP = 0.05  # of a stage's steps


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
        half = ids.is_cuda and torch.cuda.is_bf16_supported(including_emulation=False)
        chosen = torch.is_autocast_enabled("cuda")  # by trainer.precision
        with torch.autocast("cuda", torch.bfloat16) if half and not chosen else nullcontext():
            hidden = self.embedding(ids).flatten(1)
            for layer in self.hidden:
                hidden = functional.relu(layer(hidden))
                if self.training and self.dropout_rate:
                    # On a CPU, uniform numbers are drawn several times as fast as nn.Dropout's.
                    kept = torch.rand(hidden.shape, device=hidden.device) >= self.dropout_rate
                    hidden = hidden * (kept / (1 - self.dropout_rate))
            logits: Tensor = self.output(hidden)
        return logits.float()

    def losses(self, ids: Tensor, gold: Tensor) -> Tensor:
        raise NotImplementedError

    def training_step(self, batch: Batch) -> Tensor:
        ids, gold, weights = batch
        # DDP averages gradients, so this is the whole batch's loss however unevenly it is shared.
        # A product with `@` would be cast to 16 bits under mixed precision, and could overflow.
        return (self.losses(ids, gold) * weights).sum() * self.trainer.world_size / self.batch_size

    def configure_optimizers(self) -> Any:
        optimizer = torch.optim.AdamW(
            self.parameters(), self.learning_rate, (0.9, 0.98), fused=True
        )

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
        self.accuracy = MeanMetric()

    def losses(self, ids: Tensor, gold: Tensor) -> Tensor:
        """The negative log-likelihood of each gold form, summed over the positions."""
        logits = self(ids).view(gold.numel(), -1)
        return (
            functional.cross_entropy(logits, gold.flatten(), reduction="none").view_as(gold).sum(1)
        )

    def validation_step(self, batch: Batch) -> None:
        ids, gold, counts = batch
        exact = (self(ids).view(*gold.shape, -1).argmax(dim=2) == gold).all(dim=1)
        self.accuracy.update(exact.float(), counts)
        self.log(self.monitor, self.accuracy)


class FlaggerNetwork(WindowNetwork):
    """Two outputs: keep, and normalize."""

    monitor = "val/f1"

    def __init__(self, window: Window, embedding: int, units: int, dropout_rate: float) -> None:
        super().__init__(window, embedding, units, dropout_rate, outputs=2)
        self.f1 = BinaryF1Score()

    def losses(self, ids: Tensor, gold: Tensor) -> Tensor:
        return functional.cross_entropy(self(ids), _changes(ids, gold), reduction="none")

    def validation_step(self, batch: Batch) -> None:
        ids, gold, counts = batch
        outcomes = (self(ids).argmax(dim=1), _changes(ids, gold))
        self.f1.update(*(each.repeat_interleave(counts.long()) for each in outcomes))
        self.log(self.monitor, self.f1)


def _changes(ids: Tensor, gold: Tensor) -> Tensor:
    return (ids != gold).any(dim=1).long()
