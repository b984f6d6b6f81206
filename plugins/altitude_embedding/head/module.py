"""Learning the kernel's hyperparameters under Lightning.

Kernel ridge regression has a closed form for what it would answer on each example had that one
been left out. So the kernel is fitted to out-of-fold scores, at the cost of one inverse a step.
"""

import itertools
from typing import NamedTuple

import torch
from pytorch_lightning import LightningModule
from torch.nn import functional

from altitude_embedding.blending import Truth
from altitude_embedding.encoder.model import Vectors
from altitude_embedding.head.kernel import centre_of, directions
from altitude_embedding.head.ridge import MIN_RIDGE, Examples, Kernel
from framework import LabelScores

PRIOR_WIDTH = 0.7  # of the logarithm of each hyperparameter, around its initial value
LEARNING_RATE = 0.25


class Batch(NamedTuple):
    """`Examples` as tensors.

    Attributes:
        cosines: Between their vectors, shape (poolings, examples, examples).
        prior: What the names predict for them, shape (examples, labels).
        targets: The regression's, of the same shape.
        weights: The regression's, and the loss's.
        truth: As in `Examples`.
    """

    cosines: torch.Tensor
    prior: torch.Tensor
    targets: torch.Tensor
    weights: torch.Tensor
    truth: torch.Tensor

    @classmethod
    def of(cls, examples: Examples) -> "Batch":
        """All `examples` as one batch."""
        vectors = examples.vectors
        arrays = examples.prior(vectors), *examples.balanced(), examples.truth
        return cls(cosines(vectors, vectors), *map(torch.from_numpy, arrays))


class HeldOut(NamedTuple):
    """Validation texts.

    Attributes:
        train: The examples to predict them from.
        cosines: With those, shape (poolings, texts, examples).
        prior: What the names predict for them, shape (texts, labels).
        truth: Of the same shape.
    """

    train: Batch
    cosines: torch.Tensor
    prior: torch.Tensor
    truth: torch.Tensor

    @classmethod
    def of(cls, vectors: Vectors, truth: Truth, examples: Examples, train: Batch) -> "HeldOut":
        """The texts with `vectors` and `truth`, beside the batch `train` of `examples`."""
        arrays = examples.prior(vectors), truth
        return cls(train, cosines(vectors, examples.vectors), *map(torch.from_numpy, arrays))


def cosines(vectors: Vectors, examples: Vectors) -> torch.Tensor:
    """Seen from the centre of `examples`, shape (poolings, vectors, examples)."""
    first, second = (
        torch.from_numpy(directions(each, centre_of(examples))).transpose(0, 1)
        for each in (vectors, examples)
    )
    return first @ second.mT


