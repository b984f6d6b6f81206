"""The encoder's half of the model: kernel ridge regression from its vectors to the labels."""

import math
import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from altitude_embedding.encoder.model import Encoder, Vectors
from altitude_embedding.head.kernel import TINY, Floats, Linear, Regression
from framework import Classifier, to_probabilities

Scores = NDArray[np.float64]

BLOCK_TEXTS = 2048
NEIGHBOURS = 3  # a text's novelty is its distance from so many examples
SHORTLIST = 8  # which are sought among those that the kernel finds nearest
LEAD_WEIGHT = 0.4  # less this times the lead of its best label
MAX_OMISSIONS = 32  # an explanation runs the encoder once for each
# A character of Chinese or Japanese, or a run of others up to a space or punctuation.
_WORD = re.compile(r"[\u3040-\u9fff]|[^\s!-/:-@\[-`{-~\u3000-\u9fff]+")


@dataclass(eq=False)
class KernelClassifier(Classifier):
    """A label's logit is the sum of what the labelled texts, the names and the pool predict.

    Attributes:
        encoder: Gives a text's vectors.
        examples: As in `Regression`, for the labelled texts. Without any, for the names.
        sharpness: As there.
        coefficients: As there.
        intercept: One for each label, or one for all.
        scale: The logit of a perfect match, above that of none.
        names: The fields of the `Regression` on the classes' names, if it is a further one.
        pool: Those of the `Linear` function from the unlabelled texts, if there were any.
        pool_poolings: Which of a text's vectors the latter reads.
        further_encoders: Their vectors follow those of `encoder`.
    """

    encoder: Encoder
    examples: Vectors
    sharpness: Floats
    coefficients: Floats
    intercept: Floats | float
    scale: float = 10.0
    names: dict[str, Any] = field(default_factory=dict)
    pool: dict[str, Any] = field(default_factory=dict)
    pool_poolings: list[int] = field(default_factory=list)
    further_encoders: list[Encoder] = field(default_factory=list)

    def classify(self, texts: list[str]) -> Scores:
        return self.classify_with_novelty(texts)[0]

    def classify_with_novelty(self, texts: list[str]) -> tuple[Scores, Scores]:
        logits, novelty = self.logits_with_novelty(texts)
        return to_probabilities(logits, self.thresholds is not None), novelty

    def uncalibrated_scores(self, texts: list[str]) -> Scores:
        """The logits of `texts`, shape (texts, labels)."""
        return self.logits_with_novelty(texts)[0]

    def logits_with_novelty(self, texts: list[str]) -> tuple[Scores, Scores]:
        """The logits of `texts`, and how unlike the labelled examples each is."""
        logits, novelty = [], []
        for start in range(0, len(texts), BLOCK_TEXTS):
            vectors = self.embed(texts[start : start + BLOCK_TEXTS])
            kernel = self._labelled.kernel(vectors)
            logits.append(self._logits(vectors, kernel))
            lead = (logits[-1].max(axis=1) - logits[-1].mean(axis=1)) / self.scale
            novelty.append(self._distances(vectors, kernel) - LEAD_WEIGHT * lead)
        return np.concatenate(logits), np.concatenate(novelty)

    def logits(self, vectors: Vectors) -> Scores:
        """The logits of the texts that have `vectors`, shape (texts, labels)."""
        return self._logits(vectors, self._labelled.kernel(vectors))

    def embed(self, texts: Sequence[str]) -> Vectors:
        """The vectors of `texts` by all its encoders."""
        encoders = [self.encoder, *self.further_encoders]
        return np.concatenate([encoder.embed(texts) for encoder in encoders], axis=1)

    def evidence(self, text: str, label: str, count: int) -> list[tuple[str, float]]:
        return strongest(self.omissions(text, label), count)

    def omissions(self, text: str, label: str) -> list[tuple[str, float]]:
        """What each word adds to the logit of `label`. A long text is cut into phrases instead."""
        read = self.encoder.part_read(text)
        words = [match.span() for match in _WORD.finditer(read)]
        size = math.ceil(len(words) / MAX_OMISSIONS) or 1
        phrases = (words[start : start + size] for start in range(0, len(words), size))
        spans = [(phrase[0][0], phrase[-1][1]) for phrase in phrases]
        logits = self.uncalibrated_scores([read, *(read[:i] + read[j:] for i, j in spans)])
        if self.thresholds is None:  # a softmax ignores what all labels share
            logits -= logits.mean(axis=1, keepdims=True)
        whole, *without = logits[:, self.labels.index(label)].tolist()
        return [(read[i:j].lower(), whole - s) for (i, j), s in zip(spans, without, strict=True)]

    def _logits(self, vectors: Vectors, kernel: Floats) -> Scores:
        logits = (kernel @ self.coefficients).astype(np.float64) + self.intercept
        if self.names:
            logits += self._named(vectors)
        if self.pool:
            logits += Linear(**self.pool)(vectors[:, self.pool_poolings])
        return logits

    def _distances(self, vectors: Vectors, kernel: Floats) -> Floats:
        """The cosine distance to the nearest examples, over that between two examples.

        It isn't taken from the examples' centre, from where even junk points toward some of them.
        """
        size = min(SHORTLIST, kernel.shape[1])
        nearest = self.examples[np.argpartition(kernel, -size, axis=1)[:, -size:]]
        cosines = np.einsum("tpw,tnpw->tnp", vectors, nearest, dtype=np.float32)
        usual = 1 - np.square(self._labelled.centre).sum(axis=1)  # for each pooling
        each = ((1 - cosines) / np.maximum(usual, TINY)).mean(axis=2)
        distances: Floats = np.sort(each, axis=1)[:, :NEIGHBOURS].mean(axis=1)
        return distances

    @cached_property
    def _labelled(self) -> Regression:
        return Regression(self.examples, self.sharpness, self.coefficients)

    @cached_property
    def _named(self) -> Regression:
        return Regression(**self.names)


def strongest(weights: Sequence[tuple[str, float]], count: int) -> list[tuple[str, float]]:
    """Up to `count` phrases whose summed `weights` are positive, the greatest first."""
    totals: dict[str, float] = defaultdict(float)
    for phrase, weight in weights:
        totals[phrase] += weight
    ranked = sorted(totals.items(), key=lambda item: -item[1])[:count]
    return [(phrase, weight) for phrase, weight in ranked if weight > 0]
