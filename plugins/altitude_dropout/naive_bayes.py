"""Multinomial naive Bayes, to which the dropout classifier tends as δ → 1."""

from typing import Annotated, ClassVar, Literal

import numpy as np
from pydantic import ConfigDict, Field, PositiveFloat, PositiveInt
from pydantic.dataclasses import dataclass

from altitude_dropout import validation, weighting
from altitude_dropout.classifier import LinearClassifier
from altitude_dropout.corpus import Corpus, Solution, labels_of
from altitude_dropout.paper.recalibration import recalibrated_intercepts
from altitude_dropout.saving import packing
from altitude_dropout.text.features import VERSION, Features
from framework import Cost, Document, Run, SelectingLearner, TrainingData

MAX_WEIGHTS = 20_000_000  # features times classes

Selection = tuple[Corpus, validation.Calibration]


@dataclass(config=ConfigDict(coerce_numbers_to_str=True))
class NaiveBayesLearner(SelectingLearner[Document, Selection]):
    """Trains `model=naive_bayes`. conf/model/dropout.yaml says what the settings mean."""

    takes_weights: ClassVar[bool] = True
    fit_cost: ClassVar[Cost] = Cost(0.01, 5e-6, 2e-8, 2e-7)

    smoothing: PositiveFloat
    recalibrate: bool
    calibrate: bool
    word_ngrams: Annotated[int, Field(ge=1, le=8)]
    char_ngrams: Annotated[int, Field(ge=0, le=12)]
    counts: bool
    min_count: PositiveInt
    class_weight: Literal["balanced", "none"] | dict[str, PositiveFloat] = "balanced"

    def select(self, data: TrainingData[Document], run: Run) -> tuple[LinearClassifier, Selection]:
        run.on_cpu("Naive Bayes")
        features = Features(self.word_ngrams, self.char_ngrams, 0, self.counts, version=VERSION)
        max_features = MAX_WEIGHTS // len(labels_of(data))
        corpus = Corpus.of(data, run, features, self.min_count, max_features)
        solution = self._count(corpus)
        calibration = validation.calibration(corpus, corpus.val_scores(solution), self.calibrate)
        model = packing.classifier(corpus, solution, calibration, self.calibrate)
        return model, (corpus, calibration)

    def retrain(
        self, data: TrainingData[Document], run: Run, choices: Selection
    ) -> LinearClassifier:
        corpus, calibration = choices[0].for_refit(data), choices[1]
        return packing.classifier(corpus, self._count(corpus), calibration, self.calibrate)

    def _count(self, corpus: Corpus) -> Solution:
        """w = log P(feature | class) and b = log P(class), less what all classes share."""
        rows, costs = corpus.train_rows, weighting.document_weights(corpus, self.class_weight)
        members = corpus.truth * costs[:, None]
        used = corpus.totals(np.ones(len(members)))[:, None] >= self.min_count
        smoothed = np.column_stack(list(map(corpus.totals, members.T))) + self.smoothing
        likelihoods = used * np.log(smoothed / (smoothed * used).sum(axis=0))
        priors = np.log(np.maximum(members[rows].mean(axis=0), 1e-30))
        if corpus.targets.shape[1] == 1:
            weights, intercepts = np.diff(likelihoods, axis=1), np.diff(priors)
        else:
            weights, intercepts = likelihoods - likelihoods.mean(axis=1, keepdims=True), priors
        if self.recalibrate:
            scores = corpus.scores(weights, rows)
            intercepts = recalibrated_intercepts(scores, corpus.targets[rows], costs[rows])
        return Solution(weights, intercepts)
