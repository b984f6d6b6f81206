"""The dropout classifier as a LightningModule: on the marginalized loss, or by sampling."""

import dataclasses
from typing import Any

import torch
from pytorch_lightning import LightningModule
from torch import Tensor
from torch.nn.functional import softplus
from torchmetrics.classification import MulticlassF1Score, MultilabelF1Score

from altitude_dropout.lbfgs import LBFGS
from altitude_dropout.losses import expected_logistic_loss, thin
from altitude_dropout.products import SparseRows

ITERATIONS = 3  # of L-BFGS, in an epoch


@dataclasses.dataclass
class Batch:
    counts: SparseRows
    squares: SparseRows | None  # of the counts, where blankout's variance needs them
    factors: Tensor  # (documents, 1): w·x is multiplied by these
    signs: Tensor  # (documents, scores): +1 for a document's own class, else −1
    weights: Tensor  # (documents,)


@dataclasses.dataclass
class Objective:
    """Σᵢ weightᵢ · E loss(w·x̃ᵢ + b) + ½ Σⱼ penaltyⱼ·wⱼ², for each score. b isn't penalized."""

    dropout_rate: float
    noise: str
    penalties: Tensor  # (features, 1)
    means: Tensor  # (features,): scores are centred, which makes b nearly independent of w
    scales: Tensor  # (features + 1, 1): w, then b, is the parameter times this; 0 drops a feature
    documents: int
    multilabel: bool


class DropoutModule(LightningModule):
    penalties: Tensor
    means: Tensor
    scales: Tensor

    def __init__(self, objective: Objective, start: Tensor) -> None:
        """`start` holds the weights and, in its last row, the intercepts of the centred scores."""
        super().__init__()
        self.objective = objective
        for name in ("penalties", "means", "scales"):
            self.register_buffer(name, getattr(objective, name), persistent=False)
        self.scaled = torch.nn.Parameter(torch.where(self.scales > 0, start / self.scales, 0))
        classes = max(start.shape[1], 2)
        self.f1 = MultilabelF1Score(classes) if objective.multilabel else MulticlassF1Score(classes)

    def solution(self) -> Tensor:
        return self.scaled * self.scales

    def rule(self) -> tuple[Tensor, Tensor]:
        """w and b, such that a thinned document's score is w·x̃ + b."""
        weights, (centred,) = self.solution().split([len(self.means), 1])
        return weights, centred - (1 - self.objective.dropout_rate) * (self.means @ weights)

    def total(self, losses: Tensor, batch: Batch, squared_weights: Tensor, share: float) -> Tensor:
        """The objective for each document, from a batch that is `share` of the data.

        DDP averages gradients, so each process scales its own losses by the number of processes.
        """
        data = batch.weights @ losses.sum(dim=1) * self.trainer.world_size / share
        return (data + (self.penalties.T @ squared_weights).sum() / 2) / self.objective.documents

    def validation_step(self, batch: Batch) -> None:
        weights, intercepts = self.rule()
        kept = (1 - self.objective.dropout_rate) * batch.factors
        scores = kept * (batch.counts @ weights) + intercepts
        if self.objective.multilabel:
            self.f1.update((scores > 0).long(), (batch.signs > 0).long())
        elif scores.shape[1] == 1:
            self.f1.update((scores[:, 0] > 0).long(), (batch.signs[:, 0] > 0).long())
        else:
            self.f1.update(scores.argmax(dim=1), batch.signs.argmax(dim=1))
        self.log("val/f1", self.f1, batch_size=1)


class Marginalized(DropoutModule):
    """The fast path: a deterministic loss over all the data, minimized until it stops falling."""

    def __init__(self, objective: Objective, start: Tensor, tolerance: float) -> None:
        super().__init__(objective, start)
        self.tolerance = tolerance

    def training_step(self, batch: Batch) -> Tensor:
        rate, (weights, intercepts) = self.objective.dropout_rate, self.rule()
        squared = weights * weights
        if batch.squares is None:
            sums, spreads = (batch.counts @ torch.cat([weights, squared], dim=1)).chunk(2, dim=1)
        else:
            sums, spreads = batch.counts @ weights, batch.squares @ squared
        mean = (1 - rate) * batch.factors * sums + intercepts
        variance = rate * (1 - rate) * batch.factors**2 * spreads
        losses = expected_logistic_loss(mean, variance, batch.signs)
        loss = self.total(losses, batch, squared, share=1)
        # Every process must take the same turns in the line search, so all see the same value.
        agreed: Tensor = self.trainer.strategy.reduce(loss.detach().clone(), reduce_op="mean")
        return (loss - loss.detach()) + agreed

    def on_train_batch_end(self, *_: Any) -> None:
        if self.optimizer.progress < self.tolerance:
            self.trainer.should_stop = True

    def configure_optimizers(self) -> LBFGS:
        self.optimizer = LBFGS(self.scaled, ITERATIONS, first_step=self.objective.documents)
        return self.optimizer


class Sampled(DropoutModule):
    """The reference: every step sees its documents thinned afresh."""

    def __init__(
        self, objective: Objective, start: Tensor, learning_rate: float, steps: int
    ) -> None:
        super().__init__(objective, start)
        self.learning_rate, self.steps = learning_rate, steps

    def training_step(self, batch: Batch) -> Tensor:
        objective, (weights, intercepts) = self.objective, self.rule()

        def thinned(counts: Tensor) -> Tensor:
            return thin(counts, objective.dropout_rate, objective.noise)

        sums = batch.counts.times(weights, transposed=False, values=thinned)
        scores = batch.factors * sums + intercepts
        documents = self.trainer.strategy.reduce(scores.new_tensor(len(scores)), reduce_op="sum")
        share = float(documents) / objective.documents
        return self.total(softplus(-batch.signs * scores), batch, weights * weights, share)

    def configure_optimizers(self) -> Any:
        optimizer = torch.optim.Adam(self.parameters(), self.learning_rate)
        falling = torch.optim.lr_scheduler.LinearLR(optimizer, 1.0, 0.0, self.steps)
        return {"optimizer": optimizer, "lr_scheduler": {"scheduler": falling, "interval": "step"}}