class KernelModule(LightningModule):
    """Learns a `Kernel` by the log loss of the leave-one-out predictions.

    Args:
        initial: Where learning starts, and the centre of the prior.
        labels: The names of the targets' columns.
        multilabel: Whether each label has a sigmoid, rather than all one softmax.
    """

    initial_sharpness: torch.Tensor

    def __init__(self, initial: Kernel, labels: list[str], multilabel: bool) -> None:
        super().__init__()
        self.initial, self.labels, self.multilabel = initial, labels, multilabel
        self.register_buffer("initial_sharpness", torch.tensor(initial.sharpness), persistent=False)
        # Each is the logarithm of a factor on its initial value, and has a normal prior.
        self.sharpness = torch.nn.Parameter(torch.zeros(len(initial.sharpness)))
        self.ridge = torch.nn.Parameter(torch.zeros(()))
        self.scale = torch.nn.Parameter(torch.zeros(()))
        self.midpoint = torch.nn.Parameter(torch.zeros(()))
        # This one is a relative change, since names that mislead must be able to reach zero.
        self.name_weight = torch.nn.Parameter(torch.zeros(()))
        self.scores = LabelScores(labels)

    def forward(self, batch: Batch) -> torch.Tensor:
        """The leave-one-out logits, from yᵢ − (A r)ᵢ / Aᵢᵢ, with A = (K + diag λ)⁻¹."""
        inverse = torch.linalg.inv_ex(self._system(batch)).inverse
        errors = inverse @ self._residuals(batch) / inverse.diagonal()[:, None]
        return self._logits(batch.targets - errors)

    def loss(self, batch: Batch) -> torch.Tensor:
        """The weighted sum of the texts' leave-one-out log losses."""
        logits, truth = self(batch), batch.truth
        if self.multilabel:
            each = functional.binary_cross_entropy_with_logits(logits, truth, reduction="none")
            losses = each.sum(dim=1)
        else:
            losses = functional.cross_entropy(logits, truth, reduction="none")
        return losses @ batch.weights / batch.weights.mean()

    def training_step(self, batch: Batch, index: int) -> torch.Tensor:
        with self._in_full_precision():
            loss, size = self.loss(batch), len(batch.truth)
        prior = sum(each.square().sum() for each in self.parameters()) / (2 * PRIOR_WIDTH**2)
        self.log("train/loss", loss / size, batch_size=size)
        return (loss + prior) / size

    def validation_step(self, batch: HeldOut, index: int) -> None:
        with self._in_full_precision():
            solution = torch.linalg.solve(self._system(batch.train), self._residuals(batch.train))
            outputs = self._kernel(batch.cosines) @ solution + self._name_weight() * batch.prior
        best = functional.one_hot(outputs.argmax(dim=1), len(self.labels))
        predicted = self._logits(outputs) > 0 if self.multilabel else best
        self.scores.update(self._named(predicted), self._named(batch.truth))

    def on_validation_epoch_end(self) -> None:
        self.log_dict({f"val/{name}": value for name, value in self.scores.compute().items()})
        self.scores.reset()

    def configure_optimizers(self) -> torch.optim.Optimizer:
        # Little momentum, since there are too few steps to come back from overshooting.
        return torch.optim.Adam(self.parameters(), LEARNING_RATE, betas=(0.5, 0.99))

    @torch.no_grad()
    def learned(self) -> Kernel:
        """The kernel as it is now."""
        scalars = self._ridge(), self._name_weight(), self._scale(), self._logits(torch.zeros(()))
        return Kernel(self._sharpness().numpy(), *map(float, scalars))

    def _in_full_precision(self) -> torch.autocast:
        """Mixed precision is for the encoder. An inverse in 16 bits would be noise."""
        return torch.autocast(self.device.type, enabled=False)

    def _system(self, batch: Batch) -> torch.Tensor:
        """K + diag λ."""
        ridges = self._ridge() / batch.weights + MIN_RIDGE
        return self._kernel(batch.cosines) + ridges.diag()

    def _residuals(self, batch: Batch) -> torch.Tensor:
        """r, what the names leave unexplained."""
        return batch.targets - self._name_weight() * batch.prior

    def _kernel(self, cosines: torch.Tensor) -> torch.Tensor:
        sharpness = self._sharpness()
        return torch.exp(torch.tensordot(sharpness, cosines, dims=1) - sharpness.sum())

    def _logits(self, outputs: torch.Tensor) -> torch.Tensor:
        return self._scale() * (outputs - self.midpoint.exp() / 2)

    def _sharpness(self) -> torch.Tensor:
        return self.initial_sharpness * self.sharpness.exp()

    def _ridge(self) -> torch.Tensor:
        return self.initial.ridge * self.ridge.exp()

    def _name_weight(self) -> torch.Tensor:
        return self.initial.name_weight * (1 + self.name_weight / 2)

    def _scale(self) -> torch.Tensor:
        return self.initial.scale * self.scale.exp()

    def _named(self, indicators: torch.Tensor) -> list[tuple[str, ...]]:
        rows = indicators.tolist()
        return [tuple(itertools.compress(self.labels, row)) for row in rows]
