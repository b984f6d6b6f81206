"""The training half: featurize, minimize the dropout loss, recalibrate, calibrate."""

import dataclasses
import math
from itertools import compress
from typing import Annotated, Any, ClassVar, Literal

import numpy as np
import torch
from numpy.typing import NDArray
from pydantic import ConfigDict, Field, NonNegativeFloat, PositiveFloat, PositiveInt
from pydantic.dataclasses import dataclass

from altitude_dropout import calibration, defaults, objectives
from altitude_dropout.calibration import Floats
from altitude_dropout.classifier import LinearClassifier
from altitude_dropout.corpus import Corpus
from altitude_dropout.features import Features
from altitude_dropout.kernels import Ints
from altitude_dropout.modules import Batch, DropoutModule, Marginalized, Sampled
from framework import (
    Document,
    LabelScores,
    Learner,
    Run,
    Table,
    TrainingData,
    best_thresholds,
    fit_temperature,
    say,
    to_probabilities,
)

Rate = Annotated[float, Field(ge=0, lt=1)]


@dataclasses.dataclass
class Fit:
    """A linear rule, and how it did on validation data."""

    dropout_rate: float
    solution: torch.Tensor  # from which the next fit may start
    weights: NDArray[np.float32]
    intercepts: Floats
    temperature: float = 1.0
    thresholds: list[float] | None = None
    f1: float = math.nan
    log_loss: float = math.nan


