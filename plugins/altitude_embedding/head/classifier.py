"""The encoder's half of the model: kernel ridge regression from its vectors to the labels."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from altitude_embedding.encoder.model import Encoder
from framework import Classifier, to_probabilities

Floats = NDArray[np.float32]

BLOCK_TEXTS = 2048
TINY = 1e-6


@dataclass(eq=False)
class KernelClassifier(Classifier):
    """A label's logit is Σᵢ k(text, exampleᵢ) coefficientsᵢ + intercept.

    Far from every example the kernel fades, and with it the model's confidence.

    Attributes:
        encoder: Gives a text's vectors.
        examples: The training texts' vectors, shape (examples, poolings, width).
        sharpness: The kernel's γ for each pooling.
        coefficients: Shape (examples, labels).
        intercept: Shared by the labels.
    """

    requirements: ClassVar[tuple[str, ...]] = ("numpy",)

    encoder: Encoder
    examples: NDArray[np.float16]
    sharpness: Floats
    coefficients: Floats
    intercept: float

    def classify(self, texts: list[str]) -> NDArray[np.float64]:
        return to_probabilities(self.uncalibrated_scores(texts), self.thresholds is not None)

    def uncalibrated_scores(self, texts: list[str]) -> NDArray[np.float64]:
        """The logits of `texts`, shape (texts, labels)."""
        starts = range(0, len(texts), BLOCK_TEXTS)
        blocks = (self.encoder.embed(texts[start : start + BLOCK_TEXTS]) for start in starts)
        return np.concatenate([self.logits(vectors) for vectors in blocks])

    def logits(self, vectors: NDArray[np.float16]) -> NDArray[np.float64]:
        """The logits of the texts that have `vectors`, shape (texts, labels)."""
        centre, examples = self._seen_from_centre
        kernel = similarities(directions(vectors, centre), examples, self.sharpness)
        return (kernel @ self.coefficients).astype(np.float64) + self.intercept

    @cached_property
    def _seen_from_centre(self) -> tuple[Floats, Floats]:
        centre = centre_of(self.examples)
        return centre, directions(self.examples, centre)


def centre_of(vectors: NDArray[np.float16]) -> Floats:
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
