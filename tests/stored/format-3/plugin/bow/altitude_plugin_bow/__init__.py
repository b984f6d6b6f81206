"""The predicting half. Its fields are what is saved, the network included."""

import zlib
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
import torch
from torch import Tensor, nn

from framework import Classifier

BUCKETS = 2**8  # words are hashed: none is saved, and the weights suit new data too


def encode(texts: list[str]) -> tuple[Tensor, Tensor]:
    """The ids of all the texts' words, and where each text starts among them."""
    words = [text.lower().encode(errors="replace").split() for text in texts]
    ids = [zlib.crc32(word) % BUCKETS for text in words for word in text]
    lengths = [0, *map(len, words[:-1])]
    return torch.tensor(ids, dtype=torch.long), torch.tensor(lengths).cumsum(0)


class Network(nn.Module):
    """The mean of a text's word vectors, a hidden layer, and a logit for each label."""

    def __init__(self, width: int, labels: int, dropout: float) -> None:
        super().__init__()
        self.words = nn.EmbeddingBag(BUCKETS, width, mode="mean")
        nn.init.normal_(self.words.weight, std=0.01)  # so that unseen words say next to nothing
        self.head = nn.Sequential(
            nn.Linear(width, width), nn.GELU(), nn.Dropout(dropout), nn.Linear(width, labels)
        )

    def forward(self, ids: Tensor, offsets: Tensor) -> Tensor:
        return self.head(self.words(ids, offsets))


@dataclass
class BagOfWords(Classifier):
    requirements: ClassVar[tuple[str, ...]] = ("torch",)

    network: Network

    @torch.inference_mode()
    def classify(self, texts: list[str]) -> np.ndarray:
        return self.network(*encode(texts)).softmax(dim=1).numpy()
