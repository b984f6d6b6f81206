"""Two ways to minimize the expected loss, as LightningModules: marginalizing and sampling."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import torch
from pytorch_lightning import LightningModule
from torch import Tensor
from torch.nn.functional import softplus

from altitude_dropout.paper.losses import expected_logistic_loss, thin
from altitude_dropout.paper.products import Sparse, product

ITERATIONS = 3  # of L-BFGS, in an epoch
EVALUATIONS = 30  # of the loss, in an epoch at most
HISTORY = 6

Validate = Callable[["DropoutModule"], dict[str, float]]


class Batch(NamedTuple):
    counts: Sparse  # (documents, features)
    transpose: Sparse | None  # of the counts, for the marginalized loss's gradient
    factors: Tensor  # (documents, 1): w·x is multiplied by these
    signs: Tensor  # (documents, scores): +1 for a document's own class, else −1
    weights: Tensor  # (documents,)


@dataclass
class Objective:
    """Σᵢ weightᵢ · E loss(w·x̃ᵢ + b) + ½ Σⱼ penaltyⱼ·wⱼ², for each score. b isn't penalized."""

    dropout_rate: float
    noise: str
    penalties: Tensor  # (features, 1)
    means: Tensor  # (features,): scores are centred, which makes b nearly independent of w
    scales: Tensor  # (features + 1, 1): w, then b, is the parameter times this; 0 drops a feature
    documents: int
    validates: bool  # if not, the metrics are those of training documents


class DropoutModule(LightningModule):
    """What both ways share.

    Args:
        objective: What to minimize.
        start: The weights and, in the last row, the intercepts of the centred scores.
        validate: Gives the module's metrics, as the finished model would score.
    """

    penalties: Tensor
    means: Tensor
    scales: Tensor

    def __init__(self, objective: Objective, start: Tensor, validate: Validate) -> None:
        super().__init__()
        self.objective, self.validate = objective, validate
        for name in ("penalties", "means", "scales"):
            self.register_buffer(name, getattr(objective, name), persistent=False)
        self.scaled = torch.nn.Parameter(torch.where(self.scales > 0, start / self.scales, 0))

    def unscaled(self) -> Tensor:
        """The parameter, in the form of `start`."""
        return self.scaled * self.scales

    def coefficients(self) -> tuple[Tensor, Tensor]:
        """w and b, such that a thinned document's score is w·x̃ + b."""
        weights, (centred,) = self.unscaled().split([len(self.means), 1])
        return weights, centred - (1 - self.objective.dropout_rate) * (self.means @ weights)

    def total(self, losses: Tensor, batch: Batch, squared: Tensor, share: Tensor | float) -> Tensor:
        """The objective per document, from a `batch` that is `share` of the data.

        DDP averages gradients, so each process scales its own `losses` by the number of processes.
        """
        data = batch.weights @ losses.sum(dim=1) * self.trainer.world_size / share
        return (data + (self.penalties.T @ squared).sum() / 2) / self.objective.documents

    def validation_step(self, _: Any) -> None:
        self.log_dict(self.validate(self), batch_size=1, sync_dist=True)

    def on_train_batch_end(self, *_: Any) -> None:
        if self.trainer.is_last_batch and not self.objective.validates:
            self.log_dict(self.validate(self), batch_size=1, sync_dist=True)


class Marginalized(DropoutModule):
    """A deterministic loss over all the data, minimized until it stops falling."""

    def __init__(
        self, objective: Objective, start: Tensor, validate: Validate, tolerance: float
    ) -> None:
        super().__init__(objective, start, validate)
        self.tolerance = tolerance
        self.losses: list[Tensor] = []  # this epoch's: L-BFGS calls `training_step` several times

    def training_step(self, batch: Batch) -> Tensor:
        assert batch.transpose
        rate, (weights, intercepts) = self.objective.dropout_rate, self.coefficients()
        counts, transpose, squared = batch.counts, batch.transpose, weights * weights
        if self.objective.noise == "binomial":  # one pass gives both
            sums, spreads = product(counts, transpose, torch.cat([weights, squared], 1)).chunk(2, 1)
        else:
            sums = product(counts, transpose, weights)
            spreads = product(counts.squared(), transpose.squared(), squared)
        mean = (1 - rate) * batch.factors * sums + intercepts
        variance = rate * (1 - rate) * batch.factors**2 * spreads
        loss = self.total(expected_logistic_loss(mean, variance, batch.signs), batch, squared, 1)
        # The line search must take the same steps in every process, so all see the same value.
        agreed: Tensor = self.trainer.strategy.reduce(loss.detach().clone(), reduce_op="mean")
        self.losses.append(agreed)
        return (loss - loss.detach()) + agreed

    def on_train_batch_end(self, *_: Any) -> None:
        super().on_train_batch_end()
        before, after = self.losses[0], torch.stack(self.losses).min()
        self.trainer.should_stop |= bool(before - after <= self.tolerance * after)
        self.losses.clear()

    def configure_optimizers(self) -> torch.optim.LBFGS:
        return torch.optim.LBFGS(
            self.parameters(),
            max_iter=ITERATIONS,
            max_eval=EVALUATIONS,
            history_size=HISTORY,
            line_search_fn="strong_wolfe",
            tolerance_grad=1e-12,  # these two are absolute, and `tolerance` is relative
            tolerance_change=1e-12,
        )


class Sampled(DropoutModule):
    """The reference: every step sees its documents thinned afresh."""

    def __init__(
        self,
        objective: Objective,
        start: Tensor,
        validate: Validate,
        learning_rate: float,
        steps: int,
    ) -> None:
        super().__init__(objective, start, validate)
        self.learning_rate, self.steps = learning_rate, steps

    def training_step(self, batch: Batch) -> Tensor:
        objective, (weights, intercepts) = self.objective, self.coefficients()
        thinned = thin(batch.counts.values, objective.dropout_rate, objective.noise)
        scores = batch.factors * batch.counts._replace(values=thinned).times(weights) + intercepts
        documents = self.trainer.strategy.reduce(batch.signs[:, 0].abs().sum(), reduce_op="sum")
        share = documents / objective.documents
        return self.total(softplus(-batch.signs * scores), batch, weights * weights, share)

    def configure_optimizers(self) -> Any:
        optimizer = torch.optim.Adam(self.parameters(), self.learning_rate)
        # A checkpoint doesn't keep the function, so a run that is resumed for longer learns on.
        falling = torch.optim.lr_scheduler.LambdaLR(optimizer, lambda step: 1 - step / self.steps)
        return {"optimizer": optimizer, "lr_scheduler": {"scheduler": falling, "interval": "step"}}
