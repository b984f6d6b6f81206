"""Training the kernel head. Lightning learns the kernel, and the coefficients have a closed form.

Kernel ridge regression also has a closed form for what it would answer on each example had that
one been left out. So the kernel is fitted to out-of-fold scores, at the cost of one inverse a step.
"""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import scipy.linalg
import torch
from numpy.typing import NDArray
from pytorch_lightning import LightningModule
from torch.nn import functional

from altitude_embedding.encoder.model import Vectors
from altitude_embedding.head.classifier import TINY, Floats, centre_of, directions, similarities
from framework import to_probabilities

# Where learning starts, and the centres of the priors.
SHARPNESS = 1.0  # summed over the poolings
RIDGE = 0.05
SCALE = 10.0
PRIOR_WIDTH = 0.7  # of each of their logarithms
LEAST_RIDGE = 0.005  # keeps the system solvable in single precision
LEARNING_RATE = 0.25

# Of self-training.
POOL_RIDGE = 1.0
ROUNDS = 12
BALANCING = 0.25  # a class's probabilities are divided by this power of its share of the pool


class Examples(NamedTuple):
    """What the head learns from.

    Attributes:
        vectors: Shape (examples, poolings, width).
        targets: 1 where an example has a label, shape (examples, labels).
        weights: Each example's positive weight.
        is_name: Whether it is a label's own name, rather than a text of the data.
    """

    vectors: Vectors
    targets: Floats
    weights: Floats
    is_name: NDArray[np.bool_]


class Kernel(NamedTuple):
    """The head's few free settings.

    Attributes:
        sharpness: γ for each pooling.
        ridges: The penalty λ for a text, and that for a label's name.
        scale: Turns the regression's outputs into logits.
        intercept: Is added to them. It matters only where each label has a sigmoid of its own.
    """

    sharpness: Floats
    ridges: Floats
    scale: float
    intercept: float


class Batch(NamedTuple):
    """`Examples` as tensors, with cosines of shape (poolings, examples, examples) for vectors."""

    cosines: torch.Tensor
    targets: torch.Tensor
    weights: torch.Tensor
    is_name: torch.Tensor

    @classmethod
    def of(cls, examples: Examples) -> "Batch":
        """All `examples` as one batch."""
        unit = directions(examples.vectors, centre_of(examples.vectors))
        by_pooling = torch.from_numpy(unit).transpose(0, 1)
        return cls(by_pooling @ by_pooling.mT, *map(torch.from_numpy, examples[1:]))


def leave_one_out(kernel: torch.Tensor, ridges: torch.Tensor, y: torch.Tensor) -> torch.Tensor:
    """Each example's prediction by the others: yᵢ − (A y)ᵢ / Aᵢᵢ, with A = (K + diag λ)⁻¹.

    Args:
        kernel: K, shape (examples, examples).
        ridges: λ for each example.
        y: The targets, shape (examples, labels).
    """
    inverse: torch.Tensor = torch.linalg.inv(kernel + ridges.diag())
    return y - inverse @ y / inverse.diagonal()[:, None]


def coefficients(examples: Examples, kernel: Kernel) -> Floats:
    """scale × (K + diag λ)⁻¹ y, shape (examples, labels)."""
    solve = _solver(examples.vectors, kernel.sharpness, _ridges(examples, kernel))
    return solve(examples.targets) * np.float32(kernel.scale)


def self_trained(
    examples: Examples,
    pool: Vectors,
    guesses: NDArray[np.floating[Any]],
    kernel: Kernel,
    multilabel: bool,
) -> Floats:
    """The coefficients of `examples` and then of an unlabelled `pool`, by self-training.

    The pool's targets are the head's own probabilities, under a heavy penalty. So each round draws
    a text's label toward those of its neighbours, and the boundaries move to where texts are few.

    Args:
        examples: The labelled ones.
        pool: The unlabelled texts' vectors.
        guesses: Their logits by the head of `examples` alone, shape (pool, labels).
        kernel: As it was learned on `examples`.
        multilabel: Whether each label has a sigmoid, rather than all one softmax.
    """
    ridges = np.r_[_ridges(examples, kernel), np.full(len(pool), POOL_RIDGE, np.float32)]
    solve = _solver(np.concatenate([examples.vectors, pool]), kernel.sharpness, ridges)
    spread = guesses.std(axis=1).mean()
    for _ in range(ROUNDS):
        targets = to_probabilities(guesses.astype(np.float64), multilabel).astype(np.float32)
        if not multilabel:  # else a class that starts ahead goes on to swallow its neighbours
            targets /= np.maximum(targets.mean(axis=0), TINY) ** BALANCING
            targets /= targets.sum(axis=1, keepdims=True)
        solution = solve(np.concatenate([examples.targets, targets]))
        fitted = targets - POOL_RIDGE * solution[-len(pool) :]  # since K α = y − λ α
        guesses = kernel.scale * fitted + kernel.intercept
    # Agreeing with itself makes the head much surer than it makes it right.
    restraint = 1 if multilabel else spread / max(guesses.std(axis=1).mean(), TINY)
    return np.asarray(solution * (kernel.scale * restraint), np.float32)


