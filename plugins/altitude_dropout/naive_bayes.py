"""Multinomial naive Bayes, to which the dropout classifier tends as δ → 1."""

from typing import Annotated

import numpy as np
from numpy.typing import NDArray
from pydantic import Field, PositiveFloat, PositiveInt
from pydantic.dataclasses import dataclass

from altitude_dropout import calibration
from altitude_dropout.calibration import Floats
from altitude_dropout.classifier import LinearClassifier
from altitude_dropout.corpus import Corpus
from altitude_dropout.features import Features
from altitude_dropout.kernels import Ints
from framework import Document, Learner, Run, TrainingData, fit_temperature


@dataclass
class NaiveBayesLearner(Learner[Document]):
    smoothing: PositiveFloat
    recalibrate: bool
    calibrate: bool
    word_ngrams: Annotated[int, Field(ge=1, le=8)]
    char_ngrams: Annotated[int, Field(ge=0, le=12)]
    counts: bool
    min_count: PositiveInt

    def fit(self, data: TrainingData[Document], run: Run) -> LinearClassifier:
        features = Features(self.word_ngrams, self.char_ngrams, 0, self.counts)
        self._corpus = corpus = Corpus.of(data, run, features, self.min_count)
        weights, intercepts = self._count(corpus.train_rows)
        self._temperature = 1.0
        if self.calibrate:
            scores = corpus.scores(weights, corpus.val_rows) + intercepts
            self._temperature, _ = fit_temperature(scores, corpus.truth[corpus.val_rows], False)
        return corpus.classifier(weights, intercepts, self._temperature, None)

    def refit(self, data: TrainingData[Document], run: Run) -> LinearClassifier:
        return self._corpus.classifier(*self._count(self._corpus.all_rows), self._temperature, None)

    def _count(self, rows: Ints) -> tuple[NDArray[np.float32], Floats]:
        """w = log P(feature | class) and b = log P(class), less what all classes share."""
        corpus = self._corpus
        in_class, overall = corpus.totals(rows)
        binary, used = in_class.shape[1] == 1, overall >= self.min_count
        smoothed = (np.c_[overall - in_class, in_class] if binary else in_class) + self.smoothing
        likelihoods = used * np.log(smoothed / (smoothed * used).sum(axis=0))
        priors = np.log(corpus.truth[rows].mean(axis=0))
        if binary:
            weights, intercepts = np.diff(likelihoods, axis=1), np.diff(priors)
        else:
            weights, intercepts = likelihoods - likelihoods.mean(axis=1, keepdims=True), priors
        if self.recalibrate:
            scores, ones = corpus.scores(weights, rows), np.ones(len(rows))
            intercepts = calibration.recalibrated_intercepts(scores, corpus.targets[rows], ones)
        return weights, intercepts
