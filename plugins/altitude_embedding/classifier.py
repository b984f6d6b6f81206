"""The predicting half: the encoder's scores and the n-grams', blended."""

import math
import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from altitude_embedding.blending import Floats, fit_blend
from altitude_embedding.head.classifier import KernelClassifier
from framework import Classifier, Document, Table, best_thresholds, to_probabilities

MOST_OMISSIONS = 32  # an explanation runs the encoder once for each
NGRAM_EVIDENCE = 64
# A character of Chinese or Japanese, or a run of others up to a space or punctuation.
_WORD = re.compile(r"[\u3040-\u9fff]|[^\s!-/:-@\[-`{-~\u3000-\u9fff]+")


@dataclass(eq=False)
class EmbeddingClassifier(Classifier):
    """A label's logit is a weighted sum of its scores by two classifiers with the same labels.

    Attributes:
        head: The classifier on the encoder's vectors.
        ngrams: The classifier on n-grams.
        encoder_name: The Hub's name, or the folder, that the encoder came from.
        fixed_share: The n-grams' share of the blend, if the user set it.
        share: Their share as it is.
        weights: Of the two classifiers' scores.
        intercept: Shared by the labels.
    """

    requirements: ClassVar[tuple[str, ...]] = ("numpy",)

    head: KernelClassifier
    ngrams: Classifier
    encoder_name: str
    fixed_share: float | None = None
    share: float = 0.0
    weights: Sequence[float] = (1.0, 0.0)
    intercept: float = 0.0

    def classify(self, texts: list[str]) -> Floats:
        return self._blended(self.uncalibrated_scores(texts))

    def uncalibrated_scores(self, texts: list[str]) -> Floats:
        """The two classifiers' scores for `texts`, shape (texts, labels, 2)."""
        parts = [part.uncalibrated_scores(texts) for part in (self.head, self.ngrams)]
        return np.stack(parts, axis=2, dtype=np.float64)

    def calibrate_on_folds(self, raw_scores: NDArray[Any], truth: NDArray[np.bool_]) -> Floats:
        multilabel = self.thresholds is not None
        blend = fit_blend(raw_scores, truth, multilabel, self.fixed_share)
        self.weights, self.intercept, self.share = blend
        probabilities = self._blended(raw_scores)
        if multilabel:
            self.thresholds = best_thresholds(probabilities, truth)
        return probabilities

    def evidence(self, text: str, label: str, count: int) -> list[tuple[str, float]]:
        """A word's weight is what the encoder's logit loses without it, plus its n-grams'."""
        totals: dict[str, float] = defaultdict(float)
        temperature = getattr(self.ngrams, "temperature", 1.0)  # by which its evidence is divided
        factors = self.weights[0], self.weights[1] * temperature
        parts = self._omissions(text, label), self.ngrams.evidence(text, label, NGRAM_EVIDENCE)
        for factor, part in zip(factors, parts, strict=True):
            for phrase, weight in part:
                totals[phrase] += factor * weight
        ranked = sorted(totals.items(), key=lambda item: -item[1])[:count]
        return [(phrase, weight) for phrase, weight in ranked if weight > 0]

    def analyze(self, examples: Sequence[Document]) -> list[Table]:
        rows: list[list[Any]] = [[self.encoder_name, 1 - self.share], ["n-grams", self.share]]
        blend = Table("The blend", ["part", "share"], rows, percent=["share"])
        return [blend, *self.ngrams.analyze(examples)]

    def _blended(self, scores: NDArray[Any]) -> Floats:
        logits = scores @ np.array(self.weights) + self.intercept
        return to_probabilities(logits, self.thresholds is not None)

    def _omissions(self, text: str, label: str) -> list[tuple[str, float]]:
        """What each word adds to the encoder's logit. A long text is cut into stretches instead."""
        read = self.head.encoder.part_read(text)
        words = [match.span() for match in _WORD.finditer(read)]
        size = math.ceil(len(words) / MOST_OMISSIONS) or 1
        stretches = (words[start : start + size] for start in range(0, len(words), size))
        spans = [(stretch[0][0], stretch[-1][1]) for stretch in stretches]
        logits = self.head.uncalibrated_scores([read, *(read[:i] + read[j:] for i, j in spans)])
        if self.thresholds is None:  # a softmax ignores what all labels share
            logits -= logits.mean(axis=1, keepdims=True)
        whole, *without = logits[:, self.labels.index(label)].tolist()
        return [(read[i:j].lower(), whole - s) for (i, j), s in zip(spans, without, strict=True)]
