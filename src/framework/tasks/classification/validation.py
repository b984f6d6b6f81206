"""A classifier's validation scores, from the predictions that its calibration left."""

from collections.abc import Sequence
from datetime import datetime
from typing import Any

import numpy as np

from framework.core.results import Evaluation, Table
from framework.tasks.base import HeldOut
from framework.tasks.classification import metrics, tables
from framework.tasks.classification.calibrating import Calibration, Predictions
from framework.tasks.classification.classifier import Classifier
from framework.tasks.classification.documents import Document
from framework.tasks.classification.evaluation import score

PERIODS = 5
FEWEST_IN_PERIOD = 20


def validate(
    model: Classifier, held_out: HeldOut[Document, Classifier], detailed: bool
) -> Evaluation:
    """The scores on what was `held_out`. Unless `detailed`, there are no intervals or tables."""
    calibration: Calibration = held_out.calibration
    usual, newest, declined = calibration
    if not held_out.folds:
        return _without_labels(model, usual, held_out.method("documents"))
    scored = newest if newest and declined else usual
    evaluation = score(
        model,
        scored.documents,
        scored.probabilities,
        scored.predicted,
        detailed,
        bounded=detailed,
        absent_classes=held_out.is_given,
    )
    evaluation.method = held_out.method("documents")
    if newest:
        since = _day(min(filter(None, held_out.newest_times)))
        recent = f"the newest {len(newest.documents):,} documents, from {since} on"
        accuracy = np.mean((usual if declined else newest).correct())
        if declined:
            evaluation.method = (
                f"Scored on {recent}, by a model that learned only from older ones. Random rows "
                f"give an accuracy of {accuracy:.1%}, which is too optimistic for future texts, so "
                "the confidence and --min-precision also rest on the newest."
            )
        else:
            evaluation.method += (
                f" On {recent}, a model that learned only from older ones isn't clearly worse: "
                f"its accuracy is {accuracy:.1%}."
            )
    if newest and detailed:
        evaluation.tables.insert(0, _by_period(usual, newest, held_out))
    if len(set(model.thresholds or ())) > 1:
        evaluation.notes.append("Each row is scored with thresholds chosen on other rows.")
    return evaluation


def _by_period(usual: Predictions, newest: Predictions, held_out: HeldOut[Any, Any]) -> Table:
    rows = [
        [period, learned_from, *scores]
        for predictions, times, learned_from in (
            (usual, held_out.times, "all periods"),
            (newest, held_out.newest_times, "older rows only"),
        )
        for period, *scores in _period_scores(predictions, times)
    ]
    columns = ["period", "model learned from", "documents", "accuracy", "F1"]
    note = "The last rows show best how the model will do on future texts."
    return Table("Scores by period", columns, rows, note, ["accuracy", "F1"])


def _period_scores(predictions: Predictions, times: Sequence[datetime | None]) -> list[list[Any]]:
    """A few periods with equally many rows, each with its size and scores."""
    dated = sorted((time, row) for row, time in enumerate(times) if time)
    count = min(PERIODS, -(-len(dated) // (2 * FEWEST_IN_PERIOD)))
    found = []
    for number in range(count):
        period = dated[number * len(dated) // count : (number + 1) * len(dated) // count]
        gold = [predictions.documents[row].label for _, row in period]
        predicted = [predictions.predicted[row] for _, row in period]
        labels = sorted(frozenset().union(*map(metrics.label_set, gold + predicted)))
        scores = metrics.scores(metrics.counts(predicted, gold, labels).sum(axis=0))
        span = f"{_day(period[0][0])} to {_day(period[-1][0])}"
        found.append([span, len(period), scores["accuracy"], scores["f1"]])
    return found


def _day(time: datetime) -> str:
    return f"{time.day} {time:%b %Y}"


def _without_labels(model: Classifier, pool: Predictions, method: str) -> Evaluation:
    method += " --min-precision needs labels."
    if not pool.documents:
        return Evaluation({}, method=f"{method} To see what each class gets: unlabelled=FILE.")
    shown = model.labels, pool.probabilities, pool.predicted
    return Evaluation(
        {},
        method=f"{method} Read the sample texts to see whether each class gets what you meant.",
        tables=[tables.class_mix(*shown), tables.samples(*shown, pool.documents)],
    )
