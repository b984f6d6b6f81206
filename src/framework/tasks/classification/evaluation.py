"""How well a classifier does, and where it goes wrong."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from framework.core.results import Evaluation, Table
from framework.tasks import bootstrap
from framework.tasks.classification import metrics
from framework.tasks.classification.classifier import Classifier
from framework.tasks.classification.documents import Document

MISTAKES_SHOWN = 15


def evaluate(model: Classifier, documents: Sequence[Document], detailed: bool) -> Evaluation:
    probabilities = model.probabilities([document.text for document in documents])
    predicted, gold = model.decide(probabilities), [document.label for document in documents]
    support = Counter(label for document in documents for label in document.labels)
    unknown = sorted(support.keys() - set(model.labels))
    labels = model.labels + unknown

    # In a distributed run one process evaluates, on all the data.
    metric, baseline = (metrics.LabelScores(labels, sync_on_compute=False) for _ in range(2))
    metric.update(predicted, gold)
    baseline.update([label for label, _ in Counter(gold).most_common(1)] * len(gold), gold)

    truth = _indicators(documents, model.labels)
    if model.thresholds is None:
        correct = truth[np.arange(len(truth)), probabilities.argmax(axis=1)]
        bins = metrics.reliability(probabilities.max(axis=1), correct)
    else:
        bins = metrics.reliability(probabilities.ravel(), truth.ravel())

    tables = []
    if detailed:
        tables.append(_per_class(labels, metric.totals.numpy()))
        if model.thresholds is None and not documents[0].multilabel:
            tables.append(_confusions(predicted, gold))
        tables += [_calibration(bins), _mistakes(documents, predicted, probabilities, truth)]
    return Evaluation(
        scores=metric.compute() | {"calibration_error": metrics.calibration_error(bins)},
        intervals=bootstrap.intervals(*metrics.outcomes(predicted, gold, labels), metrics.scores),
        baseline=baseline.compute(),
        notes=_notes(unknown, [label for label in model.labels if label not in support]),
        tables=tables,
    )


def _indicators(documents: Sequence[Document], labels: list[str]) -> NDArray[np.bool_]:
    index = {label: i for i, label in enumerate(labels)}
    truth = np.zeros((len(documents), len(labels)), bool)
    for row, document in enumerate(documents):
        for label in index.keys() & document.labels:
            truth[row, index[label]] = True
    return truth


def _notes(unknown: list[str], absent: list[str]) -> list[str]:
    def listing(labels: list[str]) -> str:
        return ", ".join(labels[:8]) + (f" and {len(labels) - 8} more" if len(labels) > 8 else "")

    notes = {
        f"Unknown to the model, so counted with a recall of 0: {listing(unknown)}.": unknown,
        f"No document here is {listing(absent)}: such a class is left out of the macro averages, "
        "unless it was predicted, which counts with a precision of 0.": absent,
    }
    return [note for note, labels in notes.items() if labels]


def _per_class(labels: list[str], totals: NDArray[Any]) -> Table:
    each = metrics.per_label(totals)
    columns = [each[name].tolist() for name in ("precision", "recall", "f1", "gold")]
    rows = [list(row) for row in zip(labels, *columns, strict=True)]
    rates = ["precision", "recall", "F1"]
    rows.sort(key=lambda row: (not row[4], row[3]))
    columns = ["class", *rates, "documents"]
    return Table("Scores per class", columns, rows, "Weakest first.", rates, kind="bars")


def _confusions(predicted: list[str], gold: list[Any]) -> Table:
    pairs = Counter(zip(gold, predicted, strict=True)).most_common()
    rows = [[right, said, count] for (right, said), count in pairs]
    return Table("Confusions", ["true", "predicted", "documents"], rows, kind="confusion")


def _calibration(bins: list[tuple[float, float, int]]) -> Table:
    return Table(
        "Calibration",
        ["confidence", "correct", "predictions"],
        list(map(list, bins)),
        f"Expected calibration error: {metrics.calibration_error(bins):.2%}.",
        percent=["confidence", "correct"],
        kind="calibration",
    )


def _mistakes(
    documents: Sequence[Document],
    predicted: list[Any],
    probabilities: NDArray[Any],
    truth: NDArray[np.bool_],
) -> Table:
    confidence = np.where(truth, 0, probabilities).max(axis=1)
    rows: list[list[Any]] = []
    for i in np.argsort(-confidence, kind="stable").tolist():
        text, right, said = (
            documents[i].text,
            documents[i].labels,
            Document("", predicted[i]).labels,
        )
        if set(said) != set(right):
            shown = text if len(text) <= 300 else text[:299] + "…"
            rows.append([", ".join(right), ", ".join(said), float(confidence[i]), shown])
        if len(rows) == MISTAKES_SHOWN:
            break
    columns = ["true", "predicted", "confidence", "text"]
    return Table("Most confident mistakes", columns, rows, percent=["confidence"])
