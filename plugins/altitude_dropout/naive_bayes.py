"""Multinomial naive Bayes, to which the dropout classifier tends as δ → 1."""

from typing import Annotated

import numpy as np
from pydantic import Field, PositiveFloat, PositiveInt
from pydantic.dataclasses import dataclass

from altitude_dropout.classifier import LinearClassifier
from altitude_dropout.corpus import Corpus
from altitude_dropout.paper import recalibration as calibration
from altitude_dropout.paper.objectives import MAX_DENSE_WEIGHTS, Counts
from altitude_dropout.saving import packing
from altitude_dropout.solution import Calibration, Rule, calibrated
from altitude_dropout.text.features import VERSION, Features
from altitude_dropout.text.kernels import Ints
from framework import Document, Run, SelectingLearner, TrainingData

Choices = tuple[Counts, Calibration]


@dataclass
class NaiveBayesLearner(SelectingLearner[Document, Choices]):
    """Trains `model=naive_bayes`. conf/model/dropout.yaml says what the settings mean."""

    smoothing: PositiveFloat
    recalibrate: bool
    calibrate: bool
    word_ngrams: Annotated[int, Field(ge=1, le=8)]
    char_ngrams: Annotated[int, Field(ge=0, le=12)]
    counts: bool
    min_count: PositiveInt

    def select(self, data: TrainingData[Document], run: Run) -> tuple[LinearClassifier, Choices]:
        features = Features(self.word_ngrams, self.char_ngrams, 0, self.counts, version=VERSION)
        classes = len({label for document in data.train for label in document.labels})
        corpus = Corpus.of(data, run, features, self.min_count, MAX_DENSE_WEIGHTS // classes)
        counts = Counts(corpus)
        rule = self._count(counts, corpus.train_rows)
        scores = corpus.scores(rule.weights, corpus.val_rows) + rule.intercepts
        scaling = calibrated(corpus, scores, self.calibrate)
        return packing.classifier(corpus, rule, scaling, self.calibrate), (counts, scaling)

    def retrain(self, data: TrainingData[Document], run: Run, choices: Choices) -> LinearClassifier:
        counts, scaling = choices
        rule = self._count(counts, counts.corpus.all_rows)
        return packing.classifier(counts.corpus, rule, scaling, self.calibrate)

    def _count(self, counts: Counts, rows: Ints) -> Rule:
        """w = log P(feature | class) and b = log P(class), less what all classes share."""
        corpus = counts.corpus
        in_class, overall = counts.totals(rows)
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
        return Rule(weights, intercepts, overall[:, 0])
