"""The predicting half: the encoder's scores and the n-grams', blended."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from altitude_embedding.blending import Floats, Line, Truth, fit_blend
from altitude_embedding.cascade import Cascade, fit_cascade
from altitude_embedding.head.classifier import KernelClassifier, strongest
from altitude_embedding.head.ridge import rarities
from framework import Classifier, Document, Table, best_thresholds, to_probabilities

NGRAM_EVIDENCE = 64
FAMILIAR = -1.0  # the novelty of a text that the n-grams answer: below any that the head gives


@dataclass(eq=False)
class EmbeddingClassifier(Classifier):
    """A label's logit is a weighted sum of its scores by two classifiers with the same labels.

    Attributes:
        head: The classifier on the encoder's vectors.
        ngrams: The classifier on n-grams. None if no labelled text was held out to weigh it by.
        encoder_name: Of the pretrained model.
        fixed_share: The n-grams' share of the blend, if the user set it.
        share: Their share as it is.
        weights: Of the two classifiers' scores.
        intercept: Shared by the labels.
        cut: The fields of a `Cascade`, if the held-out texts allowed one.
        cascade: Whether to use it. If not, the encoder reads every text.
    """

    adjustable: ClassVar[tuple[str, ...]] = ("cascade",)
    unfamiliar_share: ClassVar[float] = 0.01  # junk lies far beyond even this limit
    familiar_novelty: ClassVar[float] = 0.4  # junk has 0.7 or more

    head: KernelClassifier
    ngrams: Classifier | None
    encoder_name: str
    fixed_share: float | None = None
    share: float = 0.0
    weights: Sequence[float] = (1.0, 0.0)
    intercept: float = 0.0
    cut: dict[str, Any] = field(default_factory=dict)
    cascade: bool = True

    def classify(self, texts: list[str]) -> Floats:
        return self.classify_with_novelty(texts)[0]

    def classify_with_novelty(self, texts: list[str]) -> tuple[Floats, Floats]:
        if self.ngrams is None:
            return self.head.classify_with_novelty(texts)
        scores = self.ngrams.uncalibrated_scores(texts).astype(np.float64)
        logits, answered = self._by_ngrams(texts, scores)
        novelty = np.full(len(texts), FAMILIAR)
        if len(rest := np.flatnonzero(~answered)):
            own, novelty[rest] = self.head.logits_with_novelty([texts[row] for row in rest])
            logits[rest] = self._blended(own, scores[rest])
        return self._probabilities(logits), novelty

    def uncalibrated_scores(self, texts: list[str]) -> Floats:
        """Shape (texts, labels, 3): the head's logits, the n-grams' scores, and their novelty."""
        own = self.head.uncalibrated_scores(texts)
        if self.ngrams is None:
            return own
        parts = own, self.ngrams.uncalibrated_scores(texts), self._ngram_novelty(texts)[:, None]
        return np.stack(np.broadcast_arrays(*parts), axis=2, dtype=np.float64)

    def calibrate_on_folds(self, raw_scores: NDArray[Any], truth: Truth) -> Floats:
        if self.ngrams is None:
            return self._probabilities(raw_scores)
        line = self.fit_blend(raw_scores, truth)
        own, scores, novelties = np.moveaxis(raw_scores, 2, 0)
        novelty = novelties.max(axis=1)
        logits = self._blended(own, scores)
        blended = self._probabilities(logits)
        # A share that the user has fixed holds for every text.
        cascade = self.fixed_share is None and fit_cascade(
            scores, novelty, line, blended, truth, self.thresholds, len(self.head.examples)
        )
        self.cut = cascade._asdict() if cascade else {}
        if not cascade:
            return blended
        alone, answered = cascade.apply(scores, novelty)
        return self._probabilities(np.where(answered[:, None], alone, logits))

    def fit_blend(self, raw_scores: NDArray[Any], truth: Truth) -> Line:
        """Set the blend and the thresholds by held-out scores, and return the n-grams' line."""
        multilabel = self.thresholds is not None
        # Rare classes count for more, or a half that neglects them would look the better one.
        rare = np.ones(len(truth)) if multilabel else truth @ rarities(truth.sum(axis=0))
        row_weights = rare / (rare.mean() or 1)
        blend = fit_blend(raw_scores[..., :2], truth, row_weights, multilabel, self.fixed_share)
        self.weights, self.intercept, self.share, line = blend
        if multilabel:
            logits = self._blended(raw_scores[..., 0], raw_scores[..., 1])
            self.thresholds = best_thresholds(self._probabilities(logits), truth)
        return line

    def chosen_settings(self) -> dict[str, Any]:
        """The share that calibration fitted, for the run's record."""
        return {"ngram_share": self.share} if self.ngrams and self.fixed_share is None else {}

    def evidence(self, text: str, label: str, count: int) -> list[tuple[str, float]]:
        """A word's weight is what the encoder's logit loses without it, plus its n-grams'."""
        if self.ngrams is None:
            return self.head.evidence(text, label, count)
        if self._by_ngrams([text], self.ngrams.uncalibrated_scores([text]))[1][0]:
            return self.ngrams.evidence(text, label, count)
        temperature = getattr(self.ngrams, "temperature", 1.0)  # by which its evidence is divided
        factors = self.weights[0], self.weights[1] * temperature
        parts = self.head.omissions(text, label), self.ngrams.evidence(text, label, NGRAM_EVIDENCE)
        weighted = zip(factors, parts, strict=True)
        return strongest([(words, f * w) for f, part in weighted for words, w in part], count)

    def analyze(self, examples: Sequence[Document]) -> list[Table]:
        if self.ngrams is None:
            return []
        rows: list[list[Any]] = [[self.encoder_name, 1 - self.share], ["n-grams", self.share]]
        alone = self.cut.get("held_out_share") if self.cascade else None
        note = f"The n-grams alone answer about {alone:.0%} of the texts." if alone else ""
        blend = Table("The blend", ["part", "share"], rows, note, percent=["share"])
        return [blend, *self.ngrams.analyze(examples)]

    def _by_ngrams(self, texts: list[str], scores: NDArray[Any]) -> tuple[Floats, Truth]:
        """The logits of the n-grams' `scores`, and for which of `texts` they are final."""
        if not (self.cascade and self.cut):
            return np.empty(scores.shape), np.zeros(len(texts), bool)
        return Cascade(**self.cut).apply(scores, self._ngram_novelty(texts))

    def _ngram_novelty(self, texts: list[str]) -> Floats:
        assert self.ngrams
        _, novelty = self.ngrams.classify_with_novelty(texts)
        return np.zeros(len(texts)) if novelty is None else np.asarray(novelty, np.float64)

    def _blended(self, own: Floats, ngrams: Floats) -> Floats:
        return self.weights[0] * own + self.weights[1] * ngrams + self.intercept

    def _probabilities(self, logits: Floats) -> Floats:
        return to_probabilities(logits, self.thresholds is not None)
