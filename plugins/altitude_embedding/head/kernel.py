"""A Gaussian kernel on a text's vectors, and the functions that make up a head."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from altitude_embedding.encoder.model import Vectors

Floats = NDArray[np.float32]

TINY = 1e-6


@dataclass(eq=False)
class Regression:
    """The function x ↦ Σᵢ k(x, exampleᵢ) coefficientsᵢ.

    Attributes:
        examples: Their vectors, shape (examples, poolings, width).
        sharpness: The kernel's γ for each pooling.
        coefficients: Shape (examples, labels).
    """

    examples: Vectors
    sharpness: Floats
    coefficients: Floats

    def __call__(self, vectors: Vectors) -> Floats:
        return self.kernel(vectors) @ self.coefficients

    def kernel(self, vectors: Vectors) -> Floats:
        """k(x, example) for each x of `vectors`, shape (vectors, examples)."""
        return similarities(directions(vectors, self.centre), self._directions, self.sharpness)

    def scaled(self, factors: Floats | float) -> dict[str, Any]:
        """The fields of this function times `factors`, one for each label or one for all."""
        coefficients = np.asarray(self.coefficients * factors, np.float32)
        return {
            "examples": self.examples,
            "sharpness": self.sharpness,
            "coefficients": coefficients,
        }

    @cached_property
    def centre(self) -> Floats:
        """The mean of the examples."""
        return centre_of(self.examples)

    @cached_property
    def _directions(self) -> Floats:
        return directions(self.examples, self.centre)


class Linear(NamedTuple):
    """The function x ↦ (the direction of x from `centre`) · `weights`.

    Attributes:
        centre: Shape (poolings, width).
        weights: Shape (poolings × width, labels).
    """

    centre: Floats
    weights: Floats

    def __call__(self, vectors: Vectors) -> Floats:
        return directions(vectors, self.centre).reshape(len(vectors), -1) @ self.weights


def centre_of(vectors: Vectors) -> Floats:
    """The mean of `vectors`, shape (poolings, width)."""
    centre: Floats = vectors.mean(axis=0, dtype=np.float32)
    return centre


def directions(vectors: NDArray[np.floating[Any]], centre: Floats) -> Floats:
    """Unit vectors from `centre` toward `vectors`, shape (texts, poolings, width).

    An encoder's vectors all lie in a narrow cone, and only seen from its middle do angles differ.
    """
    offsets = vectors - centre
    unit: Floats = offsets / np.maximum(np.linalg.norm(offsets, axis=2, keepdims=True), TINY)
    return unit


def similarities(first: Floats, second: Floats, sharpness: Floats) -> Floats:
    """The Gaussian kernel k(a, b) = exp Σₚ γₚ (aₚ·bₚ − 1), shape (first, second).

    Args:
        first: Unit vectors, shape (texts, poolings, width).
        second: The same, of other texts.
        sharpness: γ for each pooling.
    """
    scaled = (first * sharpness[:, None]).reshape(len(first), -1)
    kernel: Floats = scaled @ second.reshape(len(second), -1).T
    kernel -= sharpness.sum()
    return np.exp(kernel, out=kernel)
