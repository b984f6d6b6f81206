"""The predicting half. Its fields are what is saved, and it needs only NumPy."""

from dataclasses import dataclass

import numpy as np
from scipy.special import softmax

from framework import Classifier


def word_ids(text: str, vocabulary: dict[str, int]) -> list[int]:
    return [vocabulary[word] for word in text.lower().split() if word in vocabulary]


@dataclass
class BagOfWords(Classifier):
    vocabulary: dict[str, int]
    weights: np.ndarray  # (words, labels)

    def classify(self, texts: list[str]) -> np.ndarray:
        scores = [self.weights[word_ids(text, self.vocabulary)].sum(axis=0) for text in texts]
        return softmax(scores, axis=1)
