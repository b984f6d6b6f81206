"""A plugin as a Lightning user would write it."""

import zlib
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import softmax

from framework import Classifier

BUCKETS = 256


def counts(texts):
    matrix = np.zeros((len(texts), BUCKETS), np.float32)
    for row, text in enumerate(texts):
        for word in text.split():
            matrix[row, zlib.crc32(word.encode()) % BUCKETS] += 1
    return matrix


@dataclass
class Linear(Classifier):
    weights: np.ndarray

    def classify(self, texts):
        return softmax(counts(texts).astype(float) @ self.weights, axis=1)


@dataclass
class Neural(Classifier):
    """Holds a torch module, and knows nothing of saving or devices."""

    net: Any

    def classify(self, texts):
        import torch

        with torch.no_grad():
            return self.net(torch.from_numpy(counts(texts))).softmax(dim=1).numpy()


@dataclass
class Average(Classifier):
    members: dict[str, Classifier]

    def classify(self, texts):
        return np.mean([member.probabilities(texts) for member in self.members.values()], axis=0)