def _ridges(examples: Examples, kernel: Kernel) -> Floats:
    """Each example's λ, which its weight divides."""
    ridges = kernel.ridges[examples.is_name.astype(int)] / examples.weights
    return np.asarray(ridges + np.float32(LEAST_RIDGE))


def _solver(vectors: Vectors, sharpness: Floats, ridges: Floats) -> Callable[[Floats], Floats]:
    """The function y ↦ (K + diag λ)⁻¹ y."""
    unit = directions(vectors, centre_of(vectors))
    system = similarities(unit, unit, sharpness)
    system[np.diag_indices_from(system)] += ridges
    # The transpose is the same matrix in LAPACK's order, and so is factored without a copy.
    factor = scipy.linalg.cho_factor(system.T, overwrite_a=True, check_finite=False)
    return partial(scipy.linalg.cho_solve, factor, check_finite=False)


class KernelModule(LightningModule):
    """Learns a `Kernel` by the log loss of the leave-one-out predictions.

    Args:
        poolings: How many vectors a text has.
        multilabel: Whether each label has a sigmoid, rather than all one softmax.
    """

    def __init__(self, poolings: int, multilabel: bool) -> None:
        super().__init__()
        self.multilabel = multilabel
        # Each is the logarithm of a factor on its starting value, and has a normal prior.
        self.sharpness = torch.nn.Parameter(torch.zeros(poolings))
        self.ridges = torch.nn.Parameter(torch.zeros(2))
        self.scale = torch.nn.Parameter(torch.zeros(()))
        self.midpoint = torch.nn.Parameter(torch.zeros(()))

    def forward(self, batch: Batch) -> torch.Tensor:
        """The leave-one-out logits, shape (examples, labels)."""
        sharpness, ridges, scale, intercept = self._values()
        kernel = (torch.tensordot(sharpness, batch.cosines, dims=1) - sharpness.sum()).exp()
        own_ridges = ridges[batch.is_name.long()] / batch.weights + LEAST_RIDGE
        return scale * leave_one_out(kernel, own_ridges, batch.targets) + intercept

    def losses(self, batch: Batch) -> torch.Tensor:
        """The weighted leave-one-out log loss of each text. Labels' names aren't scored."""
        logits, targets = self(batch), batch.targets
        if self.multilabel:
            each = functional.binary_cross_entropy_with_logits(logits, targets, reduction="none")
            losses = each.sum(dim=1)
        else:
            losses = functional.cross_entropy(logits, targets, reduction="none")
        return (losses * batch.weights)[~batch.is_name]

    def training_step(self, batch: Batch, index: int) -> torch.Tensor:
        losses = self.losses(batch)
        prior = sum(each.square().sum() for each in self.parameters()) / (2 * PRIOR_WIDTH**2)
        self.log("train/loss", losses.mean(), batch_size=len(losses))
        return (losses.sum() + prior) / len(losses)

    def configure_optimizers(self) -> torch.optim.Optimizer:
        # Little momentum, since there are too few steps to come back from overshooting.
        return torch.optim.Adam(self.parameters(), LEARNING_RATE, betas=(0.5, 0.99))

    def kernel(self) -> Kernel:
        """What has been learned."""
        sharpness, ridges, scale, intercept = (each.detach().float() for each in self._values())
        return Kernel(sharpness.numpy(), ridges.numpy(), float(scale), float(intercept))

    def _values(self) -> tuple[torch.Tensor, torch.Tensor, torch.Tensor, torch.Tensor]:
        sharpness = SHARPNESS / len(self.sharpness) * self.sharpness.exp()
        scale = SCALE * self.scale.exp()
        return sharpness, RIDGE * self.ridges.exp(), scale, -scale * self.midpoint.exp() / 2


def first_loss(batch: Batch, multilabel: bool) -> float:
    """The summed leave-one-out loss before any learning, by which encoders are compared."""
    with torch.no_grad():
        return float(KernelModule(len(batch.cosines), multilabel).losses(batch).sum())