@dataclass(config=ConfigDict(coerce_numbers_to_str=True))
class DropoutLearner(Learner[Document]):
    """conf/model/dropout.yaml says what each setting means."""

    distributable: ClassVar[bool] = True
    multilabel: ClassVar[bool] = True

    dropout_rate: Rate | Literal["auto"] | None
    dropout_path: Annotated[list[Rate], Field(min_length=1)]
    noise: Literal["binomial", "blankout"]
    method: Literal["marginalized", "sampled"]
    l2: NonNegativeFloat | None
    nb_power: NonNegativeFloat | None
    class_weight: Literal["balanced", "none"] | dict[str, PositiveFloat] | None
    recalibrate: bool
    calibrate: bool
    word_ngrams: Annotated[int, Field(ge=1, le=8)] | None
    char_ngrams: Annotated[int, Field(ge=0, le=12)] | None
    pair_window: Annotated[int, Field(ge=0, le=32)] | None
    counts: bool | None
    min_count: PositiveInt | None
    length_power: Annotated[float, Field(ge=0, le=1)]
    epochs: PositiveInt
    tolerance: NonNegativeFloat
    learning_rate: PositiveFloat
    batch_size: PositiveInt
    patience: PositiveInt | None

    def fit(self, data: TrainingData[Document], run: Run) -> LinearClassifier:
        suited = defaults.suited_to(data.train)
        chosen = {name: value for name, value in suited.items() if getattr(self, name) is None}
        self._settings: dict[str, Any] = {name: getattr(self, name) for name in suited} | chosen
        if chosen:
            shown = (
                f"{k}={v:.3g}" if isinstance(v, float) else f"{k}={v}" for k, v in chosen.items()
            )
            say(f"Chosen from the data: {', '.join(shown)}.")
        settings = self._settings
        features = Features(*(settings[name] for name in Features._fields))
        corpus = Corpus.of(data, run, features, settings["min_count"], self.length_power)
        self._corpus = corpus

        if self.dropout_rate == "auto":
            self._best = self._search(run)
        else:
            fit = self._minimize(run, "fit", corpus.train_rows, settings["dropout_rate"], None)
            self._best = self._validated(fit)
        return self._classifier(self._best)

    def refit(self, data: TrainingData[Document], run: Run) -> LinearClassifier:
        best = self._best
        fit = self._minimize(run, "refit", self._corpus.all_rows, best.dropout_rate, best)
        return self._classifier(
            dataclasses.replace(best, weights=fit.weights, intercepts=fit.intercepts)
        )

    def _search(self, run: Run) -> Fit:
        """From the most dropout to the least, each fit starting from the one before."""
        fit = best = None
        rows: list[list[Any]] = []
        for rate in sorted(set(self.dropout_path), reverse=True):
            fit = self._validated(
                self._minimize(run, f"rate_{rate}", self._corpus.train_rows, rate, fit)
            )
            rows.append([rate, fit.f1, fit.log_loss])
            if best is None or (fit.f1, -fit.log_loss) > (best.f1, -best.log_loss):
                best = fit
        assert best
        note = f"Chose dropout_rate={best.dropout_rate}."
        run.show(
            Table(
                "Dropout rates tried",
                ["dropout_rate", "val/f1", "log loss"],
                rows,
                note,
                ["val/f1"],
            )
        )
        return best

    def _minimize(self, run: Run, stage: str, rows: Ints, rate: float, earlier: Fit | None) -> Fit:
        corpus, settings = self._corpus, self._settings
        objective = objectives.objective(
            corpus,
            rows,
            rate,
            self.noise,
            settings["l2"],
            settings["nb_power"],
            settings["min_count"],
        )
        weights = objectives.document_weights(corpus, rows, settings["class_weight"])
        start = earlier.solution if earlier else self._prior(rows, weights)
        module: DropoutModule
        if self.method == "marginalized":
            module, batch_size = Marginalized(objective, start, self.tolerance), None
        else:
            steps, batch_size = (
                self.epochs * math.ceil(len(rows) / self.batch_size),
                self.batch_size,
            )
            module = Sampled(objective, start, self.learning_rate, steps)

        blanks_counts = self.noise == "blankout" and settings["counts"]

        def collate(items: list[int]) -> Batch:
            chosen = np.array(items)
            squares = corpus.squares[chosen] if blanks_counts else None
            signs = torch.tensor(2.0 * corpus.targets[chosen] - 1, dtype=torch.float32)
            weighted = torch.tensor(weights[chosen], dtype=torch.float32)
            factors = torch.tensor(corpus.factors[chosen])
            return Batch(corpus.counts[chosen], squares, factors, signs, weighted)

        val = corpus.val_rows.tolist() if rows is corpus.train_rows else None
        schedule: dict[str, Any] = {"epochs": self.epochs, "patience": self.patience}
        run.fit(
            module,
            rows.tolist(),
            val,
            collate=collate,
            batch_size=batch_size,
            stage=stage,
            **schedule,
        )

        with torch.no_grad():
            solution, (learned, thinned_intercepts) = module.solution(), module.rule()
        fit = Fit(rate, solution, learned.numpy(), thinned_intercepts.double().numpy())
        if self.recalibrate:
            # The weights aren't rescaled, so whole documents score further out than thinned ones.
            scores = corpus.scores(fit.weights, rows)
            fit.intercepts = calibration.recalibrated_intercepts(
                scores, corpus.targets[rows], weights[rows]
            )
        return fit

    def _validated(self, fit: Fit) -> Fit:
        corpus = self._corpus
        scores, truth = (
            corpus.scores(fit.weights, corpus.val_rows) + fit.intercepts,
            corpus.truth[corpus.val_rows],
        )
        temperature, fit.log_loss = fit_temperature(scores, truth, corpus.multilabel)
        fit.temperature = temperature if self.calibrate else 1.0
        probabilities = to_probabilities(scores / fit.temperature, corpus.multilabel)
        if corpus.multilabel:
            fit.thresholds = best_thresholds(probabilities, truth)
            decided = probabilities >= fit.thresholds
        else:
            decided = np.arange(len(corpus.labels)) == probabilities.argmax(axis=1, keepdims=True)
        metric = LabelScores(corpus.labels, sync_on_compute=False)  # each process has all rows
        metric.update(
            *(
                [list(compress(corpus.labels, row)) for row in side.tolist()]
                for side in (decided, truth)
            )
        )
        fit.f1 = metric.compute()["f1"]
        return fit

    def _prior(self, rows: Ints, weights: Floats) -> torch.Tensor:
        """No weights, and each class's log odds."""
        targets = self._corpus.targets[rows]
        start = torch.zeros(len(self._corpus.ranks) + 1, targets.shape[1])
        odds = (weights[rows] @ targets + 0.5) / (weights[rows] @ ~targets + 0.5)
        start[-1] = torch.from_numpy(np.log(odds))
        return start

    def _classifier(self, fit: Fit) -> LinearClassifier:
        return self._corpus.classifier(fit.weights, fit.intercepts, fit.temperature, fit.thresholds)
