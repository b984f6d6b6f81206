"""Text regression: the predicting half of a linear model over words."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from framework import Predictor


def words(text: str) -> list[str]:
    return sorted(set(re.findall(r"\w+", text.lower())))


def word_ids(text: str, vocabulary: dict[str, int]) -> list[int]:
    return [vocabulary[word] for word in words(text) if word in vocabulary]


@dataclass
class Ridge(Predictor):
    """A text's value is the intercept plus the weights of the words that it holds."""

    task: ClassVar[str] = "regression"
    requirements: ClassVar[tuple[str, ...]] = ("numpy",)

    vocabulary: dict[str, int]
    weights: np.ndarray  # (words,)
    intercept: float

    def predict(self, texts: Sequence[str]) -> list[float]:
        sums = (
            self.weights[word_ids(t, self.vocabulary)].sum() for t in self.limits.checked(texts)
        )
        return [self.intercept + float(total) for total in sums]
