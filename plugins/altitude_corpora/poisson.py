"""The synthetic Poisson topic model of Wager et al. (2014), equation 19, written out as text."""

from typing import Annotated

import numpy as np
import pydantic
from numpy.typing import NDArray
from pydantic import Field, NonNegativeInt, PositiveFloat

from framework import Document, Splits

WORDS = 500
BLOCK = 7  # words 1 to 7 speak for label 0, and words 8 to 14 for label 1


def intensities(
    labels: NDArray[np.int64], topics: NDArray[np.float64], length: float
) -> NDArray[np.float64]:
    """λ = length · softmax(θ), shape (documents, WORDS).

    θ is 1 on the first block for label 0, the topic τ on the second for label 1, and else 0.
    """
    theta = np.zeros((len(labels), WORDS))
    theta[:, :BLOCK] = (labels == 0)[:, None]
    theta[:, BLOCK : 2 * BLOCK] = ((labels == 1) * topics)[:, None]
    weights = np.exp(theta - theta.max(axis=1, keepdims=True))
    rates: NDArray[np.float64] = length * weights / weights.sum(axis=1, keepdims=True)
    return rates


def documents(
    count: int, length: float, topic_mean: float, rng: np.random.Generator, shuffle: bool = True
) -> list[Document]:
    labels = rng.integers(2, size=count)
    counts = rng.poisson(intensities(labels, rng.exponential(topic_mean, count), length))
    words = np.array([f"w{number}" for number in range(1, WORDS + 1)], object)
    bags = (np.repeat(np.arange(WORDS), row) for row in counts)
    texts = (" ".join(words[rng.permutation(bag) if shuffle else bag]) for bag in bags)
    return list(map(Document, texts, map(str, labels.tolist())))


@pydantic.validate_call
def poisson(
    train_size: Annotated[int, Field(ge=2)],
    test_size: NonNegativeInt,
    length: PositiveFloat,
    topic_mean: PositiveFloat,
    seed: NonNegativeInt,
    with_test: bool,
    shuffle: bool = True,
) -> Splits[Document]:
    train_rng, test_rng = np.random.default_rng(seed).spawn(2)
    train = documents(train_size, length, topic_mean, train_rng, shuffle)
    test = documents(test_size if with_test else 0, length, topic_mean, test_rng, shuffle)
    return Splits(train, test=test or None)
