"""Kernel ridge regression on the labelled texts, which corrects what the classes' names predict.

The names give the prior mean, so a model with few labels stays near the one without any.

Ridge regression shrinks a rare class's scores more than a common one's, so that more labels for
some classes would make the others worse. A rare class therefore gets a smaller penalty and a
greater target, and relies more on its name.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from altitude_embedding.encoder.model import Vectors
from altitude_embedding.head.kernel import (
    TINY,
    Floats,
    Regression,
    centre_of,
    directions,
    similarities,
)

MIN_RIDGE = 0.005  # keeps the system solvable in single precision
SATURATION = 30  # beyond about so many examples, a class's scores shrink no less
RARITY_POWER = 0.5  # of a class's rarity, in its target
NAME_POWER = 0.3  # and in the weight of its name
WEIGHT_POWER = 0.25  # of its examples' mean weight, which shifts logits as in logistic regression
BIAS_VARIANCE = 12.0  # summed over the classes, while one of them has no example


class Kernel(NamedTuple):
    """The head's hyperparameters. The defaults are where learning starts.

    Attributes:
        sharpness: γ for each pooling.
        ridge: The penalty λ.
        name_weight: Of the names' prediction, in the prior mean.
        scale: Turns the regression's outputs into logits.
        intercept: Is added to them. It matters only where each label has a sigmoid of its own.
    """

    sharpness: Floats
    ridge: float = 0.05
    name_weight: float = 3.5
    scale: float = 10.0
    intercept: float = -5.0

    @classmethod
    def initial(cls, poolings: list[int]) -> "Kernel":
        """For encoders that have so many `poolings` each. The last layer's mean counts most."""
        shares = np.concatenate([np.array([1, 2, 5, 2], np.float32)[-n:] for n in poolings])
        return cls(shares / shares.sum())


class Examples(NamedTuple):
    """What the head learns from.

    Attributes:
        vectors: Of the labelled texts, shape (examples, poolings, width).
        truth: 1 where an example has a label, shape (examples, labels).
        weights: Each example's positive weight, as the user gave it.
        multilabel: Whether each label has a sigmoid, rather than all one softmax.
        names: What the classes' names predict, if two or more of them say anything.
    """

    vectors: Vectors
    truth: Floats
    weights: Floats
    multilabel: bool
    names: Regression | None

    def balanced(self) -> tuple[Floats, Floats]:
        """The regression's targets and weights. Several labels have thresholds to do this."""
        if self.multilabel:
            return self.truth, self.weights
        counts = self.truth.sum(axis=0)
        rare = rarities(counts)
        mean_weights = self.weights @ self.truth / (counts + TINY)
        targets = self.truth * rare**RARITY_POWER * mean_weights**WEIGHT_POWER
        return targets, self.weights * (self.truth @ rare)

    def prior(self, vectors: Vectors) -> Floats:
        """What the names predict for `vectors`, shape (vectors, labels)."""
        if self.names is None:
            return np.zeros((len(vectors), self.truth.shape[1]), np.float32)
        return self.names(vectors)


def rarities(counts: NDArray[Any]) -> Floats:
    """How rare classes with `counts` examples are, around 1."""
    rare = 1 / (counts + 1) + 1 / SATURATION
    return np.asarray(rare / np.exp(np.log(rare).mean()), np.float32)


def on_texts(examples: Examples, kernel: Kernel) -> Regression:
    """The regression from one or more `examples` to what the names leave unexplained.

    While some class is rare, the texts' mix of classes says little, and would favour the others
    everywhere. A bias for each class absorbs it in fitting, and is left out of the result.
    """
    import scipy.linalg  # which predicting doesn't need

    targets, weights = examples.balanced()
    residuals = targets - kernel.name_weight * examples.prior(examples.vectors)
    unit = directions(examples.vectors, centre_of(examples.vectors))
    system = similarities(unit, unit, kernel.sharpness)
    if not examples.multilabel:
        counts = examples.truth.sum(axis=0)
        system += BIAS_VARIANCE / len(counts) / (1 + counts.min())
    system[np.diag_indices_from(system)] += kernel.ridge / weights + MIN_RIDGE
    # The transpose is the same matrix in LAPACK's order, and so is factored without a copy.
    factor = scipy.linalg.cho_factor(system.T, overwrite_a=True, check_finite=False)
    solution = scipy.linalg.cho_solve(factor, residuals, check_finite=False)
    return Regression(examples.vectors, kernel.sharpness, np.asarray(solution, np.float32))
