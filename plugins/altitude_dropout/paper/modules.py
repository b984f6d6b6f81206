"""The logistic methods as LightningModules: on the marginalized loss, or by sampling."""

import dataclasses
from collections.abc import Callable
from typing import Any

import torch
from pytorch_lightning import LightningModule
from torch import Tensor
from torch.nn.functional import softplus

from altitude_dropout.paper.lbfgs import LBFGS
from altitude_dropout.paper.losses import expected_logistic_loss, thin
from altitude_dropout.paper.products import SparseRows

ITERATIONS = 3  # of L-BFGS, in an epoch

Judge = Callable[["DropoutModule"], float]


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


class DropoutModule(LightningModule):
    penalties: Tensor
    means: Tensor
    scales: Tensor

    def __init__(self, objective: Objective, start: Tensor, judge: Judge) -> None:
        """`start` holds the weights and, in its last row, the intercepts of the centred scores.

        `judge` gives the module's F1 on validation data, as the finished model would score.
        """
        super().__init__()
        self.objective, self.judge = objective, judge
        for name in ("penalties", "means", "scales"):
            self.register_buffer(name, getattr(objective, name), persistent=False)
        self.coordinates = torch.nn.Parameter(torch.where(self.scales > 0, start / self.scales, 0))

    def solution(self) -> Tensor:
        return self.coordinates * self.scales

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

    def validation_step(self, _: Batch) -> None:
        self.log("val/f1", self.judge(self), batch_size=1)


class Marginalized(DropoutModule):
    """A deterministic loss over all the data, minimized until it stops falling."""

    def __init__(self, objective: Objective, start: Tensor, judge: Judge, tolerance: float) -> None:
        super().__init__(objective, start, judge)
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
        self.optimizer = LBFGS(self.coordinates, ITERATIONS, first_step=self.objective.documents)
        return self.optimizer


class Sampled(DropoutModule):
    """The reference: every step sees its documents thinned afresh."""

    def __init__(
        self, objective: Objective, start: Tensor, judge: Judge, learning_rate: float, steps: int
    ) -> None:
        super().__init__(objective, start, judge)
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
        # A checkpoint doesn't keep the function, so a run that is resumed for longer learns on.
        falling = torch.optim.lr_scheduler.LambdaLR(optimizer, lambda step: 1 - step / self.steps)
        return {"optimizer": optimizer, "lr_scheduler": {"scheduler": falling, "interval": "step"}}
